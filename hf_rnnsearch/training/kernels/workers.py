"""A worker for each core, in place of torch's own threads.

Those wait for each other at every operation, and so crawl when another program takes a core. Workers meet twice a step.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import torch
from torch import Tensor

from ...runtime.cores import quota

Job = TypeVar("Job")
Result = TypeVar("Result")

_team = ContextVar[tuple[int, ThreadPoolExecutor | None]]("team", default=(1, None))


@contextmanager
def working(shared: bool = True) -> Iterator[None]:
    """Within this, torch has one thread, and `each` has as many workers as torch had, up to a container's quota.

    If not `shared`, torch keeps those threads itself.
    """
    original = torch.get_num_threads()
    cores = min(original, quota())
    threads = cores if shared else 1
    torch.set_num_threads(1 if shared else cores)
    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        before = _team.set((threads, pool if threads > 1 else None))
        try:
            yield
        finally:
            _team.reset(before)
            pool.shutdown()
            torch.set_num_threads(original)


def count() -> int:
    return _team.get()[0]


def each(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Do the jobs side by side. Torch's modes, such as `no_grad`, do not pass to a worker."""
    pool = _team.get()[1]
    return list(pool.map(work, jobs) if pool else map(work, jobs))


class _SharedLoss(torch.autograd.Function):
    """Each worker takes its share forward and backward at once, so that all meet only at the end."""

    @staticmethod
    def forward(ctx: Any, loss_of: Callable[[int], Tensor], shares: int, learn: bool, *weights: Tensor) -> Tensor:
        def work(share: int) -> tuple[Tensor, tuple[Tensor, ...]]:
            with torch.set_grad_enabled(learn):
                loss = loss_of(share)
            return loss.detach(), torch.autograd.grad(loss, weights, materialize_grads=True) if learn else ()

        losses, ctx.gradients = zip(*each(work, range(shares)), strict=True)
        return torch.stack(losses).sum()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, scale: Tensor) -> Any:
        def summed(parts: tuple[Tensor, ...]) -> Tensor:
            total = parts[0] * factor
            for part in parts[1:]:
                total.add_(part, alpha=factor)
            return total

        factor = float(scale)
        return None, None, None, *each(summed, zip(*ctx.gradients, strict=True))


def shared_loss(loss_of: Callable[[int], Tensor], shares: int, weights: Iterable[Tensor]) -> Tensor:
    """The sum of `loss_of` each share, with its gradient for `weights`."""
    learned = [weight for weight in weights if weight.requires_grad]
    return _SharedLoss.apply(loss_of, shares, torch.is_grad_enabled() and bool(learned), *learned)
