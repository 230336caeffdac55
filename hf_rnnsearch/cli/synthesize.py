"""Make pairs from plain text, with a teacher model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import CORPUS, Once, add_class_option, chosen_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        action=Once,
        help="the teacher: one of ours, or any translation model of Transformers (default: the bundled model)",
    )
    parser.add_argument("--input", type=Path, required=True, help="a text file, with a sentence on each line")
    parser.add_argument("--output", type=Path, required=True, help="a .tsv, .csv or .jsonl file of pairs")
    parser.add_argument("--max_lines", type=int, help="translate only so many: those with words that the pairs lack")
    parser.add_argument(
        "--train_file", action="append", default=[], help="pairs that the student has; repeat it for more", **CORPUS
    )
    parser.add_argument("--reverse", action="store_true", help="the lines are the targets: sample their sources")
    parser.add_argument("--prefix", help="what the teacher must read before each line, as T5 must")
    parser.add_argument("--source_lang", help="the language of the pairs' sources")
    parser.add_argument("--target_lang", help="the language of their targets")
    parser.add_argument("--num_beams", type=int, help="the beam's width (default: the teacher's)")
    parser.add_argument("--batch_size", type=int, default=64, help="sentences translated at once (default: 64)")
    parser.add_argument("--seed", type=int, default=0, help="for the sampling of --reverse (default: 0)")
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    add_class_option(parser)


def run(arguments: Namespace) -> None:
    from ..curation.synthesis import synthesize

    options = {name: value for name, value in vars(arguments).items() if name not in ("model", "argv")}
    synthesize(chosen_model(arguments.model), **options)
