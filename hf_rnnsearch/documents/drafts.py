"""A message that is being drafted, in any format that keeps its messages by key, and the notes that go beside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import regex

from ..data.drafts import NOTE, stamp
from .messages import Message
from .segment import Segment

NOTE_LINE = regex.compile(NOTE.pattern)


def confidence_of(segments: Iterable[Segment]) -> float:
    return round(min((segment.confidence for segment in segments), default=1.0), 2)


def notices_of(segments: Iterable[Segment]) -> list[str]:
    return list(dict.fromkeys(f"{kind}: {message}" for segment in segments for kind, message in segment.notices))


def draft_note(source: object, draft: object, segments: Sequence[Segment]) -> str:
    """One line, as in `rnnsearch draft 5d1f0c22-9be07a41, confidence 0.42. omitted: …`."""
    return " ".join([f"{stamp(source, draft)}, confidence {confidence_of(segments):.2f}.", *notices_of(segments)])


@dataclass
class Draft:
    """Its texts are by name: those of a plural's forms, or of a list's items."""

    source: dict[str, str]
    messages: dict[str, Message]  # for the texts that the model is asked for
    known: dict[str, str] = field(default_factory=dict)  # the others, which people have translated

    @property
    def segments(self) -> list[Segment]:
        return [message.segment for message in self.messages.values()]

    @property
    def is_whole(self) -> bool:
        return all(segment.translation is not None for segment in self.segments)

    def texts(self) -> dict[str, str]:
        """A text that is not translated is the source's."""
        drafted = {name: message.translation() or self.source[name] for name, message in self.messages.items()}
        return self.known | drafted
