"""What a run makes of its corpora before step 1: the text rules, the vocabulary, the encoded pairs, the model."""

import logging
import math
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from transformers import set_seed

from ...data.conventions import learn_rules
from ...data.corpus import Corpus
from ...data.corpus_tags import untagged
from ...data.encoding import encode_corpus, lengths_of, open_encoded
from ...data.masked import mask_corpus
from ...data.vocabulary import train_tokenizer
from ...engines.loading import Loaded, import_model_class, load_model
from ...evaluation.metrics import bleu_tokenizer
from ...model.tokenization_rnnsearch import RNNSearchTokenizer
from ...model.torch_engine import text_layer_for
from ...runtime.errors import InputError, list_lines
from ...text.engine import LENGTH_MARGIN
from ...text.layer import MAX_LENGTH
from ...text.masking import Masker
from ...text.rules import TextRules
from ...text.spans import PROTECTED_KINDS
from ...text.tags import Tags
from ..folder import FIRST_MODEL, ORIGINAL_MODEL, RunFolder
from ..origin import located
from ..scoring import Pair, score_each
from ..settings.resolving import Settings, make_config
from .adapting import add_tags, changed_sides, fit_vocabularies
from .cache import CachedCorpora, counting_seconds
from .corpora import Corpora, joined, size_of
from .prepared import ENCODED_PAIRS, Prepared
from .terms import teach_terms

logger = logging.getLogger(__name__)

_HIGH_UNKNOWN_RATE = 0.05
_SHORTEST_SOURCE_LIMIT = 128


def load_start(settings: Settings, folder: RunFolder) -> Loaded | None:
    """The model to fine-tune, if there is one."""
    if (origin := settings.run.model_name_or_path) is None:
        return None
    model, tokenizer = load_model(located(origin, folder))
    if settings.run.model_class and type(model) is not import_model_class(settings.run.model_class):
        raise InputError(f"{origin} was saved by {type(model).__name__}, which --model_class cannot change.")
    for name in settings.model.keys() & model.config.architecture_fields():
        if settings.model[name] != (saved := getattr(model.config, name)):
            raise InputError(f"--{name} is {saved} in {origin}, and cannot be changed.")
    make_config(type(model), model.config.to_dict() | settings.model)
    return model.float(), tokenizer


def prepare(
    settings: Settings, corpora: CachedCorpora, start: Loaded | None, folder: Path, last: Path | None
) -> Prepared:
    """Learn the vocabulary, encode the corpus and save the first model in `folder`, unless that has been done.

    A run that has a `last` checkpoint keeps its vocabulary, which another version might not learn alike.
    """
    if (prepared := Prepared.load(folder)) is None or not (folder / FIRST_MODEL / "model.safetensors").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        if not last and corpora.restore(settings, folder) and (prepared := Prepared.load(folder)):
            tokenizer = RNNSearchTokenizer.from_pretrained(folder / FIRST_MODEL)
            save_new_model(settings, tokenizer, folder / ENCODED_PAIRS, folder / FIRST_MODEL)
        else:
            prepared = _build(
                settings, corpora.parts, corpora.summary.tags, start, folder, load_model(last) if last else None
            )
            prepared.save(folder)
            if not last:
                corpora.store(settings, folder)
    if prepared.too_long:
        logger.warning(f"Left out, over --max_source_length or --max_target_length: {prepared.too_long}")
    if kinds := ", ".join(prepared.rewritten):
        logger.info(f"These kinds of span are not protected, since training text rewrites them: {kinds}")
    for side, size, rate in zip(("Source", "Target"), prepared.sizes, prepared.unknown_rates, strict=True):
        logger.info(f"{side} vocabulary: {size:,} tokens; {rate:.2%} of the training tokens are unknown")
        if rate > _HIGH_UNKNOWN_RATE:
            fix = (
                "Give --grow_vocabulary, or train a new model" if start else "Raise its size, or use --tokenization bpe"
            )
            logger.warning(f"The {side.lower()} vocabulary does not know {rate:.0%} of this text. {fix}.")
    return prepared


def _build(
    settings: Settings, found: Corpora, new_tags: list[str], start: Loaded | None, folder: Path, resumed: Loaded | None
) -> Prepared:
    run, corpora, before = settings.run, [part.corpus for part in found["train"]], {}
    changed = changed_sides(start[0].config, settings.model) if start else [False, False]
    replaced = changed if run.grow_vocabulary else [False, False]  # the vocabularies that are learned anew
    earlier = resumed or start
    old_tags = Tags.of(earlier[1].source.backend_tokenizer).names if earlier else []
    tags = Tags(old_tags if resumed else old_tags + new_tags)

    # 1. The text rules, and the corpora as the network learns them
    if rules := _rules_for(settings, found, start, replaced, tags):
        corpora, rules = _masked(settings, found, start, (resumed and resumed[1].text_rules) or rules, tags)

    # 2. The vocabularies and the first model
    if start is None:
        tokenizer = resumed[1] if resumed else _new_tokenizer(settings, untagged(joined(corpora), tags))
        add_tags(tokenizer, tags, settings.model["shared_vocabulary"])
        model = _new_model(settings, tokenizer)
    else:
        held = {part.name: [row[:3] for row in part.corpus.kept()] for part in found.get("validation", ())}
        before = score_each(*start, held, bleu_tokenizer(run.tokenize, settings.model["target_lang"])) if held else {}
        for part in start:
            part.save_pretrained(folder / ORIGINAL_MODEL)
        model, tokenizer = resumed or start
        fixed = model.config.architecture_fields()
        model.config.update({name: value for name, value in settings.model.items() if name not in fixed})
        if run.grow_vocabulary and not resumed:
            tokenizer = fit_vocabularies(model, tokenizer, untagged(joined(corpora), tags), replaced, run.new_subwords)
        add_tags(tokenizer, tags, model.config.shared_vocabulary, model)
    if tokenizer.text_rules:
        fitted = start[1].text_rules if start and not any(changed) else None
        tokenizer.text_rules = (rules or tokenizer.text_rules.unprotected()).with_fits_of(
            fitted or TextRules(frozenset())
        )
    validation = {part.name: _within_limit(part.corpus, tokenizer) for part in found.get("validation", ())}
    test = [pair for part in found.get("test", ()) for pair in _within_limit(part.corpus, tokenizer)]

    # 3. The encoded pairs, and the links that guide attention
    seen = encode_corpus(corpora, tokenizer, folder / ENCODED_PAIRS, (run.max_source_length, run.max_target_length))
    if empty := [corpus.name for corpus, rows in zip(corpora, seen.rows, strict=True) if not rows or not seen.pairs]:
        raise InputError(f"Every pair is over --max_source_length or --max_target_length in {empty[0]}. Raise them.")
    if model.config.guided_alignment:
        from .links import add_links  # Numba is slow to import

        logger.info("Counting the links that will guide attention")
        add_links(folder / ENCODED_PAIRS, model.config, counting_seconds(settings))

    _save_first_model(model, tokenizer, settings, folder / ENCODED_PAIRS, folder / FIRST_MODEL)
    left_out = zip(corpora, seen.too_long, strict=True)
    return Prepared(
        pairs=seen.pairs,
        sizes=[len(tokenizer.source), len(tokenizer)],
        unknown_rates=seen.unknown_rates(),
        too_long="; ".join(f"{list_lines(lines)} of {corpus.name}" for corpus, lines in left_out if lines),
        rows=seen.rows,
        rewritten=sorted(PROTECTED_KINDS - rules.kept) if rules else [],
        before=before,
        new_language=any(changed),
        validation=validation,
        test=test,
    )


def save_new_model(settings: Settings, tokenizer: RNNSearchTokenizer, pairs: Path, folder: Path) -> None:
    _save_first_model(_new_model(settings, tokenizer), tokenizer, settings, pairs, folder)


def _save_first_model(model: Any, tokenizer: RNNSearchTokenizer, settings: Settings, pairs: Path, folder: Path) -> None:
    """With its settings for translating, which follow the lengths of the encoded `pairs`."""
    _fit_length_limits(model, tokenizer, *lengths_of(open_encoded(pairs)), settings)
    if settings.run.model_name_or_path is None or "num_beams" in settings.given:
        set_num_beams(model, settings.run.num_beams)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def set_num_beams(model: Any, num_beams: int) -> None:
    model.generation_config.num_beams = num_beams
    if num_beams == 1:  # Transformers refuses to save one with a penalty
        model.generation_config.length_penalty = None


def _masked(
    settings: Settings, found: Corpora, start: Loaded | None, rules: TextRules, tags: Tags
) -> tuple[list[Corpus], TextRules]:
    """The training corpora as the network learns them, and the rules with any slots for terms."""
    run, corpora = settings.run, []
    layer = text_layer_for(*start) if start else None
    fixed = (layer.source, layer.target) if layer and not run.grow_vocabulary else (None, None)
    masker = Masker(rules, fixed[0], fixed[1], settings.model["source_lang"], tags=tags)
    has_words = not layer.source.by_characters and run.grow_vocabulary if layer else run.tokenization in ("bpe", "word")
    for part in found["train"]:
        corpus = mask_corpus(part.corpus, masker)
        if run.teach_terms and has_words:
            corpus, rules = teach_terms(corpus, rules, tags, *size_of([part]))
        corpora.append(corpus)
    return corpora, rules


def _new_tokenizer(settings: Settings, corpus: Corpus) -> RNNSearchTokenizer:
    run = settings.run
    return train_tokenizer(
        (source for source, _ in corpus),
        (target for _, target in corpus),
        run.tokenization,
        target_tokenization=run.target_tokenization,
        **{name: settings.model[name] for name in ("source_vocab_size", "vocab_size")},
        min_frequency=run.min_frequency,
        lowercase=run.lowercase,
        case_marks=run.case_marks,
        joiners=run.joiners,
        shared_vocabulary=settings.model["shared_vocabulary"],
    )


def _new_model(settings: Settings, tokenizer: RNNSearchTokenizer) -> Any:
    set_seed(settings.trainer["seed"])
    learned = {"source_vocab_size": len(tokenizer.source), "vocab_size": len(tokenizer)}
    model_class = import_model_class(settings.run.model_class)
    return model_class(make_config(model_class, settings.model | learned))


def _rules_for(
    settings: Settings, found: Corpora, start: Loaded | None, changed: list[bool], tags: Tags
) -> TextRules | None:
    """None for a run that learns text as it is written. A model of format 1 goes on doing so."""
    before = start and start[1].text_rules
    if not settings.run.protect or (start and not before):
        return None
    (pairs, words), corpus = size_of(found["train"]), untagged(joined([part.corpus for part in found["train"]]), tags)
    learn = partial(learn_rules, corpus, pairs, words=words, min_uses=settings.run.min_word_uses)
    if not before or not any(changed):
        # A model that was trained on text as it is written has no list of words, and is given no slots.
        return learn(before, grows=settings.run.grow_vocabulary and bool(before and before.from_training))
    rules = learn()
    return rules if changed[0] else rules.with_words_of(before)


def _within_limit(corpus: Corpus, tokenizer: RNNSearchTokenizer) -> list[Pair]:
    for row in (rows := list(corpus.kept())):
        if max(len(row.source), len(row.target)) >= MAX_LENGTH // 2:
            encoded = tokenizer(row.source, text_target=row.target, verbose=False)
            if max(len(encoded["input_ids"]), len(encoded["labels"])) > MAX_LENGTH:
                problem = f"more than {MAX_LENGTH:,} tokens. Shorten or remove the pair."
                raise InputError(f"{corpus.name}, line {row.line}: {problem}")
    return [row[:3] for row in rows]


def _fit_length_limits(
    model: Any, tokenizer: RNNSearchTokenizer, sources: np.ndarray, targets: np.ndarray, settings: Settings
) -> None:
    """Let translation take sentences, and give outputs, as long as those of the corpus."""
    continuing = settings.run.model_name_or_path is not None
    known = tokenizer.model_max_length if continuing and tokenizer.model_max_length <= MAX_LENGTH else 0
    tokenizer.model_max_length = min(MAX_LENGTH, max(int(sources.max()), known, _SHORTEST_SOURCE_LIMIT))
    if "max_length_ratio" not in settings.given:
        # A quantile, so that a few misaligned pairs do not set the limit.
        needed = float(np.quantile((targets - LENGTH_MARGIN / 2).astype(np.float32) / sources, 0.999))
        floor = model.config.max_length_ratio if continuing else 2.0
        model.config.max_length_ratio = max(floor, math.ceil(12.5 * needed) / 10)
