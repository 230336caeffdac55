"""An app's file as a tree of members that know their places in the text, so that the rest stays as it was written."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import regex

from ...runtime.errors import InputError
from ..languages import Languages
from ..plurals import plural_sources

Keys = tuple[str, ...]  # of a member and the groups around it


@dataclass(eq=False)
class Member:
    """A key and its value. The value, or the children, lie from `inner` to `inner_end`.

    - A `message` is translated or left out as a whole. It is a text, or a plural or list with texts as its children.
    - A `group` holds other members, each of which is translated on its own.
    - A `copied` member, such as a number, goes into a translation as it is. A `private` one stays out of it.
    """

    key: str
    start: int
    inner: int
    inner_end: int
    end: int
    kind: Literal["message", "group", "copied", "private"] = "message"
    text: str | None = None  # without its quotes and escapes
    write: Callable[[str], str] = str  # quotes and escapes another text for this place
    children: list["Member"] = field(default_factory=list)
    form: str = ""  # its plural category. The forms of one plural are siblings with one key
    lead: int = 0  # where the white space and comments before it begin
    kept: Sequence[str] = ()  # parts of the text that are marked as not for translation
    is_needed: bool = False  # the app does not fall back on the source if it is missing
    is_reviewed: bool = False  # in a format that has a state for it
    is_stale: bool = False  # the app's tools say that it translates an older source
    needs: str = ""  # what a file must hold for a copy of it to be valid there

    @cached_property
    def units(self) -> dict[str, list["Member"]]:
        """The children by key."""
        found: dict[str, list[Member]] = {}
        for child in self.children:
            found.setdefault(child.key, []).append(child)
        return found

    def walk(self) -> Iterator["Member"]:
        yield self
        for child in self.children:
            yield from child.walk()


def values(unit: Sequence[Member], name: str = "") -> dict[str, Member]:
    """The members that hold a message's texts, by names such as `""`, `[one]` and `/0/title`."""
    found = {}
    for member in unit:
        full_name = f"{name}[{member.form}]" if member.form else name
        if member.text is not None:
            found[full_name] = member
        for key, children in member.units.items():
            found |= values(children, f"{full_name}/{key}" if key else full_name)
    return found


def texts(unit: Sequence[Member]) -> dict[str, str]:
    return {name: member.text for name, member in values(unit).items() if member.text and not member.text.isspace()}


def spliced(text: str, start: int, end: int, edits: Sequence[tuple[int, int, str]]) -> str:
    """A stretch of `text`, with these stretches of it replaced."""
    parts = []
    for first, last, new in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[start:first], new]
        start = last
    return "".join(parts) + text[start:end]


@dataclass
class AppFile:
    text: str
    root: Member
    locale: Member | None = None  # the text that names its language

    @cached_property
    def units(self) -> dict[Keys, list[Member]]:
        """The members of all its groups, in order."""

        def within(group: Member, path: Keys) -> Iterator[tuple[Keys, list[Member]]]:
            for key, unit in group.units.items():
                yield (*path, key), unit
                if unit[-1].kind == "group":
                    yield from within(unit[-1], (*path, key))

        return dict(within(self.root, ()))

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.end() for match in regex.finditer("\n", self.text)]

    def line(self, member: Member) -> int:
        return bisect_right(self._line_ends, member.start) + 1

    def lead(self, member: Member) -> str:
        lead = self.text[member.lead : member.start]
        return lead if member.lead or lead.startswith("\n") else f"\n{lead}"  # the file's first may be moved

    @property
    def language(self) -> str | None:
        return self.locale.text or None if self.locale else None


class Syntax:
    """What is particular to one format. A subclass must have `parse`."""

    comment = ""  # how a comment is written, with `{}` for its text
    trailing = r"(?!)"  # a comment that ends a member's line
    separator = ""  # between members
    empty = ""  # a group without members
    markup = r"(?!)"  # what a text may hold that the text layer would take for words
    has_accelerators = False
    is_bilingual = False  # one file holds the sources and their translations
    has_record = True  # the translations do not say which source they were made from
    falls_back = False  # an empty text makes the app show the source

    def parse(self, text: str, name: str) -> AppFile:
        raise NotImplementedError

    def directives(self, text: str) -> list[str]:
        """The kinds of format directive in a text, as gettext's flags name them, or `icu`."""
        return []

    def source_language(self, text: str, name: str) -> str | None:
        return self.parse(text, name).language

    def lines(self, text: str, name: str) -> dict[Keys, int]:
        """Where each message is in the input."""
        file = self.parse(text, name)
        return {keys: file.line(unit[0]) for keys, unit in file.units.items()}

    def sources(self, text: str, name: str, languages: Languages) -> str:
        """A file in the shape of the translation, with the target's plural forms, that still holds the source texts."""
        file, edits = self.read(text, name), []
        for key, unit in (each for member in file.root.walk() for each in member.units.items()):
            if len(forms := {member.form: member for member in unit if member.form}) < 2 or "other" not in forms:
                continue
            given = {form: member.text or "".join(texts([member]).values()) for form, member in forms.items()}
            written = []
            for form, source in plural_sources(given, languages, key.endswith("_ordinal_other")).items():
                member = forms[source]
                head = form.join(text[member.start : member.inner].rsplit(source, 1))
                lead = file.lead(member) if form == source else margin(file.lead(member))
                written.append(lead + head + text[member.inner : member.end])
            edits.append((unit[0].lead, unit[0].end, self.separator.join(written)))
            edits += [(member.lead - len(self.separator), member.end, "") for member in unit[1:]]
        return spliced(text, 0, len(text), edits)

    def translations(self, text: str, name: str, language: str | None) -> str:
        """The part of a file that holds the translations into a language."""
        return text

    def joined(self, translations: str, notes: dict[str, str], texts: Sequence[str], language: str | None) -> str:
        """The whole output, from those `translations` and the `texts` of the input and any earlier output."""
        return translations

    def annotated(self, lead: str, old: regex.Pattern[str], notes: Sequence[str]) -> str:
        """What stands before a member, with these comments in place of those that match `old`."""
        if not self.comment:
            return lead
        before, after = map(regex.escape, self.comment.split("{}"))
        lead = regex.sub(rf"{before}(?:{old.pattern}).*?{after}(?:[ \t]*\n[ \t]*|$)", "", lead)
        safe = (regex.sub(r"-(?=-)|\*(?=/)", r"\g<0> ", note) for note in notes)  # these would end the comment
        return lead + "".join(self.comment.format(note) + margin(lead) for note in safe)

    def read(self, text: str, name: str) -> AppFile:
        """As `parse`, and each member is given the comments and white space around it."""
        try:
            file = self.parse(text, name)
        except RecursionError:
            raise InputError(f"{name}: its members lie hundreds deep in one another. Is it an app's file?") from None
        trailing = regex.compile(rf"[ \t]*(?:{self.trailing})(?=[ \t]*(?:\n|$))")
        for parent in reversed([member for member in file.root.walk() if member.children]):
            place = parent.inner
            if parent is file.root and (blank := text.rfind("\n\n", place, parent.children[0].start)) >= 0:
                place = parent.inner = blank  # a licence belongs to the file, and not to its first message
            for child in parent.children:
                child.lead = place
                if comment := trailing.match(text, child.end):
                    child.end = comment.end()
                place = text.find(self.separator, child.end) + len(self.separator)
            parent.inner_end = parent.children[-1].end
            parent.end = max(parent.end, parent.inner_end)
        return file


def margin(lead: str) -> str:
    """The line break and indentation with which a lead ends."""
    return regex.search(r"(?r)\n?[ \t]*$(?!\n)", lead)[0]


def malformed(name: str, text: str, place: int, problem: str) -> InputError:
    line = text.count("\n", 0, place) + 1
    return InputError(f"{name}, line {line}: {problem}. Correct it.")
