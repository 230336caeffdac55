"""A corpus: pairs that stay on disk, and can be read any number of times."""

import itertools
import os
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ..runtime.errors import InputError, whole_text
from ..runtime.text_files import extension
from .apps import app_format, holds_app_pairs
from .languages import fold
from .layout import Layout, Row
from .parallel import read_parallel
from .po import read_po
from .records import read_json, read_parquet
from .tables import read_table
from .tmx import read_tmx
from .workbooks import read_workbook
from .xliff import read_xliff

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Pairs = Iterable[tuple[str, str]]

READERS: dict[str, Callable[[Path, Layout], Iterator[Row]]] = {
    **dict.fromkeys([".tsv", ".csv"], read_table),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xliff", ".xlf", ".sdlxliff", ".mqxliff"], read_xliff),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    ".tmx": read_tmx,
    ".po": read_po,
}
_UNREAD = {
    **dict.fromkeys(
        [".zip", ".tar", ".tgz", ".7z", ".zst"], "Unpack it first; .gz, .xz and .bz2 are read as they are."
    ),
    ".xml": "Name it .tmx or .xliff, after its format, or give Android's resources beside their translation.",
}
_SPOOLED_ROWS = 200  # at a time


class Corpus:
    """Iterates over (source, target) pairs. Make one with `read_corpus`."""

    def __init__(
        self, name: str, read: Callable[[], Iterator[Row]], layout: Layout | None = None, files: Sequence[Path] = ()
    ) -> None:
        self.name, self._read = name, read
        self.files = [path.absolute() for path in files]  # those it is read from, which no output may replace
        self.languages = layout.languages if layout else (None, None)
        # Asked for "pt-BR", a file that has any must not give its "pt-PT" too. Asked for "pt", it gives both.
        codes = enumerate(layout.languages if layout else ())
        self._regional = {side: fold(code) for side, code in codes if code and "-" in fold(code)}

    @cached_property
    def _varieties(self) -> dict[int, str]:
        """For each side, the variety that was asked for, if the corpus has it."""
        labels = {row.languages for row in self._read() if row.problem is None}
        return {side: code for side, code in self._regional.items() if any(fold(p[side] or "") == code for p in labels)}

    def rows(self) -> Iterator[Row]:
        """Every row, without surrounding white space. Those to be left out have a `problem`."""
        for line, source, target, problem, languages, context in self._read():
            source, target = source.strip(), target.strip()
            if problem is None and not (source and target):
                problem = "no target" if source else "no source" if target else "empty"
            for side, code in self._regional.items():
                if not problem and fold(languages[side] or code) != code and side in self._varieties:
                    problem = f"in another variety ({languages[side]})"
            yield Row(line, source, target, problem, context=context)

    def kept(self) -> Iterator[Row]:
        """The rows that hold a pair."""
        return (row for row in self.rows() if row.problem is None)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return ((row.source, row.target) for row in self.kept())


class Spooled(Corpus):
    """A corpus that is read once, now, into a temporary file with no name. Reading that is several times as fast."""

    def __init__(self, corpus: Corpus) -> None:
        super().__init__(corpus.name, self.rows, files=corpus.files)
        self._file, self._starts = tempfile.TemporaryFile(), []  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        rows = map(tuple, corpus.rows())
        while chunk := list(itertools.islice(rows, _SPOOLED_ROWS)):
            self._starts.append(self._file.tell())
            try:
                pickle.dump(chunk, self._file)
                self._file.flush()
            except OSError as error:
                fix = "Free some space there, or name another folder in TMPDIR."
                raise InputError(f"Cannot copy {self.name} to {tempfile.gettempdir()}: {error}. {fix}") from error

    def rows(self) -> Iterator[Row]:
        for start in self._starts:
            self._file.seek(start)  # another reader may have moved on
            yield from map(Row._make, pickle.load(self._file))


def checked(pairs: Pairs) -> Iterator[tuple[str, str]]:
    """A caller's pairs, each of which must be two texts."""
    for line, pair in enumerate([pairs] if isinstance(pairs, str | os.PathLike) else pairs, 1):
        match pair:
            case [str(source), str(target)]:
                yield whole_text(source, f"Pair {line}"), whole_text(target, f"Pair {line}")
            case _:
                raise InputError(f"Pair {line} is not two strings: {pair!r:.80}. To open files, use read_corpus.")


def as_corpus(pairs: Pairs) -> Corpus:
    """A corpus as it is, or any other pairs held in memory, where each counts as a line."""
    if isinstance(pairs, Corpus):
        return pairs
    rows = [Row(line, *pair) for line, pair in enumerate(checked(pairs), 1)]
    return Corpus("The given pairs", partial(iter, rows))


def read_corpus(files: Files, source_lang: str | None = None, target_lang: str | None = None, **options: Any) -> Corpus:
    """Open one file of pairs, or two parallel files. `inspect_corpus` tells which rows are left out, and why.

    Args:
        files: A workbook, or a TSV, CSV, JSON Lines, Parquet, TMX, XLIFF or PO file; an app's `.ts` or
            `.xcstrings`; or a source and a target file, of lines or of an app's messages.
        source_lang: The source language's code, by which its column is found.
        target_lang: The same for the target.
        **options: `source_column`, `target_column` and `tag_column` (names, or numbers from 1), `encoding` and
            `delimiter`.
    """
    paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    for name in ("source_column", "target_column", "tag_column"):
        options[name] = None if options.get(name) is None else str(options[name])
    layout = Layout(source_lang=source_lang, target_lang=target_lang, **options)
    name = " and ".join(map(str, paths))
    if len(paths) not in (1, 2):
        raise InputError(f"A corpus is one file of pairs or two parallel files; got {len(paths)}: {name}.")
    for path in paths:
        if not path.is_file():
            reason = "is a folder or a pipe, and a corpus must be a file" if path.exists() else "does not exist"
            raise InputError(f"{path} {reason}. Check the path.")
    if holds_app_pairs(paths):
        from .apps.reading import read_app_files

        return Corpus(name, partial(read_app_files, paths[0], paths[-1], layout), files=paths)
    for path in paths:
        if app_format(path) and extension(path) != ".json":
            raise InputError(f"{path} holds an app's messages. Give the source file and then its translation.")
        if extension(path) in _UNREAD:
            raise InputError(f"Cannot read {path}. {_UNREAD[extension(path)]}")
        if len(paths) == 2 and extension(path) in READERS:
            raise InputError(f"{path} is a file of pairs, so give it alone. Two files must be plain parallel text.")
    if len(paths) == 2:
        return Corpus(name, partial(read_parallel, paths[0], paths[1], layout), files=paths)
    return Corpus(name, partial(READERS.get(extension(paths[0]), read_table), paths[0], layout), layout, paths)
