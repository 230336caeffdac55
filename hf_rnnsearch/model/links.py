"""Links between the words of a sentence and of its translation. Words are separated by white space."""

from bisect import bisect_right

import torch
from torch import Tensor
from torch.nn import functional

from .text_layer import Link, TokenizedText, word_spans

_LEAST_WEIGHT = 1e-8


def _membership(sentence: TokenizedText) -> Tensor:
    """[tokens, words + 1]: 1 at each token's word. The last column takes the tokens that belong to none."""
    ends = [end for _, end in word_spans(sentence.text)]
    words = [bisect_right(ends, start) if start < end else len(ends) for start, end in sentence.spans]
    return functional.one_hot(torch.tensor(words, dtype=torch.long), len(ends) + 1).float()


def word_weights(weights: Tensor, source: TokenizedText, target: TokenizedText) -> Tensor:
    """Token weights [T, S] as word weights [target words, source words + 1], the last column being for no word.

    A source word gets the sum over its tokens, and a target word the mean over its own.
    """
    targets = _membership(target)[:, :-1]
    weights = weights[: len(target.ids), : len(source.ids)].float().cpu()
    return (targets / targets.sum(0).clamp(min=1)).T @ weights @ _membership(source)


def link_loss(weights: Tensor, mask: Tensor, links: Tensor) -> Tensor:
    """Guided alignment (Chen et al. 2016): −log α at the linked source token, summed over the steps with one."""
    if (links >= mask.sum(-1)).any():
        raise ValueError("links must count the real tokens of each source from 0; one lies past the end.")
    linked = (mask.cumsum(-1) - 1 == links[..., None]) & mask
    given = (weights.to(torch.promote_types(weights.dtype, torch.float32)) * linked).sum(-1)
    return -((given + _LEAST_WEIGHT).log() * linked.any(-1)).sum()


def best_links(weights: Tensor) -> list[Link]:
    """Link each target word of `word_weights` to its heaviest source word."""
    chosen = weights[:, :-1].argmax(1).tolist() if weights.shape[1] > 1 else []
    return sorted((source, target) for target, source in enumerate(chosen))
