"""Chooses the weights to keep, fits what depends on them, and saves the model with its recipe and card."""

import logging
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from ...data.corpus import Corpus
from ...data.layout import Row
from ...engines.folder import local_folder
from ...engines.in_memory import weights_of
from ...engines.loading import load_model
from ...engines.shortlist import Shortlist, load_shortlist
from ...evaluation.metrics import score_translations
from ...evaluation.scoring import evaluate_model
from ...publishing.card import is_owed_credit, model_card
from ...publishing.privacy import RECIPE_FILE
from ...publishing.staging import staged
from ...runtime.errors import InputError
from ...views.plots import save_learning_curves
from ..folder import ORIGINAL_MODEL, STATE_FILE, RunFolder
from ..loop.running import Trained
from ..merging import merged
from ..origin import located
from ..prepare.building import set_num_beams
from ..prepare.prepared import Prepared
from ..scoring import Scores, fast_translator, mean_score, score_each
from ..settings.recipes import recipe_text
from ..settings.resolving import Settings
from ..settings.table import METRICS
from .card import indexed, run_sections
from .comparing import has_got_worse, report_change
from .partners import SampledLinks
from .shortlist import fit_shortlist
from .tuning import tune

logger = logging.getLogger(__name__)

Kept = tuple[Any, Any, int]  # a model, its tokenizer and its step


def finish(settings: Settings, prepared: Prepared, members: list[Trained], folder: RunFolder) -> dict[str, Any]:
    """Save the model at the root of the run's folder, and return the run's summary."""
    trained = replace(members[0], budget=members[-1].budget)
    state, tokenize, keeps_best = trained.state, trained.validation.tokenize, settings.keeps_best
    kept = [_kept(member, keeps_best) for member in members]
    model, tokenizer, step = kept[0]
    result = {"pairs": prepared.pairs, "steps": state.global_step, "epochs": state.epoch}
    result |= {"hardware": trained.hardware, "precision": trained.precision}
    if prepared.before:
        result |= {"before": prepared.before, "after": score_each(model, tokenizer, prepared.validation, tokenize)}
        report_change(prepared.before, result["after"], not prepared.new_language)

    if keeps_best and not prepared.new_language and has_got_worse(result, trained):
        (model, tokenizer, shortlist), step = _original(settings, folder), 0
        result |= {"after": prepared.before, "validation": _scores_before(prepared.before, tokenize)}
    else:
        result |= _validation_scores(trained, step)
        if len(members) > 1:
            model, of_ensemble = _ensemble(kept, members)
            result |= of_ensemble
        links = SampledLinks(trained.dataset, (model.config.source_vocab_size, model.config.vocab_size), step)
        result |= tune(model, tokenizer, trained, links)
        shortlist = fit_shortlist(model, tokenizer, links, [pair[1] for pair in trained.validation.pairs])
    if prepared.test:
        corpus = Corpus("the test corpus", lambda: (Row(*pair) for pair in prepared.test))
        result["test"] = evaluate_model(fast_translator(model, tokenizer), corpus, tokenize=tokenize)
    result |= {"kept_step": step, "minutes": trained.budget.spent / 60}

    name, origin = folder.path.resolve().name, settings.run.model_name_or_path
    credit = origin is not None and is_owed_credit(located(origin, folder))
    with staged(folder.path) as staging:
        model.save_pretrained(staging)
        tokenizer.save_pretrained(staging)
        if shortlist:
            shortlist.save(staging, weights_of(model))
        state.save_to_json(staging / STATE_FILE)
        save_learning_curves(state.log_history, staging / "learning_curves.png")
        Path(staging, RECIPE_FILE).write_text(recipe_text(settings.as_recipe()), encoding="utf-8")
        card = model_card(model, name, run_sections(name, result, settings), indexed(result, settings), credit)
        Path(staging, "README.md").write_text(card, encoding="utf-8")
    logger.info(f"Saved the model of step {step} to {folder.path}")
    return result


def _ensemble(kept: list[Kept], members: list[Trained]) -> tuple[Any, dict[str, Any]]:
    """The members as one model, or the best alone if they validate worse together. Also what the summary says of it."""
    first, joined = members[0], merged([model for model, _, _ in kept])
    alone = [(_validation_scores(member, step), model) for member, (model, _, step) in zip(members, kept, strict=True)]
    if not all(scores for scores, _ in alone):
        return joined, {"members": len(members)}
    best, model = min(alone, key=lambda each: each[0]["validation"]["loss"])
    scores = first.validation.score(joined, first.tokenizer, first.args, alone=True)
    usual = fmean(each["validation"]["loss"] for each, _ in alone)  # the best may only be lucky
    losses = f"validation loss {scores['loss']:.3f}, against a mean of {usual:.3f} for each alone"
    if scores["loss"] > usual:
        logger.warning(f"The members do not attend alike, so only the best is saved: {losses}.")
        return model, best
    logger.info(f"Joined {len(members)} members: {losses}")
    return joined, {"members": len(members), "validation": best["validation"] | scores}


def _kept(trained: Trained, keeps_best: bool) -> Kept:
    """The model and tokenizer of the best checkpoint, or else the last, and its step."""
    folder, step = RunFolder(trained.args.output_dir), trained.state.best_global_step or trained.state.global_step
    if keeps_best and folder.checkpoint(step) in folder.checkpoints():
        try:
            return *load_model(folder.checkpoint(step)), step
        except InputError as error:
            logger.warning(f"The last weights are kept, and not the best. {error}")
    return trained.model, trained.tokenizer, trained.state.global_step


def _original(settings: Settings, folder: RunFolder) -> tuple[Any, Any, Shortlist | None]:
    """The model that a fine-tuning run began with, and its shortlist, with the run's settings for translating."""
    name, copy = located(str(settings.run.model_name_or_path), folder), folder.prepared / ORIGINAL_MODEL
    model, tokenizer = load_model(copy if copy.exists() else name)  # an older run has no copy
    model.config.max_length_ratio = settings.given.get("max_length_ratio", model.config.max_length_ratio)
    if "num_beams" in settings.given:
        set_num_beams(model, settings.run.num_beams)
    with suppress(InputError):  # it may have gone
        return model, tokenizer, load_shortlist(local_folder(name), weights_of(model))
    return model, tokenizer, None


def _scores_before(before: Scores, tokenize: str) -> dict[str, Any]:
    """In the form of `_validation_scores`."""
    signatures = score_translations(["a"], ["a"], tokenize)
    means = {name: mean_score(before, name) for name in METRICS if all(name in each for each in before.values())}
    absent = dict.fromkeys(signatures.keys() & METRICS.keys(), math.nan)  # an older run kept only BLEU and chrF
    return signatures | absent | means | {"pairs": sum(each["pairs"] for each in before.values()), "num_beams": 1}


def _validation_scores(trained: Trained, step: int) -> dict[str, Any]:
    """Those that were logged at this step, if any."""
    entries = [entry for entry in trained.state.log_history if entry["step"] == step and "eval_bleu" in entry]
    if not entries:
        return {}

    def logged(prefix: str) -> dict[str, float]:
        return {name: entries[-1][f"{prefix}_{name}"] for name in (*METRICS, "pairs")}

    num_beams = trained.args.generation_num_beams
    signatures = score_translations(["a"], ["a"], trained.validation.tokenize)  # any text gives the signatures
    scores = signatures | logged("eval") | {"num_beams": num_beams}
    if len(names := trained.validation.names) > 1:
        scores["corpora"] = {name: logged(f"eval_{name}") for name in names}
    return {"validation": scores}
