"""Has a teacher translate the English text that the pairs so far cover least."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import regex

from hf_rnnsearch import synthesize
from hf_rnnsearch.runtime.text_files import read_lines

from .mixing import SAVE_AS_UTF8, read_pairs
from .phrases import PHRASES

# The larger is 2 to 4 BLEU better and 3.5 times as slow, so it is kept for short sentences.
SMALL, BASE = "google-t5/t5-small", "google-t5/t5-base"
_UNWRITABLE = regex.compile(r"[^\P{L}A-Za-zéèç]")  # letters in names, which the teacher mostly lacks
SUBJECTS = {
    "news": ["wikipedia-current-events"],
    "talk": ["wordnet-examples", "common-voice", "sgd-dialogue", "taskmaster4"],
    "facts": ["wikipedia", "oanc-travel", "openstax", "medquad", "factbook", "oanc-plos"],
}


class Lesson(NamedTuple):
    subject: str  # one of SUBJECTS or PHRASES
    lines: int
    teacher: str = SMALL


def files_of(subject: str) -> list[str]:
    return [f"general/english/{name}.txt.xz" for name in SUBJECTS[subject]]


def read_subject(corpora: Path, subject: str) -> Iterator[str]:
    for name in files_of(subject):
        yield from map(str.strip, read_lines(corpora / name, "utf-8", SAVE_AS_UTF8))


def _english(corpora: Path, human: list[Path], subject: str) -> Iterator[str]:
    if subject in SUBJECTS:
        return read_subject(corpora, subject)
    texts = [line for each in SUBJECTS for line in read_subject(corpora, each)]
    return PHRASES[subject]([*texts, *(english for path in human for english, _ in read_pairs(path))])


def teach(corpora: Path, human: list[Path], lesson: Lesson, before: dict[Path, Lesson], output: Path) -> None:
    """Write a lesson's pairs. Of the lessons `before` it, it may repeat only another teacher's on its subject."""
    if output.exists():
        return
    earlier = [path for path, old in before.items() if old.subject != lesson.subject or old.teacher == lesson.teacher]
    english = _english(corpora, human, lesson.subject)
    with (text := output.with_suffix(".txt")).open("w", encoding="utf-8") as lines:
        lines.writelines(f"{line}\n" for line in english if not _UNWRITABLE.search(line))
    known = [*human, *earlier]
    synthesize(
        lesson.teacher, text, output, source_lang="en", target_lang="fr", max_lines=lesson.lines, train_file=known
    )
    text.unlink()
