"""Scores by the length of the source, as in the paper's figure 2."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from .metrics import METRICS
from .significance import Lines, seeded_bootstrap


def score_by_length(
    sources: Lines, outputs: Sequence[Lines], references: Lines, tokenize: str, width: int
) -> list[dict[str, Any]]:
    """One row for each band of `width` lengths that has a pair, shortest first. Several `outputs` give their mean.

    Lengths count words, or characters if most sources have no space: single words, or a script without spaces.
    """
    unit, lengths = "words", [len(source.split()) for source in sources]
    if statistics.median(lengths) <= 1:
        unit, lengths = "characters", list(map(len, sources))
    bands = defaultdict(list)
    for length, *pair in zip(lengths, references, *outputs, strict=True):
        bands[(length - 1) // width].append(pair)
    rows = []
    for band, pairs in sorted(bands.items()):
        targets, *translations = zip(*pairs, strict=True)
        (scores,) = seeded_bootstrap([translations], targets, tokenize)
        row = {"shortest": band * width + 1, "longest": (band + 1) * width, "unit": unit, "pairs": len(pairs)}
        rows.append(row | {key: scores[key] for name in METRICS for key in (name, f"{name}_ci")})
    return rows
