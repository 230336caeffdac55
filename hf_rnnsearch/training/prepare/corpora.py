"""A run's corpora: each is read once and reported on, and validation pairs are held out if there are none."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...data.corpus import Corpus, Spooled, read_corpus
from ...data.corpus_tags import find_tags
from ...data.hub import read_dataset
from ...data.layout import READING_OPTIONS, Layout
from ...data.report import CorpusReport, inspect_corpus, total_words
from ...data.splits import head, hold_out
from ...publishing.privacy import corpus_files, distinct_names
from ...runtime.errors import InputError
from ...text.tags import Tags
from ..settings.resolving import Settings

_SAMPLE = 2000  # pairs


@dataclass
class Part:
    """One corpus, and the short `name` under which it is scored."""

    name: str
    corpus: Corpus
    report: CorpusReport
    as_given: CorpusReport | None = None  # if pairs have been held out of it

    @classmethod
    def of(cls, name: str, corpus: Corpus) -> "Part":
        return cls(name, corpus, inspect_corpus(corpus))


Corpora = dict[str, list[Part]]  # for `train`, and perhaps `validation` and `test`


@dataclass(frozen=True)
class Summary:
    """All that a run needs of its corpora until it encodes them."""

    digests: dict[str, str]  # by which a run that resumes knows them
    sizes: list[list[int]]  # the pairs, source words and target words of each training corpus
    sample: list[list[str]]  # of the training pairs, spread evenly, without their tags
    tags: list[str]  # those that were given, and those that were found
    reports: list[str]  # for the log

    @classmethod
    def of(cls, found: Corpora, given_tags: Sequence[str] = ()) -> "Summary":
        training = [part.report for part in found["train"]]
        reports = [f"Training corpus {part.as_given or part.report}" for part in found["train"]]
        for role in ("validation", "test"):
            reports += [
                f"{role.title()} corpus {each.report.describe(training=training)}" for each in found.get(role, ())
            ]
        every = max(1, sum(report.pairs for report in training) // _SAMPLE)
        pairs = itertools.chain(*(part.corpus for part in found["train"]))
        tags = Tags(set(given_tags).union(*(find_tags(part.corpus) for part in found["train"])))
        if tags.names:
            reports.append(f"Tags, each of which is one token: {' '.join(sorted(tags.names))}")
        return cls(
            {f"{role} corpus": " ".join(part.report.digest for part in parts) for role, parts in found.items()},
            [[each.pairs, total_words(each.source_words), total_words(each.target_words)] for each in training],
            [[tags.take_out(source)[0], target] for source, target in itertools.islice(pairs, 0, None, every)],
            tags.names,
            reports,
        )


def joined(corpora: Sequence[Corpus]) -> Corpus:
    return Corpus(" and ".join(each.name for each in corpora), lambda: itertools.chain(*map(Corpus.kept, corpora)))


def size_of(parts: Sequence[Part]) -> tuple[int, int]:
    """Their pairs, and their source words."""
    return sum(part.report.pairs for part in parts), sum(total_words(part.report.source_words) for part in parts)


def _open(settings: Settings) -> dict[str, dict[str, Corpus]]:
    run, found = settings.run, {}
    options: dict[str, Any] = {name: getattr(run, name) for name in READING_OPTIONS}
    options |= {name: settings.model[name] for name in ("source_lang", "target_lang")}
    if run.dataset_name:
        splits = read_dataset(run.dataset_name, run.dataset_config_name, Layout(**options), run.cache_dir)
        found = {role: {role: corpus} for role, corpus in splits.items()}
    for role in ("train", "validation", "test"):
        if files := corpus_files(getattr(run, f"{role}_file")):
            if twice := [paths[0] for paths in files if files.count(paths) > 1]:
                raise InputError(f"--{role}_file {twice[0]} is given twice. For more weight, use --corpus_weights.")
            names = [paths[0] for paths in distinct_names(files)]
            names = [name if names.count(name) == 1 else f"{name} ({n})" for n, name in enumerate(names, 1)]
            found[role] = {name: read_corpus(paths, **options) for name, paths in zip(names, files, strict=True)}
    return found


def survey(settings: Settings) -> Corpora:
    """Read each corpus once, to check and count its pairs."""
    run, opened, found = settings.run, _open(settings), Corpora()
    # The small ones first, so that a fault in them is found at once.
    for role, limit in (("test", None), ("validation", run.max_eval_samples), ("train", run.max_train_samples)):
        for name, corpus in opened.get(role, {}).items():
            found.setdefault(role, []).append(part := Part.of(name, Spooled(head(corpus, limit))))
            part.report.require_pairs()
    if "validation" not in found and settings.trainer["eval_strategy"] != "no":
        parts, found["train"], found["validation"] = found["train"], [], []
        for part in parts:
            others = [each.report for each in parts if each is not part]
            rest, held = hold_out(part.corpus, part.report, settings.data_seed, others)
            found["train"].append(replace(Part.of(part.name, rest), as_given=part.report))
            found["validation"].append(Part.of(part.name, head(held, run.max_eval_samples)))
    return found
