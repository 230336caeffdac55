"""The link counts as hash tables for compiled loops, and the translation probabilities of one sentence pair."""

from typing import NamedTuple

import numpy as np

from ..compiling import compiled
from .table import LinkTable

SMOOTHING = np.float32(1e-3)  # added to every count, so that a rare token does not collect its sentence's links
FREE = -1


class Evidence(NamedTuple):
    """Each source token has a hash table of its own, with a power of two of slots. One more id is any unknown token."""

    rows: np.ndarray  # [source vocabulary + 2], the first slot of each
    targets: np.ndarray  # [slots], or FREE
    links: np.ndarray  # [slots]
    source_shares: np.ndarray  # one over each source token's smoothed total
    target_shares: np.ndarray
    empty: np.ndarray  # p(target token | none)
    reverse_empty: np.ndarray
    jumps: np.ndarray
    reverse_jumps: np.ndarray

    @classmethod
    def of(cls, table: LinkTable) -> "Evidence":
        entries = np.bincount(table.sources, minlength=table.sizes[0] + 1)
        rows = np.concatenate([[0], 1 << np.ceil(np.log2(1.5 * entries + 1)).astype(np.int64)]).cumsum()
        targets, links = np.full(rows[-1], FREE, np.int32), np.zeros(rows[-1], np.float32)
        _fill(rows, targets, links, table.sources, table.targets, table.links)
        shares, empty = [], []
        for direction in (table, table.turned()):
            totals = (
                np.bincount(direction.sources, direction.links, direction.sizes[0] + 1) + SMOOTHING * direction.sizes[1]
            )
            shares.append((1 / totals).astype(np.float32))
            unlinked = np.append(direction.unlinked, 0) + SMOOTHING
            empty.append((unlinked / unlinked[:-1].sum()).astype(np.float32))
        return cls(rows, targets, links, shares[0], shares[1], empty[0], empty[1], table.jumps, table.reverse_jumps)


@compiled
def _slot(targets: np.ndarray, first: int, end: int, target: int) -> np.uint64:
    """Where `target` is in a row, or the free slot where it would be."""
    start, mask = np.uint64(first), np.uint64(end - first - 1)
    place = np.uint64(target) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32) & mask
    while (targets[start + place] != target) & (targets[start + place] != FREE):
        place = place + np.uint64(1) & mask
    return start + place


@compiled
def _fill(
    rows: np.ndarray, keys: np.ndarray, values: np.ndarray, sources: np.ndarray, targets: np.ndarray, links: np.ndarray
) -> None:
    for n in range(len(links)):
        slot = _slot(keys, rows[sources[n]], rows[sources[n] + 1], targets[n])
        keys[slot], values[slot] = targets[n], links[n]


@compiled
def probabilities(evidence: Evidence, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, ...]:
    """p(target token | source token) [T, S], p(source token | target token) [S, T], and each link's slot [S, T]."""
    rows, targets, links, target_shares = evidence.rows, evidence.targets, evidence.links, evidence.target_shares
    forward = np.empty((len(target), len(source)), np.float32)
    reverse = np.empty((len(source), len(target)), np.float32)
    slots = np.empty((len(source), len(target)), np.uint64)
    for j in range(len(source)):
        first, end, share = rows[source[j]], rows[source[j] + 1], evidence.source_shares[source[j]]
        for i in range(len(target)):
            slots[j, i] = _slot(targets, first, end, target[i])
        for i in range(len(target)):
            count = links[slots[j, i]] + SMOOTHING
            forward[i, j], reverse[j, i] = count * share, count * target_shares[target[i]]
    return forward, reverse, slots


@compiled
def gathered(values: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """`values[tokens]`, which Numba takes seconds longer to compile."""
    found = np.empty(len(tokens), np.float32)
    for n in range(len(tokens)):
        found[n] = values[tokens[n]]
    return found
