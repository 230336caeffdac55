"""Makes an ONNX engine for a model's weights."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..fast_paths import Unsupported, report_unused
from ..runtime.onnx_engine import GraphInfo, OnnxEngine
from .network import Network
from .proof import reproduces
from .score_graph import score_graph
from .search_graph import search_graph
from .settings import SearchSettings
from .shortlist import Shortlist

# With fewer weights than this in the decoder's cell, int8 saves no time.
_SMALL = 2**16


def onnx_engine(
    config: Mapping[str, Any],
    weights: Mapping[str, np.ndarray],
    expected: Sequence[float] | None,
    settings: Mapping[str, Any],
    precision: str = "fp32",
    shortlist: Callable[[], Shortlist | None] = lambda: None,
    batch_size: int = 32,
) -> OnnxEngine:
    """An engine that has given the `expected` values of `model/probe.py`, or else `Unsupported` is raised.

    `settings` are those of `generate()`. Only int8 uses the `shortlist`.
    """
    if precision == "bf16":
        raise Unsupported("it has no bf16")
    size = sum(x.size for name, x in weights.items() if "decoder.cell." in name)
    network = Network(config, weights, precision == "int8" or (precision == "auto" and size >= _SMALL))
    search = SearchSettings.of(settings)
    if not reproduces(expected, config, weights, network.int8):
        if not (network.int8 and reproduces(expected, config, weights)):
            raise Unsupported("its outputs differ from the plain model's")
        report_unused("int8", "a layer's input lies outside its range of ±1")
        network = Network(config, weights)
    precision = "int8" if network.int8 else "fp32"
    listed = shortlist() if network.int8 else None
    info = GraphInfo(precision, search.beams, search.length_penalty, is_exact=listed is None)
    return OnnxEngine(partial(search_graph, network, search, listed), partial(score_graph, network), info, batch_size)
