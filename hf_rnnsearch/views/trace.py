"""Every number that the model computes for one pair, by the layers that translate."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..engines.forcing import force
from ..text.marks import CASE_MARKS, JOINER, readable
from ..text.tokens import TokenizedText, token_texts


@dataclass(frozen=True)
class Trace:
    """One pass of the decoder over `target`. Tensors have no batch axis, and lie on the CPU."""

    source: TokenizedText
    target: TokenizedText
    source_labels: list[str]
    target_labels: list[str]
    annotations: Tensor  # [S, C]
    states: Tensor  # [T + 1, H], from s_0
    contexts: Tensor  # [T + 1, C], from c_0 = 0
    energies: Tensor | None  # [T, S]
    weights: Tensor | None  # [T, S]
    log_probs: Tensor  # [T, V]

    @property
    def score(self) -> float:
        """The log-probability of the target."""
        return float(self.log_probs[range(len(self.target.ids)), self.target.ids].sum())


@torch.no_grad()
def trace(model: Any, tokenizer: Any, source: TokenizedText, target: TokenizedText) -> Trace:
    """Feed the decoder the tokens of `target`. If they are its own output, this repeats what the search computed."""
    ids, labels = (torch.tensor([side.ids], device=model.device) for side in (source, target))
    caches, (_, *logits) = zip(*force(model, ids, labels), strict=True)
    steps = [cache.step for cache in caches]
    states, contexts = torch.cat([step.state[0] for step in steps]), torch.cat([step.context for step in steps])

    def stacked(name: str) -> Tensor | None:
        return (
            None if steps[1].weights is None else torch.cat([getattr(step, name) for step in steps[1:]]).float().cpu()
        )

    return Trace(
        source,
        target,
        _labels(source, tokenizer, tokenizer.source),
        _labels(target, tokenizer, tokenizer),
        caches[0].source.annotations[0].float().cpu(),
        states.float().cpu(),
        contexts.float().cpu(),
        stacked("energies"),
        stacked("weights"),
        torch.cat(logits).float().log_softmax(-1).cpu(),
    )


def token_label(tokenizer: Any, id: int, text: str | None = None) -> str:
    """How a token is shown: by `text`, or else as the target vocabulary spells it."""
    text = token_texts(tokenizer.backend_tokenizer, [id])[0] if text is None else text
    if id == tokenizer.unk_token_id and text.strip() != tokenizer.unk_token:
        return f"{text.strip()} {tokenizer.unk_token}"
    if id in tokenizer.all_special_ids:
        return tokenizer.convert_ids_to_tokens(id)
    return readable(text.strip().removesuffix(JOINER) or text.strip()) or "␣"


def _labels(sentence: TokenizedText, tokenizer: Any, side: Any) -> list[str]:
    """As the sentence spells its tokens, or as the vocabulary does if it marks capitals."""
    marks = side.backend_tokenizer.token_to_id(CASE_MARKS[0]) is not None
    starts = [start if start < end else None for start, end in sentence.spans[1:]]
    labels = []
    for id, (start, end), following in zip(sentence.ids, sentence.spans, [*starts, None], strict=True):
        # The space that is put before the first word has that word's first letter for its span.
        added_space = start == following and start < end
        text = " " if added_space else sentence.text[start:end]
        if marks and id != tokenizer.unk_token_id:
            (text,) = token_texts(side.backend_tokenizer, [id])
        labels.append(token_label(tokenizer, id, text))
    return labels
