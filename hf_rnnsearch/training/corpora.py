"""A run's corpora: each is read once and reported on, and validation pairs are held out if there are none."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..data.corpus import Corpus, read_corpus, remembered
from ..data.hub import read_dataset
from ..data.layout import READING_OPTIONS, Layout
from ..data.report import CorpusReport, inspect_corpus, total_words
from ..data.splits import head, hold_out
from ..errors import InputError
from ..publishing.privacy import corpus_files
from .settings import Settings

logger = logging.getLogger(__name__)


@dataclass
class Part:
    """One corpus, and the short `name` under which it is scored."""

    name: str
    corpus: Corpus
    report: CorpusReport

    @classmethod
    def of(cls, name: str, corpus: Corpus) -> "Part":
        return cls(name, corpus, inspect_corpus(corpus))


Corpora = dict[str, list[Part]]  # for `train`, and perhaps `validation` and `test`


def joined(corpora: Sequence[Corpus]) -> Corpus:
    return Corpus(" and ".join(each.name for each in corpora), lambda: itertools.chain(*map(Corpus.kept, corpora)))


def size_of(parts: Sequence[Part]) -> tuple[int, int]:
    """Their pairs, and their source words."""
    return sum(part.report.pairs for part in parts), sum(total_words(part.report.source_words) for part in parts)


def _names(files: list[list[str]]) -> list[str]:
    """Each corpus's file, with as many of its folders as tell it from the others."""
    paths = [Path(own[0]).absolute() for own in files]
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        if len(set(names := ["/".join(path.parts[-depth:]) for path in paths])) == len(names):
            return names
    return [f"{path.name} ({number})" for number, path in enumerate(paths, 1)]


def _open(settings: Settings) -> dict[str, dict[str, Corpus]]:
    run, found = settings.run, {}
    options: dict[str, Any] = {name: getattr(run, name) for name in READING_OPTIONS}
    options |= {name: settings.model[name] for name in ("source_lang", "target_lang")}
    if run.dataset_name:
        splits = read_dataset(run.dataset_name, run.dataset_config_name, Layout(**options), run.cache_dir)
        found = {role: {role: corpus} for role, corpus in splits.items()}
    for role in ("train", "validation", "test"):
        if files := corpus_files(getattr(run, f"{role}_file")):
            for own in (own for own in files if files.count(own) > 1):
                raise InputError(
                    f"--{role}_file {own[0]} is given twice. To give it more weight, use --corpus_weights."
                )
            found[role] = {name: read_corpus(own, **options) for name, own in zip(_names(files), files, strict=True)}
    return found


def survey(settings: Settings, seed: int) -> Corpora:
    """Read each corpus once, and say what it holds."""
    run, opened, found = settings.run, _open(settings), Corpora()
    # The small ones first, so that a fault in them is found at once.
    for role, most in (("test", None), ("validation", run.max_eval_samples), ("train", run.max_train_samples)):
        for name, corpus in opened.get(role, {}).items():
            found.setdefault(role, []).append(part := Part.of(name, remembered(head(corpus, most))))
            part.report.require_pairs()
    for part in found["train"]:
        logger.info(f"Training corpus {part.report}")
    if "validation" not in found and settings.trainer["eval_strategy"] != "no":
        split = [(part.name, *hold_out(part.corpus, part.report, seed)) for part in found["train"]]
        found["train"] = [Part.of(name, rest) for name, rest, _ in split]
        found["validation"] = [Part.of(name, head(held, run.max_eval_samples)) for name, _, held in split]
    for role in ("validation", "test"):
        for part in found.get(role, ()):
            described = part.report.describe(training=[each.report for each in found["train"]])
            logger.info(f"{role.capitalize()} corpus {described}")
    return found
