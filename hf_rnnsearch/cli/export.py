"""Write a folder that translates with no torch and without this package."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import ONE_MODEL, add_translator_options, chosen_model, translator_options

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--output_dir", type=Path, required=True, help="a new or empty folder")
    add_translator_options(parser, engines=False, **ONE_MODEL)


def run(arguments: Namespace) -> None:
    from ..publishing.export import export_model

    export_model(chosen_model(arguments.model), arguments.output_dir, **translator_options(arguments))
    logger.info(f"Wrote {arguments.output_dir}. Install its requirements.txt, and pipe lines to its translate.py.")
