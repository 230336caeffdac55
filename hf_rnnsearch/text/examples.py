"""Masks a source together with its given translation, as for training and scoring."""

from .masking import Masked, Masker
from .pairs import find_brackets
from .spans import Span, find_copy


def _precedence(span: Span) -> tuple[int, int]:
    """A span is sought before any that may look like a part of it: `%s.txt` before `%s`, and `3 pm` before `3`."""
    if span.kind == "bracket":
        return 2, 0
    return (1, -len(span.text)) if span.kind != "number" or span.text.isdigit() else (0, -len(span.text))


def counterparts(spans: list[Span], target: str) -> dict[Span, Span]:
    """Where the target has each of the source's spans that it keeps. A pair counts only if both are kept."""
    found, rest = {}, target
    for span in sorted(spans, key=_precedence):
        if span.kind == "bracket":
            copies = ((other.start, other.end) for other in find_brackets(rest) if other.text == span.text)
            place = next(copies, None)
        else:
            place = find_copy(span, rest)
        if place:
            start, end = place
            found[span] = Span(start, end, span.kind, target[start:end])
            rest = rest[:start] + "\n" * (end - start) + rest[end:]
    return {span: found[span] for span in spans if span in found and (span.partner is None or span.partner in found)}


def read_pair(masker: Masker, source: str, target: str) -> tuple[Masked, dict[Span, Span]]:
    """The source, read whole as one sentence, and its `counterparts`."""
    source, tags = masker.tags.take_out(source)
    masked = masker.read(source, masker.find(source))
    masked.tags = tags
    return masked, counterparts(masked.spans, target) if masked.spans else {}


def mask_pair(masker: Masker, source: str, target: str) -> tuple[str, str]:
    """Both sides as the network learns them. A span that the target does not keep stays text."""
    masked, found = read_pair(masker, source, target)
    if masked.casing.capitals and target.isupper():
        return source, target
    if not found:
        return masked.seen(), target
    masked.shown = masker.show(list(found))
    sides = masked.seen(), _with_slots(masked, found, target)
    return sides if all(side.strip() for side in sides) else (source, target)


def mask_target(masked: Masked, target: str) -> str:
    """A translation of a sentence that is already masked."""
    return _with_slots(masked, counterparts(masked.spans, target), target)


def _with_slots(masked: Masked, found: dict[Span, Span], target: str) -> str:
    for span, other in found.items():
        other.partner = span.partner and found[span.partner]
    translation = Masked.as_written(target)
    translation.shown = {other: masked.shown[span] for span, other in found.items() if not masked.is_spelled(span)}
    return translation.seen()
