"""A fast path is used only once it has given the plain model's numbers. This says when, and why, one is not."""

import logging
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
