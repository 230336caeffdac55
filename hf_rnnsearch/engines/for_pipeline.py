"""Gives the pipeline the command's engine for as long as its model is the one that was saved."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from ..fast_paths import layers_state, report_unused
from ..model.search import settings_for
from ..model.torch_engine import TorchEngine
from ..runtime.errors import InputError
from ..text.engine import Engine
from .folder import local_folder, read_saved
from .in_memory import choose_engine, weights_of

_BATCH_SIZE = 32

_last = WeakKeyDictionary[Any, tuple[str, Engine | None]]()


def engine_for_pipeline(model: Any, options: Mapping[str, Any], name: str, precision: str) -> Engine:
    """`options` are those of `generate()`. The ONNX engine is kept until they, the model or its weights change."""
    if model.training or torch.is_autocast_enabled(model.device.type) or model.device.type != "cpu":
        return choose_engine(model, options, "torch" if name == "auto" else name, precision, _BATCH_SIZE, None)
    sums = [float(weight.detach().sum()) for weight in model.parameters()]
    state = repr((settings_for(model, options), vars(model.config), name, precision, layers_state(model), sums))
    if model not in _last or _last[model][0] != state:
        if (folder := _saved_in(model)) is None and name == "auto" and precision != "int8":
            name = "torch"
            report_unused("The ONNX engine", "the model is not as it was saved")
        engine = choose_engine(model, options, name, precision, _BATCH_SIZE, folder)
        _last[model] = state, engine if engine.name == "onnx" else None  # the other would keep the model alive
    return _last[model][1] or TorchEngine(model, options, _BATCH_SIZE, bf16=precision == "bf16")


def _saved_in(model: Any) -> Path | None:
    """The folder that the model was loaded from, if that has the same weights."""
    try:
        if Path(name := model.name_or_path or "").is_dir():
            folder = Path(name) if name else None
        else:  # a Hub model stays at its commit, and is not downloaded again if the caller keeps it elsewhere
            config = try_to_load_from_cache(name, "config.json")
            folder = local_folder(name, revision=Path(config).parent.name) if isinstance(config, str) else None
    except (InputError, HFValidationError):
        return None
    if not (saved := folder and read_saved(folder)):
        return None
    weights = weights_of(model)
    return folder if all(np.array_equal(array, weights.get(key, ())) for key, array in saved.weights.items()) else None
