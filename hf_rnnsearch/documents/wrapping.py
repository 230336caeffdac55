"""Where a translation may be broken into lines."""

import unicodedata
from collections.abc import Callable

import regex

from ..text.marks import INLINE_TAG
from ..text.spans import UNSPACED

# At a space, but not one of French punctuation, or between two characters of Chinese or Japanese.
_BREAK = regex.compile(
    r"(?<=[^\s«]) ++(?![?!:;»]|$)|(?<=[\p{Han}\p{Hiragana}\p{Katakana}，。、！？])(?=[\p{Han}\p{Hiragana}\p{Katakana}])"
)
_ENDS_UNSPACED, _BEGINS_UNSPACED = regex.compile(rf"[{UNSPACED}，。、！？]$"), regex.compile(f"[{UNSPACED}]")


def width(text: str) -> int:
    """In columns."""
    shown = (character for character in INLINE_TAG.sub("", text) if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(character) in ("W", "F") else 1 for character in shown)


def joint(before: str, after: str) -> str:
    """What a line break within a sentence reads as."""
    return "" if not before or (_ENDS_UNSPACED.search(before[-1]) and _BEGINS_UNSPACED.match(after)) else " "


def breaks(text: str) -> list[tuple[int, int]]:
    """Where a line may end, and where the next then begins."""
    return [match.span() for match in _BREAK.finditer(text)]


def wrap(
    text: str,
    first: int,
    others: int,
    may_begin: Callable[[str], bool],
    measure: Callable[[str], int] = width,
) -> list[str]:
    """Lines of at most these widths, unless a word is longer. `may_begin` is given the start of a would-be line."""
    lines: list[str] = []
    start, last = 0, None
    places = [place for place in breaks(text) if may_begin(text[place[1] : place[1] + 20])]
    for end, following in (*places, (len(text), len(text))):
        if last and measure(text[start:end]) > (others if lines else first):
            lines.append(text[start : last[0]])
            start = last[1]
        last = end, following
    return [*lines, text[start:]]
