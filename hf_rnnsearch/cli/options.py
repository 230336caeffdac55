"""Flags that several commands share."""

import logging
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from ..bundled import bundled_model
from ..evaluation import TOKENIZERS
from ..runtime.files import check_output
from ..text.engine import MAX_BEAMS
from ..translation.choices import Choices, EngineChoice, PrecisionChoice

if TYPE_CHECKING:
    from ..data.corpus import Corpus
    from ..translation.translator import Translator

logger = logging.getLogger(__name__)

CORPUS: dict[str, Any] = {"nargs": "+", "metavar": "CORPUS"}
_BAND_WIDTH = 10


def add_layout_options(parser: ArgumentParser) -> None:
    parser.add_argument("--source_lang", help="the source language's code, by which its column is found")
    parser.add_argument("--target_lang", help="the target language's code")
    parser.add_argument("--source_column", help="the source's column: a name, or a number from 1")
    parser.add_argument("--target_column", help="the target's column")
    parser.add_argument("--tag_column", help="a column, such as V;IND;PRS, to put before the source as tags")
    parser.add_argument("--encoding", default="utf-8", help="of text files (default: utf-8)")
    parser.add_argument("--delimiter", help="of a table, where it cannot be told from the file")


def layout_options(arguments: Namespace, languages: Sequence[str | None] = (None, None)) -> dict[str, Any]:
    """The options of `read_corpus`. `languages` are a model's, which serve unless flags name others."""
    from ..data.layout import READING_OPTIONS

    options = {name: getattr(arguments, name) for name in READING_OPTIONS}
    source, target = arguments.source_lang or languages[0], arguments.target_lang or languages[1]
    return options | {"source_lang": source, "target_lang": target}


def read_corpus_for(translator: "Translator", files: list[str], arguments: Namespace) -> "Corpus":
    from ..data.corpus import read_corpus
    from ..data.languages import contradicts

    source, target = languages = translator.languages
    if contradicts(languages, (arguments.source_lang, arguments.target_lang)):
        logger.warning(f"The model translates {source} to {target}. Check --model, --source_lang and --target_lang.")
    return read_corpus(files, **layout_options(arguments, languages))


class Once(Action):
    """For a `--model` that cannot be an ensemble: argparse would keep the last in silence."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"this command takes only one {flag}")
        setattr(namespace, self.dest, value)


ONE_MODEL: dict[str, Any] = {"action": Once, "help": "a saved model's folder, or a Hub id"}


def add_class_option(parser: ArgumentParser) -> None:
    parser.add_argument("--model_class", metavar="MODULE:CLASS", help="your own subclass, if one saved the model")


def add_model_options(parser: ArgumentParser, engines: bool = True, **model: Any) -> None:
    """`model` holds any changes to the flag `--model`. Unless it sets `required`, the bundled model stands in."""
    model = {"action": "append", "help": f"{ONE_MODEL['help']}; repeat it for an ensemble"} | model
    if "required" not in model:
        model["help"] += " (default: the bundled English to French model)"
    parser.add_argument("--model", **model)
    add_class_option(parser)
    if engines:
        parser.add_argument("--device", default="cpu", help="a torch device (default: cpu)")
        parser.add_argument(
            "--engine",
            choices=get_args(EngineChoice),
            default="auto",
            help="auto takes ONNX Runtime for one model on the CPU, and otherwise torch (default: auto)",
        )


def add_translator_options(
    parser: ArgumentParser, precision: str = "auto", documents: bool = True, **model: Any
) -> None:
    add_model_options(parser, **model)
    parser.add_argument("--num_beams", type=int, help=f"from 1 (greedy) to {MAX_BEAMS} (default: the model's)")
    parser.add_argument("--max_new_tokens", type=int, help="the longest output (default: by the source's length)")
    parser.add_argument("--length_penalty", type=float, help="above 1 favours longer outputs (default: the model's)")
    parser.add_argument(
        "--precision",
        choices=get_args(PrecisionChoice),
        default=precision,
        help="auto is the fastest: int8, with the shortlist. fp32 is exact (default: %(default)s)",
    )
    parser.add_argument(
        "--no_protect",
        dest="protect",
        action="store_false",
        help="let the model rewrite numbers, addresses, placeholders, tags and names",
    )
    parser.add_argument(
        "--keep", action="append", metavar="REGEX", help="more text that must come out as it went in; may be repeated"
    )
    parser.add_argument("--prefix", metavar="TEXT", help="put this, such as the tag <2fr>, before each sentence")
    if documents:
        parser.add_argument("--batch_size", type=int, default=32, help="sentences searched at once (default: 32)")
        parser.add_argument("--no_split", dest="split", action="store_false", help="take each line as one sentence")
        parser.add_argument("--max_source_length", type=int, help="split longer sentences (default: the model's)")


def add_raw_option(parser: ArgumentParser) -> None:
    parser.add_argument("--raw", action="store_true", help="only the tokenizer and generate()'s search: no text layer")


def add_reference_options(parser: ArgumentParser) -> None:
    parser.add_argument("--glossary", help="terms that must come out as given, in any format of corpus", **CORPUS)
    parser.add_argument("--memory", help="texts whose translations are known, in any format of corpus", **CORPUS)


def add_test_options(parser: ArgumentParser, **model: Any) -> None:
    parser.add_argument("--test_file", required=True, help="one file of pairs, or two parallel files", **CORPUS)
    parser.add_argument("--tokenize", choices=TOKENIZERS, help="sacreBLEU's (default: 13a, or by target language)")
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    parser.add_argument(
        "--by_length",
        nargs="?",
        type=int,
        const=_BAND_WIDTH,
        metavar="WIDTH",
        help="also score each band of source lengths (default width: %(const)s)",
    )
    parser.add_argument("--plot", type=Path, help="draw the scores by length in this .png, .svg or .pdf file")
    model.setdefault("required", True)
    add_translator_options(parser, **model)
    add_raw_option(parser)
    add_layout_options(parser)


def band_width(arguments: Namespace) -> int | None:
    """The width for `--by_length`, which `--plot` implies. A plot that could not be written is refused now."""
    if arguments.plot is None:
        return arguments.by_length
    from ..views.plots import check_plot_format

    check_plot_format(arguments.plot)
    check_output(arguments.plot, arguments.test_file, "--plot")
    return _BAND_WIDTH if arguments.by_length is None else arguments.by_length


def chosen_model(model: Any) -> Any:
    if model is None:
        logger.info("No --model given: using the bundled English to French model")
    return bundled_model() if model is None else model


def translator_options(arguments: Namespace) -> dict[str, Any]:
    names = {"device", *(field.name for field in fields(Choices))}
    return {name: value for name, value in vars(arguments).items() if name in names}


def open_translator(arguments: Namespace, model: str | list[str] | None) -> "Translator":
    from ..translation.translator import Translator

    translator = Translator.from_pretrained(chosen_model(model), **translator_options(arguments))
    if any(files := [getattr(arguments, name, None) for name in ("glossary", "memory")]):
        from ..data.corpus import read_corpus

        translator.use_references(*(read_corpus(paths, *translator.languages) if paths else None for paths in files))
    beam = f"beam {translator.num_beams} and " if "num_beams" in arguments else ""
    logger.info(f"Using the {translator.engine} engine, with {beam}matrix products in {translator.precision}")
    return translator
