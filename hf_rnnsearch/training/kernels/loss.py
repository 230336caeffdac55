"""A model's loss by its kernels, with the batch shared among the workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ...model.loop_kernels import using
from . import workers
from .choosing import is_compiled, kernels_for
from .dropout import SeededDropout
from .matmul import GAINS_FROM_INT16, rounding_to_int16

_MIN_TOKENS = 100  # in a worker's share of a batch

Batch = dict[str, Any]  # tensors with a row for each pair, or None

_allowed = ContextVar[tuple[Tensor | None, bool]]("allowed", default=(None, False))


@contextmanager
def approximating(sample: Tensor | None = None, int16: bool = False) -> Iterator[None]:
    """Within this, the kernels may use a `sample` from `SampledSoftmax.draw`, and products in int16."""
    before = _allowed.set((sample, int16))
    try:
        yield
    finally:
        _allowed.reset(before)


def fast_loss(model: Any, loss_of: Callable[[Batch], Tensor], batch: Batch) -> Tensor:
    """`loss_of` is the model's own code, which gives the summed loss of any rows of the `batch`."""
    kernels, labels, (sample, int16) = kernels_for(model), batch["labels"], _allowed.get()
    if kernels.output_loss:
        kernels = kernels._replace(output_loss=partial(kernels.output_loss, sample=sample))
    if not is_compiled(kernels):
        with using(kernels):
            return loss_of(batch)
    shares = max(1, min(workers.count(), len(labels), labels.numel() // _MIN_TOKENS))
    # From torch's own generator, which a checkpoint saves, and which validation must not advance.
    seeds = torch.randint(2**31, (shares,)).tolist() if model.training else None
    autocast = torch.get_autocast_dtype("cpu"), torch.is_autocast_enabled("cpu")  # a worker does not inherit it
    rounding = rounding_to_int16 if int16 and GAINS_FROM_INT16 and not autocast[1] else nullcontext

    def loss_of_share(share: int) -> Tensor:
        dropout = SeededDropout(torch.Generator().manual_seed(seeds[share])) if seeds else nullcontext()
        with using(kernels), torch.autocast("cpu", *autocast), rounding(), dropout:
            return loss_of({name: None if rows is None else rows[share::shares] for name, rows in batch.items()})

    # Embeddings that a caller gives need gradients too, which the workers do not form.
    if shares > 1 and not any(rows is not None and rows.requires_grad for rows in batch.values()):
        return workers.shared_loss(loss_of_share, shares, model.parameters())
    return torch.stack(list(map(loss_of_share, range(shares)))).sum()
