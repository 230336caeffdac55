"""Checks an output by its symbols alone. It shares no pattern with the finder, so as to see what that missed."""

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

import regex

# The telltale signs of each kind of span. A network that writes one of its own has made it up.
_SIGNS = {
    "tag": r"<[^\s<>][^<>]*+>",
    "entity": r"&#?\w++;",
    "url": r"(?:\b\w++://|\bwww\.)[^\s\0]*[\w/]",
    "email": r"(?<![\w.+-])[\w.+-]++@\w[\w.-]*\w",
    "placeholder": r"(?<!\d)%[\w@(#.$]*[\w@]|\$\p{L}\w*+|\{[^{}]*+\}|[{}]|\\[nrt]",
    "emoji": r"(?:[\p{Extended_Pictographic}\p{Regional_Indicator}][\p{Emoji_Modifier}\ufe0f\u200d]*+)++",
    "number": r"(?:(?<![^\s(\[])[-+−])?\p{Sc}?\p{N}++(?:[.,:/'’–-]\p{N}++|\s\d{3}(?!\d))*+",
}
_MAY_HAVE_SIGN = re.compile(r"[\d<&%$@{}\\©®¼-¾²³¹\u203c-\u2bff\ufdd0-\ufde8\U0001f000-\U0010ffff]|://|www\.")
_SYNTAX = re.compile(r"[@#{}<>\\|=^*+%$](?:(?<![%$])|(?<!\d.)(?=[A-Za-z({]))")


class Sign(NamedTuple):
    start: int
    end: int
    kind: str
    text: str


def may_have_signs(text: str) -> bool:
    """A quick test, which is also true of a text with a slot."""
    return _MAY_HAVE_SIGN.search(text) is not None


@cache
def _pattern(kinds: frozenset[str]) -> regex.Pattern[str]:
    return regex.compile("|".join(f"(?<{kind}>{sign})" for kind, sign in _SIGNS.items() if kind in kinds) or "(?!)")


def find_signs(text: str, kinds: frozenset[str]) -> list[Sign]:
    if not may_have_signs(text):
        return []
    return [
        Sign(match.start(), match.end(), str(match.lastgroup), match[0]) for match in _pattern(kinds).finditer(text)
    ]


def syntax_in(text: str) -> list[str]:
    """The symbols that no translation of prose would take away."""
    return _SYNTAX.findall(text)


def dropped_symbols(source_symbols: list[str], output: str) -> list[str]:
    return list(Counter(source_symbols) - Counter(output))
