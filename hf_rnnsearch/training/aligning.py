"""Trains an aligner: a model for each direction, and the link counts that the two share."""

import logging
import os
import time
from pathlib import Path
from typing import Any

from ..alignment.aligner import Aligner
from ..alignment.table import MAX_ALIGNED, TABLE_FILE
from ..data.corpus import Corpus, Pairs, as_corpus, read_corpus
from ..data.encoding import encode_corpus
from ..data.languages import UNNAMED
from ..data.report import inspect_corpus, total_words
from ..engines.loading import load_model
from .folder import RunFolder, explained_write_errors
from .prepare.links import count_encoded
from .run import train
from .settings.table import ALIGNER_MINUTES, TABLE, lacking_in

logger = logging.getLogger(__name__)

DIRECTIONS = "forward", "reverse"
# Of `max_minutes`: for each model, and at most for the counts. The rest is for loading and saving.
_MODEL_SHARE, _COUNTING_SHARE = 0.3, 0.35
# A small corpus is learned long before the time is up: stop after one step for so many words, about 20 epochs.
_WORDS_A_STEP, _MIN_STEPS = 30, 200
_VOCABULARY, _MIN_MERGES = 8000, 1000
_GUIDED = {"guided_alignment": 1.0}
# These models take only a few hundred steps, so they use small batches and no warm-up of dropout.
_LEARNING: dict[str, Any] = {
    "optim": "adamw_torch_fused",
    "max_tokens": 800,
    "dropout": 0.1,
    "dropout_warmup_epochs": 0,
}


def train_aligner(
    corpus: Pairs,
    output_dir: str | os.PathLike[str],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    max_minutes: float = ALIGNER_MINUTES,
    started: float | None = None,
) -> Aligner:
    """Train both directions, or resume their training, and leave them in `forward` and `reverse` of `output_dir`.

    Args:
        corpus: From `read_corpus`, or a list of pairs.
        source_lang: The source's code, to save with the models (default: src).
        target_lang: The target's (default: tgt).
        max_minutes: For everything.
        started: When `max_minutes` began to count, by `time.monotonic`. By default, now.
    """
    started = time.monotonic() if started is None else started
    TABLE["max_minutes"].validate(max_minutes)
    languages = {"source_lang": source_lang or UNNAMED[0], "target_lang": target_lang or UNNAMED[1]}
    for name, code in languages.items():
        TABLE[name].validate(code)
    folder = RunFolder(output_dir)
    parts = [RunFolder(folder.path / name) for name in DIRECTIONS]
    for each in (folder, *parts):
        each.refuse_if_foreign()
    corpus = as_corpus(corpus)
    report = inspect_corpus(corpus)
    report.require_pairs()
    with explained_write_errors(folder), folder.locked():
        folder.claim({"max_minutes": max_minutes, **languages}, {"corpus to align": report.digest}, parts)
        if "result" in folder.record:
            logger.info(f"This aligner has already been trained. Its models are in {folder.path}.")
        else:
            if report.dropped:
                logger.info(report)
            words = total_words(report.target_words)
            _train(corpus, folder, list(languages.values()), max_minutes, words, started)
            folder.update(result={"pairs": report.pairs})
            folder.discard_prepared()
    return Aligner.from_pretrained(*(folder.path / name for name in DIRECTIONS))


def _train(corpus: Corpus, folder: RunFolder, languages: list[str], minutes: float, words: int, started: float) -> None:
    files, alphabets = _write_sides(corpus, folder.prepared)
    sizes = [max(_VOCABULARY, len(alphabet) + _MIN_MERGES) for alphabet in alphabets]
    for name, order in zip(DIRECTIONS, (1, -1), strict=True):
        logger.info(f"Training the {name} model")
        # A model that was begun without guidance is finished without.
        begun = RunFolder(folder.path / name).record.get("identity", _GUIDED)
        guidance: dict[str, Any] = _GUIDED if _GUIDED.keys() <= begun.keys() else {}
        train(
            started=started if name == "forward" else None,
            output_dir=folder.path / name,
            train_file=files[::order],
            source_lang=languages[::order][0],
            target_lang=languages[::order][1],
            max_minutes=minutes * _MODEL_SHARE,
            max_steps=max(_MIN_STEPS, words // _WORDS_A_STEP),
            source_vocab_size=sizes[::order][0],
            vocab_size=sizes[::order][1],
            max_source_length=MAX_ALIGNED,
            max_target_length=MAX_ALIGNED,
            lowercase=True,
            cache_corpus=False,
            **lacking_in(1),
            eval_strategy="no",
            save_total_limit=1,
            disable_tqdm=True,
            logging_steps=0.1,
            **_LEARNING,
            **guidance,
        )
    left = started + 60 * minutes - time.monotonic()
    _count(files, folder, min(60 * minutes * _COUNTING_SHARE, 0.9 * left))


def _write_sides(corpus: Corpus, folder: Path) -> tuple[list[Path], list[set[str]]]:
    """Parallel files, which can be given in either order whatever the corpus's format, and each one's characters."""
    folder.mkdir(exist_ok=True)
    files = [folder / "source.txt", folder / "target.txt"]
    alphabets: list[set[str]] = [set(), set()]
    with files[0].open("w", encoding="utf-8") as sources, files[1].open("w", encoding="utf-8") as targets:
        for source, target in corpus:
            print(*source.split(), file=sources)
            print(*target.split(), file=targets)
            alphabets[0].update(source)
            alphabets[1].update(target)
    return files, alphabets


def _count(files: list[Path], folder: RunFolder, seconds: float) -> None:
    logger.info("Counting links")
    deadline, path = time.monotonic() + seconds, folder.prepared / "pairs.arrow"
    vocabularies, table = None, None
    for name, order in zip(DIRECTIONS, (1, -1), strict=True):
        model, tokenizer = load_model(folder.path / name)
        tokens = [tokenizer.source.get_vocab(), tokenizer.get_vocab()][::order]
        # The two models have the same vocabularies, exchanged, unless another version trained one of them.
        if table and tokens == vocabularies:
            table = table.turned()
        else:
            encode_corpus(read_corpus(files[::order]), tokenizer, path, (MAX_ALIGNED, MAX_ALIGNED))
            vocabularies, table = tokens, count_encoded(path, model.config, deadline - time.monotonic())
        table.save(folder.path / name / TABLE_FILE)
