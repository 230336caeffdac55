"""A continued model's scores on each validation corpus, before and after, so that forgetting does not pass unseen."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from ..evaluation.metrics import score_translations
from .validation import Pair, fast_translator, without_notices

logger = logging.getLogger(__name__)

MOST_COMPARED = 1000  # pairs of each corpus
_FORGOTTEN = 3.0  # points of chrF

Scores = dict[str, dict[str, float]]  # by corpus


def score_each(model: Any, tokenizer: Any, corpora: Mapping[str, Sequence[Pair]], tokenize: str) -> Scores:
    translator, found = fast_translator(model, tokenizer, num_beams=1), {}
    for name, pairs in corpora.items():
        _, sources, targets = zip(*pairs[:: -(-len(pairs) // MOST_COMPARED)], strict=True)
        with without_notices():
            scores = score_translations(translator.translate(sources), list(targets), tokenize)
        found[name] = {key: scores[key] for key in ("bleu", "chrf", "pairs")}
    return found


def report_change(before: Scores, after: Scores, same_languages: bool) -> None:
    for name, old in before.items():
        new = after[name]
        change = f"{name}: BLEU {old['bleu']:.1f} before and {new['bleu']:.1f} after"
        change += f", chrF {old['chrf']:.1f} and {new['chrf']:.1f}"
        if same_languages and new["chrf"] < old["chrf"] - _FORGOTTEN:
            logger.warning(
                f"The model has got worse on {change}. To keep more, add such pairs as another --train_file."
            )
        else:
            logger.info(f"Validation on {change}")
    if same_languages and len(before) == 1:
        logger.info("To see what the model forgets, add pairs like its old ones as another --validation_file.")
