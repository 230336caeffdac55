"""Writes rows of text as TSV, CSV or JSON Lines."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import InputError
from .text import extension

_WRITTEN = ".tsv", ".csv", ".jsonl"
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # at which some readers end a line


def check_format(path: Path) -> None:
    if extension(path) not in _WRITTEN:
        raise InputError(f"Cannot write {path}. End its name with {' or '.join(_WRITTEN)}.")


def json_line(record: Mapping[str, object]) -> str:
    return json.dumps(record, ensure_ascii=False).translate(_LINE_BREAKS)


def table_line(cells: Iterable[object], delimiter: str) -> str:
    """Quoted as a CSV writer quotes it."""
    csv.writer(line := io.StringIO(), delimiter=delimiter).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
