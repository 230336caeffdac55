"""Score a model on a test corpus with BLEU and chrF."""

import json
from argparse import ArgumentParser, Namespace

from ..data.corpus import read_corpus
from ..evaluation.metrics import TOKENIZERS
from ..evaluation.scoring import evaluate_model
from .options import CORPUS, add_layout_options, add_translator_options, layout_options, load_translator


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--test_file", required=True, help="one file of pairs, or two parallel files", **CORPUS)
    parser.add_argument("--tokenize", choices=TOKENIZERS, help="sacreBLEU's (default: 13a, or by target language)")
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    add_translator_options(parser)
    add_layout_options(parser)


def run(arguments: Namespace) -> None:
    translator, options = load_translator(arguments), layout_options(arguments)
    for name in ("source_lang", "target_lang"):
        options[name] = options[name] or getattr(translator.model.config, name)
    scores = evaluate_model(translator, read_corpus(arguments.test_file, **options), arguments.tokenize)
    if arguments.json:
        print(json.dumps(scores))
    else:
        print(
            f"BLEU {scores['bleu']:.2f}  {scores['signature']}\nchrF {scores['chrf']:.2f}  {scores['chrf_signature']}"
        )
