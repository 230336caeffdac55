"""A whole run: prepare, train or resume, and leave the best model in the output folder."""

import logging
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from accelerate.utils import broadcast_object_list
from transformers import TrainerState

from ..data.corpus import Corpus
from ..data.encoding import open_encoded
from ..data.layout import Row
from ..engines.in_memory import weights_of
from ..engines.loading import load_model
from ..evaluation.metrics import bleu_tokenizer, score_translations
from ..evaluation.scoring import evaluate_model
from ..publishing.card import model_card
from ..publishing.hub import open_repository, push_model, require_token
from ..publishing.privacy import RECIPE_FILE
from ..publishing.staging import staged
from ..runtime.errors import InputError
from ..views.plots import save_learning_curves
from .budget import Budget
from .callbacks import DropoutWarmup
from .checks import METRICS
from .comparing import MOST_COMPARED, report_change, score_each
from .corpora import survey
from .devices import describe
from .fitting import fitted_recipe
from .folder import BUDGET_FILE, STATE_FILE, RunFolder, explained_write_errors, read_json
from .heatmaps import Heatmaps
from .length_penalty import can_fit, fit_length_penalty
from .optimizers import optimizer_for
from .preparation import Prepared, load_start
from .recipe import recipe_text
from .report import indexed, run_sections
from .resuming import set_aside_damaged
from .settings import Settings
from .shortlisting import SHORTLIST_SECONDS, can_shortlist, fit_shortlist
from .trainer import RNNSearchTrainer
from .validation import Validation, fast_translator

logger = logging.getLogger(__name__)

_SHORTLIST_SENTENCES = 1000


def train(*, started: float | None = None, **settings: Any) -> dict[str, Any]:
    """Train a model, or resume its training, and leave it at the root of `output_dir`.

    Args:
        started: When `max_minutes` began to count, by `time.monotonic`. By default, now.
        **settings: The flags of `rnnsearch train`, without their dashes.

    Returns:
        What the card reports: `steps`, `epochs`, `minutes`, and the `validation` and `test` scores among others.
    """
    started = time.monotonic() if started is None else started
    chosen = Settings.of(settings)
    args = chosen.training_arguments()
    folder, first = RunFolder(args.output_dir), args.process_index == 0
    repo_id = (args.hub_model_id or folder.path.resolve().name) if chosen.given.get("push_to_hub") and first else None
    token = require_token(chosen.given.get("hub_token")) if repo_id else None

    with explained_write_errors(folder), ExitStack() as stack:
        refusal = None
        try:
            if first:
                _set_up(chosen, args, folder, stack, repo_id, token)
        except InputError as error:
            refusal = str(error)
        if refusal := broadcast_object_list([refusal])[0]:  # the other processes wait here
            raise InputError(refusal)
        if not folder.record:
            raise InputError(f"This machine cannot see {folder.path}. Put --output_dir on storage that all share.")
        if "result" not in folder.record:
            chosen = chosen.over(folder.record["built_in_recipe"])
            _train(chosen, chosen.training_arguments(), folder, started)
        if (result := folder.record.get("result", {})) and first:
            folder.discard_prepared()
    if repo_id:
        logger.info(f"Pushed to {push_model(folder.path, repo_id, private=args.hub_private_repo, token=token)}")
    return result


def _set_up(
    settings: Settings, args: Any, folder: RunFolder, stack: ExitStack, repo_id: str | None, token: str | None
) -> None:
    """The first process's work. Nothing is written until the input has proved sound."""
    folder.refuse_if_foreign()
    start, seed = load_start(settings), args.seed if args.data_seed is None else args.data_seed
    found = survey(settings, seed)
    if repo_id:
        open_repository(repo_id, args.hub_private_repo, token)
    stack.enter_context(folder.locked())
    data = {f"{role} corpus": " ".join(part.report.digest for part in parts) for role, parts in found.items()}
    folder.claim(settings.given, data | {"number of processes": args.world_size})
    if "built_in_recipe" not in folder.record:
        folder.update(built_in_recipe=fitted_recipe(settings, found["train"], start))
    settings = settings.over(folder.record["built_in_recipe"])
    if "result" in folder.record:
        load_model(folder.path)
        logger.info(f"This run has already finished. Its model is in {folder.path}.")
        return
    set_aside_damaged(folder, args.world_size)
    Prepared(folder.prepared).build(settings, found, start, args.seed, next(reversed(folder.checkpoints()), None))


def _train(settings: Settings, args: Any, folder: RunFolder, started: float) -> None:
    prepared, checkpoints = Prepared(folder.prepared), folder.checkpoints()
    # A pair that is compared is searched greedily, at a fifth of a test pair's cost.
    tested = len(prepared.held_out("test")) + len(prepared.notes.get("before", ())) * MOST_COMPARED // 5
    budget = Budget(settings.run.max_minutes, started, tested, settings.run.fit_length_penalty)
    last = checkpoints[-1] if checkpoints else None
    model, tokenizer = load_model(last or prepared.model)
    if last:
        budget.resume(read_json(last / BUDGET_FILE))
        logger.info(f"Resuming from {last}, {budget.progress:.0%} of the way")
    settings.run.tokenize = tokenize = bleu_tokenizer(settings.run.tokenize, model.config.target_lang)
    pairs = prepared.held_out("validation")
    if args.metric_for_best_model is None:
        # BLEU needs four words in a row: on single words, as in transliteration, even a reference scores zero.
        median = sorted([target for _, _, target in pairs] or [""], key=len)[len(pairs) // 2]
        args.metric_for_best_model = "bleu" if score_translations([median], [median], tokenize)["bleu"] else "chrf"
        args.greater_is_better = True

    budget.shortlist_seconds = SHORTLIST_SECONDS * can_shortlist(model.config, len(pairs))
    validation = Validation(prepared.validation(), tokenize, budget)
    trainer = RNNSearchTrainer(
        model=model,
        args=args,
        processing_class=tokenizer,
        train_dataset=open_encoded(prepared.pairs),
        eval_dataset=validation,
        callbacks=[Heatmaps(validation, tokenizer), DropoutWarmup(settings.run.dropout_warmup_epochs)],
        optimizers=(optimizer_for(model, settings.trainer.get("optim"), args), None),
        budget=budget,
        max_tokens=settings.run.max_tokens,
        tuned=settings.run.tuned,
        sort_window=settings.run.sort_window,
        summed_loss=settings.run.summed_loss,
        mixture=list(zip(prepared.notes.get("rows", ()), settings.run.corpus_weights or (), strict=False)),
    )
    hardware, precision = describe(args), trainer.accelerator.mixed_precision.replace("no", "fp32")
    logger.info(f"Training {model.num_parameters():,} parameters on {hardware}, with matrix products in {precision}")
    if last and budget.progress >= 1:
        trainer.state = TrainerState.load_from_json(last / STATE_FILE)
    else:
        if budget.seconds is not None and budget.spent >= budget.seconds:
            logger.warning("--max_minutes is already used up, so only one step will be taken. Give more to a new run.")
        trainer.train(resume_from_checkpoint=last and str(last))
    if args.process_index == 0:
        _finish(settings, trainer, folder, {"hardware": hardware, "precision": precision})


def _finish(settings: Settings, trainer: RNNSearchTrainer, folder: RunFolder, facts: dict[str, Any]) -> None:
    state, prepared, tokenize = trainer.state, Prepared(folder.prepared), settings.run.tokenize or "13a"
    model, tokenizer, step = trainer.model, trainer.processing_class, state.global_step
    best = folder.checkpoint(state.best_global_step or step)
    if settings.given.get("load_best_model_at_end", True) and best in folder.checkpoints():
        try:
            (model, tokenizer), step = load_model(best), state.best_global_step or step
        except InputError as error:
            logger.warning(f"The last weights are kept, and not the best. {error}")

    result = {
        "pairs": prepared.notes["pairs"],
        "steps": state.global_step,
        "epochs": state.epoch,
        "kept_step": step,
        **facts,
    }
    for entry in state.log_history:
        if entry["step"] == step and "eval_bleu" in entry:
            signatures = score_translations(["a"], ["a"], tokenize)  # any text gives the signatures
            scores = {name: entry[f"eval_{name}"] for name in (*METRICS, "pairs")}
            result["validation"] = signatures | scores | {"num_beams": trainer.args.generation_num_beams}
            if len(names := trainer.eval_dataset.names) > 1:
                each = {name: {key: entry[f"eval_{name}_{key}"] for key in (*METRICS, "pairs")} for name in names}
                result["validation"]["corpora"] = each
    if before := prepared.notes.get("before"):
        result |= {"before": before, "after": score_each(model, tokenizer, prepared.validation(), tokenize)}
        report_change(before, result["after"], not prepared.notes["new_language"])
    if can_fit(model.generation_config.num_beams, fitted := trainer.budget.fitted_pairs):
        pairs = [(source, target) for _, source, target in trainer.eval_dataset.pairs[:fitted]]
        metric = "bleu" if trainer.args.metric_for_best_model.endswith("bleu") else "chrf"
        searcher = fast_translator(model, tokenizer, length_penalty=1.0)
        penalty = fit_length_penalty(searcher.text_layer, searcher.backend, pairs, metric, tokenize)
        result["length_penalty"] = penalty
        model.generation_config.length_penalty = None if penalty == 1 else penalty
    texts = [source for _, source, _ in trainer.eval_dataset.pairs[:_SHORTLIST_SENTENCES]]
    greedy = fast_translator(model, tokenizer, num_beams=1)
    shortlist = fit_shortlist(trainer.train_dataset, greedy.text_layer, greedy.backend, texts, greedy.model)
    if test := prepared.held_out("test"):
        corpus = Corpus("the test corpus", lambda: (Row(*pair) for pair in test))
        result["test"] = evaluate_model(fast_translator(model, tokenizer), corpus, tokenize=tokenize)
    result["minutes"] = trainer.budget.spent / 60

    with staged(folder.path) as staging:
        model.save_pretrained(staging)
        tokenizer.save_pretrained(staging)
        if shortlist:
            shortlist.save(staging, weights_of(model))
        state.save_to_json(staging / STATE_FILE)
        save_learning_curves(state.log_history, staging / "learning_curves.png")
        Path(staging, RECIPE_FILE).write_text(recipe_text(settings.as_recipe()), encoding="utf-8")
        card = model_card(
            model, name := folder.path.resolve().name, run_sections(name, result, settings), indexed(result, settings)
        )
        Path(staging, "README.md").write_text(card, encoding="utf-8")
    folder.update(settings=settings.used(), result=result)
    logger.info(f"Saved the model of step {step} to {folder.path}")
