"""Learns both directions' link counts at once, counting a link only as far as the two agree on it.

This is the joint training of Liang, Taskar and Klein (2006), over the model's own tokens.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from tqdm import tqdm

from . import hmm
from .table import LinkTable

Batch = TypeVar("Batch")
# Whether each pass models word order, and roughly its share of the time.
_PASSES = ((False, 0.14), (False, 0.14), (False, 0.14), (True, 0.29), (True, 0.29))
# These are counted whatever the time, since a table of fewer would be of no use.
_FEWEST_BATCHES = 30


def count_links(
    batches: Sequence[Batch],
    read: Callable[[Batch], tuple[Tensor, Tensor]],
    sizes: tuple[int, int],
    pad_token_id: int,
    seconds: float,
) -> tuple[LinkTable, LinkTable, int]:
    """The forward and reverse tables, and how many of the `batches`, from the first, there was time to count.

    Args:
        batches: In random order.
        read: Gives a batch's padded source and target tokens.
        sizes: Of the two vocabularies.
    """
    links = torch.zeros(sizes)
    # Before any jump is counted, the next word is likeliest, and each further one less so.
    jumps = 1 / (1 + (torch.arange(-hmm.REACH, hmm.REACH + 1) - 1).abs())
    tables = LinkTable(links, torch.zeros(sizes[1]), jumps), LinkTable(links.T, torch.zeros(sizes[0]), jumps)
    end = time.monotonic() + seconds
    for number, (ordered, share) in enumerate(_PASSES):
        now = time.monotonic()
        deadline = now + (end - now) * share / sum(later for _, later in _PASSES[number:])
        counted: list[Batch] = []
        pairs = map(read, _until(deadline, batches, counted))
        tables = _count(pairs, tables, pad_token_id, ordered, agree=number > 0)
        batches = counted
    return *tables, len(batches)


def _until(deadline: float, batches: Sequence[Batch], given: list[Batch]) -> Iterator[Batch]:
    for batch in tqdm(batches, "Counting links", leave=False, disable=None):
        if len(given) >= _FEWEST_BATCHES and time.monotonic() > deadline:
            return
        given.append(batch)
        yield batch


def _count(
    batches: Iterable[tuple[Tensor, Tensor]], tables: tuple[LinkTable, LinkTable], pad: int, ordered: bool, agree: bool
) -> tuple[LinkTable, LinkTable]:
    """One pass of expectation maximisation. The two tables are views of one matrix."""
    links = torch.zeros_like(tables[0].links)
    unlinked = [torch.zeros_like(table.unlinked) for table in tables]
    jumps = [torch.ones_like(table.jumps) if ordered else table.jumps for table in tables]
    for sources, targets in batches:
        cells = sources[:, None] * links.shape[1] + targets[..., None]
        counts, found = tables[0].links.take(cells), []
        for side, (given, made, seen) in enumerate([(sources, targets, counts), (targets, sources, counts.mT)]):
            evidence = *tables[side].probabilities(given, made, seen), given != pad, made != pad
            if ordered:
                posteriors, taken = hmm.posteriors(*evidence, tables[side].jumps)
                jumps[side] += taken
            else:
                posteriors = hmm.unordered_posteriors(*evidence)
            found.append(posteriors)
        # At first both directions are uniform, and their product would leave nearly every token unlinked.
        agreed = found[0] * found[1].mT if agree else (found[0] + found[1].mT) / 2
        links.view(-1).index_add_(0, cells.flatten(), agreed.flatten())
        for total, made, linked in zip(unlinked, (targets, sources), (agreed.sum(2), agreed.sum(1)), strict=True):
            total.index_add_(0, made.flatten(), ((1 - linked).clamp(min=0) * (made != pad)).flatten())
    return LinkTable(links, unlinked[0], jumps[0]), LinkTable(links.T, unlinked[1], jumps[1])
