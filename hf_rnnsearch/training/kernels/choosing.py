"""Chooses a model's kernels. Each must first give the plain model's loss and gradients on a small batch."""

import copy
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from ...fast_paths import Unsupported, has_hooks, layers_state, report_unused, require_stock_code
from ...model.cells import Cell
from ...model.loop_kernels import PLAIN, Kernels, using
from ...model.padding import IGNORED
from ...model.probe import PROBE_LABELS, PROBE_SOURCES
from .deferred import deferred_decoder_loop, deferred_scan
from .matmul import product_dtype
from .output_loss import fused_output_loss

_MULTIPLE = 32  # of the widest tile of `products.py`
_MAX_WIDTH = 512  # past this, a step's products are large enough for torch's own threads
_TOLERANCE = 1e-3  # of a gradient's norm
_NAMES = {"scan": "the encoder's scan", "decoder_loop": "the decoder's loop", "output_loss": "the output loss"}

_chosen = WeakKeyDictionary[nn.Module, tuple[Any, Kernels]]()


def kernels_for(model: Any) -> Kernels:
    """The kernels that serve a model as it is now. They are proved anew when one of its layers has been changed."""
    weight = model.lm_head.weight
    state = layers_state(model), weight.device, product_dtype(weight)
    if model not in _chosen or _chosen[model][0] != state:
        if hooked := has_hooks(model):
            report_unused("Training's fast path", "the model has a hook, which a kernel would not call")
        _chosen[model] = state, PLAIN if hooked else _proven(model, _candidates(model))
    return _chosen[model][1]


def is_compiled(kernels: Kernels) -> bool:
    """Whether both time loops run without Python's lock, so that workers can run them side by side."""
    return kernels.scan not in (None, deferred_scan) and kernels.decoder_loop not in (None, deferred_decoder_loop)


def _candidates(model: Any) -> Kernels:
    config, weight = model.config, model.lm_head.weight
    # fp16 needs its loss scaled before any gradient is formed, and the fused loss forms them at once.
    if weight.dtype not in (torch.float32, torch.float64) or product_dtype(weight) == torch.float16:
        return PLAIN
    if max(config.encoder_hidden_size, config.hidden_size) > _MAX_WIDTH:
        return Kernels(deferred_scan, deferred_decoder_loop, fused_output_loss)
    widths = [config.encoder_hidden_size, config.hidden_size]
    if config.attention == "additive":
        widths.append(config.attention_size)
    fits = config.cell != "paper_gru" and not any(width % _MULTIPLE for width in widths)
    if not (fits and weight.is_cpu and weight.dtype == torch.float32):
        return Kernels(output_loss=fused_output_loss)
    from .decoder_loop import compiled_decoder_loop  # Numba is slow to import
    from .scan import compiled_scan

    return Kernels(compiled_scan, compiled_decoder_loop if model.decoder.attention else None, fused_output_loss)


def _require_stock_loops(model: Any, kernels: Kernels) -> None:
    """Check the code that these kernels would pass over. The deferring ones run the model's own."""
    if kernels.output_loss:
        require_stock_code(model.lm_head)
    if kernels.scan not in (None, deferred_scan):
        for cell in (layer for layer in model.encoder.modules() if isinstance(layer, Cell)):
            require_stock_code(cell)
    if kernels.decoder_loop not in (None, deferred_decoder_loop):
        require_stock_code(model.decoder, ("step", "_attend", "_update"))
        require_stock_code(model.decoder.cell)
        require_stock_code(model.decoder.attention)


def _proven(model: Any, candidates: Kernels) -> Kernels:
    if candidates == PLAIN:
        return PLAIN
    device = model.lm_head.weight.device
    with (
        torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast(device.type, enabled=False),
    ):
        try:
            shaken = _shaken(model)
            expected = _loss_and_gradients(shaken, None)
        except Exception as error:  # a subclass may need other inputs
            report_unused("Training's fast path", f"the model does not run on a small batch: {error}")
            return PLAIN
        if not _difference(shaken, candidates, expected):
            return candidates
        return Kernels(**dict(_each_proven(shaken, candidates, expected)))


def _each_proven(model: Any, candidates: Kernels, expected: dict[str, Tensor]) -> Iterator[tuple[str, Any]]:
    for name, kernel in candidates._asdict().items():
        if kernel and (reason := _difference(model, Kernels(**{name: kernel}), expected)):
            report_unused(f"The kernel for {_NAMES[name]}", reason)
        else:
            yield name, kernel


def _shaken(model: Any) -> Any:
    """A copy in which every term matters: no weight is zero, as a new bias or adapter is, and all dropout is on."""
    shaken = copy.deepcopy(model).train().requires_grad_()
    torch.manual_seed(0)
    for weight in shaken.parameters():
        weight.grad = None
        weight.data.normal_(std=weight.shape[-1] ** -0.5 if weight.ndim > 1 else 0.5)
    for layer in shaken.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0.2
        elif isinstance(layer, nn.Embedding):
            layer.weight.data.normal_()
    shaken.fast_loss = lambda loss_of, batch: loss_of(batch)  # by whichever kernels are in use
    shaken.config.guided_alignment = float(shaken.config.attention != "none")
    return shaken


def _loss_and_gradients(model: Any, kernels: Kernels | None) -> dict[str, Tensor]:
    """With None, by the model's whole `forward`."""
    config, device = model.config, model.lm_head.weight.device
    input_ids = torch.tensor(PROBE_SOURCES, device=device) % config.source_vocab_size
    labels = torch.tensor(PROBE_LABELS, device=device) % config.vocab_size
    labels[0, -2:] = IGNORED
    torch.manual_seed(0)
    with using(kernels or PLAIN):
        options = {"links": torch.zeros_like(labels), "smoothing": 0.1, "loss_only": kernels is not None}
        loss = type(model).forward(model, input_ids, labels=labels, return_dict=True, **options).loss
    weights = dict(model.named_parameters())
    gradients = torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
    return {"loss": loss.detach()} | {
        f"gradient of {name}": each for name, each in zip(weights, gradients, strict=True)
    }


def _difference(model: Any, kernels: Kernels, expected: dict[str, Tensor]) -> str | None:
    """How the kernels differ from the plain model, if they do."""
    try:
        _require_stock_loops(model, kernels)
        found = _loss_and_gradients(model, kernels)
    except (Unsupported, AttributeError, TypeError, ValueError, IndexError, RuntimeError) as error:
        return f"it does not fit this network: {error}"
    for name, plain in expected.items():
        if not (found[name] - plain).norm() <= _TOLERANCE * plain.norm() + 1e-5:
            return f"its {name} differs from the plain model's"
    return None
