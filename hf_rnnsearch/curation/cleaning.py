"""Writes a corpus without its suspect pairs, and those pairs with their reasons."""

import itertools
import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..data.corpus import Corpus, Pairs, Spooled, as_corpus
from ..data.report import inspect_corpus
from ..data.writing import check_format, write_pairs, write_table
from ..runtime.errors import InputError
from ..runtime.files import check_output, naming_errors, replacing
from ..runtime.text_files import extension
from .suspects import REASONS, UNRELATED, find_suspects

logger = logging.getLogger(__name__)

_MIN_PAIRS_TO_ALIGN = 1000  # with fewer, the link counts are too poor to judge a pair by


def judge(corpus: Corpus) -> np.ndarray:
    """For each pair, 0 if it is sound, or else its reason's place in `REASONS`, from 1."""
    reasons = find_suspects(corpus)
    if (sound := reasons == 0).sum() < _MIN_PAIRS_TO_ALIGN:
        logger.info(f"Unrelated pairs are not sought, since that takes {_MIN_PAIRS_TO_ALIGN:,} pairs.")
        return reasons
    from .relatedness import find_unrelated  # Numba is slow to import

    reasons[sound] = UNRELATED * find_unrelated(corpus, sound)
    return reasons


def lines_by_reason(corpus: Corpus, reasons: np.ndarray) -> dict[str, list[int]]:
    lines = np.fromiter((row.line for row in corpus.kept()), np.int64)
    return {name: lines[reasons == number].tolist() for number, name in enumerate(REASONS, 1) if number in reasons}


def _rejected(corpus: Corpus, reasons: np.ndarray) -> Iterator[tuple[int, str, str, str]]:
    """The suspect pairs, and the rows that held no pair."""
    verdicts = iter(reasons)
    for line, source, target, problem, *_ in corpus.rows():
        if reason := problem or (None, *REASONS)[next(verdicts)]:
            yield line, reason, source, target


def clean_corpus(
    corpus: Pairs, output: str | os.PathLike[str], rejected: str | os.PathLike[str] | None = None
) -> dict[str, list[int]]:
    """Write the sound pairs to `output`, and the others with their reasons to `rejected`.

    Args:
        corpus: From `read_corpus`, or a list of pairs.
        output: A `.tsv`, `.csv` or `.jsonl` file.
        rejected: Another. By default it lies beside `output`, as in `clean.rejected.tsv`.

    Returns:
        The lines that were left out, by reason.
    """
    kept, others = Path(output), Path(rejected or _rejected_beside(Path(output)))
    corpus = as_corpus(corpus)
    for path, flag in ((kept, "--output"), (others, "--rejected")):
        check_output(path, corpus.files, flag)
        check_format(path)
    if kept.resolve() == others.resolve():
        raise InputError(f"The sound and the rejected pairs cannot both go to {kept}. Choose another file.")
    corpus, languages = Spooled(corpus), corpus.languages
    (report := inspect_corpus(corpus)).require_pairs()
    with replacing(kept) as new_kept, replacing(others) as new_others:
        reasons = judge(corpus)
        sound = Corpus(corpus.name, lambda: itertools.compress(corpus.kept(), reasons == 0))
        with naming_errors(kept):
            write_pairs(new_kept, extension(kept), sound, languages)
        write_table(new_others, extension(others), ("line", "reason", "source", "target"), _rejected(corpus, reasons))
    logger.info(f"Wrote {(reasons == 0).sum():,} pairs to {kept}, and the rest to {others}")
    return {reason: list(lines) for reason, lines in report.dropped.items()} | lines_by_reason(corpus, reasons)


def _rejected_beside(output: Path) -> Path:
    place = output.name.lower().rfind(extension(output))
    return output.with_name(f"{output.name[:place]}.rejected{output.name[place:]}")
