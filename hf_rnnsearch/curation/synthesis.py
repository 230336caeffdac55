"""Turns lines of text into pairs with a teacher, a chunk at a time, so that a stopped run can go on."""

import hashlib
import itertools
import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tqdm import tqdm

from ..data.corpus import READERS, Corpus, Files, read_corpus
from ..data.layout import Row
from ..data.writing import check_format, write_pairs
from ..documents.formats import format_of
from ..runtime.errors import InputError, list_lines
from ..runtime.files import check_output, naming_errors, replacing
from ..runtime.text_files import extension, read_lines
from ..translation.choices import Choices
from .selection import most_instructive
from .teachers import Lesson, Teacher, open_teacher

logger = logging.getLogger(__name__)

_CHUNK = 1024  # lines, which are sorted by length together and then saved
_LONGEST = 3000  # characters in a line that the teacher is asked for


def _one_cell(text: str) -> str:
    """A tab would make it two cells, and a line break two rows."""
    return " ".join(text.replace("\t", " ").strip().splitlines())


def _texts(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each line that has any, with its number."""
    lines = map(_one_cell, read_lines(path, encoding))
    return ((number, text) for number, text in enumerate(lines, 1) if text)


def _check_input(path: Path, encoding: str) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    first = [line.strip() for line in itertools.islice(read_lines(path, encoding), 20) if line.strip()]
    if extension(path) in READERS or format_of(path) != "text" or (first and all("\t" in line for line in first)):
        raise InputError(f"{path} holds pairs or markup. Give plain text, with a sentence on each line.")
    if not any(_texts(path, encoding)):
        raise InputError(f"{path} has no text. Give a sentence on each line.")


def _survey(texts: Iterable[tuple[int, str]]) -> tuple[int, str]:
    """How many there are, and their digest."""
    count, digest = 0, hashlib.sha256()
    for _, text in texts:
        count += 1
        digest.update(f"{text}\n".encode())
    return count, digest.hexdigest()


class _Progress:
    """`OUTPUT.partial` holds the pairs so far, as JSON, and `OUTPUT.progress` says how many of its bytes are whole."""

    def __init__(self, output: Path, identity: dict[str, Any]) -> None:
        self.pairs, self._file = (output.with_name(f"{output.name}.{end}") for end in ("partial", "progress"))
        self.state: dict[str, Any] = {"identity": identity, "texts": 0, "bytes": 0, "left_out": []}
        if not (self._file.exists() and self.pairs.exists()):
            return
        try:
            saved = json.loads(self._file.read_text(encoding="utf-8"))
            changed = [name for name, value in identity.items() if saved["identity"][name] != value]
            if self.pairs.stat().st_size < saved["bytes"]:
                changed.append("file of pairs")
        except (ValueError, KeyError, TypeError):
            changed = ["record of progress"]
        if changed:
            fix = f"Repeat its command to resume it, or delete {self._file} to start again."
            raise InputError(f"{self.pairs} is damaged, or from another run (the {changed[0]} differs). {fix}")
        self.state = saved
        logger.info(f"Resuming after {saved['texts']:,} lines")

    def add(self, texts: int, rows: list[tuple[str, str]], left_out: list[int]) -> None:
        with naming_errors(self.pairs), self.pairs.open("ab") as stream:
            stream.truncate(self.state["bytes"])
            self.state["bytes"] += stream.write("".join(f"{json.dumps(row)}\n" for row in rows).encode())
            stream.flush()
            os.fsync(stream.fileno())
        self.state["texts"] += texts
        self.state["left_out"] += left_out
        with replacing(self._file) as new:
            new.write_text(json.dumps(self.state), encoding="utf-8")

    def finish(self, output: Path, languages: tuple[str | None, str | None]) -> None:
        pairs = Corpus(output.name, lambda: (Row(0, *json.loads(line)) for line in read_lines(self.pairs, "utf-8")))
        if self.state["bytes"]:
            with replacing(output) as new:
                write_pairs(new, extension(output), pairs, languages)
        self._file.unlink()
        self.pairs.unlink()


def _translate(teacher: Teacher, texts: Iterable[tuple[int, str]], progress: _Progress, count: int) -> None:
    identity, done = progress.state["identity"], progress.state["texts"]
    texts = itertools.islice(texts, done, None)
    with tqdm(total=count, initial=done, unit=" lines", disable=None) as bar:
        while chunk := list(itertools.islice(texts, _CHUNK)):
            rows, left_out = [], []
            asked = [text for _, text in chunk if len(text) <= _LONGEST]
            found = iter(teacher(asked, identity["seed"] * 2**31 + progress.state["texts"]) if asked else ())
            for number, text in chunk:
                translation = next(found) if len(text) <= _LONGEST else None
                if not (translation := _one_cell(translation or "")):
                    left_out.append(number)
                    continue
                rows.append((translation, text) if identity["reverse"] else (text, translation))
            progress.add(len(chunk), rows, left_out)
            bar.update(len(chunk))


def synthesize(
    teacher: str | os.PathLike[str],
    input: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    reverse: bool = False,
    prefix: str | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    num_beams: int | None = None,
    batch_size: int = 64,
    seed: int = 0,
    encoding: str = "utf-8",
    max_lines: int | None = None,
    train_file: Sequence[Files] = (),
) -> int:
    """Write a pair for each line of `input`, or go on from where such a call stopped. Returns how many there are.

    Args:
        teacher: The folder or Hub id of one of our models, or of any translation model of Transformers.
        output: A `.tsv`, `.csv` or `.jsonl` file.
        reverse: Whether the lines are the targets. Their sources are then sampled from the teacher.
        prefix: What the teacher must read before each line, as T5 must.
        source_lang: The language of the pairs' sources, which with `reverse` the teacher writes.
        target_lang: That of their targets.
        max_lines: Translate only so many lines: those with the words that the pairs so far lack most.
        train_file: The corpora that the student already has, each a file or a list of two, for `max_lines`.
    """
    source, path = Path(input), Path(output)
    Choices(num_beams, batch_size)  # checks them
    check_format(path)
    if reverse and (num_beams or 1) > 1:
        raise InputError("--reverse samples, and uses no beam. Leave out --num_beams.")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}; got {seed}.")
    if max_lines is not None and max_lines < 1:
        raise InputError(f"--max_lines must be above zero; got {max_lines}.")
    if train_file and max_lines is None:
        raise InputError("--train_file only serves to choose lines. Give --max_lines too.")
    _check_input(source, encoding)
    files = [train_file] if isinstance(train_file, str | os.PathLike) else train_file
    corpora = [read_corpus(each, source_lang, target_lang) for each in files]
    for suffix in ("", ".partial", ".progress", ".lock"):
        check_output(Path(f"{path}{suffix}"), [source, *(file for corpus in corpora for file in corpus.files)])
    chosen = None
    if max_lines is not None:
        known = (pair[1 if reverse else 0] for corpus in corpora for pair in corpus)
        numbered = list(_texts(source, encoding))
        chosen = [numbered[index] for index in most_instructive([text for _, text in numbered], known, max_lines)]
        if not chosen:
            raise InputError(f"--train_file already has every line of {source}. Give other text.")
        logger.info(f"Chose the {len(chosen):,} most instructive of {len(numbered):,} lines, with no repeats")
    count, digest = _survey(chosen or _texts(source, encoding))
    languages = (target_lang, source_lang) if reverse else (source_lang, target_lang)
    name = os.fspath(teacher)
    weights = [[file.name, file.stat().st_mtime] for file in sorted(Path(name).glob("*.safetensors"))]
    identity = {"input": digest, "teacher": [str(Path(name).resolve()), weights] if Path(name).exists() else name}
    options = {"reverse": reverse, "prefix": prefix, "languages": list(languages), "num_beams": num_beams, "seed": seed}
    lock = path.with_name(f"{path.name}.lock")
    try:
        with FileLock(lock, timeout=0):
            progress = _Progress(path, identity | options)
            ask = open_teacher(name, Lesson(languages, reverse, prefix, num_beams, batch_size))
            _translate(ask, chosen or _texts(source, encoding), progress, count)
            progress.finish(path, (source_lang, target_lang))
    except Timeout:
        raise InputError(f"Another command is writing {path}. Wait for it, or choose another file.") from None
    except KeyboardInterrupt as stop:
        stop.args = ("Run the same command to resume.",)
        raise
    lock.unlink(missing_ok=True)
    if len(left_out := progress.state["left_out"]) == count:
        raise InputError(f"{name} could translate no line of {source}, so nothing is written. Check its languages.")
    if left_out:
        reasons = "as too long, with a character that the teacher cannot write, or with no whole translation"
        logger.warning(f"Left out, {reasons}: {list_lines(sorted(left_out))}.")
    logger.info(f"Wrote {count - len(left_out):,} pairs to {path}")
    return count - len(left_out)
