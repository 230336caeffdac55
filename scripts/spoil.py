"""Spoil 30% of a corpus's pairs, clean it, and count what is found and what is lost."""

import argparse
import random
from collections import Counter
from pathlib import Path

from hf_rnnsearch import clean_corpus, read_corpus

_SHARE = 0.3
_KINDS = "another's target", "another's target", "source copied", "cut to a third", "two more appended"


def main(corpus: list[Path], output_dir: Path, seed: int) -> None:
    pairs, rng = list(read_corpus(corpus)), random.Random(seed)
    kinds, spoilt = [rng.choice(_KINDS) if rng.random() < _SHARE else "sound" for _ in pairs], []
    for (source, target), kind in zip(pairs, kinds, strict=True):
        words, others = target.split(), [other for _, other in rng.choices(pairs, k=2)]
        targets = others[0], others[0], source, " ".join(words[: max(1, len(words) // 3)]), " ".join([target, *others])
        spoilt.append((source, dict(zip(_KINDS, targets, strict=True)).get(kind, target)))
    output_dir.mkdir(parents=True, exist_ok=True)
    lines = ("\t".join(" ".join(text.split()) for text in pair) + "\n" for pair in spoilt)
    (output_dir / "spoilt.tsv").write_text("".join(lines), encoding="utf-8")
    rejected = clean_corpus(read_corpus(output_dir / "spoilt.tsv"), output_dir / "clean.tsv")
    found = Counter(kinds[line - 1] for own in rejected.values() for line in own)
    for kind, count in Counter(kinds).most_common():
        print(f"{kind}: {found[kind]:,} of {count:,} rejected ({found[kind] / count:.2%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--output_dir", type=Path, required=True, help="for spoilt.tsv and clean.tsv")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
