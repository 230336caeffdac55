"""Engines for a torch model."""

import copy
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..fast_paths import Unsupported, has_hooks, report_unused, require_stock_code
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.probe import probe_log_probs
from ..model.search import settings_for
from ..model.settings import changed_settings
from ..model.torch_engine import TorchEngine
from ..runtime.errors import InputError
from ..runtime.onnx_engine import OnnxEngine
from ..text.engine import Engine
from .building import onnx_engine
from .proof import reproduces
from .shortlist import load_shortlist


def _is_self_contained(model: Any) -> bool:
    """Whether its class's `forward` decides its outputs: it is not wrapped or hooked, and searches in the stock way."""
    stock = RNNSearchForConditionalGeneration
    # Accelerate's mixed precision wraps `forward`, and keeps the original.
    patched = {"generate"} if hasattr(model, "_original_forward") else {"forward", "generate"}
    if not isinstance(model, stock) or patched & vars(model).keys() or has_hooks(model):
        return False
    return all(
        getattr(type(model), name) is getattr(stock, name) for name in ("generate", "prepare_inputs_for_generation")
    )


def weights_of(model: Any) -> dict[str, np.ndarray]:
    """A copy, as they are now."""
    return {name: weight.float().numpy(force=True).copy() for name, weight in model.state_dict().items()}


def snapshot(model: Any) -> Any:
    """A model with a copy of the weights, and the same settings. One with code of the caller's is left as it is."""
    if not _is_self_contained(model):
        return model
    shared = model.config, model.generation_config, *filter(callable, vars(model).values())
    copied = copy.deepcopy(model, {id(each): each for each in shared})
    vars(copied).pop("forward", None)  # Accelerate's wrapper, which calls the original
    return copied


def is_stock_network(model: Any) -> bool:
    """Whether it computes the equations that this package's pages show."""
    try:
        return reproduces(probe_log_probs(model), model.config.to_dict(), weights_of(model))
    except Unsupported:
        return False


def engine_for(
    model: Any, options: Mapping[str, Any], precision: str, batch_size: int = 32, folder: Path | None = None
) -> OnnxEngine:
    """`options` are those of `generate()`, and `folder` may hold a shortlist. May raise `Unsupported`."""
    if not _is_self_contained(model):
        raise Unsupported("it serves one model alone: no ensemble, wrapper, hook or search of its own")
    if model.device.type != "cpu" or model.dtype != torch.float32:
        raise Unsupported("it needs a model in fp32 on the CPU")
    for layer in model.children():
        require_stock_code(layer)
    require_stock_code(
        model, ("_run", "start") if hasattr(model, "_original_forward") else ("forward", "_run", "start")
    )
    settings = settings_for(model, options)
    changed = {name: settings[name] for name in changed_settings(settings) | {"max_length"} & settings.keys()}
    weights = weights_of(model)
    shortlist = partial(load_shortlist, folder, weights) if folder else lambda: None
    return onnx_engine(
        model.config.to_dict(), weights, probe_log_probs(model), changed, precision, shortlist, batch_size
    )


def choose_engine(
    model: Any, options: Mapping[str, Any], name: str, precision: str, batch_size: int, folder: Path | None
) -> Engine:
    """The engine of this `name`. For `"auto"`, ONNX Runtime if it serves the model."""
    if name not in ("auto", "onnx", "torch") or precision not in ("auto", "fp32", "bf16", "int8"):
        raise InputError(f"There is no engine {name!r} with the precision {precision!r}. Use auto for both.")
    if name != "torch":
        try:
            return engine_for(model, options, precision, batch_size, folder)
        except Unsupported as reason:
            if name == "onnx":
                raise InputError(
                    f"The ONNX engine cannot be used: {reason}. Only the torch engine runs this."
                ) from None
            report_unused("The ONNX engine", reason)
    elif precision == "int8":
        raise InputError("The torch engine has no int8. Use the engine auto, or the precision auto.")
    return TorchEngine(model, options, batch_size, bf16=precision == "bf16")
