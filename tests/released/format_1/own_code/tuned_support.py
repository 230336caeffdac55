"""Decides whether the tuned paths, which read weights directly, compute what the modules would."""

from torch import nn
from torch.nn.modules import module as torch_module

from .cells import CELLS
from .decoder import AdditiveAttention, Decoder
from .encoder import Encoder

_KNOWN = {nn.Linear, nn.Embedding, nn.Dropout, Encoder, Decoder, AdditiveAttention, *CELLS.values()}
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def has_hooks(module: nn.Module) -> bool:
    """Whether calling `module` runs anything besides its `forward`."""
    return any(getattr(module, name) or getattr(torch_module, f"_global{name}") for name in _HOOKS)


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
