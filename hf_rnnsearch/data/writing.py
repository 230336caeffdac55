"""Writes rows of text as TSV, CSV or JSON Lines."""

import itertools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..runtime.errors import InputError
from ..runtime.text_files import extension, open_file
from .dialects import quoted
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


def write_table(path: Path, format: str, names: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """In CSV and TSV, no cell is a formula. A table without `names` has no header, and no quoting."""
    with open_file(path, "wt", encoding="utf-8", newline="") as stream:
        if names and format == ".jsonl":
            stream.writelines(json_line(dict(zip(names, row, strict=True))) + "\n" for row in rows)
            return
        delimiter = "," if format == ".csv" else "\t"
        for row in itertools.chain([names] if names else [], rows):
            cells = (guard_formula(str(cell)) for cell in row)
            stream.write(
                delimiter.join(quoted(cell, f'["\r\n{delimiter}]') if names else cell for cell in cells) + "\n"
            )


def _reads_back_plainly(pairs: Iterable[tuple[str, str]]) -> bool:
    first = (text for pair in itertools.islice(pairs, HEADER_ROWS) for text in pair)
    like_header = any(is_role(text) or is_language(language_part(text)) for text in first)
    return not like_header and not any(_NEEDS_QUOTES.search(text) for pair in pairs for text in pair)


def write_pairs(path: Path, format: str, pairs: Iterable[tuple[str, str]], languages: Sequence[str | None]) -> None:
    """A corpus, whose `pairs` can be read several times. TSV gets a header and quoting only if it needs them."""
    is_named = all(languages) and len({primary(code) for code in languages if code}) == 2
    names = list(map(str, languages)) if is_named else ["source", "target"]
    write_table(path, format, None if format == ".tsv" and _reads_back_plainly(pairs) else names, pairs)
