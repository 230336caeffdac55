"""The log-probability of given translations."""

import itertools
import logging
import math
from collections.abc import Iterable, Iterator

from ..runtime.errors import whole_text
from ..runtime.line_translator import WINDOW_BATCHES
from ..text.engine import is_surely_over
from ..text.examples import mask_pair
from ..text.layer import MAX_LENGTH
from ..text.tokens import UNKNOWN
from .translator import Translator

logger = logging.getLogger(__name__)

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
    encoded = _encode(translator, pairs, itertools.count(1) if line_numbers is None else line_numbers)
    while window := list(itertools.islice(encoded, translator.batch_size * WINDOW_BATCHES)):
        scores = [-math.inf] * len(window)
        fitting = {index: sides for index, sides in enumerate(window) if sides}
        forced = translator.backend.score(list(fitting.values()))
        for (index, sides), (score, _) in zip(fitting.items(), forced, strict=True):
            scores[index] = score / len(sides[1]) if per_token else score
        yield from scores


def encode_pair(translator: Translator, source: str, target: str) -> _Encoded:
    """The tokens of a pair as the model learned such pairs: masked, or as they are written."""
    layer = translator.text_layer
    if layer.rules.from_training and max(len(source), len(target)) <= 10 * MAX_LENGTH:
        source, target = mask_pair(layer.masker, source, target)
    source, target = layer.source.with_known_signs(layer.prefix + source), layer.target.with_known_signs(target)
    return layer.source.tokenizer.encode(source).ids, layer.target.tokenizer.encode(target).ids


def _encode(
    translator: Translator, pairs: Iterable[tuple[str, str]], numbers: Iterable[int]
) -> Iterator[_Encoded | None]:
    noticed = False
    for number, (source, target) in zip(numbers, pairs, strict=False):
        texts = whole_text(source, f"Line {number}"), whole_text(target, f"Line {number}")
        sides = None if is_surely_over(MAX_LENGTH, *texts) else encode_pair(translator, *texts)
        if sides is None or max(map(len, sides)) - 1 > MAX_LENGTH:
            sides = None
            logger.warning(f"Line {number} has a side of more than {MAX_LENGTH:,} tokens, so its score is -inf.")
        elif not noticed and any(UNKNOWN in side for side in sides):
            noticed = True
            logger.warning(f"Line {number} is the first with a word or character that is scored as the unknown token.")
        yield sides
