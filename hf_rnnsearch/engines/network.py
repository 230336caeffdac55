"""Puts a model's weights into the exported parts, in fp32 or int8."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..fast_paths import Unsupported
from .graph import Graph
from .parts import parts_for

Values = dict[str, str]  # what a part calls each value, and its name in the graph

# Each size of the config, and the weight and axis that show it.
_SIZES = {
    "source_vocab_size": ("encoder.embedding", 0),
    "vocab_size": ("lm_head", 0),
    "embedding_size": ("encoder.embedding", 1),
    "encoder_hidden_size": ("encoder.forward_cell.recurrent", 1),
    "hidden_size": ("decoder.cell.recurrent", 1),
    "attention_size": ("decoder.attention.query", 0),
    "readout_size": ("lm_head", 1),
}
# The layers whose input begins with an embedding. All other inputs are averages of tanh values, within [−1, 1].
_READS_WORDS = {
    **dict.fromkeys(["encoder.forward_cell.input", "encoder.backward_cell.input"], "encoder.embedding"),
    **dict.fromkeys(["decoder.cell.input", "decoder.readout"], "decoder.embedding"),
}
# Inputs have one fixed scale, so that a sentence does not depend on its batch. They use seven bits: with eight, the
# 16-bit sums of processors without VNNI would saturate.
_INPUT_SCALE, _INPUT_ZERO = np.float32(1 / 63), np.uint8(64)
_MAX_BYTES = 2**31 - 2**24  # of a protocol buffer


class Network:
    """A model's `config` and `weights`, as its files name them. Each method adds nodes to a graph.

    With `int8` but no `rounding`, each layer's input is only clipped as int8 would clip it, which shows if any is.
    """

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, np.ndarray], int8: bool = False, rounding: bool = True
    ) -> None:
        self.config, self.int8, self._rounding, self._parts = config, int8, rounding, parts_for(config)
        self._weights = dict(weights)
        if config.get("tie_word_embeddings") and "decoder.embedding.weight" in weights:
            self._weights["lm_head.weight"] = weights["decoder.embedding.weight"]
        self._check()
        self.has_attention = "weights" in self._parts["step"]["outputs"]
        self.words = config["vocab_size"]
        # With int8, each embedding is scaled to lie within [−1, 1] too, and the layers that read it undo that.
        tables = (name for name in _READS_WORDS.values() if int8)
        self._bounds = {name: _largest(self._weights[f"{name}.weight"], 0) for name in tables}

    def _check(self) -> None:
        config, weights = self.config, self._weights
        if config["pad_token_id"] != 0:
            raise Unsupported("it pads with 0, and pad_token_id is another")
        if len(self._parts) < 4:
            raise Unsupported("no graph has been exported for this config")
        if {
            *self._names("encode"),
            *self._names("start"),
            *self._names("step"),
            "lm_head.weight",
            "lm_head.bias",
        } != weights.keys():
            raise Unsupported("the model has other layers than the exported graph")
        for size, (layer, axis) in _SIZES.items():
            if f"{layer}.weight" in weights and weights[f"{layer}.weight"].shape[axis] != config[size]:
                raise Unsupported(f"the weights do not fit {size}")
        if any(weight.dtype != np.float32 or not np.isfinite(weight).all() for weight in weights.values()):
            raise Unsupported("it needs finite weights in fp32")
        if sum(weight.nbytes for weight in weights.values()) > _MAX_BYTES:
            raise Unsupported("the weights take more than 2 GB")

    def _names(self, part: str, cell: str = "") -> list[str]:
        names = []
        for op, _, _, attributes in self._parts[part]["nodes"]:
            if op == "Scan":
                names += self._names("cell", attributes["layer"])
            elif "layer" in attributes:
                kinds = ["weight", "bias"] if attributes.get("bias") else ["weight"]
                names += [f"{cell}{attributes['layer']}.{kind}" for kind in kinds]
        return names

    def reads(self, part: str) -> set[str]:
        """The names of all that a part reads."""
        return {name for _, inputs, _, _ in self._parts[part]["nodes"] for name in inputs}

    def run(self, graph: Graph, part: str, given: Values, cell: str = "") -> Values:
        """Add a part. `cell` begins the names of its layers."""
        exported, values = self._parts[part], given | {"": ""}
        values |= {name: graph.constant(np.array(value, kind)) for name, (kind, value) in exported["constants"].items()}
        layers = {"Linear": self._linear, "Embedding": self._embedding, "Scan": self._scan}
        for op, names, outputs, attributes in exported["nodes"]:
            inputs = [values[name] for name in names]
            if op in layers:
                values[outputs[0]] = layers[op](graph, cell + attributes["layer"], *inputs)  # type: ignore[operator]
            else:
                values.update(zip(outputs, graph.call(op, *inputs, outputs=len(outputs), **attributes), strict=True))
        return {role: values[name] for role, name in exported["outputs"].items()}

    def start(self, graph: Graph, input_ids: str) -> Values:
        """Add all that comes before the first step."""
        return self.run(graph, "start", self.run(graph, "encode", {"input_ids": input_ids}))

    def _embedding(self, graph: Graph, layer: str, ids: str) -> str:
        table = self._weights[f"{layer}.weight"]
        rows = graph.Gather(table, ids)
        return graph.Div(rows, self._bounds[layer]) if self.int8 else rows

    def _scan(self, graph: Graph, cell: str, words: str, mask: str) -> str:
        """The time loop of `Encoder.scan`."""
        shape = graph.Concat(graph.Shape(mask, end=1), [self.config["encoder_hidden_size"]], axis=0)
        real, first = (
            graph.Unsqueeze(mask, [2]),
            dict.fromkeys(self._parts["cell"]["outputs"], graph.Expand(0.0, shape)),
        )

        def advance(inner: Graph, turn: str, state: Values) -> Values:
            given = {"word": inner.Gather(words, turn, axis=1), "real": inner.Gather(real, turn, axis=1)}
            state = self.run(inner, "cell", state | given, cell)
            return state | {"states": inner.Identity(state["beam.state0"])}

        states = graph.loop(graph.Gather(graph.Shape(mask), 1), first, advance)["states"]
        return graph.Transpose(states, perm=[1, 0, 2])

    def _linear(self, graph: Graph, layer: str, x: str) -> str:
        weight = self._weights[f"{layer}.weight"]
        if self.int8 and len(weight) == 1 and f"{layer}.bias" not in self._weights:
            # The energy. A product with one column wastes a kernel that makes sixteen, so it is turned into a row.
            row = graph.call("com.microsoft.FusedMatMul", weight, x, transB=1)
            return graph.Unsqueeze(graph.Squeeze(row, [-2]), [-1])
        return self.product(graph, x, self.matrix(graph, layer))

    def matrix(self, graph: Graph, layer: str, rows: str | None = None) -> Values:
        """A layer's `weight` [in, out], and any `bias` and `scales`: for all its outputs, or only for these `rows`."""
        weight = self._weights[f"{layer}.weight"]
        arrays = {"bias": self._weights.get(f"{layer}.bias"), "weight": weight}
        # Maxout's units have no bound, and one output, the energy, is too little work to gain from int8.
        if self.int8 and len(weight) > 1 and (layer != "lm_head" or self.config["readout"] == "tanh"):
            if layer in _READS_WORDS:
                bounds = self._bounds[_READS_WORDS[layer]]
                weight = weight * np.pad(bounds, (0, weight.shape[1] - len(bounds)), constant_values=1)
            if self._rounding:
                arrays["scales"] = scales = _largest(weight, 1) / 127
                arrays["weight"] = np.rint(weight / scales[:, None]).astype(np.int8)
            else:
                arrays |= {"weight": weight, "limit": np.array(1.01, np.float32)}
        if rows is None:
            return {name: graph.constant(array.T) for name, array in arrays.items() if array is not None}
        chosen = {name: graph.Gather(array, rows) for name, array in arrays.items() if array is not None}
        return chosen | {"weight": graph.Transpose(chosen["weight"])}

    def product(self, graph: Graph, x: str, matrix: Values) -> str:
        if "limit" in matrix:
            x = graph.Clip(x, graph.Neg(matrix["limit"]), matrix["limit"])
        if "scales" not in matrix:
            y = graph.MatMul(x, matrix["weight"])
            return graph.Add(y, matrix["bias"]) if "bias" in matrix else y
        x = graph.QuantizeLinear(x, _INPUT_SCALE, _INPUT_ZERO)
        inputs = x, matrix["weight"], _INPUT_SCALE, matrix["scales"], _INPUT_ZERO, "", matrix.get("bias", "")
        return graph.call("com.microsoft.MatMulIntegerToFloat", *inputs)


def _largest(weight: np.ndarray, axis: int) -> np.ndarray:
    return np.maximum(np.maximum(weight.max(axis), -weight.min(axis)), np.float32(1e-12))
