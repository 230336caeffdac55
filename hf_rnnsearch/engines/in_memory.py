"""Engines for a torch model."""

import copy
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedConfig

from ..model.search import Search, settings_for
from ..model.settings import changed_settings
from ..model.torch_engine import TorchEngine
from ..runtime.errors import InputError
from ..runtime.onnx_engine import OnnxEngine
from ..text.engine import Candidate, Engine
from .building import onnx_engine
from .network import Unsupported
from .shortlist import load_shortlist
from .stock import runs_stock_code


def weights_of(model: Any) -> dict[str, np.ndarray]:
    """A copy, as they are now."""
    return {name: weight.float().numpy(force=True).copy() for name, weight in model.state_dict().items()}


def snapshot(model: Any) -> Any:
    """A model with a copy of the weights, and the same settings. One with code of the caller's is left as it is."""
    if not runs_stock_code(model):
        return model
    shared = model.config, model.generation_config, *filter(callable, vars(model).values())
    own = copy.deepcopy(model, {id(each): each for each in shared})
    vars(own).pop("forward", None)  # Accelerate's wrapper, which calls the original
    return own


def engine_for(
    model: Any, options: Mapping[str, Any], precision: str, batch_size: int = 32, folder: Path | None = None
) -> OnnxEngine:
    """`options` are those of `generate()`, and `folder` may hold a shortlist. May raise `Unsupported`."""
    if not runs_stock_code(model):
        raise Unsupported("it serves one model as it was saved: no ensemble, adapter, hook or replaced layer")
    if model.device.type != "cpu" or model.dtype != torch.float32:
        raise Unsupported("it needs a model in fp32 on the CPU")
    stock = {each.name for each in fields(PreTrainedConfig)}
    config = {each.name: getattr(model.config, each.name) for each in fields(model.config) if each.name not in stock}
    settings = settings_for(model, options)
    changed = {name: settings[name] for name in changed_settings(settings) | {"max_length"} & settings.keys()}
    weights = weights_of(model)
    shortlist = partial(load_shortlist, folder, weights) if folder else lambda: None
    return onnx_engine(config, weights, changed, precision, shortlist, batch_size)


def choose_engine(
    model: Any, options: Mapping[str, Any], name: str, precision: str, batch_size: int, folder: Path | None
) -> Engine:
    """The engine of this `name`. For `"auto"`, ONNX Runtime if it serves the model."""
    if name != "torch":
        try:
            return engine_for(model, options, precision, batch_size, folder)
        except Unsupported as reason:
            if name == "onnx":
                raise InputError(f"The ONNX engine cannot be used: {reason}. Use the engine auto or torch.") from None
    elif precision == "int8":
        raise InputError("The torch engine has no int8. Use the engine auto, or the precision auto.")
    return TorchEngine(model, options, batch_size, bf16=precision == "bf16")


class TunedSearch(Search):
    """`tuned_search()`, by the ONNX engine wherever that serves. It is made anew when settings or weights change."""

    def __init__(self, model: Any, precision: str | None = None) -> None:
        super().__init__(model, precision)
        self._last: tuple[str, OnnxEngine] | None = None

    def candidates(self, input_ids: Tensor, mask: Tensor, options: Mapping[str, Any]) -> list[list[Candidate]]:
        sources = [row[real].tolist() for row, real in zip(input_ids, mask, strict=True)]
        is_plain = not (self.model.training or torch.is_autocast_enabled("cpu")) and all(map(all, sources))
        if not is_plain or (engine := self.backend(options)) is None:
            return super().candidates(input_ids, mask, options)
        returned = settings_for(self.model, options).get("num_return_sequences", 1)
        return [own[:returned] for own in engine.search(sources, returned > 1)]

    def backend(self, options: Mapping[str, Any]) -> OnnxEngine | None:
        versions = [(each.data_ptr(), each.is_inference() or each._version) for each in self.model.parameters()]
        state = repr((settings_for(self.model, options), versions))
        if self._last is None or self._last[0] != state:
            try:
                self._last = state, engine_for(self.model, options, self.precision or "fp32")
            except Unsupported:
                return None
        return self._last[1]
