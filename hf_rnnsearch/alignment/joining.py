"""From the weights of one or two directions to links."""

import numpy as np

from ..compiling import compiled
from . import hmm
from .evidence import Evidence, gathered, probabilities
from .methods import AGREE, FORWARD, GROW, REVERSE, UNION
from .table import Side

# Chosen on the first 100 gold sentences of the Hansards; docs/alignment.md has the method.
THRESHOLD = 0.3
_NEIGHBOURS = (-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)


@compiled
def choices(weights: np.ndarray, threshold: float) -> np.ndarray:
    """Each row's heaviest column, or −1 if that is under `threshold`."""
    chosen = np.empty(len(weights), np.int64)
    for row in range(len(weights)):
        best = 0
        for column in range(weights.shape[1]):
            best = column if weights[row, column] > weights[row, best] else best
        chosen[row] = best if weights[row, best] >= threshold else -1
    return chosen


@compiled
def _grow(links: np.ndarray, forward: np.ndarray, reverse: np.ndarray) -> None:
    """Koehn, Och and Marcu's (2003) grow-diag-final-and, from the intersection in `links`."""
    sources, targets = links.shape
    has_source, has_target = np.zeros(sources, np.bool_), np.zeros(targets, np.bool_)
    for i in range(targets):
        if forward[i] >= 0 and links[forward[i], i]:
            has_source[forward[i]] = has_target[i] = True
    grown = True
    while grown:
        grown = False
        for source in range(sources):
            for target in range(targets):
                if not links[source, target]:
                    continue
                for down, right in _NEIGHBOURS:
                    j, i = source + down, target + right
                    inside = 0 <= j < sources and 0 <= i < targets
                    if inside and (forward[i] == j or reverse[j] == i) and not (has_source[j] and has_target[i]):
                        links[j, i] = has_source[j] = has_target[i] = grown = True
    for turn in range(2):
        for j in range(sources):
            for i in range(targets):
                if (reverse[j] == i if turn else forward[i] == j) and not (has_source[j] or has_target[i]):
                    links[j, i] = has_source[j] = has_target[i] = True


@compiled
def join(
    forward: np.ndarray, reverse: np.ndarray, method: int, threshold: float, reverse_threshold: float
) -> np.ndarray:
    """Whether each link [S, T] is made, from weights [T, S] and [S, T], and the threshold of each direction."""
    sources, targets = reverse.shape
    links = np.zeros((sources, targets), np.bool_)
    if method == AGREE:
        for j in range(sources):
            for i in range(targets):
                links[j, i] = forward[i, j] * reverse[j, i] > threshold * reverse_threshold
        return links
    there, back = choices(forward, threshold), choices(reverse, reverse_threshold)
    for i in range(targets):
        if there[i] >= 0 and method != REVERSE:
            links[there[i], i] = method in (FORWARD, UNION) or back[there[i]] == i
    for j in range(sources):
        if back[j] >= 0 and method in (REVERSE, UNION):
            links[j, back[j]] = True
    if method == GROW:
        _grow(links, there, back)
    return links


@compiled
def link_chunk(evidence: Evidence, sources: Side, targets: Side, method: int, threshold: float) -> np.ndarray:
    """Every link [N, 3] as its pair, its source position and its target position, in that order."""
    found, uncounted = [], np.empty(0)
    for pair in range(len(sources.starts) - 1):
        source = sources.tokens[sources.starts[pair] : sources.starts[pair + 1]]
        target = targets.tokens[targets.starts[pair] : targets.starts[pair + 1]]
        if not (len(source) and len(target)):
            continue
        forward, reverse, _ = probabilities(evidence, source, target)
        forward = hmm.posteriors(forward, gathered(evidence.empty, target), evidence.jumps, uncounted)
        reverse = hmm.posteriors(reverse, gathered(evidence.reverse_empty, source), evidence.reverse_jumps, uncounted)
        links = join(forward, reverse, method, threshold, threshold)
        for j in range(len(source)):
            for i in range(len(target)):
                if links[j, i]:
                    found.append((pair, j, i))
    rows = np.empty((len(found), 3), np.int32)
    for n in range(len(found)):
        rows[n, 0], rows[n, 1], rows[n, 2] = found[n]
    return rows


def by_pair(rows: np.ndarray, pairs: int) -> list[list[tuple[int, int]]]:
    """The result of `link_chunk`, as each pair's links."""
    links = list(zip(rows[:, 1].tolist(), rows[:, 2].tolist(), strict=True))
    bounds = np.searchsorted(rows[:, 0], np.arange(pairs + 1)).tolist()
    return [links[bounds[pair] : bounds[pair + 1]] for pair in range(pairs)]
