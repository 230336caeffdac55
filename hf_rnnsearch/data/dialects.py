"""Splits a TSV, CSV or fast_align file into cells, by the delimiter and quoting that it uses."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..runtime.errors import InputError, warn_once
from ..runtime.text_files import LONGEST_LINE, extension, read_lines
from .layout import Layout, find_columns

Cells = tuple[int, list[str]]  # the line on which a row starts, and its cells

SAMPLE_ROWS = 200

BARS = "|||"  # between the sides in fast_align's files, where it is a word of its own
_BARS_WORD = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_BARS_ONCE = re.compile(r"[^|]*\|\|\|[^|]*")

# The cells that each kind of writer puts in quotes: csv libraries, Excel, and those that quote all cells or all text.
_WRITERS = [r'["\t\r\n]', r'["\t\r\n,]', "", r"[^\d.]"]


def split_table(path: Path, layout: Layout) -> tuple[str, Iterator[Cells]]:
    """The delimiter and the rows."""
    delimiter = "\t" if layout.delimiter in ("tab", r"\t") else layout.delimiter
    if delimiter not in (None, BARS) and (len(delimiter or "") != 1 or delimiter in ('"', "\r", "\n")):
        raise InputError(f"--delimiter must be one character, {BARS} or the word tab; got {delimiter!r}.")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    delimiter = delimiter or _find_delimiter(path, layout)
    lines = _whole_rows(read_lines(path, layout.encoding), delimiter, path)
    if delimiter == BARS:
        return delimiter, _split_at_bars(lines, path)
    if delimiter == "\t" and not _quoted_by_a_writer(read_lines(path, layout.encoding), path):
        return delimiter, ((number, line.rstrip("\r\n").split("\t")) for number, line in enumerate(lines, 1))
    return delimiter, _doubt_quotes(_split_quoted(lines, delimiter, path), delimiter, path)


def _whole_rows(lines: Iterable[str], delimiter: str, path: Path) -> Iterator[str]:
    """Refuse a line that is several rows, with a carriage return between them."""
    for number, line in enumerate(lines, 1):
        parts = [part for part in line.split("\r") if part.strip()]
        if len(parts) > 1 and all(delimiter in re.sub('"[^"]*("|$)', "", part) for part in parts):
            raise InputError(
                f"{path}, line {number}: rows end in a carriage return alone. Save it with LF or CRLF endings."
            )
        yield line


def _doubt_quotes(rows: Iterator[Cells], delimiter: str, path: Path) -> Iterator[Cells]:
    """Two stray quotation marks make one cell of the rows between them. That is valid CSV, so it gets a warning."""
    doubted = False
    for line, cells in rows:
        lines = [] if doubted else [text for text in delimiter.join(cells).split("\n") if text.strip()]
        if len(lines) > 1 and all(text.strip().strip(delimiter).count(delimiter) == len(cells) - 1 for text in lines):
            doubted = True
            warn_once(
                f"{path}, line {line}: a quotation mark joins {len(lines)} lines that each look like a row. "
                'If it is part of the text, write it as "" inside a quoted cell.'
            )
        yield line, cells


def refuse_bare_commas(path: Path, layout: Layout) -> None:
    """With no header to count the columns, a comma before a space, beside one that is not, belongs to a sentence."""
    for number, line in enumerate(itertools.islice(read_lines(path, layout.encoding), SAMPLE_ROWS), 1):
        if '"' in line:
            return
        if re.search(r", +[^\s,]", line) and re.search(r",[^\s,]", line):
            raise InputError(
                f"{path}, line {number}: {line.count(',') + 1} cells, and a comma seems to be part of the text. "
                "Put quotation marks around text that holds ',', or give --source_column and --target_column."
            )


def _split_at_bars(lines: Iterable[str], path: Path) -> Iterator[Cells]:
    for number, line in enumerate(lines, 1):
        cells = line.split(BARS) if _BARS_ONCE.fullmatch(line) else _BARS_WORD.split(line)
        if len(cells) != 2 and line.strip():
            raise InputError(
                f"{path}, line {number}: expected source {BARS} target, but {BARS} stands between spaces "
                f"{len(cells) - 1} times. Correct the line, or give two parallel files."
            )
        yield number, cells


def _split_quoted(lines: Iterable[str], delimiter: str, path: Path) -> Iterator[Cells]:
    # The csv module would end a row at a lone carriage return, so that is hidden from it. Text never holds a NUL.
    hidden = (re.sub("\r(?!\r*\n|$)", "\0", line) for line in lines)
    reader, start = csv.reader(hidden, delimiter=delimiter, strict=True, skipinitialspace=delimiter not in " \t"), 1
    try:
        for cells in reader:
            yield start, [cell.replace("\0", "\r") for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{path}, line {start}: a quotation mark is not closed, or text follows it ({error}). Write " as "" '
            "inside a quoted cell, or save the file as TSV."
        ) from error


def _quoted_by_a_writer(lines: Iterator[str], path: Path) -> bool:
    """In most TSV files a quotation mark is text. It is syntax only if a CSV writer would write exactly this file."""
    parsed, raw = itertools.tee(lines)
    reader, writers = csv.reader(parsed, delimiter="\t", strict=True), _WRITERS
    is_quoted, escaped, done = False, 0, 0
    with suppress(csv.Error):
        for cells in reader:
            written = list(itertools.islice(raw, reader.line_num - done))
            text = "".join(written).rstrip("\r\n")
            if sum(map(bool, cells)) > 1 or '"' in text:
                writers = [each for each in writers if "\t".join(quoted(cell, each) for cell in cells) == text]
            if not writers:
                break
            # A cell over several lines that each look like a row may be two stray quotation marks.
            is_quoted |= '"' in text and (len(written) == 1 or not all("\t" in line for line in written))
            escaped = escaped or (done + 1 if any('"' in cell for cell in cells) else 0)
            done = reader.line_num
        else:
            return is_quoted
    if escaped:
        raise InputError(
            f'{path}: line {escaped} writes a quotation mark as "" inside quotes, but line {done + 1} does not follow '
            "that style. Use one style throughout."
        )
    return False


def quoted(cell: str, needs_quotes: str) -> str:
    """As a CSV writer writes a cell, if that pattern is found in it."""
    return '"' + cell.replace('"', '""') + '"' if re.search(needs_quotes, cell) else cell


def _find_delimiter(path: Path, layout: Layout) -> str:
    """The delimiter that gives a header, or else the same number of cells in the most rows."""
    lines = list(itertools.islice(read_lines(path, layout.encoding), SAMPLE_ROWS))
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's own note
        return hint[1]
    comma_separated = extension(path) == ".csv"
    barred, tabbed = sum(bool(_BARS_WORD.search(line)) for line in lines), sum("\t" in line.strip() for line in lines)
    has_more_bars = barred > tabbed if extension(path) == ".tsv" else barred >= tabbed
    if not comma_separated and barred and has_more_bars:
        return BARS
    if not comma_separated and tabbed:
        return "\t"
    if lines and all(_BARS_ONCE.fullmatch(line) for line in lines if line.strip()) and not comma_separated:
        return BARS
    fits = {}
    for delimiter in ",;\t|":
        rows = []
        with suppress(InputError):
            for _, cells in _split_quoted(lines, delimiter, path):
                rows.append(cells)
        has_header = any(len(cells) > 1 and find_columns(cells, layout, str(path)) for cells in rows[:10])
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        fits[delimiter] = has_header, max(widths.values(), default=0)
    best = [delimiter for delimiter, fit in fits.items() if fit == max(fits.values())]
    has_header, regular_rows = fits[best[0]]
    if not comma_separated and not has_header:
        # Commas in plain sentences must not be taken for columns.
        if any(line.strip() for line in lines):
            raise InputError(f"{path} has no tab between source and target. Give two parallel files, or --delimiter.")
    elif len(best) > 1 and regular_rows:
        raise InputError(f"{path} could be split at {' or '.join(map(repr, best))}. Choose one with --delimiter.")
    return best[0]
