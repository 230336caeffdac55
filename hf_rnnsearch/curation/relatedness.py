"""Tells pairs whose sides have nothing to do with each other, by the aligner's counts."""

import itertools
import math

import numpy as np

from ..alignment.counting import Chunk, chunks_of, count_links
from ..alignment.evidence import Evidence, probabilities
from ..alignment.table import Side
from ..alignment.words import Collector
from ..compiling import compiled, on_all_cores
from ..data.corpus import Corpus
from ..text.terms import UNIT

FEWEST_PAIRS = 1000  # whose counts are worth judging by
_LONGEST = 250  # words of a side that are looked at
_FOLDS = 4
_CHANCE = 0.5  # the prior probability that a word of a sound pair translates nothing that the counts know
_KNOWN = 3.0  # links that a word needs before it tells as much as it can
_ODDS = 0.0


@compiled
def _gain(given: np.ndarray, tokens: np.ndarray, chance: np.ndarray, links: np.ndarray) -> float:
    """log p(these tokens | the other side) − log p(these tokens), from `given` [tokens, other side]."""
    total = 0.0
    for i in range(len(tokens)):
        trust = (1 - _CHANCE) * links[tokens[i]] / (links[tokens[i]] + _KNOWN)
        total += math.log(1 - trust + trust * given[i].mean() / chance[tokens[i]])
    return total


@compiled
def _gains(evidence: Evidence, sources: Side, targets: Side, priors: tuple[np.ndarray, ...]) -> np.ndarray:
    """For each pair [N, 2], the target's gain and the source's."""
    gains = np.zeros((len(sources.starts) - 1, 2), np.float32)
    for pair in range(len(gains)):
        source = sources.tokens[sources.starts[pair] : sources.starts[pair + 1]]
        target = targets.tokens[targets.starts[pair] : targets.starts[pair + 1]]
        forward, reverse, _ = probabilities(evidence, source, target)
        gains[pair, 0] = _gain(forward, target, priors[2], priors[3])
        gains[pair, 1] = _gain(reverse, source, priors[0], priors[1])
    return gains


def _chosen(side: Side, pairs: np.ndarray) -> Side:
    lengths = np.diff(side.starts)
    return Side.cut(side.tokens[np.repeat(pairs, lengths)], lengths[pairs])


def _scores(sides: Chunk, sizes: tuple[int, int], counted: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """The gains of the `judged` pairs, by the counts of the `counted` ones."""
    learned = [_chosen(side, counted) for side in sides]
    table, priors = count_links(learned[0], learned[1], sizes)[0], []
    for side, size, linked in zip(learned, sizes, (table.sources, table.turned().sources), strict=True):
        uses = np.bincount(side.tokens, minlength=size + 1) + 0.5
        priors += [uses / uses.sum(), uses - 0.5]
    evidence, chunks = Evidence.of(table), chunks_of(_chosen(sides[0], judged), _chosen(sides[1], judged))
    return np.concatenate(list(on_all_cores(lambda chunk: _gains(evidence, *chunk, tuple(priors)), chunks)))


def gains(corpus: Corpus, wanted: np.ndarray) -> np.ndarray:
    collectors = Collector(), Collector()
    for pair in itertools.compress(corpus, wanted):
        for collector, text in zip(collectors, pair, strict=True):
            collector.add(UNIT.findall(text)[:_LONGEST] or [text])
    words, sides = zip(*(collector.finish() for collector in collectors), strict=True)
    sizes, folds = (len(words[0].tokens), len(words[1].tokens)), np.arange(wanted.sum()) % _FOLDS
    found = np.zeros((len(folds), 2), np.float32)
    for fold in range(_FOLDS):
        found[folds == fold] = _scores(sides, sizes, folds != fold, folds == fold)
    return found
