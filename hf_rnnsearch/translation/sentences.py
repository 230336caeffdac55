"""Cuts a line into pieces that the model can translate, and joins their translations."""

import unicodedata
from collections.abc import Iterator, Sequence

import sentencex

from ..model.links import Sentence


def split_sentences(line: str, language: str | None) -> list[str]:
    """The sentences of a line. Nothing but white space is left out."""
    code = (language or "en").replace("_", "-").partition("-")[0].lower()
    return [sentence.strip() for sentence in sentencex.segment(code, line) if sentence.strip()]


def split_long(source: Sentence, limit: int) -> Iterator[str]:
    """Parts of about `limit` tokens at most, cut after punctuation or else at a space where the text has one."""
    sentence, offsets = source.text, source.spans[:-1]
    first = start = 0
    while len(offsets) - first > limit:
        # A cut before token i, in the second half of the allowed span; the latest of the best kind wins.
        cuts = range(first + (limit + 1) // 2, first + limit + 1)
        first = max(cuts, key=lambda i: (*_boundary(sentence, offsets[i][0]), i))
        yield sentence[start : offsets[first][0]].strip()
        start = offsets[first][0]
    yield sentence[start:].strip()


def _boundary(text: str, place: int) -> tuple[bool, bool]:
    at_space = text[place - 1 : place].isspace() or text[place : place + 1].isspace()
    return at_space, unicodedata.category(text[place - 1]).startswith("P")


def join_sentences(sentences: Sequence[str]) -> str:
    """Join with spaces, except after text in a script that is written without them."""
    parts = [sentence for sentence in sentences if sentence]
    return "".join(part + " " * (not is_unspaced(part)) for part in parts).removesuffix(" ")


def is_unspaced(text: str) -> bool:
    """Whether `text` ends in a script that is written without spaces, and has not been given any."""
    end = text[-8:].rstrip("”’\"'…)")
    return bool(end) and unicodedata.east_asian_width(end[-1]) in ("W", "F") and " " not in text[-8:]
