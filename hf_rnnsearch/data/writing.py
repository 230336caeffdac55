"""Writes rows of text as TSV, CSV or JSON Lines."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ..runtime.errors import InputError
from ..runtime.text_files import extension, open_file
from .languages import is_language, language_part, primary
from .layout import is_role
from .tables import HEADER_ROWS, guard_formula

_WRITTEN = ".tsv", ".csv", ".jsonl"
_NEEDS_QUOTES = re.compile(r'[\t\r\n]|^".*"$')
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # at which some readers end a line


def check_format(path: Path) -> None:
    if extension(path) not in _WRITTEN:
        raise InputError(f"Cannot write {path}. End its name with .tsv, .csv or .jsonl.")


def json_line(record: Mapping[str, object]) -> str:
    return json.dumps(record, ensure_ascii=False).translate(_LINE_BREAKS)


def table_line(cells: Iterable[object], format: str) -> str:
    """A row of a `.csv` or `.tsv` file, quoted as a CSV writer quotes it, with no cell that is a formula."""
    writer = csv.writer(line := io.StringIO(), delimiter="," if format == ".csv" else "\t")
    writer.writerow(guard_formula(str(cell)) for cell in cells)
    return line.getvalue().removesuffix("\r\n")


def write_rows(path: Path, lines: Iterable[str]) -> None:
    with open_file(path, "wt", encoding="utf-8", newline="") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def _reads_back_plainly(pairs: Iterable[tuple[str, str]]) -> bool:
    first = (text for pair in itertools.islice(pairs, HEADER_ROWS) for text in pair)
    like_header = any(is_role(text) or is_language(language_part(text)) for text in first)
    return not like_header and not any(_NEEDS_QUOTES.search(text) for pair in pairs for text in pair)


def pair_lines(pairs: Iterable[tuple[str, str]], format: str, languages: Sequence[str | None]) -> Iterator[str]:
    """A corpus, whose `pairs` can be read several times. TSV gets a header and quoting only if it needs them."""
    is_named = all(languages) and len({primary(code) for code in languages if code}) == 2
    names = list(map(str, languages)) if is_named else ["source", "target"]
    if format == ".jsonl":
        return (json_line(dict(zip(names, pair, strict=True))) for pair in pairs)
    if format == ".tsv" and _reads_back_plainly(pairs):
        return ("\t".join(map(guard_formula, pair)) for pair in pairs)
    return (table_line(row, format) for row in itertools.chain([names], pairs))
