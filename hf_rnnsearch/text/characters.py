"""Classes of characters, in the dialect of `regex`."""

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"  # they only guide the layout
# For a sign, those that read the same, the plainest first.
ALIKE = {**dict.fromkeys("'‘’‚‛", "'’"), **dict.fromkeys('"“”„‟', '"'), **dict.fromkeys("‐‑", "-")}
LINE_BREAKS = r"\n\v\f\r\x85\u2028\u2029"
# A letter of a script that puts spaces between words.
LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
# What reads as one character. `\X` alone takes quadratic time over a run of flags.
GRAPHEME = r"(?:\p{Regional_Indicator}{1,2}|\X)"
