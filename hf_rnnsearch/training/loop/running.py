"""Trains from the first model or from a checkpoint, until the budget is used up."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import TrainerState

from ...data.encoding import open_encoded
from ...engines.loading import load_model
from ...evaluation.metrics import bleu_tokenizer, score_translations
from ..folder import BUDGET_FILE, STATE_FILE, read_json
from ..prepare.prepared import Prepared
from ..scoring import MAX_COMPARED
from ..settings.resolving import Settings
from .budget import Budget
from .callbacks import DropoutWarmup
from .heatmaps import Heatmaps
from .optimizers import optimizer_for
from .processes import describe, training_arguments
from .trainer import RNNSearchTrainer
from .validation import Validation

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    """What the loop leaves for finishing."""

    model: Any  # with its last weights
    tokenizer: Any
    state: TrainerState
    args: Any  # the Trainer's
    budget: Budget
    dataset: Any  # the encoded pairs
    validation: Validation
    metric: str  # by which the best checkpoint was chosen
    hardware: str
    precision: str


def _default_metric(validation: Validation) -> str:
    """BLEU needs four words in a row: on single words, as in transliteration, even a reference scores zero."""
    median = sorted([target for _, _, target in validation.pairs] or [""], key=len)[len(validation) // 2]
    return "bleu" if score_translations([median], [median], validation.tokenize)["bleu"] else "chrf"


def run_loop(
    settings: Settings, prepared: Prepared, pairs: Path, start_from: Path, started: float, member: int
) -> Trained:
    """Train on the encoded `pairs`, from a first model's folder or a checkpoint. `member` counts from 0."""
    run, args = settings.run, training_arguments(settings)
    model, tokenizer = load_model(start_from)
    # A pair that is compared is searched greedily, at a fifth of a test pair's cost.
    tested = len(prepared.test) + len(prepared.before) * MAX_COMPARED // 5
    later = 0 if run.max_epochs else run.members - member - 1  # with a limit of epochs, they get what time is left
    budget = Budget(run.max_minutes, started, tested, run.fit_length_penalty, args.world_size, run.members, later)
    validation = Validation(prepared.validation, bleu_tokenizer(run.tokenize, model.config.target_lang), budget)
    budget.reserve_for_shortlist(model.config.vocab_size, len(validation))
    if resumes := (start_from / BUDGET_FILE).exists():
        budget.resume(read_json(start_from / BUDGET_FILE))
        logger.info(f"Resuming from {start_from}, {budget.progress:.0%} of the way")
    if args.metric_for_best_model is None:
        args.metric_for_best_model, args.greater_is_better = _default_metric(validation), True

    trainer = RNNSearchTrainer(
        model=model,
        args=args,
        processing_class=tokenizer,
        train_dataset=open_encoded(pairs),
        eval_dataset=validation,
        callbacks=[
            *([Heatmaps(validation, tokenizer)] if member == 0 else []),
            DropoutWarmup(run.dropout_warmup_epochs),
        ],
        optimizers=(optimizer_for(model, settings.trainer.get("optim"), args, run.muon_block_size), None),
        budget=budget,
        settings=run,
        corpus_rows=prepared.rows,
    )
    hardware, precision = describe(args), trainer.precision
    logger.info(f"Training {model.num_parameters():,} parameters on {hardware}, with matrix products in {precision}")
    if resumes and budget.progress >= 1:
        trainer.state = TrainerState.load_from_json(start_from / STATE_FILE)
    else:
        if budget.seconds is not None and budget.spent >= budget.seconds:
            logger.warning("--max_minutes is already used up, so only one step will be taken. Give more to a new run.")
        trainer.train(resume_from_checkpoint=str(start_from) if resumes else None)
    metric = args.metric_for_best_model.removeprefix("eval_")
    return Trained(
        model, tokenizer, trainer.state, args, budget, trainer.train_dataset, validation, metric, hardware, precision
    )
