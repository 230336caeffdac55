"""Runs the ONNX graph of a model on the few ids of `model/probe.py`, to compare it with the plain network."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..fast_paths import Unsupported
from ..runtime.errors import summary
from ..runtime.onnx_engine import open_session
from .network import Network
from .parts import exported
from .score_graph import score_graph

_TABLES = ("encoder.embedding.weight", "decoder.embedding.weight", "lm_head.weight", "lm_head.bias")


def reproduces(
    expected: Sequence[float] | None, config: Mapping[str, Any], weights: Mapping[str, np.ndarray], int8: bool = False
) -> bool:
    """Whether the graph gives the `expected` log-probabilities, or any if they are None. May raise `Unsupported`.

    With `int8`, whether it does so with each layer's input held to the range that int8 has.
    """
    probe = exported()["probe"]
    sizes = {name: min(config[name], probe["tokens"]) for name in ("source_vocab_size", "vocab_size")}
    first_rows = {name: weights[name][: probe["tokens"]] for name in _TABLES if name in weights}
    network = Network({**config, **sizes}, {**weights, **first_rows}, int8, rounding=False)
    inputs = {
        "input_ids": np.array(probe["sources"]) % config["source_vocab_size"],
        "labels": np.array(probe["labels"]) % config["vocab_size"],
    }
    try:
        (found,) = open_session(score_graph(network)).run(["log_probs"], inputs)
    except Exception as error:  # ONNX Runtime's errors have no common class
        raise Unsupported(f"the weights do not fit the exported graph: {summary(error)}") from error
    return expected is None or np.allclose(found.flatten(), expected, rtol=0, atol=probe["tolerance"])
