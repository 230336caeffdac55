"""What happens between steps: keeping to the budget, stopping safely, raising dropout, and showing progress."""

import logging
import math
import sys
from typing import Any

from tqdm import tqdm
from transformers import TrainerCallback

from ...runtime.errors import InputError
from .budget import Budget, Interrupted
from .processes import largest_of_all

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 600


def diverged(step: int) -> InputError:
    return InputError(
        f"The loss or the weights stopped being finite at step {step}. Earlier checkpoints are whole. "
        "Start again in a new --output_dir with a lower --learning_rate."
    )


class Supervisor(TrainerCallback):
    """Turns the budget, signals and a non-finite loss into the Trainer's flags."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.signals: list[int] = []
        self.losses: Any = 0.0  # summed since the last step
        self._stopped_by = 0
        self._saved_at = self._before = 0.0
        self._overdue = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.budget.begin()
        self._saved_at = self.budget.spent

    def on_optimizer_step(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """Take stock here, just before the schedule sets the next learning rate from the progress."""
        budget, step = self.budget, state.global_step + 1
        overdue = budget.spent - self._saved_at > _SECONDS_BETWEEN_SAVES
        local = [budget.tick(), max(self.signals, default=0), not math.isfinite(self.losses), overdue]
        budget.time_share, number, broken, late = largest_of_all(local, args)
        self._before, budget.progress = budget.progress, max(budget.time_share, step / state.max_steps)
        self.losses, self._stopped_by, self._overdue = 0.0, int(number), bool(late)
        if broken:
            raise diverged(step)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        budget, before = self.budget, self._before
        finished = budget.progress >= 1
        for flag, name in (("should_log", "logging"), ("should_evaluate", "eval"), ("should_save", "save")):
            strategy, every = getattr(args, f"{name}_strategy"), getattr(args, f"{name}_steps")
            # A fraction means a share of the run. The Trainer takes it of the steps, which a timed run does not know.
            if budget.seconds is not None and strategy == "steps" and every < 1:
                setattr(control, flag, before // every < budget.progress // every and budget.progress < 1 - every / 2)
            if finished and strategy != "no":
                setattr(control, flag, True)
        control.should_log |= args.logging_first_step and state.global_step == 1
        control.should_training_stop |= finished
        # A resumed run would start with the next epoch, and never evaluate this one.
        control.should_evaluate |= bool(self._stopped_by) and args.eval_strategy == "epoch" and state.epoch % 1 == 0
        # Save whatever is evaluated, since it may be the best.
        control.should_save |= (self._overdue or control.should_evaluate) and args.save_strategy != "no"
        control.should_save |= bool(self._stopped_by)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self.budget.progress >= 1:  # the last step was evaluated and saved
            control.should_evaluate = control.should_save = False
        control.should_save |= control.should_evaluate and args.save_strategy != "no"

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._saved_at = self.budget.spent
        if self._stopped_by:
            raise Interrupted(self._stopped_by, f"Saved step {state.global_step}. Run the same command to resume.")


class DropoutWarmup(TrainerCallback):
    """Raises dropout with the passes over the corpus: pairs that are new cannot be overfitted, and dropout slows
    learning. One recipe thus suits a corpus that is read once and a corpus that is read fifty times."""

    def __init__(self, epochs: float) -> None:
        self.epochs = epochs

    def on_step_begin(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        epoch = state.epoch or 0
        share = 1 if not self.epochs else 0 if epoch < min(1, self.epochs) else min(1, epoch / self.epochs)
        model.encoder.dropout.p = model.decoder.dropout.p = share * model.config.dropout


class Progress(TrainerCallback):
    """A bar, and a line for each evaluation, on standard error."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.bar: Any = None
        self.loss = ""

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = tqdm(
            total=1.0,
            initial=self.budget.progress,
            disable=args.disable_tqdm or not state.is_world_process_zero,
            mininterval=0.5 if sys.stderr.isatty() else 30,
            miniters=0,
            maxinterval=60,
            bar_format="{percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}{postfix}",
        )

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.set_postfix_str(f"step {state.global_step}, epoch {state.epoch:.1f}{self.loss}", refresh=False)
        self.bar.update(min(self.budget.progress, 1 - 1e-9) - self.bar.n)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if "loss" in logs:
            self.loss = f", loss {logs['loss']:.3f}"
        if "eval_bleu" in logs and state.is_world_process_zero:
            logger.info(
                f"Step {state.global_step}, epoch {state.epoch or 0:.1f}, {self.budget.spent / 60:.1f} min: validation "
                f"BLEU {logs['eval_bleu']:.2f}, chrF {logs['eval_chrf']:.2f}, CER {logs['eval_cer']:.2f}, "
                f"loss {logs['eval_loss']:.3f}"
            )
            for key in (key.removesuffix("_bleu") for key in logs if key.endswith("_bleu") and key != "eval_bleu"):
                bleu, chrf, loss = (logs[f"{key}_{name}"] for name in ("bleu", "chrf", "loss"))
                logger.info(f"  {key.removeprefix('eval_')}: BLEU {bleu:.2f}, chrF {chrf:.2f}, loss {loss:.3f}")

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
