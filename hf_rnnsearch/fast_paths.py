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
