"""Makes better corpora: by leaving out bad pairs, or by asking a teacher for more."""
