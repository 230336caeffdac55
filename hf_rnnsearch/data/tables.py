"""Reads tables, with or without a header: TSV, CSV and fast_align's files, and a workbook's cells."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..runtime.errors import InputError, warn_once
from .dialects import BARS, SAMPLE_ROWS, Cells, refuse_bare_commas, split_table
from .languages import fold, is_language, language_part, named_language, primary
from .layout import Columns, Layout, Row, column_number, find_columns, missing_columns, tag_column
from .positions import by_position, feature_column, filled_columns

HEADER_ROWS = 10

# Written before a text that a spreadsheet would run as a formula, and taken off on reading. An apostrophe alone would
# not do, since real texts begin so: "'-' is not allowed".
_FORMULA_GUARD = "' "
_FORMULA = re.compile(rf"""(?:{_FORMULA_GUARD})*["\s]*[-=+@－＝＋＠]""")


def guard_formula(text: str) -> str:
    """`=1+1` becomes `' =1+1`, which a spreadsheet shows as text."""
    return _FORMULA_GUARD + text if _FORMULA.match(text) else text


def _unguard_formula(cell: str) -> str:
    text = cell.lstrip()
    return text.removeprefix(_FORMULA_GUARD) if text.startswith(_FORMULA_GUARD) and _FORMULA.match(text) else cell


def read_table(path: Path, layout: Layout) -> Iterator[Row]:
    delimiter, rows = split_table(path, layout)
    named = layout.source_column or layout.target_column
    if delimiter == BARS and not named:
        # These files have no header, and a pair such as "no ||| non" must not be taken for one.
        return (Row(line, cells[0], "".join(cells[1:])) for line, cells in rows)
    rows = ((line, cells) for line, cells in rows if line > 1 or not re.fullmatch("sep=.?", "".join(cells)))
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    if delimiter == "," and not named and not has_header(sample, layout, str(path)):
        refuse_bare_commas(path, layout)
    return read_cells(itertools.chain(sample, rows), layout, str(path), delimiter)


def _full(rows: list[Cells]) -> list[Cells]:
    return [(line, cells) for line, cells in rows if sum(bool(cell.strip()) for cell in cells) > 1]


def has_header(sample: list[Cells], layout: Layout, place: str) -> bool:
    return _find_header(_full(sample), layout, place) is not None


def read_cells(rows: Iterator[Cells], layout: Layout, place: str, delimiter: str = "\t") -> Iterator[Row]:
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    full = _full(sample)
    if not (found := _find_header(full, layout, place)) and full:
        _refuse_foreign_header(*full[0], layout, place)
    table = filled_columns([row for row in full if not found or row[0] >= found[0]])
    names = found[1] if found else [""] * (max(table, default=1) + 1)
    tags = tag_column(names, layout, place) if layout.tag_column else feature_column(table, layout, place)
    sides = {index: cells for index, cells in table.items() if index != tags}
    header_line, header, columns = found or (0, [], by_position(sides, full, layout, place))
    usual = max(Counter(len(cells) for _, cells in full).most_common(1) or [(2, 0)])[0]
    width, last = len(header) or usual, max(columns.source, columns.target, tags or 0)
    needed = max(width, last + 1)
    columns = columns.with_tags(tags, {index: cells[0] for index, cells in table.items() if index < needed}, place)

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
                    f"{place}, line {line}: {len(cells)} cells where other rows have {width}. "
                    f"Put quotation marks around text that holds {delimiter!r}."
                )
            yield Row(line, problem="more tabs than the other rows")
        else:
            yield columns.row(line, [*map(_unguard_formula, cells), *[""] * (needed - len(cells))], layout, place)


def _find_header(rows: list[Cells], layout: Layout, place: str) -> tuple[int, list[str], Columns] | None:
    numbers = column_number(layout.source_column), column_number(layout.target_column)
    # Columns given by number fit any row, so they cannot tell which row is the header.
    by_name = replace(
        layout,
        source_column=layout.source_column if numbers[0] is None else None,
        target_column=layout.target_column if numbers[1] is None else None,
    )
    for line, cells in (row for row in rows[:HEADER_ROWS] if not _is_one_word(row[1], layout)):
        try:
            is_header = bool(find_columns(cells, by_name, place))
        except InputError:  # several columns fit, and the numbers say which to take
            if None in numbers:
                raise
            is_header = all(is_language(language_part(cell)) for index, cell in enumerate(cells) if index in numbers)
        if is_header and (columns := find_columns(cells, layout, place)):
            if not _labels_each_row(columns, cells, rows):
                return line, cells, columns
            break
    return None


def _refuse_foreign_header(line: int, cells: list[str], layout: Layout, place: str) -> None:
    """A first row that names other languages, or only one of ours, is a header that we would misread as a pair."""
    columns = layout.source_column, layout.target_column
    if all(column_number(column) is not None for column in columns):
        return
    parts, wanted = list(map(language_part, cells)), {primary(language) for language in layout.languages if language}
    named = sum(is_language(named_language(part, layout.languages)) for part in parts) > 1
    if named and len(set(map(len, cells))) > 1 and all(re.fullmatch("[a-z]{2,3}", cell) for cell in cells):
        named = False  # codes of unlike lengths, such as "is" and "est", are more likely words
        warn_once(f"{place}, line {line} is read as a pair. If it is a header, check the languages.")
    named = (named or any(primary(part) in wanted for part in parts)) and not _is_one_word(cells, layout)
    if named or any(column and column_number(column) is None for column in columns):
        raise missing_columns(cells, layout, f"{place}, line {line}")


def _labels_each_row(columns: Columns, cells: list[str], rows: list[Cells]) -> bool:
    """Whether what looks like a header is a pair of language codes that stands in other rows too."""
    sides = [(index, cells[index]) for index in (columns.source, columns.target)]
    return any(other != cells and all(other[i : i + 1] == [name] for i, name in sides) for _, other in rows[-1:])


def _is_one_word(cells: list[str], layout: Layout) -> bool:
    """Whether two cells say the same, as a glossary's "source" and "source", or "French" and "français", do."""
    if len(cells) != 2 or fold(cells[0]) == fold(cells[1]):
        return len(cells) == 2
    first, second = (named_language(cell, layout.languages) for cell in cells)
    return first == second and all(cell.strip().isalpha() for cell in cells)
