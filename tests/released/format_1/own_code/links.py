"""Links between the words of a sentence and of its translation. Words are separated by white space."""

import itertools
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Span = tuple[int, int]
Link = tuple[int, int]  # a source word and a target word, counted from 0


def word_spans(text: str) -> list[Span]:
    """Where the words of `text.split()` lie."""
    return [match.span() for match in re.finditer(r"\S+", text)]


def _with_marks(text: str, span: Span, limit: int) -> Span:
    """The tokenizer's span of a composed character holds only its base. Add its marks, or its Hangul jamo."""
    start, end = span
    while start < end < limit and (unicodedata.category(text[end])[0] == "M" or "\u1160" <= text[end] <= "\u11ff"):
        end += 1
    return start, end


def token_texts(tokenizer: Any, ids: Sequence[int]) -> list[str]:
    """What each target token adds to the decoded text, with the space before it."""
    silent = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    tokens = zip(ids, tokenizer.convert_ids_to_tokens(list(ids)), strict=True)
    # The decoder drops the space at the start of a text, so each token is put after another.
    return ["" if id in silent else tokenizer.convert_tokens_to_string(["x", token or ""])[1:] for id, token in tokens]


@dataclass(frozen=True)
class Sentence:
    """A text, its tokens, and where in the text each lies. A special token's span is empty."""

    text: str
    ids: list[int]
    spans: list[Span]

    @classmethod
    def encode(cls, tokenizer: Any, text: str, target: bool = False, **options: Any) -> "Sentence":
        side = {"text_target" if target else "text": text}
        encoded = tokenizer(**side, return_offsets_mapping=True, verbose=False, **options)
        spans = list(encoded["offset_mapping"])
        if not unicodedata.is_normalized("NFC", text):
            limits = [start if start < end else len(text) for start, end in spans[1:]] + [len(text)]
            spans = [_with_marks(text, span, limit) for span, limit in zip(spans, limits, strict=False)]
        return cls(text, encoded["input_ids"], spans)

    @classmethod
    def spell(cls, ids: list[int], texts: Sequence[str]) -> "Sentence":
        """An output of the model, from its tokens and their `token_texts`."""
        text = "".join(texts)
        ends = itertools.accumulate(map(len, texts), initial=len(text.lstrip()) - len(text))
        return cls(text.strip(), ids, list(itertools.pairwise(max(end, 0) for end in ends)))

    def membership(self) -> Tensor:
        """[tokens, words + 1]: 1 at each token's word. The last column takes the tokens that belong to none."""
        ends = [end for _, end in word_spans(self.text)]
        words = [bisect_right(ends, start) if start < end else len(ends) for start, end in self.spans]
        return functional.one_hot(torch.tensor(words, dtype=torch.long), len(ends) + 1).float()


def word_weights(weights: Tensor, source: Sentence, target: Sentence) -> Tensor:
    """Token weights [T, S] as word weights [target words, source words + 1], the last column being for no word.

    A source word gets the sum over its tokens, and a target word the mean over its own.
    """
    targets = target.membership()[:, :-1]
    weights = weights[: len(target.ids), : len(source.ids)].float().cpu()
    return (targets / targets.sum(0).clamp(min=1)).T @ weights @ source.membership()


def best_links(weights: Tensor) -> list[Link]:
    """Link each target word of `word_weights` to its heaviest source word."""
    chosen = weights[:, :-1].argmax(1).tolist() if weights.shape[1] > 1 else []
    return sorted((source, target) for target, source in enumerate(chosen))


def require_attention(model: Any) -> None:
    if model.config.attention == "none":
        raise ValueError("This model has no attention, so it cannot link words. Use one with attention='additive'.")


@torch.no_grad()
def score_and_link(model: Any, source: Sentence, target: Sentence) -> tuple[float, list[Link]]:
    """The log-probability of exactly these tokens, and their links if the model has attention."""
    ids, labels = (torch.tensor([side.ids], device=model.device) for side in (source, target))
    inputs = model.prepare_decoder_input_ids_from_labels(labels)
    output = model(input_ids=ids, decoder_input_ids=inputs, output_attentions=True)
    score = -functional.cross_entropy(output.logits[0].float(), labels[0], reduction="sum").item()
    if output.cross_attentions is None:
        return score, []
    return score, best_links(word_weights(output.cross_attentions[0][0, 0], source, target))
