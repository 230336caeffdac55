"""Reads TSV and CSV files, with or without a header, and fast_align's files."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from .dialects import BARS, SAMPLE_ROWS, Cells, split_table
from .languages import is_language, language_part, primary
from .layout import Columns, Layout, Row, column_number, find_columns, missing_columns

_HEADER_ROWS = 10


def read_table(path: Path, layout: Layout) -> Iterator[Row]:
    delimiter, rows = split_table(path, layout)
    if delimiter == BARS and not (layout.source_column or layout.target_column):
        # These files have no header, and a pair such as "no ||| non" must not be taken for one.
        yield from (Row(line, cells[0], "".join(cells[1:])) for line, cells in rows)
        return
    rows = ((line, cells) for line, cells in rows if line > 1 or not re.fullmatch("sep=.?", "".join(cells)))
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    full = [(line, cells) for line, cells in sample if sum(bool(cell.strip()) for cell in cells) > 1]
    header_line, header, columns = _find_header(full, layout, str(path)) or (0, [], _by_position(full, layout, path))
    usual = max(Counter(len(cells) for _, cells in full).most_common(1) or [(2, 0)])[0]
    width, last = len(header) or usual, max(columns.source, columns.target)
    needed = max(width, last + 1)

    def has_surplus(cells: list[str]) -> bool:
        """A stray delimiter pushes text past the last column, or into an empty one in a row that is too wide."""
        return any(map(str.strip, cells[last + 1 if len(cells) > max(needed, usual) else needed :]))

    for line, cells in itertools.chain(sample, rows):
        if line < header_line or not any(map(str.strip, cells)):
            yield Row(line, problem="above the header" if any(map(str.strip, cells)) else None)
        elif cells == header:
            if line > header_line:
                yield Row(line, problem="a repeated header")
        elif has_surplus(cells):
            if delimiter != "\t":
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells where other rows have {width}. "
                    f"Put quotation marks around text that holds {delimiter!r}."
                )
            yield Row(line, problem="more tabs than the other rows")
        else:
            yield columns.row(line, cells + [""] * (needed - len(cells)), layout, str(path))


def _find_header(rows: list[Cells], layout: Layout, place: str) -> tuple[int, list[str], Columns] | None:
    numbers = column_number(layout.source_column), column_number(layout.target_column)
    # Columns given by number fit any row, so they cannot tell which row is the header.
    by_name = replace(
        layout,
        source_column=layout.source_column if numbers[0] is None else None,
        target_column=layout.target_column if numbers[1] is None else None,
    )
    for line, cells in rows[:_HEADER_ROWS]:
        try:
            is_header = bool(find_columns(cells, by_name, place))
        except InputError:  # several columns fit, and the numbers say which to take
            if None in numbers:
                raise
            is_header = all(is_language(language_part(cell)) for index, cell in enumerate(cells) if index in numbers)
        if is_header and (columns := find_columns(cells, layout, place)):
            return line, cells, columns
    if rows and None in numbers:
        line, cells = rows[0]
        wanted = {primary(language) for language in layout.languages if language}
        # A row that names other languages, or only one of ours, is a header that we would misread as a pair.
        parts = list(map(language_part, cells))
        named = sum(map(is_language, parts)) > 1 or any(primary(part) in wanted for part in parts)
        if named or by_name.source_column or by_name.target_column:
            raise missing_columns(cells, layout, f"{place}, line {line}")
    return None


def _by_position(rows: list[Cells], layout: Layout, path: Path) -> Columns:
    """The columns of a table with no header: those asked for, or the first two that hold anything."""
    used = sorted({index for _, cells in rows for index, cell in enumerate(cells) if cell.strip()}) or [0, 1]
    source, target = column_number(layout.source_column), column_number(layout.target_column)
    if source is not None or target is not None:
        spare = next(index for index in used if index not in (source, target)) if None in (source, target) else 0
        columns = Columns(spare if source is None else source, spare if target is None else target)
        if columns.source == columns.target or max(columns.source, columns.target) > used[-1]:
            raise InputError(f"{path} has {used[-1] + 1} columns. Give two different numbers from 1 to {used[-1] + 1}.")
        return columns
    for index in used[:2] if len(used) > 2 and len(rows) > 2 else ():
        if all(re.fullmatch(r"[\d\s.,-]*", "".join(cells[index : index + 1])) for _, cells in rows[1:]):
            raise InputError(
                f"{path}: column {index + 1} holds only numbers, so it may not be text to translate. "
                "Give --source_column and --target_column (names, or numbers from 1)."
            )
    return Columns(used[0], used[1])
