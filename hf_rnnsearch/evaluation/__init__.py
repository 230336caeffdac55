"""Scores for translations."""

# Those of sacreBLEU's tokenizers that download nothing.
TOKENIZERS = ("13a", "none", "intl", "zh", "char", "ja-mecab", "ko-mecab")
