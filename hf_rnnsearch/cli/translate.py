"""Translate text: one line out for each line in."""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..alignment.pharaoh import format_links
from ..data.text import decode_lines, read_lines
from ..errors import InputError
from ..text.notices import Translation
from ..translation.forcing import check_attention
from .options import add_translator_options, load_translator
from .streams import argument_text, check_output, write_lines

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="lines to translate, instead of --input")
    parser.add_argument("--input", type=Path, help="a text file (default: standard input)")
    parser.add_argument("--output", type=Path, help="a text file, written as UTF-8 (default: standard output)")
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    parser.add_argument("--scores", action="store_true", help="add a tab and the translation's log-probability")
    parser.add_argument("--links", action="store_true", help="add a tab and the word links, as `align` prints them")
    add_translator_options(parser)


def _lines(arguments: Namespace) -> Iterable[str]:
    source, output = arguments.input, arguments.output
    if arguments.texts and source:
        raise InputError("Give either TEXT or --input.")
    if arguments.texts:
        for text in filter(os.path.isfile, arguments.texts):
            logger.warning(f"{text} is translated as text. To translate that file, give it as --input.")
        for text in (text for text in arguments.texts if text and os.path.isfile(os.path.join(text, "config.json"))):
            logger.warning(f"{text} is translated as text. To use that model, give it as --model.")
        return [argument_text(text, f"TEXT {number}") for number, text in enumerate(arguments.texts, 1)]
    piped = source is None or str(source) == "-"
    if not piped and not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if output and output.is_file() and os.path.samestat(output.stat(), os.fstat(0) if piped else source.stat()):
        raise InputError(f"--output would overwrite the input, {output}. Choose another file.")
    if piped:
        return decode_lines(sys.stdin.buffer, "standard input", arguments.encoding)
    return read_lines(source, arguments.encoding)


def _columns(translations: Iterable[Translation], arguments: Namespace) -> Iterator[str]:
    for text, score, links in translations:
        yield "\t".join([text, *[f"{score:.4f}"] * arguments.scores, *[format_links(links)] * arguments.links])


def run(arguments: Namespace) -> None:
    lines = _lines(arguments)
    check_output(arguments.output)
    translator = load_translator(arguments)
    typing = not arguments.texts and str(arguments.input or "-") == "-" and sys.stdin.isatty()
    if arguments.links:
        check_attention(translator.model)
    if arguments.scores or arguments.links:
        translations = _columns(translator.details(lines, read_ahead=not typing), arguments)
    else:
        translations = translator.stream(lines, read_ahead=not typing)
    write_lines(translations, arguments.output)
