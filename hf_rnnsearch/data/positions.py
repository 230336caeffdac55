"""Finds the two sides in a table that has no header."""

import re

from ..errors import InputError, warn_once
from .dialects import Cells
from .layout import Columns, Layout, column_number

_GIVE_COLUMNS = "Give --source_column and --target_column (names, or numbers from 1)."

# A number or date, an address or path, or a key such as `seg_0`, `menu.open` or `openFile`.
_NOT_TEXT = re.compile(r"[\d\s.,:/T+-]*\dZ?|\w+://\S+|(?=[!-~]+$)\S*(\d|_|\w[./:#@]\w|[a-z][A-Z])\S*|/\S+")
_WORD = re.compile(r"[A-Za-z-]+")
_MOST = 0.8


def _share(cells: list[str], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) / len(cells)


def _is_text(cells: list[str]) -> bool:
    """Not numbers or keys, nor a few labels again and again, nor a note that always begins alike."""
    alike = len(cells) > 2 and (len({cell[:5] for cell in cells}) == 1 or len(set(cells)) <= len(cells) / 3)
    return not alike and _share(cells[1:] or cells, _NOT_TEXT) < _MOST


def _text_columns(table: dict[int, list[str]], first: Cells, place: str) -> Columns:
    """The two of more columns that hold text."""
    text = [index for index, cells in table.items() if _is_text(cells)]
    if text == list(table)[:2]:
        return Columns(*text[:2])
    for index, cells in table.items():
        titled = (
            not _NOT_TEXT.fullmatch(cells[0]) and cells[0] in first[1] and _share(cells[1:] or cells, _NOT_TEXT) == 1
        )
        if titled and index not in text:
            raise InputError(
                f"{place}: column {index + 1} holds only numbers or keys, so line {first[0]} may be a header. "
                f"{_GIVE_COLUMNS}"
            )
    # Single words beside sentences may be keys, or the terms of a glossary.
    words = [_share(table[index], _WORD) >= _MOST for index in text]
    if len(text) < 2 or (len(text) > 2 and any(words[:2]) and words.count(False) > 1):
        raise InputError(f"{place} has no header, and {len(table)} columns that could be the sides. {_GIVE_COLUMNS}")
    warn_once(
        f"{place} has no header, so columns {text[0] + 1} and {text[1] + 1} are read. "
        f"To choose others, use --source_column and --target_column."
    )
    return Columns(text[0], text[1])


def by_position(rows: list[Cells], layout: Layout, place: str) -> Columns:
    """The columns that were asked for, or else the two that hold text."""
    table: dict[int, list[str]] = {}
    for _, cells in rows:
        for index, cell in enumerate(cells):
            table.setdefault(index, []).extend([cell.strip()] if cell.strip() else [])
    used = [index for index, cells in table.items() if cells] or [0, 1]
    source, target = column_number(layout.source_column), column_number(layout.target_column)
    if source is not None or target is not None:
        spare = next(index for index in used if index not in (source, target)) if None in (source, target) else 0
        columns = Columns(spare if source is None else source, spare if target is None else target)
        if columns.source == columns.target or max(columns.source, columns.target) > used[-1]:
            raise InputError(
                f"{place} has {used[-1] + 1} columns. Give two different numbers from 1 to {used[-1] + 1}."
            )
        return columns
    # A column that few rows have comes from stray delimiters, or holds remarks.
    usual = [index for index in used if index in used[:2] or len(table[index]) > len(rows) / 2]
    if len(usual) == 2:
        return Columns(usual[0], usual[1])
    return _text_columns({index: table[index] for index in usual}, rows[0], place)
