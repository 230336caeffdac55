"""Word links from trained models, in one direction or two."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data.batches import LengthBatches
from ..data.languages import UNNAMED, contradicts
from ..engines.folder import local_folder
from ..engines.forcing import attention
from ..engines.loading import load_model
from ..model.links import word_weights
from ..model.padding import padded
from ..runtime.errors import InputError, require_attention, whole_text
from ..text.engine import is_surely_over
from ..text.tokens import Link, TokenizedText
from . import hmm
from .evidence import Evidence, probabilities
from .joining import THRESHOLD, join
from .methods import AGREE, FORWARD, INTERSECT, method_number
from .table import MAX_ALIGNED, TABLE_FILE, LinkTable, opened_counts

logger = logging.getLogger(__name__)

_MAX_UNKNOWN_SHARE = 0.1  # with more unknown tokens, the user is warned
_CHUNK, _BATCH_TOKENS = 4000, 4000
# Chosen on the first 100 gold sentences of the Hansards; docs/alignment.md has the method.
_ATTENTION_POWER, _ATTENTION_FLOOR = 0.25, 0.05
_GUIDED_THRESHOLD = 0.4


def _load_counts(model: str | os.PathLike[str], config: Any) -> Evidence | None:
    """The counts of a model's folder or Hub id, if it has any."""
    if not (path := local_folder(model, TABLE_FILE) / TABLE_FILE).exists():
        return None
    with opened_counts(path, "Restore it from a copy.") as tensors:
        table = LinkTable.of(tensors, (config.source_vocab_size, config.vocab_size))
    return Evidence.of(table)


@dataclass
class Direction:
    """A model, and the link counts that `train_aligner` left beside it, if any."""

    model: Any
    tokenizer: Any
    counts: Evidence | None = None

    @classmethod
    def load(cls, name: str | os.PathLike[str], attention_only: bool) -> "Direction":
        model, tokenizer = load_model(name)
        require_attention(model.config.attention != "none")
        counts = None if attention_only else _load_counts(name, model.config)
        if counts is None and not attention_only:
            logger.info(f"{name} has no link counts, so it aligns by raw attention, which is less accurate.")
        return cls(model, tokenizer, counts)

    @property
    def threshold(self) -> float:
        """The weight under which a word gets no link. Attention says how sure a link is only if it was guided."""
        if self.counts:
            return THRESHOLD
        return _GUIDED_THRESHOLD if self.model.config.guided_alignment else 0.0

    def weights(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[Tensor | None], float]:
        """Each pair's `word_weights`, or None if it is too long, and the share of the tokens that are unknown."""
        sources = [TokenizedText.encode(self.tokenizer, source) for source, _ in pairs]
        targets = [TokenizedText.encode(self.tokenizer, target, target=True) for _, target in pairs]
        tokens = [id for sentence in (*sources, *targets) for id in sentence.ids]
        lengths = np.array([[len(sentence.ids) for sentence in side] for side in (sources, targets)], dtype=np.int64)
        fitting = np.flatnonzero(lengths.max(0) - 1 <= MAX_ALIGNED)
        found: list[Tensor | None] = [None] * len(pairs)
        for batch in LengthBatches((lengths[0, fitting], lengths[1, fitting]), _BATCH_TOKENS, True, 0):
            indices = fitting[batch].tolist()
            weights = self._token_weights(*([side[index].ids for index in indices] for side in (sources, targets)))
            for index, each in zip(indices, weights, strict=True):
                found[index] = word_weights(each, sources[index], targets[index])
        return found, tokens.count(self.tokenizer.unk_token_id) / max(1, len(tokens))

    def _token_weights(self, sources: list[list[int]], targets: list[list[int]]) -> list[Tensor]:
        ids, labels = padded(sources, self.model), padded(targets, self.model)
        weights = attention(self.model, ids, labels).float().cpu()
        if self.counts is None:
            return list(weights)
        found = []
        for source, target, alpha in zip(sources, targets, weights.numpy(), strict=True):
            emitted = probabilities(self.counts, np.array(source, np.int32), np.array(target, np.int32))[0]
            # Attention weighs each link against an even spread, so a model that has learned nothing changes nothing.
            favour = alpha[: len(target), : len(source)] * len(source) * (1 - _ATTENTION_FLOOR) + _ATTENTION_FLOOR
            emitted *= favour**_ATTENTION_POWER
            found.append(hmm.posteriors(emitted, self.counts.empty[target], self.counts.jumps, np.empty(0)))
        return list(map(torch.from_numpy, found))


class Aligner:
    """Links the words of sentence pairs. Make one with `from_pretrained` or `train_aligner`."""

    def __init__(self, forward: Direction, reverse: Direction | None = None) -> None:
        self._forward, self._reverse = forward, reverse

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str],
        reverse_model: str | os.PathLike[str] | None = None,
        *,
        attention_only: bool = False,
    ) -> "Aligner":
        """Load from folders or Hub ids.

        Args:
            model: Translates the pairs' sources into their targets.
            reverse_model: Translates the other way. With it, a link needs the support of both.
            attention_only: Leave unused the link counts that `train_aligner` saved with the models.
        """
        forward = Direction.load(model, attention_only)
        if forward.model.config.source_lang == UNNAMED[1]:
            logger.warning(f"{model} is an aligner's reverse model, so each pair must have its sides exchanged.")
        if reverse_model is None:
            return cls(forward)
        reverse = Direction.load(reverse_model, attention_only)
        there, back = ((side.model.config.source_lang, side.model.config.target_lang) for side in (forward, reverse))
        if (all(there) and there == back != back[::-1]) or contradicts(there[::-1], back):
            raise InputError(
                f"{reverse_model} translates {back[0]} to {back[1]}. "
                f"Give a reverse model from {there[1]} to {there[0]}."
            )
        return cls(forward, reverse)

    @property
    def languages(self) -> tuple[str | None, str | None]:
        """The source's and the target's code, if the model was given any."""
        config = self._forward.model.config
        source, target = (None if code in UNNAMED else code for code in (config.source_lang, config.target_lang))
        return source, target

    def align(self, pairs: Iterable[tuple[str, str]], symmetrize: str | None = None) -> Iterator[list[Link]]:
        """For each (source, target), its (source word, target word) links. Words are those of `str.split`.

        A pair that is blank on either side has no links. Nor has one that is too long, which is warned of.

        Args:
            symmetrize: How to join two directions, as the flag of `rnnsearch align` does.
        """
        if symmetrize is not None:
            method = method_number(symmetrize)
        elif self._reverse is None:
            method = FORWARD
        else:
            method = AGREE if self._forward.counts and self._reverse.counts else INTERSECT
        if method != FORWARD and not self._reverse:
            raise InputError(f"--symmetrize {symmetrize} needs both directions. Give --reverse_model too.")
        return self._align(pairs, method)

    def _align(self, pairs: Iterable[tuple[str, str]], method: int) -> Iterator[list[Link]]:
        numbered, has_warned = enumerate(pairs, 1), False
        while chunk := dict(itertools.islice(numbered, _CHUNK)):
            # A no-break space separates words here, though the tokenizer would keep it as a character.
            spaced = {number: (" ".join(s.split()), " ".join(t.split())) for number, (s, t) in chunk.items()}
            filled = {n: pair for n, pair in spaced.items() if all(whole_text(side, f"Pair {n}") for side in pair)}
            whole = {number: pair for number, pair in filled.items() if not is_surely_over(MAX_ALIGNED, *pair)}
            there, unknown = self._forward.weights(list(whole.values()))
            turned = [(target, source) for source, target in whole.values()]
            back, unknown_back = self._reverse.weights(turned) if self._reverse else (there, unknown)
            if not has_warned and (share := max(unknown, unknown_back)) > _MAX_UNKNOWN_SHARE:
                has_warned = True
                logger.warning(f"The model does not know {share:.0%} of the tokens. Check the languages and the case.")
            links = {}
            for number, forward, reverse in zip(whole, there, back, strict=True):
                if forward is not None and reverse is not None:
                    links[number] = self._join(forward, reverse, method)
            for number in sorted(filled.keys() - links.keys()):
                logger.warning(f"Pair {number} has over {MAX_ALIGNED:,} tokens and gets no links. Split it.")
            yield from (links.get(number, []) for number in chunk)

    def _join(self, forward: Tensor, reverse: Tensor, method: int) -> list[Link]:
        there = forward[:, :-1]
        back = reverse[:, :-1] if self._reverse else there.T
        directions = self._forward, self._reverse or self._forward
        thresholds = [THRESHOLD if method == AGREE else direction.threshold for direction in directions]
        links = join(np.ascontiguousarray(there), np.ascontiguousarray(back), method, *thresholds)
        return [(source, target) for source, target in np.argwhere(links).tolist()]
