"""Has two teachers translate the English text that the human pairs cover least."""

from pathlib import Path

from hf_rnnsearch import synthesize

from .mixing import KINDS

# The larger teacher is about 4 BLEU better and 3.5 times as slow, so it takes the short and idiomatic sentences.
SMALL, BASE = "google-t5/t5-small", "google-t5/t5-base"
# Each text, its teacher, and how many of its lines to choose. Each choice allows for the pairs of those before it.
TEXTS = {
    "wikipedia-current-events": (SMALL, 110_000),
    "wordnet-examples": (BASE, 21_000),
    "sgd-dialogue": (BASE, 12_000),
    "taskmaster4": (BASE, 2_000),
    "common-voice": (BASE, 25_000),
    "oanc-travel": (SMALL, 30_000),
    "openstax": (SMALL, 40_000),
    "medquad": (SMALL, 18_000),
    "factbook": (SMALL, 2_500),
    "oanc-plos": (SMALL, 6_000),
    "wikipedia": (SMALL, 220_000),
}


def teach(corpora: Path, mixed: Path, folder: Path) -> None:
    """Write `NAME.jsonl` in `folder` for each of `TEXTS`. The human pairs are in `mixed`."""
    known = [mixed / f"{kind}.jsonl" for kind in KINDS]
    for name, (teacher, lines) in TEXTS.items():
        if not (output := folder / f"{name}.jsonl").exists():
            text = corpora / "general" / "english" / f"{name}.txt.xz"
            synthesize(teacher, text, output, source_lang="en", target_lang="fr", max_lines=lines, train_file=known)
        known.append(output)
