"""Translates and scores held-out pairs, shared among the processes."""

import logging
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import torch
from accelerate.utils import gather_object

from ..errors import InputError
from ..evaluation.metrics import score_translations
from ..model.padding import IGNORED, pad
from ..text.layer import MOST_TOKENS
from ..translation import stream
from ..translation.likelihood import encode_pair
from ..translation.translator import Translator
from .budget import Budget
from .callbacks import largest_of_all

logger = logging.getLogger(__name__)

Pair = tuple[int, str, str]  # its line, source and target

_CHUNK = 256
_TIME_SHARE = 0.015  # of a timed run, for one validation
_SHORTEST_LIMIT = 3.0  # seconds


@contextmanager
def _without_notices() -> Iterator[None]:
    """A model in training often runs on to the length limit, and a notice for each line would bury the log."""
    before, stream.logger.disabled = stream.logger.disabled, True
    try:
        yield
    finally:
        stream.logger.disabled = before


def fast_translator(model: Any, tokenizer: Any, **options: Any) -> Translator:
    """In fp32, by the faster engine if it serves."""
    with suppress(InputError):
        return Translator(model, tokenizer, engine="onnx", **options)
    return Translator(model, tokenizer, **options)


class Validation:
    """Scores a model on `pairs` against their references as written, never as the vocabulary would spell them."""

    def __init__(self, pairs: Sequence[Pair], tokenize: str, budget: Budget) -> None:
        self.pairs, self.tokenize, self.budget = list(pairs), tokenize, budget
        random.Random(0).shuffle(self.pairs)  # so that any first part is a fair sample

    def __len__(self) -> int:
        return len(self.pairs)

    def score(self, model: Any, tokenizer: Any, args: Any) -> dict[str, Any]:
        """The scores of `score_translations`, and the unsmoothed `loss`."""
        started, budget = time.monotonic(), self.budget
        translator = fast_translator(
            model,
            tokenizer,
            num_beams=args.generation_num_beams,
            batch_size=args.per_device_eval_batch_size,
            split=False,
            max_source_length=MOST_TOKENS,
            max_new_tokens=args.generation_max_length and args.generation_max_length - 1,
        )
        # A timed run's first validation finds out how many pairs there is time for. Later ones use the same.
        limit = (
            None
            if budget.seconds is None or budget.validation_pairs
            else max(_TIME_SHARE * budget.seconds, _SHORTEST_LIMIT)
        )
        pairs = self.pairs[: budget.validation_pairs]
        size = len(pairs) if limit is None else _CHUNK * args.world_size
        outputs, loss, tokens = [], 0.0, 0
        for start in range(0, len(pairs), size):
            own = pairs[start : start + size][args.process_index :: args.world_size]
            with _without_notices():
                translations = translator.translate(source for _, source, _ in own)
            outputs += [(text, target) for text, (_, _, target) in zip(translations, own, strict=True)]
            for batch_loss, batch_tokens in _losses(model.eval(), translator, own, args.per_device_eval_batch_size):
                loss, tokens = loss + batch_loss, tokens + batch_tokens
            late = limit is not None and largest_of_all([time.monotonic() - started], args)[0] > limit
            if late and start + size < len(pairs):
                logger.warning(
                    f"To keep to --max_minutes, validation uses {start + size:,} of its {len(pairs):,} pairs."
                )
                break

        shares = gather_object([(outputs, loss, tokens)])
        outputs = [output for share in shares for output in share[0]]
        scores = score_translations([text for text, _ in outputs], [target for _, target in outputs], self.tokenize)
        budget.validation_pairs, budget.validation_seconds = len(outputs), time.monotonic() - started
        return scores | {"loss": sum(share[1] for share in shares) / sum(share[2] for share in shares)}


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
