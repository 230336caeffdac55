"""Has two teachers translate the English text that the pairs so far cover least."""

import lzma
from pathlib import Path

from hf_rnnsearch import synthesize

from .mixing import KINDS, read_pairs

# The larger teacher is about 4 BLEU better and 3.5 times as slow, so it takes the short and idiomatic sentences.
SMALL, BASE = "google-t5/t5-small", "google-t5/t5-base"
# Each subject's teacher and texts.
SUBJECTS = {
    "news": (SMALL, ["wikipedia-current-events"]),
    "talk": (BASE, ["wordnet-examples", "common-voice", "sgd-dialogue", "taskmaster4"]),
    "facts": (SMALL, ["wikipedia", "oanc-travel", "openstax", "medquad", "factbook", "oanc-plos"]),
}


def teach(corpora: Path, work: Path, subject: str, lines: int, earlier: list[Path], output: Path) -> None:
    """Write pairs for so many `lines` of a subject. The files `earlier` hold what has been taught."""
    if output.exists():
        return
    teacher, names = SUBJECTS[subject]
    taught = {english for path in earlier for english, _ in read_pairs(path)}
    with (text := output.with_suffix(".txt")).open("w", encoding="utf-8") as untaught:
        for name in names:
            with lzma.open(corpora / "general" / "english" / f"{name}.txt.xz", "rt", encoding="utf-8") as sentences:
                untaught.writelines(line for line in sentences if line.strip() not in taught)
    known = [*(work / "mixed" / f"{kind}.jsonl" for kind in KINDS), *earlier]
    synthesize(teacher, text, output, source_lang="en", target_lang="fr", max_lines=lines, train_file=known)
    text.unlink()
