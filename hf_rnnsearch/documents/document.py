"""What every adapter makes of a file: the segments to translate, and the edits that put them back."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import regex

from ..data.languages import contradicts
from ..runtime.errors import InputError
from ..text.marks import INLINE, INLINE_TAG
from ..translation.references import Languages

Markup = str | Callable[[], str]  # a function, if it holds text that is translated too
Part = Literal["word", "mark", "break"]  # that a lone piece of markup plays in its sentence

LINE_END = regex.compile(r"\r\n|\r|\n")
_TAG_OR_TEXT = regex.compile(rf"{INLINE_TAG.pattern}|(?s:(?:(?!{INLINE_TAG.pattern}).)+)")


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
    earlier: Earlier | None = None  # to merge with, in a bilingual format

    def refuse(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}")

    def mismatch(self, declared: Languages) -> str | None:
        """Why the model cannot translate a document that declares these languages."""
        if not contradicts(declared, self.languages):
            return None
        found = f"{declared[0]} to {declared[1] or 'another language'}" if declared[0] else declared[1]
        model = " to ".join(code or "any language" for code in self.languages)
        return f"the file is for {found}, and the model translates {model}. Give another --model or file."


@dataclass(eq=False)
class Segment:
    """A text, with a tag in place of each piece of markup. Its `translation` is None if it is to be left as it is."""

    line: int
    text: str = ""
    translation: str | None = None
    context: str | None = None  # by which the memory tells apart messages with one text
    markup: dict[str, Markup] = field(default_factory=dict)  # by tag
    _open: dict[Hashable, list[int]] = field(default_factory=dict)

    def add(self, text: str) -> None:
        first, *others = text.split(INLINE)
        self.text += first
        for other in others:
            self.keep(INLINE, "mark")
            self.text += other

    def keep(self, markup: Markup, part: Part) -> None:
        self._tag(f"<{INLINE}{part[0]}{len(self.markup)}/>", markup)

    def open(self, key: Hashable, markup: Markup) -> None:
        self._open.setdefault(key, []).append(len(self.markup))
        self._tag(f"<{INLINE}{len(self.markup)}>", markup)

    def close(self, key: Hashable, markup: Markup) -> None:
        """End the latest pair with this `key`, if there is one."""
        if self._open.get(key):
            self._tag(f"</{INLINE}{self._open[key].pop()}>", markup)
        else:
            self.keep(markup, "mark")

    def _tag(self, tag: str, markup: Markup) -> None:
        self.text += tag
        self.markup[tag] = markup

    def has_its_markup(self, translation: str) -> bool:
        """Whether each tag is there once, and pairs still nest if they did."""
        own, theirs = ([tag[0] for tag in INLINE_TAG.finditer(text)] for text in (self.text, translation))
        return sorted(own) == sorted(theirs) and len(open_tags(theirs)) <= len(open_tags(own))

    @property
    def is_changed(self) -> bool:
        return self.translation not in (None, self.text)

    def pieces(self, text: str | None = None) -> Iterator[tuple[str, bool]]:
        """Each stretch of text or markup, and whether it is markup. `text` is by default the translation."""
        for match in _TAG_OR_TEXT.finditer((self.translation or self.text) if text is None else text):
            markup = self.markup.get(match[0])
            yield (match[0], False) if markup is None else (markup if isinstance(markup, str) else markup(), True)

    def written(self, escape: Callable[[str], str], text: str | None = None) -> str:
        return "".join(piece if is_markup else escape(piece) for piece, is_markup in self.pieces(text))


def open_tags(tags: list[str]) -> list[str]:
    """Those that are not closed in the order in which they were opened."""
    stack: list[str] = []
    for tag in (tag for tag in tags if not tag.endswith("/>")):
        if stack and tag == f"</{stack[-1][1:]}":
            stack.pop()
        else:
            stack.append(tag)
    return stack


class Edit(NamedTuple):
    start: int
    end: int
    write: Callable[[], str | None]  # once the segments are translated. None leaves the place as it is


@dataclass
class Document:
    """A file's text, and what is to be done to it."""

    text: str
    segments: list[Segment] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    left: dict[str, list[int]] = field(default_factory=dict)  # lines that are not translated, by reason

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

    def edit(self, start: int, end: int, write: Callable[[], str | None]) -> None:
        self.edits.append(Edit(start, end, write))

    def leave(self, line: int, reason: str) -> None:
        self.left.setdefault(reason, []).append(line)

    def written(self) -> str:
        return patched(self.text, self.edits, 0, len(self.text))


def patched(text: str, edits: list[Edit], start: int, end: int) -> str:
    """A stretch of `text` with its edits made. One within another that is made is passed over."""
    parts = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.start < edit.end, -edit.end)):
        if edit.start >= start and (new := edit.write()) is not None:
            parts += [text[start : edit.start], new]
            start = edit.end
    return "".join(parts) + text[start:end]
