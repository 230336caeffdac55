"""Pairs of tags, brackets and quotation marks."""

import re
from collections.abc import Iterable

import regex

from .spans import Span

_BRACKETS = {"(": ")", "[": "]", "（": "）", "【": "】"}
_QUOTES = {'"': '"”', "“": '”"', "„": '“”"', "«": "»", "»": "«", "‹": "›", "「": "」", "『": "』", "《": "》"}
_SINGLE_QUOTES = {"'": "'’", "‘": "’'"}
_CLOSERS = _BRACKETS | _QUOTES | _SINGLE_QUOTES
_DOUBLE = regex.escape("".join({*_BRACKETS, *_QUOTES, *"".join((_BRACKETS | _QUOTES).values())}))
# Within a word, a single quotation mark is an apostrophe.
_CANDIDATES = regex.compile(rf"[{_DOUBLE}]|(?<![\p{{L}}\p{{N}}])['‘]|['’](?![\p{{L}}\p{{N}}])")
_MAY_HAVE_BRACKET = re.compile(rf"[{_DOUBLE}'‘’](?!(?<=[a-zA-Z]['’])[a-z])")
_DEEPEST = 50  # how far back a partner is sought


def find_brackets(text: str) -> list[Span]:
    """Brackets and quotation marks, not yet paired."""
    if not _MAY_HAVE_BRACKET.search(text):
        return []
    return [Span(match.start(), match.end(), "bracket", match[0]) for match in _CANDIDATES.finditer(text)]


def is_single_quote(span: Span) -> bool:
    return span.text in "'‘’"


def is_quote(span: Span) -> bool:
    return span.text not in (*_BRACKETS, *_BRACKETS.values())


def _closes(span: Span, earlier: Span) -> bool:
    if span.kind != earlier.kind:
        return False
    if span.kind == "tag":
        return span.side == "close" and span.name == earlier.name
    return span.text in _CLOSERS[earlier.text]


def _opens(span: Span, text: str) -> bool:
    if span.kind == "tag":
        return span.side == "open"
    inches_or_apostrophe = span.text in "\"'" and text[span.start - 1 : span.start].isalnum()
    return span.text in _CLOSERS and not inches_or_apostrophe


def pair_up(spans: Iterable[Span], text: str) -> None:
    """Give each tag and bracket its `partner`, such that no two pairs cross. A pair of tags never yields to one."""
    stack: list[Span] = []
    for span in (span for span in spans if span.kind in ("tag", "bracket")):
        for depth, earlier in enumerate(stack[: -_DEEPEST - 1 : -1], 1):
            if _closes(span, earlier):
                span.partner, earlier.partner = earlier, span
                del stack[-depth:]
                break
            if earlier.kind == "tag" and span.kind == "bracket":
                break
        if not span.partner and _opens(span, text):
            stack.append(span)
