"""Flags that several commands share."""

import logging
from argparse import ArgumentParser, Namespace
from typing import Any, get_args

from ..translation.translator import MOST_BEAMS, PrecisionChoice, Translator

logger = logging.getLogger(__name__)

CORPUS: dict[str, Any] = {"nargs": "+", "metavar": "CORPUS"}


def add_layout_options(parser: ArgumentParser) -> None:
    parser.add_argument("--source_lang", help="the source language's code, by which its column is found")
    parser.add_argument("--target_lang", help="the target language's code")
    parser.add_argument("--source_column", help="the source's column: a name, or a number from 1")
    parser.add_argument("--target_column", help="the target's column")
    parser.add_argument("--encoding", default="utf-8", help="of text files (default: utf-8)")
    parser.add_argument("--delimiter", help="of a table, where it cannot be told from the file")


def layout_options(arguments: Namespace) -> dict[str, Any]:
    names = "source_lang", "target_lang", "source_column", "target_column", "encoding", "delimiter"
    return {name: getattr(arguments, name) for name in names}


def add_translator_options(parser: ArgumentParser, precision: str = "auto", documents: bool = True) -> None:
    parser.add_argument("--model", required=True, help="a saved model's folder, or a Hub id")
    parser.add_argument("--num_beams", type=int, help=f"from 1 (greedy) to {MOST_BEAMS} (default: the model's)")
    parser.add_argument("--max_new_tokens", type=int, help="the longest output (default: by the source's length)")
    parser.add_argument("--length_penalty", type=float, help="above 1 favours longer outputs (default: the model's)")
    parser.add_argument(
        "--precision",
        choices=get_args(PrecisionChoice),
        default=precision,
        help="of the large matrix products: auto is the fastest here, and fp32 is exact (default: %(default)s)",
    )
    parser.add_argument("--device", default="cpu", help="a torch device (default: cpu)")
    if documents:
        parser.add_argument("--batch_size", type=int, default=32, help="sentences searched at once (default: 32)")
        parser.add_argument("--no_split", dest="split", action="store_false", help="take each line as one sentence")
        parser.add_argument("--max_source_length", type=int, help="split longer sentences (default: the model's)")


def load_translator(arguments: Namespace) -> Translator:
    names = "num_beams max_new_tokens length_penalty precision device batch_size split max_source_length"
    options = {name: value for name, value in vars(arguments).items() if name in names.split()}
    translator = Translator.from_pretrained(arguments.model, **options)
    logger.info(f"Translating with beam {translator.num_beams} and matrix products in {translator.precision}")
    return translator
