"""Translates and scores held-out pairs, shared among the processes."""

import itertools
import logging
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from accelerate.utils import gather_object

from ...evaluation.metrics import score_translations
from ...model.padding import IGNORED, pad
from ...translation.likelihood import encode_pair
from ...translation.translator import Translator
from ..scoring import AS_ONE_SENTENCE, Pair, fast_translator, mean_score, without_notices
from ..settings.table import METRICS
from .budget import Budget
from .processes import largest_of_all

logger = logging.getLogger(__name__)

_CHUNK = 256
_TIME_SHARE = 0.015  # of a timed run, for one validation
_SHORTEST_LIMIT = 3.0  # seconds


class Validation:
    """Scores a model on each named corpus, against its references as written, never as the vocabulary spells them."""

    def __init__(self, corpora: Mapping[str, Sequence[Pair]], tokenize: str, budget: Budget) -> None:
        self.names, self.tokenize, self.budget = list(corpora), tokenize, budget
        # Shuffled, and taken from the corpora in turn, so that any first part is a fair sample of each.
        shuffled = [[(name, pair) for pair in pairs] for name, pairs in corpora.items()]
        for corpus in shuffled:
            random.Random(0).shuffle(corpus)
        self._named = [each for turn in itertools.zip_longest(*shuffled) for each in turn if each]
        self.pairs = [pair for _, pair in self._named]

    def __len__(self) -> int:
        return len(self.pairs)

    def score(self, model: Any, tokenizer: Any, args: Any, alone: bool = False) -> dict[str, Any]:
        """The scores of `score_translations`, and the unsmoothed `loss`. Of several `corpora`, their means.

        The processes share the pairs, unless this one is `alone`.
        """
        started, budget = time.monotonic(), self.budget
        translator = fast_translator(
            model,
            tokenizer,
            num_beams=args.generation_num_beams,
            batch_size=args.per_device_eval_batch_size,
            max_new_tokens=args.generation_max_length and args.generation_max_length - 1,
            **AS_ONE_SENTENCE,
        )
        # A timed run's first validation finds out how many pairs there is time for. Later ones use the same.
        limit = (
            None
            if budget.seconds is None or budget.validation_pairs
            else max(_TIME_SHARE * budget.seconds, _SHORTEST_LIMIT)
        )
        pairs = self._named[: budget.validation_pairs]
        size = len(pairs) if limit is None else _CHUNK * args.world_size
        outputs, losses = [], []
        for start in range(0, len(pairs), size):
            share = pairs[start : start + size][args.process_index :: 1 if alone else args.world_size]
            with without_notices():
                translations = translator.translate(source for _, (_, source, _) in share)
            outputs += [(name, text, target) for text, (name, (_, _, target)) in zip(translations, share, strict=True)]
            for name in self.names:
                chosen = [pair for other, pair in share if other == name]
                losses += [
                    (name, *each) for each in _losses(model.eval(), translator, chosen, args.per_device_eval_batch_size)
                ]
            late = limit is not None and largest_of_all([time.monotonic() - started], args)[0] > limit
            if late and start + size < len(pairs):
                logger.warning(
                    f"To keep to --max_minutes, validation uses {start + size:,} of its {len(pairs):,} pairs."
                )
                break

        if not alone:
            outputs, losses = gather_object(outputs), gather_object(losses)
        found = {name: self._scores(name, outputs, losses) for name in self.names}
        budget.validation_pairs, budget.validation_seconds = len(outputs), time.monotonic() - started
        if len(found) == 1:
            return found[self.names[0]]
        means = {metric: mean_score(found, metric) for metric in METRICS}
        return means | {"pairs": len(outputs), "corpora": found}

    def _scores(self, name: str, outputs: list[tuple[str, str, str]], losses: list[Any]) -> dict[str, Any]:
        texts, targets = zip(*(output[1:] for output in outputs if output[0] == name), strict=True)
        loss, tokens = map(sum, zip(*(each[1:] for each in losses if each[0] == name), strict=True))
        return score_translations(list(texts), list(targets), self.tokenize) | {"loss": loss / tokens}


@torch.no_grad()
def _losses(model: Any, translator: Translator, pairs: Sequence[Pair], size: int) -> Iterator[tuple[float, int]]:
    pairs = sorted(pairs, key=lambda pair: len(pair[2]))
    for start in range(0, len(pairs), size):
        sources, targets = zip(
            *(encode_pair(translator, *pair[1:]) for pair in pairs[start : start + size]), strict=True
        )
        ids, labels = pad(sources, model.config.pad_token_id), pad(targets, IGNORED)
        output = model(ids.to(model.device), labels=labels.to(model.device), loss_only=True, num_items_in_batch=1)
        yield output.loss.item(), int((labels != IGNORED).sum())
