"""A fast path is used only once it has given the plain model's numbers. This says when, and why, one is not."""

import logging
from collections.abc import Container
from typing import Any

logger = logging.getLogger(__name__)


class Unsupported(Exception):
    """A fast path cannot run this model, or with these settings. The message says why."""


def report_unused(path: str, reason: object) -> None:
    logger.info(f"{path} is not used, since {reason}")


def has_hooks(model: Any) -> bool:
    """Whether calling a torch model runs anything besides its layers. A hook may only watch, which no number shows."""
    kinds = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
    return any(getattr(layer, kind) for layer in model.modules() for kind in kinds)


def layers_state(model: Any) -> int:
    """A number that changes when a layer of a torch model is replaced, patched or hooked, and so needs a new proof."""
    layers = ((layer, type(layer).forward, *filter(callable, vars(layer).values())) for layer in model.modules())
    return hash((has_hooks(model), *(tuple(map(id, each)) for each in layers)))


def require_stock_code(module: Any, methods: Container[str] | None = None) -> None:
    """Refuse a torch module on which other code overrides any of these `methods`, or any at all in it or its layers.

    Numbers on a small input cannot show that such code never differs: it may act only on long sentences.
    """
    for layer in module.modules() if methods is None else [module]:
        classes = type(layer).__mro__
        stock = next(each for each in classes if each.__module__.startswith(("hf_rnnsearch.model.", "torch.nn.")))
        for members in map(vars, (layer, *classes[: classes.index(stock)])):
            for name in (name for name, value in members.items() if callable(value) and not isinstance(value, type)):
                if hasattr(stock, name) and not name.startswith("__") and (methods is None or name in methods):
                    raise Unsupported(f"{type(layer).__name__} has its own {name}")
