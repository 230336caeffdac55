"""Print the log-probability of each pair, for reranking or for filtering a corpus."""

import itertools
import logging
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..runtime.errors import list_lines
from ..runtime.files import check_output
from ..runtime.streams import write_lines
from .options import CORPUS, add_layout_options, add_model_options, open_translator, read_corpus_for

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--input", required=True, help="one file of pairs, or two parallel files", **CORPUS)
    parser.add_argument("--output", type=Path, help="the file to write (default: standard output)")
    parser.add_argument("--per_token", action="store_true", help="divide by the number of target tokens")
    parser.add_argument("--batch_size", type=int, default=32, help="pairs scored at once (default: 32)")
    add_model_options(parser)
    add_layout_options(parser)


def run(arguments: Namespace) -> None:
    check_output(arguments.output, arguments.input)
    translator = open_translator(arguments, arguments.model)

    from tqdm import tqdm

    from ..data.report import inspect_corpus
    from ..translation.likelihood import score_pairs

    corpus = read_corpus_for(translator, arguments.input, arguments)
    report = inspect_corpus(corpus)
    report.require_pairs()
    for why, where in report.dropped.items():
        logger.warning(f"{corpus.name}: dropped, {why}: {list_lines(where)}. Each gets the score -inf.")
    rows, pairs, lines = itertools.tee(corpus.rows(), 3)
    kept, numbers = (row[1:3] for row in pairs if not row.problem), (row.line for row in lines if not row.problem)
    scores = score_pairs(translator, kept, per_token=arguments.per_token, line_numbers=numbers)
    quiet = arguments.output is None and sys.stdout.isatty()
    shown = iter(tqdm(scores, "Scoring", report.pairs, leave=False, disable=quiet or None))
    write_lines(("-inf" if row.problem else f"{next(shown):.4f}" for row in rows), arguments.output)
