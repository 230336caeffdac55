"""Translate lines of text, a document, an app's messages, or a folder of them."""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..alignment.pharaoh import format_links
from ..documents.formats import FORMATS, KEYED, check_same_format, format_of
from ..runtime.errors import InputError, check_confidence, require_attention
from ..runtime.files import check_output
from ..runtime.line_translator import Wanted
from ..runtime.streams import ArrivingLines, argument_text, write_lines
from ..runtime.text_files import read_bytes, read_lines
from ..text.notices import Translation
from .options import add_raw_option, add_reference_options, add_translator_options, open_translator

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="lines to translate, instead of --input")
    parser.add_argument("--input", type=Path, help="a file or a folder (default: standard input)")
    parser.add_argument("--output", type=Path, help="a file or a folder (default: standard output)")
    parser.add_argument("--format", choices=FORMATS, help="of the input (default: by its extension, or text)")
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    parser.add_argument(
        "--min_confidence", type=float, default=0.0, metavar="P", help="leave doubtful text untranslated, and list it"
    )
    parser.add_argument("--redraft", action="store_true", help="renew the output's drafts that nobody has edited")
    parser.add_argument("--scores", action="store_true", help="add the translation's log-probability and confidence")
    parser.add_argument("--links", action="store_true", help="add a tab and the word links, as `align` prints them")
    parser.add_argument(
        "--n_best", type=int, metavar="N", help="up to N rows for each line: its number, a translation, and the score"
    )
    add_translator_options(parser)
    add_raw_option(parser)
    add_reference_options(parser)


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
    if piped and output and output.is_file() and os.path.samestat(output.stat(), os.fstat(0)):
        raise InputError(f"--output would overwrite the input, {output}. Choose another file.")
    if piped:
        return ArrivingLines(arguments.encoding)
    return read_lines(source, arguments.encoding)


def _rows(found: Iterable[list[Translation]], wanted: Wanted, numbered: bool, confidence: bool) -> Iterator[str]:
    """The output for each line."""
    for number, translations in enumerate(found, 1):
        rows = []
        for translation in translations:
            text, score, links = translation
            rows.append(row := [str(number), text] if numbered else [text])
            if wanted.scores:
                row.append(f"{score:.4f}")
            if wanted.links:
                row.append(format_links(links))
            if confidence:
                row.append(f"{translation.confidence:.3f}")
        yield "\n".join(map("\t".join, rows))


def _translate_document(arguments: Namespace, format: str | None, is_file: bool) -> None:
    from ..documents.translating import translate_bytes, translate_file

    for flag in (flag for flag in ("scores", "links", "n_best") if getattr(arguments, flag) not in (None, False)):
        raise InputError(
            f"--{flag} adds columns to lines of text, so it cannot be used for {format or 'a folder'}. Leave it out."
        )
    output = None if str(arguments.output) == "-" else arguments.output
    if is_file and arguments.input.is_dir() and not output:
        raise InputError(f"{arguments.input} is a folder. Give a folder as --output too.")
    translator = open_translator(arguments, arguments.model)
    options = {"min_confidence": arguments.min_confidence, "redraft": arguments.redraft}
    if is_file and output:
        translate_file(translator, arguments.input, output, format, arguments.encoding, **options)
        return
    if is_file:
        with read_bytes(arguments.input) as stream:
            content, name = stream.read(), str(arguments.input)
    elif arguments.texts:
        content, name = "".join(f"{text}\n" for text in arguments.texts).encode("utf-8", "surrogateescape"), "TEXT"
    else:
        content, name = sys.stdin.buffer.read(), "standard input"
    translate_bytes(translator, content, str(format), name, arguments.encoding, output, **options)


def run(arguments: Namespace) -> None:
    for files in filter(None, (arguments.glossary, arguments.memory)):  # they take the TEXT that follows them too
        count = 2 if len(files) > 1 and os.path.isfile(files[1]) else 1
        arguments.texts, files[count:] = [*arguments.texts, *files[count:]], []
    lines, numbered = _lines(arguments), arguments.n_best is not None
    is_file = arguments.input is not None and str(arguments.input) != "-"
    check_confidence(arguments.min_confidence)
    if is_file and arguments.input.is_dir():
        _translate_document(arguments, arguments.format, is_file)
        return
    format = arguments.format or (format_of(arguments.input) if is_file else "text")
    # An app's translations may be the memory for their own update, and a string catalogue holds every language.
    inputs = [*(arguments.glossary or ()), *(() if format in KEYED else arguments.memory or ())]
    check_output(arguments.output, [*inputs, arguments.input] if is_file and format != "xcstrings" else inputs)
    if format != "text":
        _translate_document(arguments, format, is_file)
        return
    if arguments.output:
        check_same_format(format, arguments.output)
    translator = open_translator(arguments, arguments.model)
    typing = isinstance(lines, ArrivingLines) and sys.stdin.isatty()
    if arguments.links:
        require_attention(translator.has_attention)
    wanted = Wanted(
        arguments.n_best if numbered else 1, arguments.scores or numbered, arguments.links, arguments.min_confidence
    )
    found = translator.translations(lines, None, not typing, wanted)
    write_lines(_rows(found, wanted, numbered, arguments.scores), arguments.output)
