"""A run's clock: how far along it is, and when it must evaluate, save or stop."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import get_scheduler

from ...engines.shortlist import can_shortlist

_CLOSING_SECONDS = 2.0  # to load the best model, write it out, and leave
_SHORTLIST_SECONDS = 8.0  # about what it takes to learn one
_TEST_COST = 5  # of a test pair, searched with a beam, in validation pairs
_FITTED_PAIRS, _FITTED_IN_TIME = 2000, 500


class Budget:
    """Tracks `progress` from 0 to 1, by steps or by time, whichever runs out first.

    Args:
        minutes: For the whole run, or None.
        started: When this command started, by `time.monotonic`.
        test_pairs: How many pairs will be scored after training.
        fits: Whether the length penalty will be fitted then.
        processes: How many share a validation. The first does all that follows training alone.
        members: How many networks the run trains, which makes its final model that much slower.
        later_members: How many of them must still have an equal share of the time, after this one.
    """

    def __init__(
        self,
        minutes: float | None,
        started: float,
        test_pairs: int = 0,
        fits: bool = False,
        processes: int = 1,
        members: int = 1,
        later_members: int = 0,
    ) -> None:
        self.members, self.later_members = members, later_members
        self.seconds = None if minutes is None else 60 * minutes
        self.started, self.test_pairs, self.fits, self.processes = started, test_pairs, fits, processes
        self.progress = self.time_share = 0.0
        self.validation_seconds = self.saving_seconds = self.shortlist_seconds = 0.0
        self.validation_pairs: int | None = None  # how many of them there is time for
        self._ticked = 0.0

    @property
    def spent(self) -> float:
        return time.monotonic() - self.started

    @property
    def fitted_pairs(self) -> int:
        """How many validation pairs the length penalty is fitted on."""
        limit = _FITTED_PAIRS if self.seconds is None else _FITTED_IN_TIME
        return min(self.validation_pairs or 0, limit) if self.fits else 0

    def reserve_for_shortlist(self, vocab_size: int, validation_pairs: int) -> None:
        self.shortlist_seconds = _SHORTLIST_SECONDS if can_shortlist(vocab_size, validation_pairs) else 0.0

    def begin(self) -> None:
        """Mark the start of the first step."""
        self._ticked = self.spent

    @property
    def left(self) -> float:
        """The seconds for training, once time is set aside for all that follows it."""
        if self.seconds is None:
            return math.inf
        # A few pairs take mostly overhead.
        per_pair = self.validation_seconds / max((self.validation_pairs or 0) / self.processes, 256)
        testing = _TEST_COST * self.members * (self.test_pairs + self.fitted_pairs) * per_pair
        testing = min(testing + self.shortlist_seconds, self.seconds / 2)
        return self.seconds - self.validation_seconds - self.saving_seconds - testing - _CLOSING_SECONDS - self.spent

    def tick(self) -> float:
        """The share of the training time that is used. What is left is spread evenly up to the deadline."""
        if self.seconds is None:
            return 0.0
        last, self._ticked = self._ticked, self.spent
        if (left := self.left) <= 0:
            return 1.0
        step, to_do = self._ticked - last, 1 - self.time_share + self.later_members
        return min(1.0, self.time_share + to_do * step / (left + step))

    def state(self) -> dict[str, Any]:
        names = "spent", "progress", "time_share", "validation_seconds", "saving_seconds", "validation_pairs"
        return {name: getattr(self, name) for name in names}

    def resume(self, state: dict[str, Any]) -> None:
        """Count the time that was spent up to a checkpoint."""
        self.started -= state.pop("spent")
        vars(self).update(state)


def stock_schedule(args: Any, total: int) -> Any:
    """The Trainer's own schedule over `total` steps, on an optimiser of its own."""
    scratch = torch.optim.SGD([torch.zeros(1)], args.learning_rate)
    return get_scheduler(args.lr_scheduler_type, scratch, args.get_warmup_steps(total), total, args.lr_scheduler_kwargs)


def timed_schedule(optimizer: torch.optim.Optimizer, args: Any, budget: Budget) -> Any:
    """The `stock_schedule`, over however many steps the budget turns out to allow."""

    def factor(step: int) -> float:
        total = round(step / budget.progress) if step and budget.progress else 10**9
        return stock_schedule(args, max(total, step + 1)).lr_lambdas[0](step)

    # A schedule that follows the validation score has no length to fit.
    if not hasattr(stock_schedule(args, 10**9), "lr_lambdas"):
        return None
    return torch.optim.lr_scheduler.LambdaLR(optimizer, factor)


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint was saved."""

    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.number = number


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, so that the loop can save before it stops."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
