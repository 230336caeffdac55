"""A translation, and what may be wrong with it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .marks import INLINE_TAG
from .tokens import Link

LINES_SHOWN = 10
NO_ATTENTION = "This model has no attention, so it cannot link words. Use one with attention='additive'."

# Each kind of notice, as a summary counts it.
_KINDS = {
    "repaired": "Translations in which a protected span was repaired",
    "unknown": "Lines with a word or character that the model never saw",
    "untranslated": "Lines with words that were copied, not translated",
    "added": "Translations with a number that their source has not",
    "cut": "Translations cut at the length limit",
    "repeated": "Translations that repeat themselves",
    "omitted": "Translations that may leave out much of their source",
    "split": "Lines with a sentence that was translated in parts",
}


class Notice(NamedTuple):
    """Something to check in one line's translation."""

    kind: str  # repaired, unknown, untranslated, added, cut, repeated, omitted or split
    message: str


class _Fields(NamedTuple):
    text: str
    score: float  # the log-probability of what the network wrote, summed over the line's sentences
    links: list[Link]  # a word of the line and a word of `text`; none if the model has no attention


class Translation(_Fields):
    """One line's translation. It unpacks as `text, score, links`; `notices` and `confidence` are attributes only."""

    notices: Sequence[Notice] = ()
    confidence: float = 1.0  # the estimated chance that it is close to what a person would write

    def __new__(
        cls, text: str, score: float, links: list[Link], notices: Iterable[Notice] = (), confidence: float = 1.0
    ) -> "Translation":
        self = super().__new__(cls, text, score, links)
        self.notices, self.confidence = list(notices), confidence
        return self

    def with_text(self, text: str) -> "Translation":
        return Translation(text, self.score, self.links, self.notices, self.confidence)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, notices={self.notices!r}, confidence={self.confidence!r})"


def quoted(texts: Iterable[str], limit: int = 5) -> str:
    """A few of the user's `texts`, short and escaped, for a message."""
    texts = (INLINE_TAG.sub("<markup>", text) for text in texts)
    shown = [repr(text if len(text) <= 40 else f"{text[:37]}...") for text in dict.fromkeys(texts)]
    return ", ".join(shown[:limit]) + (" and more" if len(shown) > limit else "")


def count_lines(count: int, first: Sequence[int]) -> str:
    """A count and the first line numbers: `3 (lines 2, 7, 9)`."""
    more = f" and {count - len(first):,} more" if len(first) < count else ""
    return f"{count:,} ({'lines' if count > 1 else 'line'} {', '.join(map(str, first))}{more})"


class Tally:
    """Counts the lines that have each kind of notice, in bounded memory."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._first: dict[str, list[tuple[int, str]]] = {}

    def add(self, line: int, notices: Iterable[Notice]) -> None:
        for kind, message in dict(reversed(list(notices))).items():
            if self._first.get(kind, [(None, "")])[-1][0] == line:  # a document's line may have several segments
                continue
            self._counts[kind] = self._counts.get(kind, 0) + 1
            if self._counts[kind] <= LINES_SHOWN:
                self._first.setdefault(kind, []).append((line, message))

    def take(self) -> Iterator[str]:
        """One message for each kind, with its first case. Counting then starts again."""
        for kind in (kind for kind in _KINDS if kind in self._counts):
            lines, messages = zip(*self._first.pop(kind), strict=True)
            yield f"{_KINDS[kind]}: {count_lines(self._counts.pop(kind), lines)}. Line {lines[0]}: {messages[0]}"
