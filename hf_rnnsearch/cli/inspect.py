"""Show what is read from a corpus, what is dropped, and why."""

import json
import sys
from argparse import ArgumentParser, Namespace

from ..errors import LINES_SHOWN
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
    from ..data.corpus import read_corpus
    from ..data.report import inspect_corpus

    options, most = layout_options(arguments), None if arguments.all_lines else LINES_SHOWN
    corpus = read_corpus(arguments.corpus, **options)
    report = inspect_corpus(corpus)
    report.require_pairs()
    parts = [report.describe(most)]
    if arguments.validation_file:
        parts.append(inspect_corpus(read_corpus(arguments.validation_file, **options)).describe(most, training=report))
    print("\n".join(parts), file=sys.stderr if arguments.dump else sys.stdout)
    for source, target in corpus if arguments.dump else ():
        # Some readers end a line at U+2028, U+2029 or U+0085, so those stay escaped.
        line = json.dumps({"source": source, "target": target}, ensure_ascii=False)
        print(line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}))
