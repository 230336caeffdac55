"""The target tokens that a search tries for a sentence: the commonest, and those related to each source token."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

logger = logging.getLogger(__name__)

SHORTLIST_FILE = "shortlist.safetensors"
_FORMAT = 1
_MIN_WORDS, _MIN_SENTENCES = 2000, 100


class Shortlist(NamedTuple):
    common: np.ndarray  # [tokens], the special ones among them
    related: np.ndarray  # [source tokens, tokens]
    # [rows, readout units + 1]. A few more rows of the output layer, each with its bias, which stand for all the tokens
    # that are left out. Without them, a beam gains their probability just where the model is least sure.
    rest: np.ndarray | None = None

    def of(self, source: Sequence[int]) -> set[int]:
        return {*self.common.tolist(), *self.related[list(source)].flatten().tolist()}

    def save(self, folder: Path, weights: Mapping[str, np.ndarray]) -> None:
        lists = {"common": self.common, "related": self.related}
        arrays = {name: np.ascontiguousarray(ids, np.min_scalar_type(ids.max())) for name, ids in lists.items()}
        arrays |= {} if self.rest is None else {"rest": self.rest}
        (folder / SHORTLIST_FILE).write_bytes(save(arrays | {"stamp": _stamp(weights)}))


def can_shortlist(vocab_size: int, validation_pairs: int) -> bool:
    """A small vocabulary gains nothing from one, and a few sentences cannot tell how long it must be."""
    return vocab_size >= _MIN_WORDS and validation_pairs >= _MIN_SENTENCES


def _stamp(weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """The format, and a checksum of the layers that give the ids their meaning and the outputs their scores."""
    names = "encoder.embedding.weight", "decoder.embedding.weight", "decoder.readout.weight", "lm_head.bias"
    arrays = *(weights[name] for name in names), _output_layer(weights)
    return np.array([_FORMAT, *(zlib.crc32(array.data) for array in arrays)], dtype=np.int64)


def _output_layer(weights: Mapping[str, np.ndarray]) -> np.ndarray:
    return weights.get("lm_head.weight", weights["decoder.embedding.weight"])  # a tied one is not in the file


def _fits(found: Shortlist, weights: Mapping[str, np.ndarray]) -> bool:
    (words, units), (common, related, rest) = _output_layer(weights).shape, found
    return (
        (common.ndim, related.ndim, len(related)) == (1, 2, len(weights["encoder.embedding.weight"]))
        and all(0 <= ids.min() <= ids.max() < words for ids in (common, related))
        and (rest is None or (rest.shape[1:] == (units + 1,) and rest.dtype == np.float32 and np.isfinite(rest).all()))
    )


def load_shortlist(folder: Path, weights: Mapping[str, np.ndarray]) -> Shortlist | None:
    """The folder's shortlist, if it has one that was fitted to these weights."""
    if not (path := folder / SHORTLIST_FILE).exists():
        return None
    problem = "is damaged"
    with suppress(SafetensorError, OSError, KeyError, TypeError, ValueError):
        arrays = load_file(path)
        found = Shortlist(arrays["common"].astype(np.int32), arrays["related"].astype(np.int32), arrays.get("rest"))
        if not np.array_equal(arrays["stamp"], _stamp(weights)):
            problem = "was made for other weights"
        elif _fits(found, weights):
            return found
    logger.warning(f"{path} {problem}, so the whole vocabulary is searched. Remove the file.")
    return None
