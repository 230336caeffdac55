"""Writes a corpus without its suspect pairs, and those pairs with their reasons."""

import itertools
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..data.corpus import Corpus, Pairs, as_corpus, remembered
from ..data.report import inspect_corpus
from ..data.writing import check_format, json_line, pair_lines, table_line, write_rows
from ..runtime.errors import InputError
from ..runtime.files import replacing
from ..runtime.text_files import extension
from .suspects import REASONS, UNRELATED, find_suspects

logger = logging.getLogger(__name__)

_FEWEST_ALIGNED = 1000  # pairs, whose counts are worth judging by
_FORMULA = re.compile(r"^(?=[=+\-@\t\r])")


def judge(corpus: Corpus) -> np.ndarray:
    """For each pair, 0 if it is sound, or else its reason's place in `REASONS`, from 1."""
    reasons = find_suspects(corpus)
    if (sound := reasons == 0).sum() < _FEWEST_ALIGNED:
        logger.info(f"Unrelated pairs are not sought, since that takes {_FEWEST_ALIGNED:,} pairs.")
        return reasons
    from .relatedness import find_unrelated  # Numba is slow to import

    reasons[sound] = UNRELATED * find_unrelated(corpus, sound)
    return reasons


def lines_by_reason(corpus: Corpus, reasons: np.ndarray) -> dict[str, list[int]]:
    lines = np.fromiter((row.line for row in corpus.kept()), np.int64)
    return {name: lines[reasons == number].tolist() for number, name in enumerate(REASONS, 1) if number in reasons}


def _rejected(corpus: Corpus, reasons: np.ndarray, format: str) -> Iterator[str]:
    """With the rows that held no pair. A table is for reading, so no spreadsheet may take a text for a formula."""
    names, delimiter, verdicts = (
        ("line", "reason", "source", "target"),
        "," if format == ".csv" else "\t",
        iter(reasons),
    )
    if format != ".jsonl":
        yield table_line(names, delimiter)
    for line, source, target, problem, _ in corpus.rows():
        if not (reason := problem or (None, *REASONS)[next(verdicts)]):
            continue
        if format == ".jsonl":
            yield json_line(dict(zip(names, (line, reason, source, target), strict=True)))
        else:
            yield table_line([line, reason, _FORMULA.sub("'", source), _FORMULA.sub("'", target)], delimiter)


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
    kept, others = Path(output), Path(rejected or rejected_beside(Path(output)))
    for path in (kept, others):
        check_format(path)
    if kept.resolve() == others.resolve():
        raise InputError(f"The sound and the rejected pairs cannot both go to {kept}. Choose another file.")
    corpus = as_corpus(corpus)
    corpus, languages = remembered(corpus), corpus.languages
    (report := inspect_corpus(corpus)).require_pairs()
    with replacing(kept) as new_kept, replacing(others) as new_others:
        reasons = judge(corpus)
        sound = Corpus(corpus.name, lambda: itertools.compress(corpus.kept(), reasons == 0))
        write_rows(new_kept, pair_lines(sound, extension(kept), languages))
        write_rows(new_others, _rejected(corpus, reasons, extension(others)))
    logger.info(f"Wrote {(reasons == 0).sum():,} pairs to {kept}, and the rest to {others}")
    return {reason: list(lines) for reason, lines in report.dropped.items()} | lines_by_reason(corpus, reasons)


def rejected_beside(output: Path) -> Path:
    place = output.name.lower().rfind(extension(output))
    return output.with_name(f"{output.name[:place]}.rejected{output.name[place:]}")
