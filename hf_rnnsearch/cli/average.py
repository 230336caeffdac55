"""Average the weights of several checkpoints into one model."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_class_option

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="*", metavar="MODEL", help="checkpoints of one run, or other saved models")
    parser.add_argument("--model", nargs="+", action="extend", default=[], help="the same, as other commands take it")
    parser.add_argument("--output_dir", type=Path, required=True, help="a new or empty folder")
    add_class_option(parser)


def run(arguments: Namespace) -> None:
    from ..publishing.averaging import average_models

    models = arguments.models + arguments.model
    average_models(models, arguments.output_dir)
    logger.info(f"Saved the average of {len(models)} models to {arguments.output_dir}")
