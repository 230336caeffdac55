"""Has a teacher translate the English text that the pairs so far cover least."""

import lzma
from pathlib import Path
from typing import NamedTuple

import regex

from hf_rnnsearch import synthesize

from .mixing import KINDS, read_pairs

# The larger is 2 to 4 BLEU better and 3.5 times as slow, so it is kept for short sentences.
SMALL, BASE = "google-t5/t5-small", "google-t5/t5-base"
_UNWRITABLE = regex.compile(r"[^\P{L}A-Za-zéèç]")  # letters in names, which the teacher mostly lacks
SUBJECTS = {
    "news": ["wikipedia-current-events"],
    "talk": ["wordnet-examples", "common-voice", "sgd-dialogue", "taskmaster4"],
    "facts": ["wikipedia", "oanc-travel", "openstax", "medquad", "factbook", "oanc-plos"],
}


class Lesson(NamedTuple):
    subject: str
    lines: int
    teacher: str = SMALL


def teach(corpora: Path, work: Path, lesson: Lesson, before: dict[Path, Lesson], output: Path) -> None:
    """Write a lesson's pairs. Of the lessons `before` it, it may repeat only another teacher's on its subject."""
    if output.exists():
        return
    earlier = [path for path, old in before.items() if old.subject != lesson.subject or old.teacher == lesson.teacher]
    taught = {english for path in earlier for english, _ in read_pairs(path)}
    with (text := output.with_suffix(".txt")).open("w", encoding="utf-8") as untaught:
        for name in SUBJECTS[lesson.subject]:
            with lzma.open(corpora / "general" / "english" / f"{name}.txt.xz", "rt", encoding="utf-8") as sentences:
                untaught.writelines(
                    line for line in sentences if line.strip() not in taught and not _UNWRITABLE.search(line)
                )
    known = [*(work / "mixed" / f"{kind}.jsonl" for kind in KINDS), *earlier]
    synthesize(
        lesson.teacher, text, output, source_lang="en", target_lang="fr", max_lines=lesson.lines, train_file=known
    )
    text.unlink()
