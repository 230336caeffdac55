"""Reads the sheets of Excel and OpenDocument workbooks as tables."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ..runtime.errors import InputError, summary, warn_once
from ..runtime.text_files import read_bytes
from .dialects import SAMPLE_ROWS, Cells
from .languages import is_language, named_language, primary
from .layout import Layout, Row
from .tables import has_header, read_cells


class _Formatted(str):
    """A date, fraction or truth value. What the sheet shows for it depends on a format that is not read."""


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    is_whole = type(value) in (int, float) and abs(value) < 10**15 and value == int(value)
    return str(int(value)) if is_whole else _Formatted(value)


def _cells(sheet: Any) -> Iterator[Cells]:
    if sheet.start is not None:  # the rows begin at the sheet's first, and their cells at the first column in use
        margin = [""] * sheet.start[1]
        yield from ((line, [*margin, *map(_cell, row)]) for line, row in enumerate(sheet.iter_rows(), 1))


def read_workbook(path: Path, layout: Layout) -> Iterator[Row]:
    """Every visible sheet whose header names both sides, or else the longest."""
    try:
        with read_bytes(path) as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheets = {each.name: book.get_sheet_by_name(each.name) for each in book.sheets_metadata}
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {summary(error)}. Save it again, or as CSV.") from error
    places = {name: f"{path}, sheet {name!r}" for name, sheet in sheets.items() if sheet.start is not None}
    shown = [
        each.name for each in book.sheets_metadata if each.name in places and each.visible == SheetVisibleEnum.Visible
    ]
    samples = {name: list(itertools.islice(_cells(sheets[name]), SAMPLE_ROWS)) for name in shown}
    wanted = {primary(language) for language in layout.languages if language}
    named = {name: named_language(name, layout.languages) for name in shown if len(name) != 3}  # not "Mar" or "New"
    ours = [name for name in shown if not (wanted and is_language(named.get(name, "")) and named[name] not in wanted)]
    chosen = [name for name in ours if has_header(samples[name], layout, places[name])]
    chosen = chosen or sorted(ours or shown, key=lambda name: -sheets[name].height)[:1]
    if len(places) > 1:
        read, others = (", ".join(repr(name) for name in places if (name in chosen) == side) for side in (True, False))
        unread = f" These are not: {others}." if others else ""
        warn_once(f"{path}: these sheets are read: {read or 'none'}.{unread}")
    for name in chosen:
        for row in read_cells(_cells(sheets[name]), layout, places[name]):
            formatted = isinstance(row.source, _Formatted) or isinstance(row.target, _Formatted)
            row = row._replace(problem="stored as a date, fraction or truth value") if formatted else row
            yield row._replace(problem=f"{row.problem}, in sheet {name!r}") if row.problem and chosen[1:] else row
