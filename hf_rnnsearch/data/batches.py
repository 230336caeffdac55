"""Length-sorted batches."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..model.padding import IGNORED, pad

_GOLDEN = (5**0.5 - 1) / 2


class LengthBatches:
    """Batches of pairs of like length, in an order that depends only on the seed and the epoch.

    Pairs are sorted by target and then source length, with ties broken anew each epoch. Every epoch thus has the
    same number of batches, as the Trainer needs. A batch is dealt out among the processes, so that several take
    the very step that one would take with a batch as large as all of theirs.

    Args:
        lengths: Each pair's source and target tokens.
        size: What each process's batch may hold: pairs, or with `by_tokens` padded tokens on its longer side.
        window: Sort only within each run of so many batches, as the paper does. It needs batches of pairs.
    """

    def __init__(
        self,
        lengths: tuple[np.ndarray, np.ndarray],
        size: int,
        by_tokens: bool,
        seed: int,
        rank: int = 0,
        ranks: int = 1,
        window: int | None = None,
    ) -> None:
        self.keys = lengths[1].astype(np.int64) << 32 | lengths[0]
        self.seed, self.rank, self.ranks, self.epoch = seed, rank, ranks, 0
        self.sorted_together = window * size * ranks if window else max(len(self.keys), 1)
        if by_tokens:
            self.bounds = _token_bounds(np.maximum(*lengths)[self.keys.argsort()], size * ranks)
        else:
            self.bounds = [*range(0, len(self.keys), size * ranks), len(self.keys)]

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[list[int]]:
        random = np.random.default_rng([self.seed, self.epoch])
        order = random.permutation(len(self.keys))
        for part in np.split(order, range(self.sorted_together, len(order), self.sorted_together)):
            part[:] = part[self.keys[part].argsort(kind="stable")]
        for batch in random.permutation(len(self)):
            yield order[self.bounds[batch] : self.bounds[batch + 1]][self.rank :: self.ranks].tolist()


class MixedBatches:
    """The batches of several corpora, in given shares. An epoch lasts until the first of them has been read once.

    Each corpus goes on from where the last epoch left it, so the order still depends only on the seed and the epoch.

    Args:
        parts: Each corpus's batches. Their pairs lie one corpus after another.
    """

    def __init__(self, parts: Sequence[LengthBatches], weights: Sequence[float]) -> None:
        self.parts, self.shares, self.epoch = parts, np.array(weights) / sum(weights), 0
        self._firsts = np.cumsum([0, *(len(part.keys) for part in parts)]).tolist()
        self._passes: dict[int, tuple[int, list[list[int]]]] = {}  # the one that each corpus is in, and its batches

    def __len__(self) -> int:
        return round(min(len(part) / share for part, share in zip(self.parts, self.shares, strict=True)))

    def _batch(self, corpus: int, number: int) -> list[int]:
        part = self.parts[corpus]
        part.epoch, place = divmod(number, len(part))
        if self._passes.get(corpus, [None])[0] != part.epoch:
            self._passes[corpus] = part.epoch, list(part)
        return [self._firsts[corpus] + pair for pair in self._passes[corpus][1][place]]

    def __iter__(self) -> Iterator[list[int]]:
        # Each epoch rounds the shares at another offset, so that over several they come out as given.
        offsets = np.arange(self.epoch + 1)[:, None] * _GOLDEN % 1
        ends = np.minimum(len(self) * self.shares.cumsum() + offsets, len(self)).astype(int)
        ends[:, -1] = len(self)
        counts = np.diff(ends, axis=1, prepend=0)
        taken = counts[:-1].sum(0).tolist()
        turns = np.repeat(np.arange(len(self.parts)), counts[-1])
        for corpus in np.random.default_rng([self.parts[0].seed, self.epoch]).permutation(turns).tolist():
            yield self._batch(corpus, taken[corpus])
            taken[corpus] += 1


def _token_bounds(lengths: np.ndarray, budget: int) -> list[int]:
    bounds = [0]
    while (start := bounds[-1]) < len(lengths):
        longest = np.maximum.accumulate(lengths[start : start + budget // lengths[start]])
        bounds.append(start + max(1, int((longest * np.arange(1, len(longest) + 1) <= budget).sum())))
    return bounds


class PaddedPairs(torch.utils.data.Dataset[Any]):
    """Serves a whole batch of an encoded data set in one read."""

    def __init__(self, dataset: Any, pad_token_id: int, eos_token_id: int) -> None:
        self.dataset, self.pad_token_id, self.eos_token_id = dataset, pad_token_id, eos_token_id

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitems__(self, indices: list[int]) -> dict[str, Tensor]:
        # A process whose share of a small batch is empty must still take the step. Its pair counts for nothing.
        pairs = self.dataset[indices] if indices else {"input_ids": [[self.eos_token_id]], "labels": [[IGNORED]]}
        fillers = {"input_ids": self.pad_token_id, "labels": IGNORED, "links": IGNORED}
        return {name: pad(pairs[name], filler) for name, filler in fillers.items() if name in pairs}
