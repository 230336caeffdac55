"""Takes parts of a corpus."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from ..runtime.errors import InputError
from .corpus import Corpus
from .layout import Row
from .report import CorpusReport

_MAX_HELD_OUT = 1000


def hold_out(
    corpus: Corpus, report: CorpusReport, seed: int, others: Sequence[CorpusReport] = ()
) -> tuple[Corpus, Corpus]:
    """Split off a twentieth of the pairs, up to 1,000, such that the two parts share no source sentence.

    Sources that also occur in the `others`, the run's other corpora, are avoided where possible.
    """
    keys, counts = np.unique(report.source_keys, return_counts=True)
    if len(keys) < 2:
        raise InputError(f"{corpus.name} has only one source sentence, so none can be held out. Add more pairs.")
    wanted = min(_MAX_HELD_OUT, max(1, report.pairs // 20))
    # A source that is repeated many times would take over the validation set.
    candidates = np.flatnonzero(counts <= max(wanted // 10, counts.min()))
    for other in others:
        unshared = candidates[~np.isin(keys[candidates], other.source_keys, kind="sort")]
        if len(unshared):
            candidates = unshared
    drawn = np.random.default_rng(seed).choice(candidates, min(wanted, len(candidates), len(keys) - 1), replace=False)
    drawn = drawn[: np.searchsorted(counts[drawn].cumsum(), wanted) + 1]
    held = np.isin(report.source_keys, keys[drawn], kind="sort")  # NumPy 2.0.0's other kind overflows
    return (
        Corpus(corpus.name, lambda: compress(corpus.kept(), ~held)),
        Corpus(f"held out from {corpus.name}", lambda: compress(corpus.kept(), held)),
    )


def head(corpus: Corpus, pairs: int | None) -> Corpus:
    """The rows up to the given number of pairs, or all of them."""

    def read() -> Iterator[Row]:
        kept = 0
        for row in corpus.rows():
            yield row
            if row.problem is None:
                kept += 1
            if kept == pairs:
                return

    return corpus if pairs is None else Corpus(f"{corpus.name} (at most {pairs:,} pairs)", read)
