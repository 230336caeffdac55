"""Makes an ONNX engine for a model's weights."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..runtime.onnx_engine import GraphInfo, OnnxEngine
from .network import Network, Unsupported
from .score_graph import score_graph
from .search_graph import search_graph
from .settings import SearchSettings
from .shortlist import Shortlist

# With fewer weights than this in the decoder's cell, int8 saves no time.
_SMALL = 2**16


def onnx_engine(
    config: Mapping[str, Any],
    weights: Mapping[str, np.ndarray],
    settings: Mapping[str, Any],
    precision: str = "fp32",
    shortlist: Callable[[], Shortlist | None] = lambda: None,
    batch_size: int = 32,
) -> OnnxEngine:
    """`settings` are those of `generate()`. Only int8 uses the `shortlist`. May raise `Unsupported`."""
    if precision == "bf16":
        raise Unsupported("it has no bf16")
    if precision == "auto":
        size = sum(weight.size for name, weight in weights.items() if name.startswith("decoder.cell."))
        precision = "int8" if size >= _SMALL else "fp32"
    network, search = Network(config, weights, precision == "int8"), SearchSettings.of(settings)
    listed = shortlist() if network.int8 else None
    info = GraphInfo(precision, search.beams, search.length_penalty, is_exact=listed is None)
    return OnnxEngine(partial(search_graph, network, search, listed), partial(score_graph, network), info, batch_size)
