"""Decides whether the ONNX engine and the tuned loss, which read weights directly, compute what the modules would."""

from typing import Any

from torch import nn
from torch.nn.modules import module as torch_module

from ..model.cells import CELLS
from ..model.decoder import AdditiveAttention, Decoder
from ..model.encoder import Encoder
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration

_KNOWN = {nn.Linear, nn.Embedding, nn.Dropout, Encoder, Decoder, AdditiveAttention, *CELLS.values()}
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def has_hooks(module: nn.Module) -> bool:
    """Whether calling `module` runs anything besides its `forward`."""
    return any(getattr(module, name) or getattr(torch_module, f"_global{name}") for name in _HOOKS)


def runs_stock_code(model: Any) -> bool:
    """False for a wrapper, and for a subclass or an instance with a `forward` or `generate` of its own."""
    # Accelerate's mixed precision wraps `forward`, and keeps the original.
    patched = {"generate"} if hasattr(model, "_original_forward") else {"forward", "generate"}
    own = RNNSearchForConditionalGeneration
    same = type(model).forward is own.forward and getattr(type(model), "generate", None) is own.generate
    return same and not patched & vars(model).keys() and not has_hooks(model) and has_stock_layers(model)


def has_stock_layers(model: nn.Module) -> bool:
    """False if a layer is wrapped (LoRA), replaced (quantisation), patched or hooked."""
    return all(
        type(layer) in _KNOWN
        and not has_hooks(layer)
        and not any(map(callable, vars(layer).values()))
        and all(type(weight) is nn.Parameter for weight in layer.parameters(recurse=False))
        for layer in model.modules()
        if layer is not model
    )
