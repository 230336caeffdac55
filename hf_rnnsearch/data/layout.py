"""What every reader takes and gives, and how the two sides are found among named columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..runtime.errors import InputError, warn_once
from ..text.tags import TAG_FORM
from .languages import NUMBERING, find_language, fold, is_reversed


class Row(NamedTuple):
    """A pair as found. `line` counts from 1: records, in a format without lines."""

    line: int
    source: str = ""
    target: str = ""
    problem: str | None = None  # why the row is left out
    languages: tuple[str | None, str | None] = (None, None)  # as this row spells them, where rows can differ
    context: str | None = None  # tells apart messages with one source: a `msgctxt`, or a key

    def swapped(self) -> "Row":
        return self._replace(source=self.target, target=self.source, languages=self.languages[::-1])

    def oriented(self, reverse: bool) -> "Row":
        """For a file that translates in one direction, where a missing target means work not yet done."""
        if not self.target.strip():
            return self._replace(problem="untranslated")
        return self.swapped() if reverse else self


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to find the pairs in a file."""

    source_lang: str | None = None
    target_lang: str | None = None
    source_column: str | None = None  # a name, or a number from 1
    target_column: str | None = None
    tag_column: str | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None

    @property
    def languages(self) -> tuple[str | None, str | None]:
        return self.source_lang, self.target_lang


READING_OPTIONS = "source_column", "target_column", "tag_column", "encoding", "delimiter"  # which no model can supply


class Columns(NamedTuple):
    """Where the two sides are, where a table says which language each is in, and where the source's tags are."""

    source: int
    target: int
    languages: tuple[int, int] | None = None
    tags: int | None = None

    @property
    def read(self) -> list[int]:
        return [index for index in (self.source, self.target, self.tags, *(self.languages or ())) if index is not None]

    def with_tags(self, tags: int | None, filled: Mapping[int, str], place: str) -> "Columns":
        """`filled` has a name or a sample for each column that is not empty. A warning names those that go unread."""
        if tags in (self.source, self.target):
            raise InputError(f"{place}: --tag_column is the source's or the target's column. Give another.")
        columns = self._replace(tags=tags)
        if unread := ", ".join(
            f"{index + 1} ({text[:30]!r})" for index, text in filled.items() if index not in columns.read
        ):
            warn_once(f"{place}: these columns are not read: {unread}. --tag_column joins one to the source.")
        return columns

    def row(self, line: int, cells: Sequence[str], layout: Layout, place: str) -> Row:
        """A cell of tags, such as `V;PST`, goes before the source as `[V] [PST]`."""
        row = self._pair(line, cells, layout, place)
        if self.tags is None or not row.source.strip():
            return row
        tags = (tag if TAG_FORM.fullmatch(tag) else f"[{tag}]" for tag in re.findall(r"[^;|\s]+", cells[self.tags]))
        return row._replace(source=" ".join([*tags, row.source.strip()]))

    def _pair(self, line: int, cells: Sequence[str], layout: Layout, place: str) -> Row:
        row = Row(line, cells[self.source], cells[self.target])
        if self.languages is None:
            return row
        row = row._replace(languages=(cells[self.languages[0]].strip(), cells[self.languages[1]].strip()))
        try:
            return row.swapped() if is_reversed(row.languages, layout.languages, place) else row
        except InputError:
            return Row(line, problem=f"in other languages ({row.languages[0]} to {row.languages[1]})")


_SUFFIX = "(-?(string|text|sentence|segment|term))?"
_ROLES = (
    f"(source|src|original|input|msgid){_SUFFIX}|(texte|langue)-source|quelle|quelltext|ausgangstext|origen|原文",
    f"(target|tgt|trg|translation|output|msgstr){_SUFFIX}|((texte|langue)-)?cible|traduction|ziel(text)?|übersetzung"
    "|destino|traducción|译文|訳文",
)
# A glossary's names for its source, which count only where no column has one of those above.
_TERM = "(term|word|phrase|expression|headword|keyword|entry|terme|mot|término|termine|termo)s?|begriff|术语|用語"
_ROLE_LANGUAGES = "(source|src)-?lang(uage)?", "(target|tgt|trg)-?lang(uage)?"


def _named(names: Sequence[str], pattern: str, place: str) -> int | None:
    found = [index for index, name in enumerate(names) if re.fullmatch(pattern, fold(name))]
    if len(found) > 1:
        choices = " and ".join(repr(names[index]) for index in found)
        raise InputError(f"{place}: cannot choose between {choices}. Use --source_column and --target_column.")
    return found[0] if found else None


def is_role(name: str) -> bool:
    """Whether `name` is one such as `source` or `translation`."""
    return any(re.fullmatch(role, fold(name)) for role in _ROLES)


def column_number(column: str | None) -> int | None:
    """The index of a column that is given by its number."""
    return int(column) - 1 if column and column.isdecimal() and int(column) > 0 else None


def _asked_for(column: str, names: Sequence[str], place: str) -> int | None:
    index, number = _named(names, re.escape(fold(column)), place), column_number(column)
    return number if index is None and number is not None and number < len(names) else index


def tag_column(names: Sequence[str], layout: Layout, place: str) -> int | None:
    """The one that was asked for, if any."""
    index = _asked_for(layout.tag_column, names, place) if layout.tag_column else None
    if layout.tag_column and index is None:
        raise InputError(f"{place} has no column {layout.tag_column}. Give --tag_column a name, or 1 to {len(names)}.")
    return index


def find_columns(names: Sequence[str], layout: Layout, place: str) -> Columns | None:
    """Find each side by the column asked for, or else by its language, or else by a name such as `source`."""
    found, by_role = [], 0
    asked = layout.source_column, layout.target_column
    by_language = [
        None if column else find_language(names, code, place, layout.languages)
        for column, code in zip(asked, layout.languages, strict=True)
    ]
    numbering = None in by_language and any(fold(names[i]) in NUMBERING for i in by_language if i is not None)
    if numbering and all(_named(names, role, place) is not None for role in _ROLES):
        by_language = [None, None]  # beside "source" and "target", a lone "id" is not Indonesian
    for column, index, role in zip(asked, by_language, _ROLES, strict=True):
        if column is not None:
            index = _asked_for(column, names, place)
        elif index is None:
            index, by_role = _named(names, role, place), by_role + 1
            if index is None and role == _ROLES[0]:
                index = _named(names, _TERM, place)
        found.append(index)
    source, target = found
    if source is None or target is None or source == target:
        return None
    if source > target == by_language[1] and by_language[0] is None and asked[0] is None:
        return None  # after the languages, "source" tends to say where the text came from
    first, second = (_named(names, pattern, place) for pattern in _ROLE_LANGUAGES)
    return Columns(
        source, target, (first, second) if by_role == 2 and first is not None and second is not None else None
    )


def missing_columns(names: Sequence[str], layout: Layout, place: str) -> InputError:
    """The error for names among which `find_columns` found nothing."""
    source = layout.source_column or layout.source_lang or "the source"
    target = layout.target_column or layout.target_lang or "the target"
    return InputError(
        f"{place}: cannot find {source} and {target} among {', '.join(repr(name[:30]) for name in names[:12])}. "
        f"{'Check' if any(layout.languages) else 'Give'} --source_lang and --target_lang, "
        "or give --source_column and --target_column (names, or numbers from 1)."
    )
