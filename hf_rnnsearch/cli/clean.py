"""Write a corpus without its duplicates and its pairs that are no translations."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..runtime.errors import list_lines
from ..runtime.streams import write_lines
from .options import CORPUS, add_layout_options, layout_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", help="one file of pairs, or two parallel files", **CORPUS)
    parser.add_argument("--output", type=Path, required=True, help="a .tsv, .csv or .jsonl file for the sound pairs")
    parser.add_argument("--rejected", type=Path, help="one for the others and their reasons (default: beside --output)")
    add_layout_options(parser)


def run(arguments: Namespace) -> None:
    from ..curation.cleaning import clean_corpus
    from ..data.corpus import read_corpus

    corpus = read_corpus(arguments.corpus, **layout_options(arguments))
    left_out = clean_corpus(corpus, arguments.output, arguments.rejected)
    write_lines(f"{reason}: {list_lines(lines)}" for reason, lines in left_out.items())
