"""Reads formats made of named fields: JSON Lines, Parquet and `datasets`."""

import itertools
import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from ..runtime.errors import InputError, whole_text
from ..runtime.text_files import read_bytes, read_lines
from .layout import Columns, Layout, Row, find_columns, is_role, missing_columns, tag_column

_LONGEST_ARRAY = 2**31  # characters: a whole corpus may stand on one line


def read_records(records: Iterable[tuple[int, Any]], layout: Layout, place: str) -> Iterator[Row]:
    """Pairs from numbered records, flat or in the Hub's form `{"translation": {"en": ..., "fr": ...}}`."""

    @lru_cache(maxsize=256)
    def columns_of(names: tuple[str, ...]) -> tuple[Columns | None, set[str]]:
        """The two sides, and the names such as `source` that stand beside them."""
        columns = find_columns(names, layout, place)
        columns = columns and columns.with_tags(tag_column(names, layout, place), dict(enumerate(names)), place)
        sides = (columns.source, columns.target) if columns else ()
        return columns, {name for index, name in enumerate(names) if index not in sides and is_role(name)}

    seen: dict[str, None] = {}
    matched, others = False, set[str]()
    for line, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{place}, line {line}: expected an object such as {{"en": "...", "fr": "..."}}.')
        fields = _flatten(record)
        names = tuple(fields)
        columns, beside = columns_of(names)
        # A field such as "source" that stood beside both sides must not stand in for one that is missing.
        if columns is None or others & {names[columns.source], names[columns.target]}:
            seen |= dict.fromkeys(fields)
            yield Row(line, problem="untranslated" if fields else None)
            continue
        matched, cells = True, list(fields.values())
        for index in columns.read:
            cells[index] = _text(cells[index], place, line)
        others |= beside
        row = columns.row(line, cells, layout, place)
        yield row if columns.languages else row._replace(languages=(names[columns.source], names[columns.target]))
    if seen and not matched:
        raise missing_columns(list(seen), layout, place)


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    for name, value in record.items():
        if isinstance(value, dict) and name.strip().lower() == "translation":
            # Beside it, "id" is a row's number and not Indonesian: the nested fields come first and win.
            return value | {key: other for key, other in record.items() if key != name and key not in value}
    return record


def _text(value: Any, place: str, line: int) -> str:
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(f"{place}, line {line}: expected text, but found {str(value)[:40]}. Store it as a string.")
    return whole_text(str(value), f"{place}, line {line}")


def _parse(text: str, path: Path, line: int) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str)
    except json.JSONDecodeError as error:
        line += min(error.lineno, len(text.splitlines())) - 1
        raise InputError(f"{path}, line {line}: not valid JSON ({error.msg}). Write one object a line.") from error
    except RecursionError as error:
        raise InputError(f"{path}, line {line}: the JSON is nested too deeply. Write flat objects.") from error


def read_json(path: Path, layout: Layout) -> Iterator[Row]:
    """JSON Lines, or one JSON array of objects."""
    lines: Iterator[tuple[int, str]] = enumerate(read_lines(path, layout.encoding, longest=_LONGEST_ARRAY), 1)
    if (first := next(((line, text) for line, text in lines if text.strip()), None)) is None:
        return iter(())
    lines = itertools.chain(((line, "\n") for line in range(1, first[0])), [first], lines)
    records: Iterable[tuple[int, Any]]
    if first[1].lstrip().startswith("["):
        records = enumerate(_parse("".join(text for _, text in lines), path, 1), 1)
    else:
        records = ((line, _parse(text, path, line) if text.strip() else {}) for line, text in lines)
    return read_records(records, layout, str(path))


def read_parquet(path: Path, layout: Layout) -> Iterator[Row]:
    with read_bytes(path) as stream:
        try:
            batches = pyarrow.parquet.ParquetFile(stream).iter_batches(1024)
            records = (record for batch in batches for record in batch.to_pylist(maps_as_pydicts="strict"))
            yield from read_records(enumerate(records, 1), layout, str(path))
        except pyarrow.ArrowException as error:
            raise InputError(f"Cannot read {path} as Parquet: {error}") from error
