"""Checks an output by its symbols alone. It shares no pattern with the finder, so as to see what that missed."""

import re
from functools import cache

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
# A quick test, which is also true of a text with a slot.
MAY_HAVE_SIGN = re.compile(r"[\d<&%$@{}\\©®¼-¾²³¹\u203c-\u2bff\ufdd0-\ufde8\U0001f000-\U0010ffff]|://|www\.")
# The symbols that no translation of prose would take away.
SYNTAX = re.compile(r"[@#{}<>\\|=^*+%$](?:(?<![%$])|(?<!\d.)(?=[A-Za-z({]))")


@cache
def _pattern(kinds: frozenset[str]) -> regex.Pattern[str]:
    return regex.compile("|".join(f"(?<{kind}>{sign})" for kind, sign in _SIGNS.items() if kind in kinds) or "(?!)")


def find_signs(text: str, kinds: frozenset[str]) -> list[regex.Match[str]]:
    """The `lastgroup` of each is its kind."""
    return list(_pattern(kinds).finditer(text)) if MAY_HAVE_SIGN.search(text) else []
