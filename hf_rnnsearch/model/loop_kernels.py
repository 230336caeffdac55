"""The three inner loops that a kernel may replace, as cuDNN replaces an RNN's. All around them stays plain torch.

hf-rnnsearch chooses kernels for `forward(..., loss_only=True)`, once they have given the plain loops' numbers.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple


class Kernels(NamedTuple):
    """None leaves a loop to the plain code."""

    scan: Callable[..., Any] | None = None  # (encoder, cell, words, mask), for `Encoder.scan`
    decoder_loop: Callable[..., Any] | None = None  # (decoder, words, step, source, mask), for `Decoder.run`
    output_loss: Callable[..., Any] | None = None  # (lm_head, readout, labels, smoothing), for the summed loss


PLAIN = Kernels()
_in_use = ContextVar("kernels", default=PLAIN)


def kernels() -> Kernels:
    """Those that this thread is `using`."""
    return _in_use.get()


@contextmanager
def using(chosen: Kernels) -> Iterator[None]:
    before = _in_use.set(chosen)
    try:
        yield
    finally:
        _in_use.reset(before)
