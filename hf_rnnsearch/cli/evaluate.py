"""Score a model on a test corpus with BLEU, chrF and error rates."""

import json
from argparse import ArgumentParser, Namespace

from ..runtime.streams import write_lines
from .options import add_reference_options, add_test_options, band_width, open_translator, read_corpus_for


def add_arguments(parser: ArgumentParser) -> None:
    add_test_options(parser)
    add_reference_options(parser)


def run(arguments: Namespace) -> None:
    width, translator = band_width(arguments), open_translator(arguments, arguments.model)

    from ..evaluation.scoring import evaluate_model
    from ..views.plots import plot_by_length
    from ..views.tables import length_table

    corpus = read_corpus_for(translator, arguments.test_file, arguments)
    scores = evaluate_model(translator, corpus, tokenize=arguments.tokenize, by_length=width)
    report = [
        f"BLEU {scores['bleu']:.2f}  {scores['signature']}",
        f"chrF {scores['chrf']:.2f}  {scores['chrf_signature']}",
        "Error rates: {wer:.2f}% of words, {cer:.2f}% of characters, {ser:.2f}% of lines".format(**scores),
        "Copying the source would score BLEU {bleu:.2f} and chrF {chrf:.2f}, with error rates of {wer:.2f}%, "
        "{cer:.2f}% and {ser:.2f}%".format(**scores["copy"]),
    ]
    if width:
        report.append(f"\n{length_table(scores['by_length'])}")
    write_lines([json.dumps(scores)] if arguments.json else report)
    if arguments.plot:
        plot_by_length({" + ".join(arguments.model): scores}, arguments.plot)
