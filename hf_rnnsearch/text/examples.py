"""Masks a source together with its given translation, as for training and scoring."""

import regex

from .masking import Masked, Masker
from .pairs import find_brackets
from .spans import LETTER, PATTERN_KINDS, Span, blanked, find_spans

_IN_WORD = regex.compile(rf"{LETTER}|[\d_]", regex.V1)
_SEPARATORS = regex.compile(r"[.,'’\s]")


def _key(span: Span) -> str:
    """A number is the same one whatever marks its thousands and decimals."""
    return _SEPARATORS.sub("", span.text) if span.kind == "number" else span.text


def _as_word(word: str, text: str) -> int:
    """Where `word` first stands whole in `text`, or -1."""
    place = text.find(word)
    while place >= 0 and (_IN_WORD.match(text[place - 1 : place]) or _IN_WORD.match(text, place + len(word))):
        place = text.find(word, place + 1)
    return place


def counterparts(spans: list[Span], target: str, kinds: frozenset[str]) -> dict[Span, Span]:
    """Where the target has each of the source's spans that it keeps. A pair counts only if both are kept."""
    theirs = find_spans(target, kinds & PATTERN_KINDS)
    rest, waiting = blanked(target, theirs), dict[str, list[Span]]()
    for span in theirs + find_brackets(rest):
        waiting.setdefault(_key(span), []).append(span)
    found = {}
    for span in spans:
        if span.kind in ("name", "unknown"):
            place = _as_word(span.text, rest) if span.role == "word" else rest.find(span.text)
            if place >= 0:
                found[span] = Span(place, place + len(span.text), span.kind, span.text)
                rest = blanked(rest, [found[span]])
        elif waiting.get(_key(span)):
            found[span] = waiting[_key(span)].pop(0)
    return {span: other for span, other in found.items() if span.partner is None or span.partner in found}


def read_pair(masker: Masker, source: str, target: str) -> tuple[Masked, dict[Span, Span]]:
    """The source, read whole as one sentence, and its `counterparts`."""
    masked = masker.read(source, masker.find(source))
    return masked, counterparts(masked.spans, target, masker.rules.kept) if masked.spans else {}


def mask_pair(masker: Masker, source: str, target: str) -> tuple[str, str]:
    """Both sides as the network learns them. A span that the target does not keep stays text."""
    masked, found = read_pair(masker, source, target)
    if masked.casing.capitals and target.isupper():
        return source, target
    masked.shown = masker.show(list(found))
    if not found:
        return "".join(masked.plain), target
    sides = "".join(masked.fragments()), _with_slots(masked, found, target)
    return sides if all(side.strip() for side in sides) else (source, target)


def mask_target(masked: Masked, target: str, kinds: frozenset[str]) -> str:
    """A translation of a sentence that is already masked."""
    return _with_slots(masked, counterparts(masked.spans, target, kinds), target)


def _with_slots(masked: Masked, found: dict[Span, Span], target: str) -> str:
    for span, other in found.items():
        other.partner = span.partner and found[span.partner]
    shown = {other: masked.shown[span] for span, other in found.items() if masked.shown[span] != span.text}
    return "".join(Masked(target, [], [], masked.casing, False, list(target), shown).fragments())
