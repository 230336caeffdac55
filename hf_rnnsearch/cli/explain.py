"""Show how the model translates one sentence, as a page or a heatmap."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..runtime.files import check_output
from ..runtime.streams import argument_text
from .options import ONE_MODEL, add_translator_options, open_translator


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="the source sentence")
    parser.add_argument("--target", help="a reference translation, to compare teacher forcing with prediction")
    parser.add_argument("--output", type=Path, required=True, help="a page (.html) or a heatmap (.png, .svg)")
    add_translator_options(parser, precision="fp32", documents=False, **ONE_MODEL)


def run(arguments: Namespace) -> None:
    from ..views.plots import check_format

    check_format(arguments.output)
    check_output(arguments.output)
    target = arguments.target and argument_text(arguments.target, "--target")
    translator = open_translator(arguments, arguments.model)

    from ..views.explanation import explain

    explanation = explain(translator, argument_text(arguments.text, "TEXT"), target)
    explanation.save(arguments.output)
    print(explanation.translation)
    print(f"Wrote {arguments.output}", file=sys.stderr)
