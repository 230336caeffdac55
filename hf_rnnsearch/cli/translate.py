"""Translate text: one line out for each line in."""

import io
import itertools
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from ..data.text import decode_lines, open_file, read_lines
from ..errors import InputError
from .options import add_translator_options, load_translator


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="lines to translate, instead of --input")
    parser.add_argument("--input", type=Path, help="a text file (default: standard input)")
    parser.add_argument("--output", type=Path, help="a text file, written as UTF-8 (default: standard output)")
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    add_translator_options(parser)


def _lines(arguments: Namespace) -> Iterable[str]:
    source, output = arguments.input, arguments.output
    if arguments.texts and source:
        raise InputError("Give either TEXT or --input.")
    if arguments.texts:  # from their bytes, which an ASCII locale leaves undecoded
        raw = (io.BytesIO(text.encode("utf-8", "surrogateescape")) for text in arguments.texts)
        return ["".join(decode_lines(text, f"TEXT {n}", "utf-8")) for n, text in enumerate(raw, 1)]
    piped = source is None or str(source) == "-"
    if not piped and not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if output and output.is_file() and os.path.samestat(output.stat(), os.fstat(0) if piped else source.stat()):
        raise InputError(f"--output would overwrite the input, {output}. Choose another file.")
    if piped:
        return decode_lines(sys.stdin.buffer, "standard input", arguments.encoding)
    return read_lines(source, arguments.encoding)


def run(arguments: Namespace) -> None:
    lines, output = _lines(arguments), arguments.output
    translator = load_translator(arguments)
    typing = not arguments.texts and str(arguments.input or "-") == "-" and sys.stdin.isatty()
    translations = translator.stream(lines, read_ahead=not typing)
    to_file = output is not None and str(output) != "-"
    if to_file and not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} for --output. Create it first.")
    first = list(itertools.islice(translations, 1))  # input that is refused at once must not empty an earlier output
    with open_file(output, "wt", encoding="utf-8") if to_file else nullcontext(sys.stdout) as stream:
        for translation in itertools.chain(first, translations):
            print(translation, file=stream, flush=not to_file)
