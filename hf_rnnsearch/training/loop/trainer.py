"""The `Seq2SeqTrainer` with length-sorted batches, the kernels, a time budget and safe checkpoints."""

import itertools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from transformers import PrinterCallback, ProgressCallback, Seq2SeqTrainer

from ...data.batches import LengthBatches, MixedBatches, PaddedPairs
from ...data.encoding import lengths_of, target_counts
from ...runtime.files import replacing
from ..folder import BUDGET_FILE, STATE_FILE, RunFolder, write_json
from ..kernels import workers
from ..kernels.choosing import is_compiled, kernels_for
from ..kernels.loss import approximating
from ..kernels.matmul import GAINS_FROM_INT16
from ..kernels.sampling import SampledSoftmax
from ..settings.table import METRICS, RunSettings
from .budget import Budget, deferred_signals, timed_schedule
from .callbacks import Progress, Supervisor, diverged
from .validation import Validation

_LEAST_SAVING = 3  # a sampled softmax is used for a vocabulary of so many times its size


def _unchanged(batch: Any) -> Any:
    return batch


class RNNSearchTrainer(Seq2SeqTrainer):
    """Trains on an encoded data set, and evaluates on a `Validation`.

    Args:
        budget: The run's clock.
        settings: The run's own, beside the Trainer's `args`.
        corpus_rows: How many rows of the data set each corpus has.
    """

    def __init__(self, *, budget: Budget, settings: RunSettings, corpus_rows: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.budget, self.settings = budget, settings
        self.label_smoother = None  # it would take the labels away from the model, and with them the kernels
        self.supervisor, self.progress = Supervisor(budget), Progress(budget)
        for printer in (PrinterCallback, ProgressCallback):  # both write to standard output
            self.remove_callback(printer)
        self.add_callback(self.supervisor)
        self.add_callback(self.progress)
        args, (sources, targets) = self.args, lengths_of(self.train_dataset)
        bounds = itertools.accumulate(corpus_rows if settings.corpus_weights else [len(sources)], initial=0)
        parts = [
            LengthBatches(
                (sources[start:end], targets[start:end]),
                size=settings.max_tokens or args.per_device_train_batch_size,
                by_tokens=settings.max_tokens is not None,
                seed=args.seed if args.data_seed is None else args.data_seed,
                rank=args.process_index,
                ranks=args.world_size,
                window=settings.sort_window,
            )
            for start, end in itertools.pairwise(bounds)
        ]
        self.batches = MixedBatches(parts, settings.corpus_weights) if settings.corpus_weights else parts[0]
        self._saved_step, self._sampled_softmax = 0, None
        if 0 < settings.sampled_softmax < (words := self.model.config.vocab_size) / _LEAST_SAVING:
            counts = target_counts(self.train_dataset, words)
            self._sampled_softmax = SampledSoftmax(counts, settings.sampled_softmax, args.device)

    def _is_compiled(self) -> bool:
        uses_kernels = self.settings.tuned and self.accelerator.mixed_precision != "fp16"
        return uses_kernels and is_compiled(kernels_for(self.model))

    @property
    def precision(self) -> str:
        """Of the matrix products."""
        unmixed = "int16" if self.settings.int16 and GAINS_FROM_INT16 and self._is_compiled() else "fp32"
        return self.accelerator.mixed_precision.replace("no", unmixed)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        with deferred_signals() as self.supervisor.signals, workers.working(self._is_compiled()):
            try:
                return super().train(*args, **kwargs)
            finally:
                self.progress.close()

    def get_train_dataloader(self) -> DataLoader[Any]:
        config = self.model.config
        return DataLoader(
            PaddedPairs(self.train_dataset, config.pad_token_id, config.eos_token_id),
            batch_sampler=self.batches,
            collate_fn=_unchanged,
            num_workers=self.args.dataloader_num_workers,
            # Without its own generator, starting an epoch would draw from dropout's, and resuming would be inexact.
            generator=torch.Generator(),
        )

    def _run_epoch(self, *args: Any, epoch: int, **kwargs: Any) -> None:
        self.batches.epoch = epoch
        super()._run_epoch(*args, epoch=epoch, **kwargs)

    def compute_loss(
        self, model: Any, inputs: dict[str, Tensor], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        options = {
            "smoothing": self.args.label_smoothing_factor,
            "loss_only": self.settings.tuned and not return_outputs,
        }
        loss = super().compute_loss(model, inputs | options, return_outputs, num_items_in_batch)
        if self.settings.summed_loss and not return_outputs:
            # The sum's gradient with the mean's value, so that the log stays a loss per token.
            return loss.detach() + num_items_in_batch * (loss - loss.detach())
        return loss

    def training_step(self, *args: Any, **kwargs: Any) -> Tensor:
        with approximating(self._sampled_softmax.draw() if self._sampled_softmax else None, self.settings.int16):
            loss = super().training_step(*args, **kwargs)
        self.supervisor.losses += loss
        return loss

    def _clip_grad_norm(self, model: Any) -> Tensor:
        if self.args.device.type != "cpu" or self.accelerator.scaler is not None:
            return super()._clip_grad_norm(model)
        # On a CPU a dot product is twice as fast as a norm, and a small gradient need not be touched at all.
        gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
        norm = torch.stack([gradient.flatten() @ gradient.flatten() for gradient in gradients]).sum().sqrt()
        self.supervisor.losses += 0 * norm  # a compiled loop can hide a NaN from the loss, but not from its gradient
        if norm > self.args.max_grad_norm:
            torch.nn.utils.clip_grads_with_norm_(model.parameters(), self.args.max_grad_norm, norm)
        return norm

    def floating_point_ops(self, inputs: Any) -> int:
        return 0  # the stock estimate is a Transformer's, and counts the parameters at every step

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        if self.budget.seconds is not None:
            self.lr_scheduler = timed_schedule(optimizer or self.optimizer, self.args, self.budget)
        return super().create_scheduler(num_training_steps, optimizer)

    def evaluate(
        self, eval_dataset: Validation | None = None, ignore_keys: Any = None, metric_key_prefix: str = "eval", **_: Any
    ) -> dict[str, float]:
        self._require_finite_weights()
        scores = (eval_dataset or self.eval_dataset).score(self.model, self.processing_class, self.args)
        metrics = {f"{metric_key_prefix}_{name}": scores[name] for name in (*METRICS, "pairs")}
        for corpus, found in scores.get("corpora", {}).items():
            metrics |= {f"{metric_key_prefix}_{corpus}_{name}": found[name] for name in (*METRICS, "pairs")}
        # The Trainer keeps the earlier of two equal scores, but the later has learned more.
        if metrics.get(f"eval_{self.args.metric_for_best_model.removeprefix('eval_')}") == self.state.best_metric:
            self.state.best_metric = None
        self.log(dict(metrics))
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)  # type: ignore[has-type]
        return metrics

    def _require_finite_weights(self) -> None:
        if not all(weight.isfinite().all() for weight in self.model.parameters()):
            raise diverged(self.state.global_step)

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        self._require_finite_weights()
        started, path = time.monotonic(), RunFolder(self.args.output_dir).checkpoint(self.state.global_step)
        if self._saved_step == self.state.global_step:
            # An epoch ended on a step that was just saved. Writing it again would put a whole checkpoint at risk.
            if self.state.best_global_step == self.state.global_step:
                self.state.best_model_checkpoint = str(path)
            if self.args.should_save:
                with replacing(path / STATE_FILE) as partial:
                    self.state.save_to_json(partial)
            return
        super()._save_checkpoint(*args, **kwargs)
        self._saved_step, self.budget.saving_seconds = self.state.global_step, time.monotonic() - started

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)
        if self.args.should_save:
            write_json(Path(output_dir, BUDGET_FILE), self.budget.state())
        # Every process's files must be there before the Trainer writes the one that marks the checkpoint as whole.
        self.accelerator.wait_for_everyone()
