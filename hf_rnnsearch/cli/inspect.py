"""Show what is read from a corpus, what is dropped and why, and which pairs are suspect."""

import sys
from argparse import ArgumentParser, Namespace

from ..runtime.errors import LINES_SHOWN, list_lines
from ..runtime.streams import write_lines
from .options import CORPUS, add_layout_options, layout_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", help="one file of pairs, or two parallel files", **CORPUS)
    parser.add_argument("--validation_file", help="also report on this corpus, and its overlap", **CORPUS)
    parser.add_argument("--dump", action="store_true", help="print the pairs as JSON Lines, and the report to stderr")
    parser.add_argument(
        "--all_lines", action="store_true", help=f"list every dropped line, not the first {LINES_SHOWN}"
    )
    add_layout_options(parser)


def run(arguments: Namespace) -> None:
    from ..curation.cleaning import judge, lines_by_reason
    from ..data.corpus import Spooled, read_corpus
    from ..data.report import inspect_corpus
    from ..data.writing import json_line

    options, max_lines = layout_options(arguments), None if arguments.all_lines else LINES_SHOWN
    corpus = Spooled(read_corpus(arguments.corpus, **options))
    report = inspect_corpus(corpus)
    report.require_pairs()
    parts = [report.describe(max_lines)]
    suspects = {} if arguments.dump else lines_by_reason(corpus, judge(corpus))
    parts += [f"  suspect (kept), {reason}: {list_lines(lines, max_lines)}" for reason, lines in suspects.items()]
    if suspects:
        parts.append("  rnnsearch clean writes the corpus without its suspects")
    if arguments.validation_file:
        parts.append(
            inspect_corpus(read_corpus(arguments.validation_file, **options)).describe(max_lines, training=report)
        )
    if arguments.dump:
        print("\n".join(parts), file=sys.stderr)
        write_lines(json_line({"source": source, "target": target}) for source, target in corpus)
    else:
        write_lines(parts)
