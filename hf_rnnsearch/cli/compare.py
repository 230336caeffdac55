"""Compare models on one test corpus, with confidence intervals and a paired bootstrap test against the first."""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import TYPE_CHECKING

from ..runtime.streams import write_lines
from .options import add_test_options, band_width, open_translator, read_corpus_for

if TYPE_CHECKING:
    from ..translation.translator import Translator


def add_arguments(parser: ArgumentParser) -> None:
    add_test_options(parser, nargs="+", action="extend", help="folders or Hub ids; the first is the baseline")


def _open_all(arguments: Namespace) -> dict[str, "Translator"]:
    translators, seen = {}, Counter[str]()
    for name in arguments.model:
        seen[name] += 1
        translators[name if seen[name] == 1 else f"{name} ({seen[name]})"] = open_translator(arguments, name)
    return translators


def run(arguments: Namespace) -> None:
    width, translators = band_width(arguments), _open_all(arguments)
    corpus = read_corpus_for(translators[arguments.model[0]], arguments.test_file, arguments)

    from ..evaluation.scoring import compare_models
    from ..views.plots import plot_by_length
    from ..views.tables import comparison_table, length_table

    results = compare_models(translators, corpus, tokenize=arguments.tokenize, by_length=width)
    baseline = results[arguments.model[0]]
    report = [
        comparison_table(results),
        f"\n± is the 95% interval over {baseline['pairs']:,} pairs, and p is against the first model.",
        f"BLEU {baseline['signature']}\nchrF {baseline['chrf_signature']}",
    ]
    if width:
        report += [f"\n{name}\n\n{length_table(scores['by_length'])}" for name, scores in results.items()]
    write_lines([json.dumps(results)] if arguments.json else report)
    if arguments.plot:
        plot_by_length(results, arguments.plot)
