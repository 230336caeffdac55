"""Everything before step 1: reading and reporting on the corpora, the vocabulary, the encoded pairs, the model."""

import json
import logging
import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from transformers import set_seed

from ..data.conventions import learn_rules
from ..data.corpus import Corpus, read_corpus, remembered
from ..data.encoding import encode_corpus, lengths_of, open_encoded
from ..data.hub import read_dataset
from ..data.layout import READING_OPTIONS, Layout
from ..data.masked import mask_corpus
from ..data.report import CorpusReport, inspect_corpus, total_words
from ..data.splits import head, hold_out
from ..data.vocabulary import train_tokenizer
from ..engines.loading import Loaded, load_model
from ..errors import InputError, list_lines
from ..model.configuration_rnnsearch import ARCHITECTURE
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.tokenization_rnnsearch import RNNSearchTokenizer
from ..model.torch_engine import text_layer_for
from ..text.engine import LENGTH_MARGIN
from ..text.layer import MOST_TOKENS
from ..text.masking import Masker
from ..text.rules import TextRules
from ..text.spans import PROTECTED_KINDS
from .arguments import make_config
from .folder import read_json, write_json
from .settings import Settings
from .terms import teach_terms

logger = logging.getLogger(__name__)

_HIGH_UNKNOWN_RATE = 0.05
_SHORTEST_SOURCE_LIMIT = 128
_COUNTING_SHARE = 0.1  # of `max_minutes`, at most


@dataclass
class Corpora:
    """The `train`, `validation` and perhaps `test` corpus, each with its report."""

    corpora: dict[str, Corpus]
    reports: dict[str, CorpusReport]


def load_start(settings: Settings) -> Loaded | None:
    """The model to continue from, if there is one. Its languages become the run's defaults."""
    if settings.run.model_name_or_path is None:
        return None
    model, tokenizer = load_model(settings.run.model_name_or_path)
    for name, value in settings.model.items():
        if name in ARCHITECTURE and value != (saved := getattr(model.config, name)):
            raise InputError(f"--{name} is {saved} in {settings.run.model_name_or_path}, and cannot be changed.")
    for name in ("source_lang", "target_lang"):
        settings.model.setdefault(name, getattr(model.config, name))
    make_config(model.config.to_dict() | settings.model)
    model.config.update(settings.model)
    return model.float(), tokenizer


def survey(settings: Settings, seed: int) -> Corpora:
    """Read each corpus once, and say what it holds."""
    run = settings.run
    options = {name: getattr(run, name) for name in READING_OPTIONS}
    options |= {name: settings.model[name] for name in ("source_lang", "target_lang")}
    files = {"train": run.train_file, "validation": run.validation_file, "test": run.test_file}
    corpora = {role: read_corpus(paths, **options) for role, paths in files.items() if paths}
    if run.dataset_name:
        corpora = read_dataset(run.dataset_name, run.dataset_config_name, Layout(**options), run.cache_dir) | corpora

    reports = {}
    for role, most in (("test", None), ("validation", run.max_eval_samples), ("train", run.max_train_samples)):
        if role in corpora:  # the small ones first, so that a fault in them is found at once
            corpora[role] = remembered(head(corpora[role], most))
            reports[role] = inspect_corpus(corpora[role])
            reports[role].require_pairs()
    logger.info(f"Training corpus {reports['train']}")
    if "validation" not in corpora and settings.trainer["eval_strategy"] != "no":
        corpora["train"], held = hold_out(corpora["train"], reports["train"], seed)
        corpora["validation"] = head(held, run.max_eval_samples)
        reports |= {role: inspect_corpus(corpora[role]) for role in ("train", "validation")}
    for role in sorted(reports.keys() - {"train"}, reverse=True):
        logger.info(f"{role.capitalize()} corpus {reports[role].describe(training=reports['train'])}")
    return Corpora(corpora, reports)


class Prepared:
    """The folder in which the first process leaves what all of them train from."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model, self.pairs, self._notes = path / "model", path / "train.arrow", path / "notes.json"

    @property
    def notes(self) -> dict[str, Any]:
        """Empty until the folder is complete."""
        return read_json(self._notes) or {}

    def held_out(self, role: str) -> list[tuple[int, str, str]]:
        """The line, source and target of each validation or test pair."""
        return read_json(self.path / f"{role}.json") or []

    def build(
        self, settings: Settings, found: Corpora, start: Loaded | None, seed: int, last: Path | None = None
    ) -> None:
        """Learn the vocabulary, encode the corpus and save the first model, unless that has been done.

        A run that has a `last` checkpoint keeps its vocabulary, which another version might not learn alike.
        """
        if not self.notes:
            shutil.rmtree(self.path, ignore_errors=True)
            self.path.mkdir()
            write_json(self._notes, self._build(settings, found, start, seed, last and load_model(last)[1]))
        notes = self.notes
        if notes["too_long"]:
            logger.warning(f"Left out, over --max_source_length or --max_target_length: {notes['too_long']}")
        if kinds := notes.get("rewritten"):
            logger.info(f"The corpus rewrites these kinds of span, so they are not protected: {', '.join(kinds)}")
        for side, size, rate in zip(("Source", "Target"), notes["sizes"], notes["unknown_rates"], strict=True):
            logger.info(f"{side} vocabulary: {size:,} tokens; {rate:.2%} of the training tokens are unknown")
            if rate > _HIGH_UNKNOWN_RATE:
                fix = "Train a new model for this text." if start else "Raise its size, or use --tokenization bpe."
                logger.warning(f"The {side.lower()} vocabulary does not know {rate:.0%} of this text. {fix}")

    def _build(
        self, settings: Settings, found: Corpora, start: Loaded | None, seed: int, resumed: Any
    ) -> dict[str, Any]:
        run, corpus = settings.run, found.corpora["train"]
        rules = _rules_for(settings, found, start)
        if rules:
            rules = (resumed and resumed.text_rules) or rules
            layer = text_layer_for(*start) if start else None
            source, target = (layer.source, layer.target) if layer else (None, None)
            masker = Masker(rules, source, target, settings.model["source_lang"])
            corpus = mask_corpus(corpus, masker, self.path / "masked")
            if run.teach_terms and start is None and run.tokenization in ("bpe", "word"):
                report = found.reports["train"]
                corpus, rules = teach_terms(corpus, rules, report.pairs, total_words(report.source_words))
        if start is None:
            texts = (source for source, _ in corpus), (target for _, target in corpus)
            sizes = {name: settings.model[name] for name in ("source_vocab_size", "vocab_size")}
            tokenizer = resumed or train_tokenizer(
                *texts,
                run.tokenization,
                target_tokenization=run.target_tokenization,
                **sizes,
                min_frequency=run.min_frequency,
                lowercase=run.lowercase,
                case_marks=run.case_marks,
            )
            set_seed(seed)
            learned = {"source_vocab_size": len(tokenizer.source), "vocab_size": len(tokenizer)}
            model = RNNSearchForConditionalGeneration(make_config(settings.model | learned))
        else:
            model, tokenizer = start
        if tokenizer.text_rules:
            tokenizer.text_rules = rules or tokenizer.text_rules.unprotected()
        for role in found.corpora.keys() - {"train"}:
            rows = [row[:3] for row in found.corpora[role].kept()]
            _refuse_overlong(rows, tokenizer, found.corpora[role].name)
            (self.path / f"{role}.json").write_text(json.dumps(rows), encoding="utf-8")

        seen = encode_corpus(corpus, tokenizer, self.pairs, (run.max_source_length, run.max_target_length))
        (self.path / "masked").unlink(missing_ok=True)
        if not seen.pairs:
            raise InputError("Every pair is over --max_source_length or --max_target_length. Raise them.")
        if model.config.guided_alignment:
            from .guiding import add_links  # Numba is slow to import

            logger.info("Counting the links that will guide attention")
            add_links(self.pairs, model.config, 60 * _COUNTING_SHARE * (run.max_minutes or math.inf))
        _fit_length_limits(model, tokenizer, *lengths_of(open_encoded(self.pairs)), settings)
        if start is None or "num_beams" in settings.given:
            model.generation_config.num_beams = run.num_beams
        if model.generation_config.num_beams == 1:
            model.generation_config.length_penalty = None
        model.save_pretrained(self.model)
        tokenizer.save_pretrained(self.model)
        return {
            "pairs": seen.pairs,
            "too_long": list_lines(seen.too_long) if seen.too_long else None,
            "sizes": [len(tokenizer.source), len(tokenizer)],
            "unknown_rates": seen.unknown_rates(),
            "rewritten": sorted(PROTECTED_KINDS - rules.kept) if rules else [],
        }


def _rules_for(settings: Settings, found: Corpora, start: Loaded | None) -> TextRules | None:
    """None for a run that learns text as it is written. A model of format 1 goes on doing so."""
    before = start and start[1].text_rules
    if not settings.run.protect or (start and not before):
        return None
    report = found.reports["train"]
    return learn_rules(found.corpora["train"], report.pairs, before, total_words(report.source_words))


def _refuse_overlong(rows: list[Any], tokenizer: RNNSearchTokenizer, name: str) -> None:
    for line, source, target in (row for row in rows if max(map(len, row[1:])) >= MOST_TOKENS // 2):
        encoded = tokenizer(source, text_target=target, verbose=False)
        if max(len(encoded["input_ids"]), len(encoded["labels"])) > MOST_TOKENS:
            raise InputError(f"{name}, line {line}: more than {MOST_TOKENS:,} tokens. Shorten or remove the pair.")


def _fit_length_limits(
    model: Any, tokenizer: RNNSearchTokenizer, sources: np.ndarray, targets: np.ndarray, settings: Settings
) -> None:
    """Let translation take sentences, and give outputs, as long as those of the corpus."""
    continuing = settings.run.model_name_or_path is not None
    known = tokenizer.model_max_length if continuing and tokenizer.model_max_length <= MOST_TOKENS else 0
    tokenizer.model_max_length = min(MOST_TOKENS, max(int(sources.max()), known, _SHORTEST_SOURCE_LIMIT))
    if "max_length_ratio" not in settings.given:
        # A quantile, so that a few misaligned pairs do not set the limit.
        needed = float(np.quantile((targets - LENGTH_MARGIN / 2).astype(np.float32) / sources, 0.999))
        floor = model.config.max_length_ratio if continuing else 2.0
        model.config.max_length_ratio = max(floor, math.ceil(12.5 * needed) / 10)
