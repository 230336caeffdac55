"""Sentence pairs as token ids, their link counts, and the files that hold the counts."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from ..runtime.errors import InputError, summary
from ..runtime.files import replacing

TABLE_FILE = "alignment.safetensors"  # in a model's folder
TABLE_FORMAT = 1
REACH = 12  # longer jumps, in each direction, share one weight
MAX_ALIGNED = 2048  # tokens on a side

Tensors = dict[str, np.ndarray]


class Side(NamedTuple):
    """Sentences end to end. Sentence n is `tokens[starts[n] : starts[n + 1]]`."""

    tokens: np.ndarray  # int32
    starts: np.ndarray  # int64

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> "Side":
        return cls.cut(np.fromiter(itertools.chain.from_iterable(sentences), np.int32), map(len, sentences))

    @classmethod
    def cut(cls, tokens: np.ndarray, lengths: Iterable[int]) -> "Side":
        return cls(tokens, np.fromiter(itertools.chain([0], lengths), np.int64).cumsum())

    def part(self, first: int, end: int) -> "Side":
        starts = self.starts[first : end + 1]
        return Side(self.tokens[starts[0] : starts[-1]], starts - starts[0])


@dataclass(frozen=True)
class LinkTable:
    """Expected counts over a corpus. Only the links that were seen are kept."""

    sources: np.ndarray  # [N] int32
    targets: np.ndarray  # [N] int32
    links: np.ndarray  # [N] float32
    unlinked: np.ndarray  # [target vocabulary]
    jumps: np.ndarray  # [2 · REACH + 1]
    reverse_unlinked: np.ndarray  # [source vocabulary]
    reverse_jumps: np.ndarray

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.reverse_unlinked), len(self.unlinked)

    def turned(self) -> "LinkTable":
        """With source and target exchanged."""
        forward, reverse = (self.unlinked, self.jumps), (self.reverse_unlinked, self.reverse_jumps)
        return LinkTable(self.targets, self.sources, self.links, *reverse, *forward)

    def save(self, path: str | os.PathLike[str], **others: np.ndarray) -> None:
        with replacing(path) as partial:
            partial.write_bytes(save(vars(self) | others, {"format_version": str(TABLE_FORMAT)}))

    @classmethod
    def of(cls, tensors: Tensors, sizes: tuple[int, int]) -> "LinkTable":
        """From a file's tensors, checked, since compiled loops check no index. The reverse ones are optional."""
        tensors = {"reverse_unlinked": np.zeros(sizes[0]), "reverse_jumps": tensors["jumps"]} | tensors
        ids = [tensors[name].astype(np.int32) for name in ("sources", "targets")]
        names = "links", "unlinked", "jumps", "reverse_unlinked", "reverse_jumps"
        counts = [tensors[name].astype(np.float32) for name in names]
        lengths = *[len(ids[0])] * 3, sizes[1], 2 * REACH + 1, sizes[0], 2 * REACH + 1
        if [each.shape for each in (*ids, *counts)] != [(length,) for length in lengths] or any(
            ((side < 0) | (side >= size)).any() for side, size in zip(ids, sizes, strict=True)
        ):
            raise ValueError("it was counted for another vocabulary")
        if not all((np.isfinite(each) & (each >= 0)).all() for each in counts):
            raise ValueError("some of its numbers are not counts")
        return cls(*ids, *counts)


@contextmanager
def opened_counts(path: str | os.PathLike[str], fix: str) -> Iterator[Tensors]:
    """A file's tensors. Whatever goes wrong with them is reported as a fault of the file."""
    try:
        with safe_open(path, "np") as file:
            if int((file.metadata() or {}).get("format_version", 0)) > TABLE_FORMAT:
                raise InputError(f"{path} is from a newer hf-rnnsearch. Upgrade to use it.")
            yield {name: file.get_tensor(name) for name in file.offset_keys()}
    except InputError:
        raise
    except Exception as error:  # `safetensors` raises a kind of its own
        reason = f"it has no {error}" if isinstance(error, KeyError) else summary(error).rstrip(".")
        raise InputError(f"Cannot load {path}: {reason}. {fix}") from error
