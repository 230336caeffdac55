"""Serve models over HTTP, with LibreTranslate's protocol."""

import logging
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from ..origins import parse_origins
from ..runtime.errors import InputError
from ..server import MAX_QUEUE, MAX_REQUEST_BYTES, build_app, require_extra
from .options import add_reference_options, add_translator_options, chosen_model, translator_options

if TYPE_CHECKING:
    from ..data.corpus import Corpus
    from ..translation.translator import Translator

logger = logging.getLogger(__name__)

KEY_VARIABLE = "RNNSEARCH_API_KEY"
_NO_LANGUAGES = "qaa", "qab"  # codes for private use


def add_arguments(parser: ArgumentParser) -> None:
    add_translator_options(parser, help="a saved model's folder, or a Hub id; repeat it for more language pairs")
    add_reference_options(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=5000, help="0 takes any free one (default: %(default)s)")
    parser.add_argument(
        "--max_request_bytes",
        type=int,
        default=MAX_REQUEST_BYTES,
        help="a larger request is refused (default: %(default)s)",
    )
    parser.add_argument(
        "--max_queue", type=int, default=MAX_QUEUE, help="requests that may wait at once (default: %(default)s)"
    )
    parser.add_argument(
        "--allow_origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="let the web pages of this origin, such as https://example.org, call the server; repeat it for more",
    )
    parser.epilog = f"If {KEY_VARIABLE} is set, a request to translate or detect must give it as api_key."


def _corpora(files: list[str] | None, translators: list["Translator"]) -> Iterator[tuple["Translator", "Corpus"]]:
    """Each model whose languages the file has. A file that names no languages is for the first model."""
    if not files:
        return
    from ..data.corpus import read_corpus

    def read(languages: tuple[str | None, str | None]) -> "Corpus | None":
        with suppress(InputError):
            corpus = read_corpus(files, *languages)
            return corpus if any(row.source for row in corpus.rows()) else None
        return None

    names_languages = len(translators) > 1 and not read(_NO_LANGUAGES)
    found = [(each, corpus) for each in translators if names_languages and (corpus := read(each.languages))]
    for translator, corpus in found or [(translators[0], read_corpus(files, *translators[0].languages))]:
        logger.info(f"Using {corpus.name} for {' to '.join(map(str, translator.languages))}")
        yield translator, corpus


def run(arguments: Namespace) -> None:
    require_extra()
    from ..server.running import listen, run_app
    from ..translation.translator import Translator

    if (key := os.environ.get(KEY_VARIABLE)) == "":
        raise InputError(f"{KEY_VARIABLE} is empty. Give it a key, or unset it.")
    origins = parse_origins(arguments.allow_origin)
    with listen(arguments.host, arguments.port) as listening:
        names, options = arguments.model or [chosen_model(None)], translator_options(arguments)
        translators = [Translator.from_pretrained(name, **options) for name in names]
        app = build_app(translators, key, arguments.max_request_bytes, arguments.max_queue, origins)
        for translator, corpus in _corpora(arguments.glossary, translators):
            translator.use_references(corpus, None)
        for translator, corpus in _corpora(arguments.memory, translators):
            translator.use_references(None, corpus)
        run_app(app, listening)
