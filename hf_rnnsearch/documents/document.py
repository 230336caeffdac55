"""What every adapter makes of a file: the segments to translate, and the edits that put them back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import regex

from ..data.drafts import Record
from ..data.languages import Languages, contradicts, direction
from ..runtime.errors import InputError
from .segment import Segment

LINE_END = regex.compile(r"\r\n|\r|\n")


class Earlier(NamedTuple):
    """The output of an earlier run, which people may have edited since."""

    name: str
    text: str


class Context(NamedTuple):
    """What an adapter may ask of the translator."""

    name: str  # of the document, for messages
    languages: Languages
    is_word: Callable[[str], bool]  # of the source language
    is_remembered: Callable[[str], bool]
    earlier: Earlier | None = None  # to merge with, in a format that keeps its messages by key
    record: Record = {}  # noqa: RUF012  (what the last run wrote beside that output)
    redraft: bool = False  # whether the machine's untouched drafts are made again

    def refuse(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}")

    def mismatch(self, declared: Languages) -> str | None:
        """Why the model cannot translate a document that declares these languages."""
        if not contradicts(declared, self.languages):
            return None
        found = f"{declared[0]} to {declared[1] or 'another language'}" if declared[0] else declared[1]
        model = direction(self.languages)
        return f"the file is for {found}, and the model translates {model}. Give another --model or file."

    def for_file(self, name: str, declared: Languages) -> "Context":
        """For reading the earlier output. Where the model names no language, the one that the input declares holds."""
        return self._replace(name=name, languages=(self.languages[0] or declared[0], self.languages[1] or declared[1]))


class Edit(NamedTuple):
    start: int
    end: int
    new: str | Callable[[], str | None]  # a function is called once the segments are translated. None changes nothing


@dataclass
class Document:
    """A file's text, and what is to be done to it."""

    text: str
    structure: Callable[[str], object] = str  # parses a text, and gives all that translating must leave the same
    segments: list[Segment] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    left: dict[str, list[int]] = field(default_factory=dict)  # lines that are not translated, by reason
    warnings: list[str] = field(default_factory=list)  # an adapter logs none, since the server must divert them
    record: Callable[[], Record] | None = None  # what to keep beside the output, once that is written
    has_messages: bool = False  # even if none needs translating

    @cached_property
    def newline(self) -> str:
        return match[0] if (match := LINE_END.search(self.text)) else "\n"

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    @cached_property
    def lines(self) -> list[str]:
        """Without their endings."""
        return LINE_END.split(self.text)

    def segment(self, line: int, text: str = "") -> Segment:
        self.segments.append(segment := Segment(line))
        segment.add(text)
        return segment

    def edit(self, start: int, end: int, new: str | Callable[[], str | None]) -> None:
        self.edits.append(Edit(start, end, new))

    def leave(self, line: int, reason: str) -> None:
        self.left.setdefault(reason, []).append(line)

    def written(self) -> str:
        return patched(self.text, self.edits, 0, len(self.text))


def patched(text: str, edits: list[Edit], start: int, end: int) -> str:
    """A stretch of `text` with its edits made. An edit within another is skipped if the outer one is made."""
    parts = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.start < edit.end, -edit.end)):
        if edit.start >= start and (new := edit.new() if callable(edit.new) else edit.new) is not None:
            parts += [text[start : edit.start], new]
            start = edit.end
    return "".join(parts) + text[start:end]
