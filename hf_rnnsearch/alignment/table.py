"""One direction's link counts, and the file in a model's folder that holds them."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor
from transformers.utils import cached_file

from ..errors import InputError, summary
from ..files import replacing
from .hmm import REACH

TABLE_FILE = "alignment.safetensors"
TABLE_FORMAT = 1
SMOOTHING = 1e-3  # added to every count


@dataclass(frozen=True)
class LinkTable:
    """Expected counts over a corpus."""

    links: Tensor  # [source vocabulary, target vocabulary]
    unlinked: Tensor  # [target vocabulary]
    jumps: Tensor  # [2 · REACH + 1]

    @cached_property
    def _totals(self) -> Tensor:
        return self.links.sum(1) + SMOOTHING * self.links.shape[1]

    def probabilities(self, sources: Tensor, targets: Tensor, counts: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """p(target token | source token) [B, T, S], and p(target token | none) [B, T].

        `counts` saves looking up `links` again for a batch.
        """
        counts = self.links[sources[:, None], targets[..., None]] if counts is None else counts
        empty = self.unlinked + SMOOTHING
        return (counts + SMOOTHING) / self._totals[sources][:, None], empty[targets] / empty.sum()

    def save(self, folder: Path) -> None:
        """Counts far below the smoothing change nothing, and most are, so only the others are written."""
        rows, columns = (self.links > SMOOTHING / 10).nonzero(as_tuple=True)
        tensors = {"sources": rows.int(), "targets": columns.int(), "links": self.links[rows, columns]}
        tensors |= {"unlinked": self.unlinked.contiguous(), "jumps": self.jumps}
        with replacing(folder / TABLE_FILE) as partial:
            partial.write_bytes(save(tensors, {"format_version": str(TABLE_FORMAT)}))

    @classmethod
    def load(cls, model: str | os.PathLike[str], sizes: tuple[int, int]) -> "LinkTable | None":
        """The table of a model's folder or Hub id, if it has one. `sizes` are the model's two vocabularies."""
        try:
            if not (path := cached_file(model, TABLE_FILE, _raise_exceptions_for_missing_entries=False)):
                return None
            with safe_open(path, "pt") as file:
                if int(file.metadata()["format_version"]) > TABLE_FORMAT:
                    raise InputError(f"{path} is from a newer hf-rnnsearch. Upgrade to use it.")
                links, unlinked, jumps = map(file.get_tensor, ("links", "unlinked", "jumps"))
                if (len(unlinked), len(jumps)) != (sizes[1], 2 * REACH + 1):
                    raise ValueError("it was counted for another model")
                dense = torch.zeros(sizes).index_put_((file.get_tensor("sources"), file.get_tensor("targets")), links)
        except InputError:
            raise
        except Exception as error:  # `safetensors` raises a kind of its own
            reason = summary(error).rstrip(".")
            raise InputError(f"Cannot load {TABLE_FILE} of {model}: {reason}. Restore it from a copy.") from error
        return cls(dense, unlinked, jumps)
