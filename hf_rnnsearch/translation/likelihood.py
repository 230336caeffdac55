"""The log-probability of given translations."""

import itertools
import logging
import math
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch.nn import functional

from .batches import WINDOW_BATCHES, longest_first, padded
from .translator import MOST_TOKENS, Translator

logger = logging.getLogger(__name__)

_BATCH_LOGITS = 2**24

_Encoded = tuple[list[int], list[int]]


def score_pairs(
    translator: Translator,
    pairs: Iterable[tuple[str, str]],
    *,
    per_token: bool = False,
    line_numbers: Iterable[int] | None = None,
) -> Iterator[float]:
    """Yield log p(target | source) for each pair, in order. Each side is read whole, as one sentence.

    Args:
        translator: The model or ensemble.
        pairs: Sources and targets.
        per_token: Divide by the number of target tokens, the end token included.
        line_numbers: Those to use in notices. By default, the pairs count from 1.
    """
    encoded = _encode(translator.tokenizer, pairs, itertools.count(1) if line_numbers is None else line_numbers)
    while window := list(itertools.islice(encoded, translator.batch_size * WINDOW_BATCHES)):
        scores = [-math.inf] * len(window)
        lengths = {index: max(map(len, sides)) for index, sides in enumerate(window) if _fits(sides)}
        for batch in longest_first(lengths, translator.batch_size, _BATCH_LOGITS // translator.model.config.vocab_size):
            for index, score in zip(batch, _summed(translator.model, [window[index] for index in batch]), strict=True):
                scores[index] = score / len(window[index][1]) if per_token else score
        yield from scores


def _fits(sides: _Encoded) -> bool:
    return max(map(len, sides)) - 1 <= MOST_TOKENS


def _encode(tokenizer: Any, pairs: Iterable[tuple[str, str]], numbers: Iterable[int]) -> Iterator[_Encoded]:
    noticed = False
    for number, (source, target) in zip(numbers, pairs, strict=False):
        encoded = tokenizer(source, text_target=target, verbose=False)
        sides = encoded["input_ids"], encoded["labels"]
        if not _fits(sides):
            logger.warning(f"Line {number} has a side of more than {MOST_TOKENS:,} tokens, so its score is -inf.")
        elif not noticed and any(tokenizer.unk_token_id in side for side in sides):
            noticed = True
            logger.warning(f"Line {number} is the first with a word or character that is scored as the unknown token.")
        yield sides


@torch.no_grad()
def _summed(model: Any, pairs: list[_Encoded]) -> list[float]:
    ids, labels = (padded(side, model) for side in zip(*pairs, strict=True))
    logits = model(input_ids=ids, decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels)).logits
    losses = functional.cross_entropy(
        logits.flatten(0, 1).float(), labels.flatten(), ignore_index=model.config.pad_token_id, reduction="none"
    )
    return (-losses.view_as(labels).sum(1)).tolist()
