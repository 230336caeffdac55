"""What a run makes of its corpora before step 1: the text rules, the vocabulary, the encoded pairs, the model."""

import itertools
import json
import logging
import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from transformers import set_seed

from ..data.conventions import learn_rules
from ..data.corpus import Corpus
from ..data.encoding import encode_corpus, lengths_of, open_encoded
from ..data.layout import Row
from ..data.masked import mask_corpus
from ..data.vocabulary import train_tokenizer
from ..engines.loading import Loaded, load_model
from ..evaluation.metrics import bleu_tokenizer
from ..model.configuration_rnnsearch import ARCHITECTURE
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.tokenization_rnnsearch import RNNSearchTokenizer
from ..model.torch_engine import text_layer_for
from ..runtime.errors import InputError, list_lines
from ..text.engine import LENGTH_MARGIN
from ..text.layer import MOST_TOKENS
from ..text.masking import Masker
from ..text.rules import TextRules
from ..text.spans import PROTECTED_KINDS
from .adapting import changed_sides, fit_vocabularies
from .arguments import make_config
from .comparing import score_each
from .corpora import Corpora, joined, size_of
from .folder import read_json, write_json
from .settings import Settings
from .terms import teach_terms
from .validation import Pair

logger = logging.getLogger(__name__)

_HIGH_UNKNOWN_RATE = 0.05
_SHORTEST_SOURCE_LIMIT = 128
_COUNTING_SHARE = 0.1  # of `max_minutes`, at most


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
    return model.float(), tokenizer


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

    def validation(self) -> dict[str, Sequence[Pair]]:
        """The pairs of each corpus."""
        pairs = iter(self.held_out("validation"))
        sizes = self.notes.get("validation", {"validation": None})
        return {name: list(itertools.islice(pairs, size)) for name, size in sizes.items()}

    def build(
        self, settings: Settings, found: Corpora, start: Loaded | None, seed: int, last: Path | None = None
    ) -> None:
        """Learn the vocabulary, encode the corpus and save the first model, unless that has been done.

        A run that has a `last` checkpoint keeps its vocabulary, which another version might not learn alike.
        """
        if not self.notes:
            shutil.rmtree(self.path, ignore_errors=True)
            self.path.mkdir()
            write_json(self._notes, self._build(settings, found, start, seed, last and load_model(last)))
        notes = self.notes
        if notes["too_long"]:
            logger.warning(f"Left out, over --max_source_length or --max_target_length: {notes['too_long']}")
        if kinds := notes.get("rewritten"):
            logger.info(f"The corpus rewrites these kinds of span, so they are not protected: {', '.join(kinds)}")
        for side, size, rate in zip(("Source", "Target"), notes["sizes"], notes["unknown_rates"], strict=True):
            logger.info(f"{side} vocabulary: {size:,} tokens; {rate:.2%} of the training tokens are unknown")
            if rate > _HIGH_UNKNOWN_RATE:
                fix = (
                    "Give --grow_vocabulary, or train a new model."
                    if start
                    else "Raise its size, or use --tokenization bpe."
                )
                logger.warning(f"The {side.lower()} vocabulary does not know {rate:.0%} of this text. {fix}")

    def _build(
        self, settings: Settings, found: Corpora, start: Loaded | None, seed: int, resumed: Any
    ) -> dict[str, Any]:
        run, corpora, notes = settings.run, [part.corpus for part in found["train"]], dict[str, Any]()
        changed = changed_sides(start[0].config, settings.model) if start and run.grow_vocabulary else [False, False]
        if rules := _rules_for(settings, found, start, changed):
            corpora, rules = self._masked(settings, found, start, (resumed and resumed[1].text_rules) or rules)
        if start is None:
            model, tokenizer = _new_model(settings, joined(corpora), seed, resumed and resumed[1])
        else:
            model, tokenizer = start
            held = {part.name: [row[:3] for row in part.corpus.kept()] for part in found.get("validation", ())}
            tokenize = bleu_tokenizer(run.tokenize, settings.model["target_lang"])
            notes["before"] = score_each(model, tokenizer, held, tokenize) if held else {}
            model.config.update({name: value for name, value in settings.model.items() if name not in ARCHITECTURE})
            if resumed:
                model, tokenizer = resumed
            elif run.grow_vocabulary:
                tokenizer = fit_vocabularies(model, tokenizer, joined(corpora), changed)
        if tokenizer.text_rules:
            tokenizer.text_rules = rules or tokenizer.text_rules.unprotected()
        for role in found.keys() - {"train"}:
            rows = [row[:3] for part in found[role] for row in _within_limit(part.corpus, tokenizer)]
            (self.path / f"{role}.json").write_text(json.dumps(rows), encoding="utf-8")

        seen = encode_corpus(corpora, tokenizer, self.pairs, (run.max_source_length, run.max_target_length))
        for path in self.path.glob("masked-*"):
            path.unlink()
        for corpus in (corpus for corpus, rows in zip(corpora, seen.rows, strict=True) if not rows or not seen.pairs):
            raise InputError(
                f"Every pair is over --max_source_length or --max_target_length in {corpus.name}. Raise them."
            )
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
        too_long = [
            f"{list_lines(lines)} of {each.name}" for each, lines in zip(corpora, seen.too_long, strict=True) if lines
        ]
        return notes | {
            "pairs": seen.pairs,
            "new_language": any(changed),
            "rows": seen.rows,
            "validation": {part.name: part.report.pairs for part in found.get("validation", ())},
            "too_long": "; ".join(too_long),
            "sizes": [len(tokenizer.source), len(tokenizer)],
            "unknown_rates": seen.unknown_rates(),
            "rewritten": sorted(PROTECTED_KINDS - rules.kept) if rules else [],
        }

    def _masked(
        self, settings: Settings, found: Corpora, start: Loaded | None, rules: TextRules
    ) -> tuple[list[Corpus], TextRules]:
        """The training corpora as the network learns them, and the rules with any slots for terms."""
        run, corpora = settings.run, []
        layer = text_layer_for(*start) if start else None
        fixed = (layer.source, layer.target) if layer and not run.grow_vocabulary else (None, None)
        masker = Masker(rules, fixed[0], fixed[1], settings.model["source_lang"])
        has_words = (
            not layer.source.by_characters and run.grow_vocabulary if layer else run.tokenization in ("bpe", "word")
        )
        for number, part in enumerate(found["train"]):
            corpus = mask_corpus(part.corpus, masker, self.path / f"masked-{number}")
            if run.teach_terms and has_words:
                corpus, rules = teach_terms(corpus, rules, *size_of([part]))
            corpora.append(corpus)
        return corpora, rules


def _new_model(settings: Settings, corpus: Corpus, seed: int, tokenizer: Any) -> Loaded:
    run = settings.run
    tokenizer = tokenizer or train_tokenizer(
        (source for source, _ in corpus),
        (target for _, target in corpus),
        run.tokenization,
        target_tokenization=run.target_tokenization,
        **{name: settings.model[name] for name in ("source_vocab_size", "vocab_size")},
        min_frequency=run.min_frequency,
        lowercase=run.lowercase,
        case_marks=run.case_marks,
    )
    set_seed(seed)
    learned = {"source_vocab_size": len(tokenizer.source), "vocab_size": len(tokenizer)}
    return RNNSearchForConditionalGeneration(make_config(settings.model | learned)), tokenizer


def _rules_for(settings: Settings, found: Corpora, start: Loaded | None, changed: list[bool]) -> TextRules | None:
    """None for a run that learns text as it is written. A model of format 1 goes on doing so."""
    before = start and start[1].text_rules
    if not settings.run.protect or (start and not before):
        return None
    (pairs, words), corpus = size_of(found["train"]), joined([part.corpus for part in found["train"]])
    if not before or not any(changed):
        # A model that was trained on text as it is written has no list of words, and is given no slots.
        return learn_rules(
            corpus, pairs, before, words, settings.run.grow_vocabulary and bool(before and before.from_training)
        )
    rules = learn_rules(corpus, pairs, None, words)
    return rules if changed[0] else rules.with_words_of(before)


def _within_limit(corpus: Corpus, tokenizer: RNNSearchTokenizer) -> Iterator[Row]:
    for row in corpus.kept():
        if max(len(row.source), len(row.target)) >= MOST_TOKENS // 2:
            encoded = tokenizer(row.source, text_target=row.target, verbose=False)
            if max(len(encoded["input_ids"]), len(encoded["labels"])) > MOST_TOKENS:
                problem = f"more than {MOST_TOKENS:,} tokens. Shorten or remove the pair."
                raise InputError(f"{corpus.name}, line {row.line}: {problem}")
        yield row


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
