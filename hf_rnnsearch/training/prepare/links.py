"""Counts the links of an encoded corpus, and stores them with it for guided alignment."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow

from ...alignment.counting import Chunk, chunks_of, count_links
from ...alignment.evidence import Evidence
from ...alignment.joining import THRESHOLD, link_chunk
from ...alignment.methods import FORWARD
from ...alignment.table import LinkTable, Side
from ...compiling import on_all_cores
from ...model.padding import IGNORED
from ...runtime.files import replacing

logger = logging.getLogger(__name__)

_COUNTED_TOKENS = 1_500_000  # of the sources, for guided attention


def _sides(pairs: pyarrow.Table) -> Chunk:
    columns = ("input_ids", "source_length"), ("labels", "target_length")
    sources, targets = (
        Side.cut(np.concatenate([chunk.flatten() for chunk in pairs[ids].chunks]), pairs[lengths].to_numpy())
        for ids, lengths in columns
    )
    return sources, targets


def _read(path: Path) -> pyarrow.Table:
    with path.open("rb") as stream:  # not mapped, since Windows cannot replace a mapped file
        return pyarrow.ipc.open_stream(stream).read_all()


def count_encoded(path: Path, config: Any, seconds: float) -> LinkTable:
    """`count_links`, on a file from `encode_corpus`."""
    return _count(_sides(_read(path)), config, seconds)


def _count(sides: Chunk, config: Any, seconds: float) -> LinkTable:
    table, counted = count_links(*sides, (config.source_vocab_size, config.vocab_size), seconds)
    if counted < (pairs := len(sides[0].starts) - 1):
        logger.warning(
            f"There was time to count links in {counted:,} of {pairs:,} pairs. "
            "A new run with more --max_minutes will align better."
        )
    return table


def add_links(path: Path, config: Any, seconds: float) -> None:
    """Give that file a column `links`: each target token's source position, or `IGNORED` if it has none."""
    pairs = _read(path)
    sides = _sides(pairs)
    # Every so many pairs. A vocabulary's tokens are few, so a larger sample would find the same links.
    every = -(-len(sides[0].tokens) // _COUNTED_TOKENS)
    evidence = Evidence.of(_count(_sides(pairs.take(np.arange(0, len(pairs), every))), config, seconds))

    def positions(chunk: Chunk) -> pyarrow.Array:
        pair, source, target = link_chunk(evidence, *chunk, FORWARD, THRESHOLD).T
        links = np.full(len(chunk[1].tokens), IGNORED, np.int32)
        links[chunk[1].starts[pair] + target] = source
        return pyarrow.ListArray.from_arrays(chunk[1].starts.astype(np.int32), links)

    pairs = pairs.append_column("links", pyarrow.chunked_array(on_all_cores(positions, chunks_of(*sides))))
    with (
        replacing(path) as partial,
        partial.open("wb") as stream,
        pyarrow.ipc.new_stream(stream, pairs.schema) as writer,
    ):
        writer.write_table(pairs)
