"""Has a teacher translate the English text that the pairs so far cover least."""

import lzma
from pathlib import Path

import regex

from hf_rnnsearch import synthesize

from .mixing import KINDS, read_pairs

# t5-base is 2 to 4 BLEU better and 3.5 times as slow. A student so far below both gains more from more lines.
TEACHER = "google-t5/t5-small"
_UNWRITABLE = regex.compile(r"[^\P{L}A-Za-zéèç]")  # letters in names, which the teacher mostly lacks
SUBJECTS = {
    "news": ["wikipedia-current-events"],
    "talk": ["wordnet-examples", "common-voice", "sgd-dialogue", "taskmaster4"],
    "facts": ["wikipedia", "oanc-travel", "openstax", "medquad", "factbook", "oanc-plos"],
}


def teach(corpora: Path, work: Path, subject: str, lines: int, earlier: list[Path], output: Path) -> None:
    """Write pairs for so many `lines` of a subject. The files `earlier` hold what has been taught."""
    if output.exists():
        return
    taught = {english for path in earlier for english, _ in read_pairs(path)}
    with (text := output.with_suffix(".txt")).open("w", encoding="utf-8") as untaught:
        for name in SUBJECTS[subject]:
            with lzma.open(corpora / "general" / "english" / f"{name}.txt.xz", "rt", encoding="utf-8") as sentences:
                untaught.writelines(
                    line for line in sentences if line.strip() not in taught and not _UNWRITABLE.search(line)
                )
    known = [*(work / "mixed" / f"{kind}.jsonl" for kind in KINDS), *earlier]
    synthesize(TEACHER, text, output, source_lang="en", target_lang="fr", max_lines=lines, train_file=known)
    text.unlink()
