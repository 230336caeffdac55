"""Reads two files that are parallel line by line."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from ..runtime.errors import InputError
from ..runtime.text_files import extension, read_lines
from .languages import primary
from .layout import Layout, Row


def _count(path: Path, encoding: str) -> tuple[int, int]:
    """All lines, and those up to the last that holds text."""
    total = filled = 0
    for total, line in enumerate(read_lines(path, encoding), 1):
        filled = total if line.strip() else filled
    return total, filled


def read_parallel(source: Path, target: Path, layout: Layout) -> Iterator[Row]:
    wanted = [primary(language or "") for language in layout.languages]
    named = [primary(extension(path)[1:]) for path in (source, target)]
    if all(wanted) and named == wanted[::-1] != wanted:
        raise InputError(
            f"{source} and {target} seem to be in the wrong order. Give the {layout.source_lang} file first."
        )
    (source_lines, source_filled), (target_lines, target_filled) = (
        _count(p, layout.encoding) for p in (source, target)
    )
    # Empty lines at the end of both files cannot have shifted anything.
    if source_lines != target_lines and source_filled != target_filled:
        raise InputError(
            f"{source} has {source_lines} lines but {target} has {target_lines}. "
            "Parallel files need one line each for every pair."
        )
    pairs = zip_longest(read_lines(source, layout.encoding), read_lines(target, layout.encoding), fillvalue="")
    for line, pair in enumerate(pairs, 1):
        yield Row(line, *pair)
