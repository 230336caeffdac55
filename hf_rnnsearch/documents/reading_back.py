"""No translation is written that would change a document's structure. Its segment keeps the source instead."""

from collections.abc import Sequence

from ..runtime.errors import InputError
from .document import Document
from .segment import Segment

_CHANGES_STRUCTURE = "the translation would change its markup or placeholders"


def _leave(document: Document, segment: Segment, reason: str) -> None:
    segment.translation = None
    document.leave(segment.line, reason)


def fill(document: Document, segments: Sequence[Segment], translations: Sequence[str]) -> str:
    """The document's text with these translations, less those with which it would not read back."""
    for segment, translation in zip(segments, translations, strict=True):
        segment.translation = translation
        if not translation.strip():
            _leave(document, segment, "the model wrote nothing")
        elif not segment.has_its_markup(translation):
            _leave(document, segment, _CHANGES_STRUCTURE)
    for segment in document.segments:
        if segment.translation is not None and not segment.reads_back():
            _leave(document, segment, _CHANGES_STRUCTURE)
    return _read_back(document)


def _read_back(document: Document) -> str:
    """Parse the whole output, and compare it with the input. If they differ, find the segments at fault by halving."""
    drafts = {segment: segment.translation for segment in document.segments if segment.translation is not None}
    expected, accepted = document.structure(document.text), set[Segment]()

    def written(chosen: set[Segment]) -> str | None:
        for segment, draft in drafts.items():
            segment.translation = draft if segment in chosen else None
        text = document.written()
        try:
            return text if text == document.text or document.structure(text) == expected else None
        except (InputError, RecursionError):
            return None

    def accept(group: list[Segment]) -> None:
        if written(accepted.union(group)) is not None:
            accepted.update(group)
        elif len(group) == 1:
            document.leave(group[0].line, _CHANGES_STRUCTURE)
        elif group:
            accept(group[: len(group) // 2])
            accept(group[len(group) // 2 :])

    if (text := written(set(drafts))) is None:
        accept(list(drafts))
        if (text := written(accepted)) is None:
            raise InputError("The document cannot be written back with its structure whole, so nothing is written.")
    return text
