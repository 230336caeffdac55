import itertools
import random

import numpy as np
import pytest
import torch

from hf_rnnsearch.alignment import hmm
from hf_rnnsearch.alignment.counting import count_links
from hf_rnnsearch.alignment.table import LinkTable
from hf_rnnsearch.model.padding import pad


def by_enumeration(emitted, empty, jumps):
    """Sum over every way to give each target token a source position, or None."""
    steps, length = emitted.shape

    def kind(start, end):
        return max(-hmm.REACH, min(hmm.REACH, end - start)) + hmm.REACH

    def weight(start, end):
        return jumps[kind(start, end)] / (hmm.REACH if abs(end - start) >= hmm.REACH else 1)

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


def ragged_batch(seed):
    generator, sources, targets = torch.Generator().manual_seed(seed), [3, 1, 15], [4, 3, 2]
    masks = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None] for lengths in (sources, targets))
    evidence = torch.rand(3, 4, 15, generator=generator), torch.rand(3, 4, generator=generator), *masks
    return evidence, torch.rand(2 * hmm.REACH + 1, generator=generator), list(zip(sources, targets, strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_posteriors_equal_the_sum_over_all_alignments(seed):
    evidence, jumps, lengths = ragged_batch(seed)
    found, taken = hmm.posteriors(*evidence, jumps)
    wanted, all_taken = np.zeros(found.shape), 0
    for row, (s, t) in enumerate(lengths):
        emitted, empty = evidence[0][row, :t, :s].numpy(), evidence[1][row, :t].numpy()
        wanted[row, :t, :s], counts = by_enumeration(emitted, empty, jumps.numpy())
        all_taken += counts
    np.testing.assert_allclose(found, wanted, atol=1e-5)
    np.testing.assert_allclose(taken, all_taken, atol=1e-5)


def test_model_1_is_the_hmm_with_even_jumps():
    evidence, _, _ = ragged_batch(0)
    even = torch.ones(2 * hmm.REACH + 1)
    even[[0, -1]] = hmm.REACH
    torch.testing.assert_close(hmm.unordered_posteriors(*evidence), hmm.posteriors(*evidence, even)[0])


def test_a_long_unlikely_pair_neither_overflows_nor_vanishes():
    emitted, mask = torch.full((1, 600, 600), 1e-9) + 0.5 * torch.eye(600).flip(0), torch.ones(1, 600, dtype=torch.bool)
    found, _ = hmm.posteriors(emitted, torch.full((1, 600), 1e-9), mask, mask, torch.ones(2 * hmm.REACH + 1))
    assert found[0].flip(0).diagonal().min() > 0.99


def substituted_batches(count):
    """Source token n is always target token n + 2, in shuffled order."""
    rng, batches = random.Random(0), []
    for _ in range(count):
        sources = [rng.sample(range(4, 20), rng.randint(2, 6)) for _ in range(8)]
        batches.append((pad(sources, 0), pad([[n + 2 for n in rng.sample(row, len(row))] for row in sources], 0)))
    return batches


def test_counting_finds_a_substitution_and_survives_saving(tmp_path):
    forward, reverse, counted = count_links(substituted_batches(40), lambda batch: batch, (20, 22), 0, 1e9)
    assert counted == 40
    assert forward.links[4:].argmax(1).tolist() == list(range(6, 22))
    assert not forward.links[0].any() and not forward.links[:, 0].any() and not forward.unlinked[0]
    reverse.save(tmp_path)
    loaded = LinkTable.load(tmp_path, (22, 20))
    torch.testing.assert_close(loaded.links, forward.links.T, atol=1e-4, rtol=0)
    assert loaded.jumps.equal(reverse.jumps) and loaded.unlinked.equal(reverse.unlinked)


def test_counting_says_how_far_it_got_when_time_runs_out():
    forward, _, counted = count_links(substituted_batches(40), lambda batch: batch, (20, 22), 0, -1)
    assert counted == 30
    assert forward.links[4:].argmax(1).tolist() == list(range(6, 22))
