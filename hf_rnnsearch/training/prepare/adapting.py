"""Fits a trained model's vocabularies to a new corpus. A new token starts from what its old pieces knew."""

import copy
import itertools
import logging
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

from ...data.corpus import Corpus
from ...data.growing import grown
from ...data.languages import contradicts
from ...data.vocabulary import relearned
from ...model.tokenization_rnnsearch import RNNSearchTokenizer
from ...text.marks import SLOTS, TERM_ROLES
from ...text.tags import Tags, tag_token
from ...text.tokens import UNKNOWN, stand_ins

logger = logging.getLogger(__name__)

_NOISE = 0.3  # as a share of the old rows' spread. It tells apart tokens that start from the same pieces
_BIAS_MARGIN = 2.0  # a new token starts less likely than its pieces, so that it spoils nothing before it is learned
_LIKE = str.maketrans({slot: SLOTS["word"][0] for role in TERM_ROLES for slot in SLOTS[role]})


def changed_sides(before: Any, settings: dict[str, Any]) -> list[bool]:
    """Whether the source's language, and the target's, is another than in the config `before`."""
    return [contradicts([getattr(before, name)], [settings[name]]) for name in ("source_lang", "target_lang")]


def _pieces(old: Tokenizer, new: Tokenizer) -> list[list[int] | int]:
    """For each new id, the old id of the same token, or else the old pieces that spell it."""
    ids, like = old.get_vocab(), _LIKE | stand_ins(old)

    def spelled(token: str) -> list[int]:
        return [piece.id for piece in old.model.tokenize(token.translate(like)) if piece.id > UNKNOWN]

    tokens = map(new.id_to_token, range(new.get_vocab_size()))
    return [ids[token] if token in ids else spelled(token) for token in tokens]


def _rows(old: Tensor, pieces: list[list[int] | int], generator: torch.Generator) -> Tensor:
    """A token that no old piece spells starts from the mean of them all."""
    mean = old.mean(0)
    rows = torch.stack([old[ids] if isinstance(ids, int) else old[ids].mean(0) if ids else mean for ids in pieces])
    new = torch.tensor([not isinstance(ids, int) for ids in pieces])
    if old.ndim == 1:
        return rows - _BIAS_MARGIN * new
    return rows + _NOISE * old.std(0) * new[:, None] * torch.randn(rows.shape, generator=generator)


@torch.no_grad()
def _carry_over(model: Any, side: str, pieces: list[list[int] | int]) -> None:
    def tables() -> list[Tensor]:
        if side == "source":
            return [model.encoder.embedding.weight]
        return [model.decoder.embedding.weight, model.lm_head.weight, model.lm_head.bias]

    generator = torch.Generator().manual_seed(0)
    rows = [_rows(table, pieces, generator) for table in tables()]
    model.resize_token_embeddings(len(pieces), mean_resizing=False, side=side)
    for table, values in zip(tables(), rows, strict=True):
        table.copy_(values)


def add_tags(tokenizer: RNNSearchTokenizer, tags: Tags, is_shared: bool, model: Any = None) -> None:
    """Give the source vocabulary the tags that it lacks, and a trained `model` an embedding for each."""
    old = copy.deepcopy(new := tokenizer.source.backend_tokenizer)
    lacked = sorted(set(tags.names).difference(Tags.of(old).names))
    for side in (new, tokenizer.backend_tokenizer) if is_shared else (new,):
        side.add_tokens(list(map(tag_token, lacked)))
    if model and lacked:
        _carry_over(model, "target" if is_shared else "source", _pieces(old, new))


def fit_vocabularies(
    model: Any, tokenizer: RNNSearchTokenizer, corpus: Corpus, changed: list[bool], subwords: int
) -> RNNSearchTokenizer:
    """Grow each side by up to so many `subwords`, or learn it anew if its language has `changed`. The model follows."""
    sides = []
    is_shared = model.config.shared_vocabulary  # then it only grows, since it serves the other side too
    for index, (side, vocabulary) in enumerate((("source", tokenizer.source), ("target", tokenizer))):
        if is_shared and side == "source":
            continue
        old = vocabulary.backend_tokenizer
        texts = itertools.chain.from_iterable(corpus) if is_shared else (pair[index] for pair in corpus)
        new = relearned(old, texts) if changed[index] and not is_shared else grown(old, texts, subwords)
        pieces = _pieces(old, new)
        if added := sum(not isinstance(each, int) for each in pieces):
            logger.info(
                f"The {side} vocabulary {'is replaced, and has' if changed[index] else 'gains'} {added:,} new tokens"
            )
        _carry_over(model, side, pieces)
        sides.append(new)
    fitted = RNNSearchTokenizer(
        source_tokenizer_object=sides[0], tokenizer_object=sides[-1], model_max_length=tokenizer.model_max_length
    )
    fitted.text_rules = tokenizer.text_rules
    return fitted
