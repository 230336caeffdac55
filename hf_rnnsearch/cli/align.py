"""Print the word links of each pair, first training an aligner if no model is given."""

import itertools
import logging
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, list_lines
from ..training.checks import ALIGNER_MINUTES
from .options import CORPUS, ONE_MODEL, Once, add_layout_options, layout_options
from .streams import check_output, write_lines

if TYPE_CHECKING:
    from ..alignment.aligner import Aligner

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--input", required=True, help="a file of pairs such as `source ||| target`, or two parallel files", **CORPUS
    )
    parser.add_argument("--output", type=Path, help="the file to write (default: standard output)")
    parser.add_argument("--gold", type=Path, help="a line of true links for each pair, to score against")
    parser.add_argument("--model", **ONE_MODEL)
    parser.add_argument("--reverse_model", action=Once, help="one for the other direction, to join the two")
    parser.add_argument("--attention_only", action="store_true", help="do not use the models' link counts")
    parser.add_argument("--train_file", help="without --model, the pairs to learn from (default: the input)", **CORPUS)
    parser.add_argument("--output_dir", type=Path, help="without --model, where to keep the two models")
    parser.add_argument("--max_minutes", type=float, help=f"for all the training (default: {ALIGNER_MINUTES})")
    add_layout_options(parser)


def _check(arguments: Namespace) -> None:
    if arguments.model is None and arguments.reverse_model is not None:
        raise InputError("--reverse_model needs --model.")
    if arguments.model is None and arguments.output_dir is None:
        raise InputError("Give --model, or an --output_dir in which to train one.")
    for name in ("train_file", "output_dir", "max_minutes") if arguments.model is not None else ():
        if getattr(arguments, name) is not None:
            raise InputError(f"--{name} is for training an aligner, so it cannot be used with --model.")
    check_output(arguments.output, [*arguments.input, *(arguments.train_file or ()), *filter(None, [arguments.gold])])


def _train(arguments: Namespace) -> "Aligner":
    from ..alignment.aligner import Aligner
    from ..data.corpus import read_corpus
    from ..training.aligning import DIRECTIONS, train_aligner

    aligner = train_aligner(
        read_corpus(arguments.train_file or arguments.input, **layout_options(arguments)),
        arguments.output_dir,
        source_lang=arguments.source_lang,
        target_lang=arguments.target_lang,
        max_minutes=ALIGNER_MINUTES if arguments.max_minutes is None else arguments.max_minutes,
        started=getattr(arguments, "started", None),
    )
    if not arguments.attention_only:
        return aligner
    return Aligner.from_pretrained(*(arguments.output_dir / name for name in DIRECTIONS), attention_only=True)


def run(arguments: Namespace) -> None:
    _check(arguments)

    from tqdm import tqdm

    from ..alignment.aligner import Aligner
    from ..alignment.pharaoh import evaluate_alignment, format_links, read_gold
    from ..data.corpus import read_corpus
    from ..data.languages import contradicts
    from ..data.report import inspect_corpus

    aligner, layout = None, layout_options(arguments)
    if arguments.model is not None:
        aligner = Aligner.from_pretrained(
            arguments.model, arguments.reverse_model, attention_only=arguments.attention_only
        )
        if contradicts(aligner.languages, (arguments.source_lang, arguments.target_lang)):
            source, target = aligner.languages
            raise InputError(
                f"{arguments.model} translates {source} to {target}. Check --source_lang and --target_lang."
            )
        layout = layout_options(arguments, aligner.languages)
    corpus = read_corpus(arguments.input, **layout)
    report = inspect_corpus(corpus)  # a bad line is found now, not after the training
    gold = arguments.gold and read_gold(arguments.gold, corpus.rows())
    for why, where in report.dropped.items():
        logger.warning(f"{corpus.name}: dropped, {why}: {list_lines(where)}. Each gets a blank line.")
    found = (aligner or _train(arguments)).align(("", "") if row.problem else row[1:3] for row in corpus.rows())
    found, scored = itertools.tee(found) if gold else (found, iter(()))
    rows = report.pairs + sum(map(len, report.dropped.values()))
    quiet = arguments.output is None and sys.stdout.isatty()
    write_lines(map(format_links, tqdm(found, "Aligning", rows, leave=False, disable=quiet or None)), arguments.output)
    if gold:
        scores = evaluate_alignment(scored, *zip(*gold, strict=True))
        print("AER {aer:.2f}, precision {precision:.2f}, recall {recall:.2f}".format(**scores), file=sys.stderr)
