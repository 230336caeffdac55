"""Finds the two sides in a table that has no header."""

import re
import statistics

from ..runtime.errors import InputError, warn_once
from .dialects import Cells
from .layout import Columns, Layout, column_number

_GIVE_COLUMNS = "Give --source_column and --target_column (names, or numbers from 1)."

_NOT_TEXT = re.compile(
    r"""[\W\d]*\d[\W\dTZ]* | \w+://\S+ | /\S+  # numbers, times and dates; addresses and paths
    | (?=\S+$).*(\w_|_\w|[A-Za-z\d][./:\#@][A-Za-z\d]).* | [A-Za-z]+-?\d+ | [\da-f-]{8,}  # keys""",
    re.VERBOSE,
)
_FEATURES = re.compile(r"[A-Z][A-Z.]*;\S+")
_WORD = re.compile(r"[A-Za-z\d-]+")
_MIN_SHARE = 0.8  # of a column's cells, for the column to be of their kind


def _share(cells: list[str], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) / len(cells)


def _is_label(cells: list[str]) -> bool:
    """Whether a column holds labels: a few values that repeat, or notes that all begin alike."""
    return len(cells) > 2 and (len({cell[:5] for cell in cells}) == 1 or len(set(cells)) <= len(cells) / 3)


def _agreement(rows: list[Cells], first: int, second: int) -> float:
    """The correlation of two columns' lengths, which is high for translations."""
    lengths = [[len("".join(cells[index : index + 1])) for _, cells in rows] for index in (first, second)]
    return statistics.correlation(lengths[0], lengths[1]) if all(len(set(side)) > 1 for side in lengths) else 0.0


def _may_begin_with_a_key(table: dict[int, list[str]], rows: list[Cells], text: list[int]) -> bool:
    """Whether the second and third column of text look more like a pair than the first and second."""
    words, labels = [_share(table[i], _WORD) >= _MIN_SHARE for i in text[:3]], [_is_label(table[i]) for i in text[:3]]
    if [True, False, False] in (words, labels):
        return True
    return _agreement(rows, text[1], text[2]) > max(0.5, _agreement(rows, text[0], text[1]) + 0.2)


def _text_columns(table: dict[int, list[str]], rows: list[Cells], place: str) -> Columns:
    """The first two columns that hold text, in a table of three or more."""
    text = [index for index, cells in table.items() if _share(cells[1:] or cells, _NOT_TEXT) < _MIN_SHARE]
    if text[:2] == list(table)[:2] and all(_is_label(table[index]) for index in text[2:]):
        return Columns(text[0], text[1])
    line, first = rows[0]
    for index in (index for index in table if index not in text and index < len(first)):
        if first[index].strip() and not _NOT_TEXT.fullmatch(first[index].strip()):
            raise InputError(
                f"{place}: column {index + 1} holds only numbers or keys, so line {line} may be a header. "
                f"{_GIVE_COLUMNS}"
            )
    if len(text) < 2 or (len(text) > 2 and _may_begin_with_a_key(table, rows, text)):
        raise InputError(f"{place} has no header, and {len(table)} columns that could be the sides. {_GIVE_COLUMNS}")
    warn_once(
        f"{place} has no header, so columns {text[0] + 1} and {text[1] + 1} of {len(table)} are read. To choose "
        "others, use --source_column and --target_column. Text that holds the delimiter needs quotation marks."
    )
    return Columns(text[0], text[1])


def filled_columns(rows: list[Cells]) -> dict[int, list[str]]:
    """The cells that are not blank, of each column that has any."""
    table: dict[int, list[str]] = {}
    for _, cells in rows:
        for index, cell in enumerate(cells):
            table.setdefault(index, []).extend([cell.strip()] if cell.strip() else [])
    return {index: cells for index, cells in table.items() if cells}


def feature_column(table: dict[int, list[str]], layout: Layout, place: str) -> int | None:
    """A third column of features as UniMorph writes them, without which the pairs would contradict each other."""
    if len(table) < 3 or layout.source_column or layout.target_column:
        return None
    index = next((index for index, cells in table.items() if _share(cells, _FEATURES) >= _MIN_SHARE), None)
    if index is not None:
        warn_once(f"{place}: column {index + 1} holds features, which go before each source as tags, such as [PST].")
    return index


def by_position(table: dict[int, list[str]], rows: list[Cells], layout: Layout, place: str) -> Columns:
    """The columns that were asked for, or else the two of these `filled_columns` that hold text."""
    used = list(table) if len(table) > 1 else [0, 1]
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
    return _text_columns({index: table[index] for index in usual}, rows, place)
