"""The hidden Markov model of alignment: each target token comes from one source token, or from none.

The state is the last source position that was used, as in Vogel et al. (1996) with Och and Ney's (2003) empty word.
State 0 lies before the sentence, so source token j is state j + 1.
"""

import numpy as np

from ..compiling import compiled
from .table import REACH

UNLINKED = np.float32(0.15)  # the prior probability that a target token comes from no source token
_LINKED = np.float32(1 - UNLINKED)
_LANES = 8  # loops run to a multiple of this, so that all of each is vectorised
_CAP = np.float32(1e20)


@compiled
def unordered_posteriors(emitted: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """What `posteriors` gives when all jumps are equally likely, which is IBM Model 1."""
    steps, length = emitted.shape
    links = np.empty((steps, length), np.float32)
    for step in range(steps):
        total = UNLINKED / _LINKED * np.float32(length) * empty[step]
        for j in range(length):
            total += emitted[step, j]
        for j in range(length):
            links[step, j] = emitted[step, j] / total
    return links


@compiled
def _spread(padded: np.ndarray, weights: np.ndarray, states: int, out: np.ndarray) -> None:
    """out[a] = Σ_b weights[class of b − a] · x[b], where `padded` is x with `REACH` zeros on either side.

    The outer classes are running sums, so the work grows with the length and not with its square.
    """
    for a in range(len(out)):
        near = np.float32(0)
        for kind in range(1, 2 * REACH):
            near += weights[kind] * padded[a + kind]
        out[a] = near
    before = after = np.float32(0)
    for a in range(REACH, states):
        before += padded[a]
        after += padded[states + 2 * REACH - 1 - a]
        out[a] += weights[0] * before
        out[states - 1 - a] += weights[2 * REACH] * after


@compiled
def _count_jumps(leaving: np.ndarray, arriving: np.ndarray, states: int, taken: np.ndarray) -> None:
    """Add leaving[a] · arriving[b] to the class of b − a. Both are padded as for `_spread`."""
    for kind in range(1, 2 * REACH):
        near = np.float32(0)
        for a in range(states):
            near += leaving[a + REACH] * arriving[a + kind]
        taken[kind] += near
    earlier_leaving = earlier_arriving = np.float32(0)
    for a in range(REACH, states):
        earlier_leaving += leaving[a]
        earlier_arriving += arriving[a]
        taken[0] += leaving[a + REACH] * earlier_arriving
        taken[2 * REACH] += arriving[a + REACH] * earlier_leaving


@compiled
def posteriors(emitted: np.ndarray, empty: np.ndarray, jumps: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The probability of each link [T, S], by the forward-backward algorithm.

    Args:
        emitted: [T, S], the probability of each target token given each source token.
        empty: [T], the same given no source token.
        jumps: The weight of each class of jump. The outer two spread theirs over `REACH` positions.
        taken: The expected number of jumps in each class is added to this, unless it is empty.
    """
    steps, length = emitted.shape
    states = length + 1
    width = states + -states % _LANES
    onward, backward = np.empty(2 * REACH + 1, np.float32), np.empty(2 * REACH + 1, np.float32)
    for kind in range(2 * REACH + 1):
        onward[kind] = backward[2 * REACH - kind] = jumps[kind] / (1 if 0 < kind < 2 * REACH else REACH)
    arriving = np.zeros(width + 2 * REACH, np.float32)
    scale, state, rest = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    moved = np.zeros(width, np.float32)
    for j in range(length):
        arriving[REACH + 1 + j] = 1
    _spread(arriving, onward, states, moved)
    for a in range(states):
        scale[a], rest[a] = _LINKED / moved[a], 1

    leaving, links = np.zeros((steps, width + 2 * REACH), np.float32), np.empty((steps, length), np.float32)
    shrinks = np.empty(steps, np.float32)
    state[0] = shrink = np.float32(1)
    for step in range(steps):
        for a in range(width):
            leaving[step, REACH + a] = state[a] * shrink * scale[a]
            state[a] *= shrink * UNLINKED * empty[step]
        _spread(leaving[step], backward, states, moved)
        total = state[0]
        for j in range(length):
            links[step, j] = moved[j + 1] * emitted[step, j]
            state[j + 1] += links[step, j]
            total += state[j + 1]
        shrinks[step] = shrink = np.float32(1) / total

    counted = np.zeros(2 * REACH + 1, np.float32)
    for step in range(steps - 1, -1, -1):
        for j in range(length):
            links[step, j] *= rest[j + 1] * shrinks[step]
            arriving[REACH + 1 + j] = emitted[step, j] * rest[j + 1] * shrinks[step]
        if len(taken):
            _count_jumps(leaving[step], arriving, states, counted)
        _spread(arriving, onward, states, moved)
        stay = UNLINKED * empty[step] * shrinks[step]
        for a in range(width):  # only a state that the forward pass found all but impossible can reach the cap
            rest[a] = min(rest[a] * stay + moved[a] * scale[a], _CAP)
    for kind in range(len(taken)):
        taken[kind] += counted[kind] * onward[kind]
    return links
