"""Tells pairs whose sides have nothing to do with each other, by the aligner's counts.

A pair's gain is how much likelier each side is given the other than alone. The counts that judge it come from other
pairs, since its own would link its rare words whatever they were.
"""

import itertools
import logging
import math

import numpy as np

from ..alignment.counting import Chunk, chunks_of, count_links
from ..alignment.evidence import Evidence, probabilities
from ..alignment.table import Side
from ..alignment.words import Collector
from ..compiling import compiled, on_all_cores
from ..data.corpus import Corpus
from ..text.terms import UNIT

logger = logging.getLogger(__name__)

_LONGEST = 250  # words of a side that are looked at
_MIN_WORDS = 8  # on both sides together. In a shorter pair, one unusual word would decide
_FOLDS = 4
_CHANCE = 0.5  # the prior probability that a word of a sound pair translates nothing that the counts know
_KNOWN = 3.0  # uses at which a word tells half as much as it can
_MIN_GAIN, _USUAL_SHARE = -1.0, 0.1  # a sound pair gains this, and this share of what a good pair of its corpus does
_TELLING = 4.0  # if good pairs gain less, as in a list of words, the counts can tell nothing


@compiled
def _gain(given: np.ndarray, tokens: np.ndarray, chance: np.ndarray, uses: np.ndarray) -> float:
    """log p(these tokens | the other side) − log p(these tokens), from `given` [tokens, other side]."""
    total = 0.0
    for i in range(len(tokens)):
        trust = (1 - _CHANCE) * uses[tokens[i]] / (uses[tokens[i]] + _KNOWN)
        total += math.log(1 - trust + trust * given[i].mean() / chance[tokens[i]])
    return total


@compiled
def _gains(evidence: Evidence, sources: Side, targets: Side, priors: tuple[np.ndarray, ...]) -> np.ndarray:
    """`priors` are each source token's probability and uses, and then each target token's."""
    gains = np.zeros(len(sources.starts) - 1, np.float32)
    for pair in range(len(gains)):
        source = sources.tokens[sources.starts[pair] : sources.starts[pair + 1]]
        target = targets.tokens[targets.starts[pair] : targets.starts[pair + 1]]
        forward, reverse, _ = probabilities(evidence, source, target)
        gains[pair] = _gain(reverse, source, priors[0], priors[1]) + _gain(forward, target, priors[2], priors[3])
    return gains


def _chosen(side: Side, pairs: np.ndarray) -> Side:
    lengths = np.diff(side.starts)
    return Side.cut(side.tokens[np.repeat(pairs, lengths)], lengths[pairs])


def _scores(sides: Chunk, sizes: tuple[int, int], counted: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """The gains of the `judged` pairs, by the counts of the `counted` ones."""
    learned = [_chosen(side, counted) for side in sides]
    table, priors = count_links(learned[0], learned[1], sizes)[0], []
    for side, size in zip(learned, sizes, strict=True):
        uses = np.bincount(side.tokens, minlength=size + 1) + 0.5
        priors += [uses / uses.sum(), uses - 0.5]
    evidence, chunks = Evidence.of(table), chunks_of(_chosen(sides[0], judged), _chosen(sides[1], judged))
    return np.concatenate(list(on_all_cores(lambda chunk: _gains(evidence, *chunk, tuple(priors)), chunks)))


def find_unrelated(corpus: Corpus, wanted: np.ndarray) -> np.ndarray:
    """Whether each of the `wanted` pairs is unrelated."""
    collectors = Collector(), Collector()
    for pair in itertools.compress(corpus, wanted):
        for collector, text in zip(collectors, pair, strict=True):
            collector.add(UNIT.findall(text)[:_LONGEST] or [text])
    words, sides = zip(*(collector.finish() for collector in collectors), strict=True)
    sizes, folds = (len(words[0].tokens), len(words[1].tokens)), np.arange(wanted.sum()) % _FOLDS
    found = np.zeros(len(folds), np.float32)
    for fold in range(_FOLDS):
        found[folds == fold] = _scores(sides, sizes, folds != fold, folds == fold)
    if (usual := np.quantile(found, 0.75)) < _TELLING:
        logger.info("Unrelated pairs are not sought, since too few of this corpus's words repeat.")
        return np.zeros(len(found), bool)
    lengths = np.diff(sides[0].starts) + np.diff(sides[1].starts)
    return (found < _MIN_GAIN + _USUAL_SHARE * usual) & (lengths >= _MIN_WORDS)
