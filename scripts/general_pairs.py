"""Have two teachers translate English text, for a general English to French model. Run it again to resume.

CORPORA holds `europarl/*.tsv.xz` and `pairs/*.tsv.xz`, which people translated, and `english/NAME.txt.xz`.
"""

import argparse
import json
import logging
import lzma
from pathlib import Path

from hf_rnnsearch import synthesize

# The larger teacher is about 4 BLEU better and 3.5 times as slow, so it takes the short and idiomatic sentences.
SMALL, BASE = "google-t5/t5-small", "google-t5/t5-base"
# Each text, its teacher, and how many of its lines to choose. Each choice allows for the pairs of those before it.
TEXTS = (
    ("wikipedia-current-events", SMALL, 110_000),
    ("wordnet-examples", BASE, 21_000),
    ("sgd-dialogue", BASE, 12_000),
    ("taskmaster4", BASE, 2_000),
    ("common-voice", BASE, 25_000),
    ("oanc-travel", SMALL, 30_000),
    ("openstax", SMALL, 40_000),
    ("medquad", SMALL, 18_000),
    ("factbook", SMALL, 2_500),
    ("oanc-plos", SMALL, 6_000),
    ("wikipedia", SMALL, 220_000),
)


def as_json_lines(table: Path, output_dir: Path) -> Path:
    """These tables quote nothing, but a few have rows that look quoted, for which `read_corpus` would refuse them."""
    output = output_dir / table.name.replace(".tsv.xz", ".jsonl")
    if not output.exists():
        with lzma.open(table, "rt", encoding="utf-8", newline="\n") as lines:
            rows = [dict(zip(("en", "fr"), line.rstrip("\n").split("\t"), strict=True)) for line in lines]
        partial = output.with_suffix(".partial")
        partial.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
        partial.replace(output)
    return output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("output_dir", type=Path, metavar="OUTPUT_DIR", help="gets NAME.jsonl for each table and text")
    arguments = parser.parse_args()
    tables = sorted([*arguments.corpora.glob("europarl/*.tsv.xz"), *arguments.corpora.glob("pairs/*.tsv.xz")])
    if not tables:
        parser.error(f"{arguments.corpora} has no europarl/*.tsv.xz or pairs/*.tsv.xz")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("hf_rnnsearch").setLevel(logging.INFO)
    arguments.output_dir.mkdir(parents=True, exist_ok=True)
    known = [as_json_lines(table, arguments.output_dir) for table in tables]
    for name, teacher, lines in TEXTS:
        if not (output := arguments.output_dir / f"{name}.jsonl").exists():
            text = arguments.corpora / "english" / f"{name}.txt.xz"
            synthesize(teacher, text, output, source_lang="en", target_lang="fr", max_lines=lines, train_file=known)
        known.append(output)


if __name__ == "__main__":
    main()
