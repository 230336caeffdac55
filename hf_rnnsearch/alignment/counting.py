"""Learns both directions' link counts at once, counting a link only as far as the two agree on it.

This is the joint training of Liang, Taskar and Klein (2006). A token is any integer below its vocabulary's size.
"""

import itertools
import math
import time
from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from ..compiling import compiled, on_all_cores
from . import hmm
from .evidence import FREE, Evidence, gathered, probabilities
from .table import REACH, LinkTable, Side

Chunk = tuple[Side, Side]
# After the first count: whether each pass models word order, and roughly its share of the time.
_PASSES = ((False, 0.2), (False, 0.15), (True, 0.22), (True, 0.22), (True, 0.22))
CHUNK_CELLS = 500_000  # pairs of a source and a target token
_MIN_CHUNKS = 20  # so many are counted even if time has run out, since a table from fewer would be of no use
# Two tokens may be linked if one of them has the other beside it in this share of its sentences.
_TOGETHER = 0.02
_NEGLIGIBLE = 1e-4  # far below the smoothing


def chunks_of(sources: Side, targets: Side) -> list[Chunk]:
    """The pairs in order, in jobs of about equal work."""
    work = ((np.diff(sources.starts) + 1) * (np.diff(targets.starts) + 1)).cumsum() // CHUNK_CELLS
    bounds = [0, *(np.flatnonzero(np.diff(work)) + 1), len(work)]
    return [(sources.part(first, end), targets.part(first, end)) for first, end in itertools.pairwise(bounds)]


def count_links(
    sources: Side, targets: Side, sizes: tuple[int, int], seconds: float = math.inf
) -> tuple[LinkTable, int]:
    """The table, and how many pairs there was time to count. `sizes` are those of the two vocabularies."""
    end, table = time.monotonic() + seconds, _first_count(sources, targets, sizes)
    chunks = chunks_of(sources, targets)
    chunks = [chunks[index] for index in np.random.default_rng(0).permutation(len(chunks))]
    with tqdm(desc="Counting links", total=len(_PASSES) * len(chunks), leave=False, disable=None) as bar:
        for number, (ordered, share) in enumerate(_PASSES):
            now = time.monotonic()
            deadline = now + (end - now) * share / sum(later for _, later in _PASSES[number:])
            counted: list[Chunk] = []
            table = _recount(table, _until(deadline, chunks, counted, bar), ordered)
            chunks = counted
    return table, sum(len(side.starts) - 1 for side, _ in chunks)


def _until(deadline: float, chunks: Sequence[Chunk], given: list[Chunk], bar: tqdm) -> Iterator[Chunk]:
    for chunk in chunks:
        if len(given) >= _MIN_CHUNKS and time.monotonic() > deadline:
            return
        given.append(chunk)
        bar.update()
        yield chunk


def _first_count(sources: Side, targets: Side, sizes: tuple[int, int]) -> LinkTable:
    """With all links equally likely. It goes by source token, so the links that it drops are never held together."""
    totals = [np.zeros(size, np.int64) for size in sizes]
    for total, side in zip(totals, (sources, targets), strict=True):
        np.add.at(total, side.tokens, 1)  # `bincount` would copy the corpus at twice its size
    firsts = np.concatenate([[0], totals[0].cumsum()])
    pairs = _pairs_by_token(sources, firsts)
    bounds = np.unique([0, *np.searchsorted(firsts, np.linspace(0, firsts[-1], 33)), sizes[0]])
    parts = on_all_cores(
        lambda span: _neighbours(sources, targets, pairs, firsts, totals[1], *span), itertools.pairwise(bounds)
    )
    entries = (np.concatenate(column) for column in zip(*parts, strict=True))
    # Before any jump is counted, the next word is likeliest, and each further one less so.
    jumps = (1 / (1 + abs(np.arange(-REACH, REACH + 1) - 1))).astype(np.float32)
    unlinked = [(hmm.UNLINKED * total).astype(np.float32) for total in totals]
    return LinkTable(next(entries), next(entries), next(entries), unlinked[1], jumps, unlinked[0], jumps)


@compiled
def _pairs_by_token(sources: Side, firsts: np.ndarray) -> np.ndarray:
    """The pairs that hold each source token. Token n's begin at `firsts[n]`."""
    pairs, filled = np.empty(len(sources.tokens), np.int32), np.zeros(len(firsts), np.int64)
    for pair in range(len(sources.starts) - 1):
        for token in sources.tokens[sources.starts[pair] : sources.starts[pair + 1]]:
            pairs[firsts[token] + filled[token]] = pair
            filled[token] += 1
    return pairs


@compiled
def _neighbours(
    sources: Side, targets: Side, pairs: np.ndarray, firsts: np.ndarray, totals: np.ndarray, first: int, end: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The entries of the first table for source tokens from `first` to `end`."""
    together, weights, seen = np.zeros(len(totals), np.int64), np.zeros(len(totals)), np.empty(len(totals), np.int32)
    found = []
    for source in range(first, end):
        distinct = 0
        for pair in pairs[firsts[source] : firsts[source + 1]]:
            words = targets.tokens[targets.starts[pair] : targets.starts[pair + 1]]
            weight = (1 - hmm.UNLINKED) * (0.5 / (sources.starts[pair + 1] - sources.starts[pair]) + 0.5 / len(words))
            for target in words:
                if not together[target]:
                    seen[distinct] = target
                    distinct += 1
                together[target] += 1
                weights[target] += weight
        for target in seen[:distinct]:
            if together[target] >= _TOGETHER * min(totals[target], firsts[source + 1] - firsts[source]):
                found.append((np.int32(source), target, np.float32(weights[target])))
            together[target] = weights[target] = 0
    columns = np.empty(len(found), np.int32), np.empty(len(found), np.int32), np.empty(len(found), np.float32)
    for n in range(len(found)):
        columns[0][n], columns[1][n], columns[2][n] = found[n]
    return columns


def _recount(table: LinkTable, chunks: Iterator[Chunk], ordered: bool) -> LinkTable:
    """One pass of expectation maximisation."""
    evidence = Evidence.of(table)
    links, unlinked = np.zeros(len(evidence.links)), [np.zeros(size) for size in table.sizes]
    jumps = np.ones((2, 2 * REACH + 1)) if ordered else np.stack([table.jumps, table.reverse_jumps])
    for chunk, (slots, agreed, *left, taken) in on_all_cores(lambda c: (c, _expect(evidence, *c, ordered)), chunks):
        np.add.at(links, slots, agreed)
        for total, side, weights in zip(unlinked, chunk, left, strict=True):
            np.add.at(total, side.tokens, weights.clip(0))
        jumps += taken
    kept = np.flatnonzero((links > _NEGLIGIBLE) & (evidence.targets != FREE))
    sources = (np.searchsorted(evidence.rows, kept, "right") - 1).astype(np.int32)
    counts = links[kept], unlinked[1], jumps[0], unlinked[0], jumps[1]
    return LinkTable(sources, evidence.targets[kept], *(each.astype(np.float32) for each in counts))


@compiled
def _expect(evidence: Evidence, sources: Side, targets: Side, ordered: bool) -> tuple[np.ndarray, ...]:
    """The slots and weights of a chunk's links, how far each source and target token is unlinked, and the jumps."""
    cells = 0
    for pair in range(len(sources.starts) - 1):
        cells += (sources.starts[pair + 1] - sources.starts[pair]) * (targets.starts[pair + 1] - targets.starts[pair])
    places, weights, found = np.empty(cells, np.int64), np.empty(cells), 0
    source_left, target_left = np.ones(len(sources.tokens)), np.ones(len(targets.tokens))
    taken = np.zeros((2, 2 * REACH + 1))
    for pair in range(len(sources.starts) - 1):
        s, t = sources.starts[pair], targets.starts[pair]
        source, target = sources.tokens[s : sources.starts[pair + 1]], targets.tokens[t : targets.starts[pair + 1]]
        if not (len(source) and len(target)):
            continue
        forward, reverse, slots = probabilities(evidence, source, target)
        empty, reverse_empty = gathered(evidence.empty, target), gathered(evidence.reverse_empty, source)
        if ordered:
            forward = hmm.posteriors(forward, empty, evidence.jumps, taken[0])
            reverse = hmm.posteriors(reverse, reverse_empty, evidence.reverse_jumps, taken[1])
        else:
            forward, reverse = (
                hmm.unordered_posteriors(forward, empty),
                hmm.unordered_posteriors(reverse, reverse_empty),
            )
        for j in range(len(source)):
            for i in range(len(target)):
                agreed = forward[i, j] * reverse[j, i]
                if agreed > _NEGLIGIBLE:
                    places[found], weights[found] = slots[j, i], agreed
                    found += 1
                    source_left[s + j] -= agreed
                    target_left[t + i] -= agreed
    return places[:found], weights[:found], source_left, target_left, taken
