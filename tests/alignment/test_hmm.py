import itertools
import random

import numpy as np
import pytest

from hf_rnnsearch.alignment import counting, hmm, joining
from hf_rnnsearch.alignment.evidence import SMOOTHING, Evidence, probabilities
from hf_rnnsearch.alignment.methods import METHODS
from hf_rnnsearch.alignment.table import REACH, LinkTable, Side


def by_enumeration(emitted, empty, jumps):
    """Sum over every way to give each target token a source position, or None."""
    steps, length = emitted.shape

    def kind(start, end):
        return max(-REACH, min(REACH, end - start)) + REACH

    def weight(start, end):
        return jumps[kind(start, end)] / (REACH if abs(end - start) >= REACH else 1)

    links, taken, total = np.zeros((steps, length)), np.zeros(len(jumps)), 0
    for path in itertools.product([None, *range(length)], repeat=steps):
        chance, last, moves = 1, -1, []
        for step, place in enumerate(path):
            if place is None:
                chance *= hmm.UNLINKED * empty[step]
                continue
            move = weight(last, place) / sum(weight(last, other) for other in range(length))
            chance *= (1 - hmm.UNLINKED) * move * emitted[step, place]
            moves.append((step, place, kind(last, place)))
            last = place
        total += chance
        for step, place, jump in moves:
            links[step, place] += chance
            taken[jump] += chance
    return links / total, taken / total


def evidence_for(steps, length):
    rng = np.random.default_rng([steps, length])
    return rng.random((steps, length), np.float32), rng.random(steps, np.float32), rng.random(2 * REACH + 1, np.float32)


@pytest.mark.parametrize("shape", [(4, 3), (3, 1), (1, 7), (2, 8), (2, 12), (3, 13), (2, 15), (2, 30)])
def test_posteriors_equal_the_sum_over_all_alignments(shape):
    evidence, taken = evidence_for(*shape), np.zeros(2 * REACH + 1)
    wanted, all_taken = by_enumeration(*(each.astype(float) for each in evidence))
    np.testing.assert_allclose(hmm.posteriors(*evidence, taken), wanted, atol=1e-5)
    np.testing.assert_allclose(taken, all_taken, atol=1e-5)


def test_model_1_is_the_hmm_with_even_jumps():
    emitted, empty, _ = evidence_for(5, 30)
    even = np.array([REACH, *[1] * (2 * REACH - 1), REACH], np.float32)
    wanted = hmm.posteriors(emitted, empty, even, np.empty(0))
    np.testing.assert_allclose(hmm.unordered_posteriors(emitted, empty), wanted, atol=1e-6)


def test_a_long_unlikely_pair_neither_overflows_nor_vanishes():
    emitted = (1e-9 + 0.5 * np.eye(600)[::-1]).astype(np.float32)
    found = hmm.posteriors(emitted, np.full(600, 1e-9, np.float32), np.ones(2 * REACH + 1, np.float32), np.empty(0))
    assert found[::-1].diagonal().min() > 0.99


def test_the_sparse_table_gives_the_probabilities_of_the_dense_one():
    rng = np.random.default_rng(0)
    dense = np.pad(rng.random((40, 300), np.float32) * (rng.random((40, 300)) < rng.random((40, 1)) ** 3), (0, 1))
    sources, targets = (ids.astype(np.int32) for ids in dense.nonzero())
    ones = [np.ones(size, np.float32) for size in (300, 2 * REACH + 1, 40, 2 * REACH + 1)]
    evidence = Evidence.of(LinkTable(sources, targets, dense[sources, targets], *ones))
    forward, reverse, _ = probabilities(evidence, np.arange(41, dtype=np.int32), np.arange(301, dtype=np.int32))
    np.testing.assert_allclose(forward.T, (dense + SMOOTHING) / (dense.sum(1)[:, None] + 300 * SMOOTHING), rtol=1e-5)
    np.testing.assert_allclose(reverse, (dense + SMOOTHING) / (dense.sum(0) + 40 * SMOOTHING), rtol=1e-5)


def substituted(count, words=16):
    """Source token n is always target token n + 2, in shuffled order."""
    rng = random.Random(0)
    sources = [rng.sample(range(words), rng.randint(2, 6)) for _ in range(count)]
    return Side.of(sources), Side.of([[n + 2 for n in rng.sample(row, len(row))] for row in sources])


def likeliest(table):
    dense = np.zeros(table.sizes)
    dense[table.sources, table.targets] = table.links
    return dense.argmax(1).tolist()


def test_counting_finds_a_substitution_whatever_the_number_of_cores(monkeypatch):
    monkeypatch.setattr(counting, "CHUNK_CELLS", 200)
    tables = []
    for cores in (1, 3):
        monkeypatch.setattr("hf_rnnsearch.compiling.workers", lambda cores=cores: cores)
        table, counted = counting.count_links(*substituted(300), (16, 18))
        assert counted == 300
        assert likeliest(table) == list(range(2, 18))
        tables.append(vars(table))
    np.testing.assert_equal(*tables)


def test_a_table_grows_with_the_links_and_not_with_the_vocabularies():
    table, _ = counting.count_links(*substituted(300), (10**6, 10**6))
    assert len(Evidence.of(table).links) < 2 * 10**6
    assert len(table.links) <= 16 * 16


def test_counting_says_how_far_it_got_when_time_runs_out(monkeypatch):
    monkeypatch.setattr(counting, "CHUNK_CELLS", 200)
    table, counted = counting.count_links(*substituted(900), (16, 18), -1)
    assert 100 < counted < 200
    assert likeliest(table) == list(range(2, 18))


def grown(forward, reverse):
    """Grow-diag-final-and on sets, after the pseudocode of Koehn et al. (2005)."""
    links, union = forward & reverse, forward | reverse
    around = [(-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]

    def free(link):
        return [all(other[side] != link[side] for other in links) for side in (0, 1)]

    before = None
    while before != links:
        before = set(links)
        for j, i in itertools.product(range(9), repeat=2):
            for link in [(j + down, i + right) for down, right in around] if (j, i) in links else ():
                links |= {link} if link in union and any(free(link)) else set()
    for link in [*sorted(forward), *sorted(reverse)]:
        links |= {link} if all(free(link)) else set()
    return links


def test_each_joining_equals_its_definition():
    rng = np.random.default_rng(0)
    for _ in range(300):
        weights = rng.random(rng.integers(1, 9, 2), np.float32)
        there, back = (weights + rng.random(weights.shape, np.float32) / 2 for _ in range(2))
        forward = {(int(row.argmax()), i) for i, row in enumerate(there.T) if row.max() >= 0.9}
        reverse = {(j, int(row.argmax())) for j, row in enumerate(back) if row.max() >= 0.8}
        wanted = {"forward": forward, "reverse": reverse, "intersect": forward & reverse, "union": forward | reverse}
        wanted["grow-diag-final-and"] = grown(forward, reverse)
        wanted["agree"] = set(map(tuple, np.argwhere(there * back > 0.72).tolist()))
        for number, name in enumerate(METHODS):
            found = joining.join(there.T.copy(), back, number, 0.9, 0.8)
            assert set(map(tuple, np.argwhere(found).tolist())) == wanted[name], name
