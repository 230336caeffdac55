"""Opens files, compressed or not, and turns them into lines."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .errors import InputError

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
LONGEST_LINE = 2**24  # characters
NAME_ENCODING = "Name its encoding, as in --encoding cp1252 or --encoding utf-16."


def _suffixes(path: Path) -> list[str]:
    return ["", *(suffix.strip().lower() for suffix in path.suffixes)]


def extension(path: Path) -> str:
    """The extension under any compression, in lower case: `.tsv` for `Pairs.TSV.gz`."""
    suffixes = _suffixes(path)
    return suffixes[-2] if suffixes[-1] in _OPENERS else suffixes[-1]


def open_file(path: Path, mode: str, **options: Any) -> IO[Any]:
    """As `open`, through the compression that the name asks for."""
    return _OPENERS.get(_suffixes(path)[-1], open)(path, mode, **options)


@contextmanager
def read_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open `path`, and name it in any error from reading or decompressing it."""
    try:
        with open_file(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or f"{error}. Is it damaged, or not what its extension says?"
        raise InputError(f"Cannot read {path}: {reason}") from error


def decode_lines(
    stream: IO[bytes], name: str, encoding: str, fix: str = NAME_ENCODING, longest: int = LONGEST_LINE
) -> Iterator[str]:
    """Lines with their endings. Only a line feed ends one, so U+2028 or a lone CR cannot shift parallel files."""
    try:
        text = io.TextIOWrapper(stream, encoding, newline="\n")
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Use a name such as utf-8, utf-16 or cp1252.") from None
    number = 0
    try:
        for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
            if "\0" in line:
                raise InputError(f"{name}, line {number}: a NUL character, so this may not be {encoding} text. {fix}")
            if number == 1 and not line.endswith("\n") and line.count("\r") > 1:
                raise InputError(f"{name}: its lines end in a carriage return alone. Save it with LF or CRLF endings.")
            if len(line) > longest:
                raise InputError(f"{name}, line {number}: over {longest:,} characters. Break it into shorter lines.")
            yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        number += 1 + (error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0)
        raise InputError(f"{name}, line {number}: this is not {encoding} text. {fix}") from error


def read_lines(path: Path, encoding: str, fix: str = NAME_ENCODING, longest: int = LONGEST_LINE) -> Iterator[str]:
    """The lines of a file, with their endings."""
    with read_bytes(path) as stream:
        yield from decode_lines(stream, str(path), encoding, fix, longest)
