"""Export the plain modules to `engines/parts.json`, from which the ONNX engine builds every model's graphs.

Run it after a change to the equations or to the config's choices. A part holds no weight and no size: a layer stands
in it as one node with the layer's name, and the encoder's time loop as a node `Scan`.
"""

import itertools
import json
import logging
import warnings
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig

from hf_rnnsearch import RNNSearchConfig, RNNSearchForConditionalGeneration
from hf_rnnsearch.engines.graph import OPSET
from hf_rnnsearch.engines.parts import PARTS_FILE, code_checksum
from hf_rnnsearch.model import probe
from hf_rnnsearch.model.cells import unless_padding
from hf_rnnsearch.model.decoder import Source, Step

Values = dict[str, Tensor]

_B, _K, _S = 3, 5, 7
_AXES = {_B: "B", _K: "K", _S: "S"}
# No size equals one of the axes above, so that an axis is known by its length.
_SIZES = dict.fromkeys(["embedding_size", "encoder_hidden_size", "hidden_size", "attention_size", "readout_size"], 8)
# The options that choose among the equations. A deeper encoder runs on torch.
_OPTIONS: dict[str, Any] = RNNSearchConfig.choices() | {"bidirectional": (True, False), "encoder_layers": range(1, 7)}
del _OPTIONS["initialization"]
# The options on which a part does not depend. The conformance tests fail if one is listed wrongly.
_IGNORED = {
    "cell": {"readout", "attention", "bidirectional", "step_order", "encoder_layers"},
    "encode": {"cell", "readout", "attention", "step_order"},
    "start": {"readout", "step_order", "encoder_layers"},
    "step": {"bidirectional", "encoder_layers"},
}


def _stand_in(op: str, inputs: list[Tensor], shape: tuple[Any, ...], **attributes: Any) -> Tensor:
    return torch.onnx.ops.symbolic(f"rnnsearch::{op}", inputs, attributes, dtype=torch.float32, shape=shape, version=1)


def _without_weights(model: Any) -> None:
    names = {module: name for name, module in model.named_modules()}

    def linear(layer: Any, name: str) -> Callable[[Tensor], Tensor]:
        size, bias = layer.out_features, int(layer.bias is not None)
        return lambda x: _stand_in("Linear", [x], (*x.shape[:-1], size), layer=name, bias=bias)

    def embedding(layer: Any, name: str) -> Callable[[Tensor], Tensor]:
        return lambda ids: _stand_in("Embedding", [ids], (*ids.shape, layer.embedding_dim), layer=name)

    for layer, name in names.items():
        if isinstance(layer, nn.Linear | nn.Embedding):
            # Within the cell that `Scan` runs, a layer is named from the cell on.
            name = name.removeprefix("encoder.forward_cell")
            layer.forward = (linear if isinstance(layer, nn.Linear) else embedding)(layer, name)  # type: ignore[assignment]
    size = model.config.encoder_hidden_size
    model.encoder.scan = lambda cell, x, mask: _stand_in("Scan", [x, mask], (*x.shape[:2], size), layer=names[cell])


def _state(values: Values) -> tuple[Tensor, ...]:
    return tuple(value for name, value in values.items() if name.startswith("beam.state"))


def _named(state: tuple[Tensor, ...]) -> Values:
    return {f"beam.state{index}": part for index, part in enumerate(state)}


def cell(model: Any, values: Values) -> Values:
    """One word through one direction of the encoder."""
    state = _state(values)
    return _named(unless_padding(values["real"], model.encoder.forward_cell(values["word"], state), state))


def encode(model: Any, values: Values) -> Values:
    """Stage 1."""
    encoded = model.encoder(values["input_ids"])
    return {"annotations": encoded.last_hidden_state, "mask": encoded.mask}


def start(model: Any, values: Values) -> Values:
    """Stage 2. Each result gains an axis for the beams."""
    source, first = model.decoder.start(values["annotations"], values["mask"])
    found = {f"source.{name}": value for name, value in source._asdict().items() if value is not None}
    found |= _named(first.state) | {"beam.context": first.context}
    return {name: value[:, None] for name, value in found.items()}


def step(model: Any, values: Values) -> Values:
    """Stages 3 to 7, up to the output layer."""
    source = Source(*(values.get(f"source.{name}") for name in Source._fields))  # type: ignore[arg-type]
    word = model.decoder.embedding(values["words"])
    new = model.decoder.step(word, Step(_state(values), values["beam.context"]), source)
    found = _named(new.state) | {"beam.context": new.context}
    found["units"] = model.decoder.read_out(word, new.state[0], new.context)
    return found if new.weights is None else found | {"weights": new.weights}


def _examples(model: Any) -> dict[Callable[[Any, Values], Values], Values]:
    ids = {"input_ids": torch.ones(_B, _S, dtype=torch.long)}
    first = {n: x.repeat(1, _K, 1) if n.startswith("beam.") else x for n, x in start(model, encode(model, ids)).items()}
    word = {"word": torch.zeros(_B, 8), "real": torch.ones(_B, 1, dtype=torch.bool)}
    return {
        cell: word | _named(model.encoder.forward_cell.start(torch.zeros(_B, 8))),
        encode: ids,
        start: encode(model, ids),
        step: first | {"words": torch.ones(_B, _K, dtype=torch.long)},
    }


class _Part(nn.Module):
    def __init__(self, function: Callable[[Values], Values], names: list[str]) -> None:
        super().__init__()
        self.function, self.names = function, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(dict(zip(self.names, inputs, strict=True))).values())


def _export(function: Callable[[Values], Values], example: Values, results: list[str]) -> dict[str, Any]:
    shapes = tuple({axis: _AXES[n] for axis, n in enumerate(x.shape) if n in _AXES} for x in example.values())
    program = torch.onnx.export(
        _Part(function, list(example)).eval(),
        tuple(example.values()),
        input_names=list(example),
        dynamic_shapes=(shapes,),
        opset_version=OPSET,
        verbose=False,
    )
    assert program is not None
    graph = program.model_proto.graph
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    return {
        "constants": {name: [str(array.dtype), array.tolist()] for name, array in arrays.items()},
        "nodes": [[node.op_type, list(node.input), list(node.output), _attributes(node)] for node in graph.node],
        "outputs": dict(zip(results, (each.name for each in graph.output), strict=True)),
    }


def _attributes(node: Any) -> dict[str, Any]:
    values = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


def parts() -> Iterator[dict[str, Any]]:
    """Each part, for each combination of the options on which it depends."""
    for part in (cell, encode, start, step):
        relevant = {name: choices for name, choices in _OPTIONS.items() if name not in _IGNORED[part.__name__]}
        for values in itertools.product(*relevant.values()):
            options = dict(zip(relevant, values, strict=True))
            config = RNNSearchConfig(source_vocab_size=8, vocab_size=8, **_SIZES | options)
            model = RNNSearchForConditionalGeneration(config).eval().requires_grad_(False)
            results = list(part(model, example := _examples(model)[part]))
            _without_weights(model)
            yield {"part": part.__name__, "options": options} | _export(partial(part, model), example, results)


def header() -> dict[str, Any]:
    """What the engine must know of the plain model, which it does not import."""
    names = sorted({each.name for each in fields(RNNSearchConfig)} - {each.name for each in fields(PreTrainedConfig)})
    inputs = {name.removeprefix("PROBE_").lower(): x for name, x in vars(probe).items() if name.startswith("PROBE_")}
    defaults = {name: getattr(RNNSearchConfig(), name) for name in names}
    return {"checksum": code_checksum(), "defaults": defaults, "probe": inputs}


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the exporter has pages of them, about itself
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    lines = ",\n".join(map(json.dumps, parts()))
    PARTS_FILE.write_text(f'{json.dumps(header())[:-1]}, "parts": [\n{lines}\n]}}\n', encoding="utf-8")
