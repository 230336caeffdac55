"""Greedy and beam search by the rules of the stock `generate()`. A sentence leaves the batch when it is done."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .decoder import Step
from .tuned_step import Memory, TunedStep, take

_BLOCK = 64
_FEW = 2**16  # values, below which one `topk` beats the dozen operations that avoid it


@dataclass(frozen=True)
class Rules:
    """The settings of one search."""

    start: int
    end: int
    beams: int
    returned: int
    length_penalty: float
    early_stopping: bool | str
    fewest: int  # tokens before the end token
    check_every: int  # steps between looks at which sentences are done: the only time the host waits for the device


def _keep(rows: Tensor, beams: int, memory: Memory, step: Step) -> tuple[Memory, Step]:
    beam_rows = (rows[:, None] * beams + torch.arange(beams, device=rows.device)).flatten()
    return Memory(*(part.index_select(0, rows) for part in memory)), take(step, beam_rows)


def _best(values: Tensor, offsets: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` of values [B, K, V] + offsets [B, K, 1] over the last two axes together.

    `topk` is slow on long rows. The best `count` entries lie in the `count` blocks with the highest maxima, or in
    the words left over after the last whole block.
    """
    sentences, beams, words = values.shape
    blocks = words // _BLOCK
    if blocks < 2 * count or values.numel() < _FEW:
        return (values + offsets).flatten(1).topk(count)
    maxima = values[..., : blocks * _BLOCK].unflatten(2, (blocks, _BLOCK)).amax(3).add_(offsets)
    chosen = maxima.flatten(1).topk(count, sorted=False).indices
    starts = chosen * _BLOCK + chosen // blocks * (words % _BLOCK)
    places = (starts[..., None] + torch.arange(_BLOCK, device=values.device)).flatten(1)
    scores = values.flatten(1).gather(1, places).view(sentences, count, _BLOCK)
    scores = scores.add_(offsets.flatten(1).gather(1, chosen // blocks)[..., None]).flatten(1)
    if words % _BLOCK:
        rest = torch.arange(blocks * _BLOCK, words, device=values.device)
        rest = (torch.arange(0, beams * words, words, device=values.device)[:, None] + rest).flatten()
        places = torch.cat([places, rest.expand(sentences, -1)], 1)
        scores = torch.cat([scores, (values[..., blocks * _BLOCK :] + offsets).flatten(1)], 1)
    scores, picked = scores.topk(count)
    return scores, places.gather(1, picked)


def greedy_search(advance: TunedStep, memory: Memory, step: Step, limits: Tensor, rules: Rules) -> Tensor:
    """Tokens [B, T]. Whatever follows a sentence's end token or limit is to be ignored."""
    longest = int(limits.max())
    rows = torch.arange(len(limits), device=limits.device)
    output, tokens = rows.new_zeros(longest, len(rows)), torch.full_like(rows, rules.start)
    running = torch.ones_like(rows, dtype=torch.bool)
    for length in range(1, longest + 1):
        logits, step = advance(tokens, step, memory)
        if length <= rules.fewest:
            logits[:, rules.end] = -torch.inf
        tokens = logits.max(1).indices
        output[length - 1].index_copy_(0, rows, tokens)
        running &= (tokens != rules.end) & (limits > length)
        if length % rules.check_every == 0 and len(kept := running.nonzero()[:, 0]) < len(rows):
            if not len(kept):
                break
            rows, tokens, limits, running = rows[kept], tokens[kept], limits[kept], running[kept]
            memory, step = _keep(kept, 1, memory, step)
    return output.T


class _Beams(NamedTuple):
    """For each sentence, its K running hypotheses and its K best finished ones."""

    rows: Tensor  # [B] the sentence's place in the batch
    limits: Tensor  # [B, 1]
    searching: Tensor  # [B, 1]
    scores: Tensor  # [B, K] summed log-probabilities
    tokens: Tensor  # [B, K, length]
    finished_scores: Tensor  # [B, K] divided by length ** length_penalty; −∞ in an empty place
    finished_tokens: Tensor  # [B, K, length], or [B, K, 0] until something has ended


def _gather(tokens: Tensor, beams: Tensor) -> Tensor:
    return tokens.gather(1, beams[..., None].expand(-1, -1, tokens.shape[2]))


def _extend(beams: _Beams, log_probs: Tensor, length: int, rules: Rules) -> tuple[_Beams, Tensor]:
    """Add one token. Also returns the beam [B, K] that each running hypothesis came from."""
    width, words = rules.beams, log_probs.shape[2]
    # Twice the width: even if every beam ends, enough are left to go on.
    scores, places = _best(log_probs, beams.scores[..., None], 2 * width)
    parents, word = places // words, places % words
    tokens = torch.cat([_gather(beams.tokens, parents), word[..., None]], 2)
    ended = (word == rules.end) | (beams.limits <= length)

    if rules.check_every == 1 and not ended.any() and beams.finished_tokens.shape[2] == 0:
        # Most steps come before anything has ended. Where looking is free, they skip the rest.
        return beams._replace(scores=scores[:, :width], tokens=tokens[:, :width]), parents[:, :width]

    entered = torch.where(ended & beams.searching, scores / length**rules.length_penalty, -torch.inf)[:, :width]
    finished_scores, best = torch.cat([beams.finished_scores, entered], 1).topk(width)
    earlier = functional.pad(beams.finished_tokens, (0, length - beams.finished_tokens.shape[2]))
    finished = _gather(torch.cat([earlier, tokens[:, :width]], 1), best)
    scores, going = scores.masked_fill_(ended, -torch.inf).topk(width)

    # No running hypothesis can end above `ceiling`. Stopping once the wanted ones are above it changes nothing.
    top, worst = scores[:, :1], finished_scores[:, -1:]
    ceiling = top / (beams.limits if rules.length_penalty > 0 else length) ** rules.length_penalty
    searching = beams.searching & (ceiling > finished_scores[:, rules.returned - 1, None])
    if rules.early_stopping is True:
        searching &= worst == -torch.inf
    elif rules.early_stopping is False:
        searching &= top / length**rules.length_penalty > worst
    beams = _Beams(beams.rows, beams.limits, searching, scores, _gather(tokens, going), finished_scores, finished)
    return beams, parents.gather(1, going)


def beam_search(advance: TunedStep, memory: Memory, step: Step, limits: Tensor, rules: Rules) -> tuple[Tensor, Tensor]:
    """Tokens [B, returned, T], to be cut as those of `greedy_search`, and their scores [B, returned]."""
    count, longest = len(limits), int(limits.max())
    rows = torch.arange(count, device=limits.device)
    output = rows.new_zeros(count, rules.returned, longest)
    output_scores = torch.zeros(count, rules.returned, device=rows.device)
    # The first step runs one beam a sentence, since all would be alike.
    beams = _Beams(
        rows=rows,
        limits=limits[:, None].float(),
        searching=limits[:, None] > 0,
        scores=output_scores.new_zeros(count, 1),
        tokens=rows.new_zeros(count, 1, 0),
        finished_scores=output_scores.new_full((count, rules.beams), -torch.inf),
        finished_tokens=rows.new_zeros(count, rules.beams, 0),
    )
    for length in range(1, longest + 1):
        last = beams.tokens[..., -1].flatten() if length > 1 else torch.full_like(rows, rules.start)
        logits, step = advance(last, step, memory)
        logits = logits.float()
        log_probs = torch.log_softmax(logits, 1, out=logits).unflatten(0, beams.scores.shape)
        if length <= rules.fewest:
            log_probs[..., rules.end] = -torch.inf
        beams, parents = _extend(beams, log_probs, length, rules)
        step = take(step, parents.add_(rows[: len(parents), None], alpha=log_probs.shape[1]).flatten())

        if (length % rules.check_every == 0 or length == longest) and not beams.searching.all():
            output[beams.rows, :, :length] = beams.finished_tokens[:, : rules.returned]
            output_scores[beams.rows] = beams.finished_scores[:, : rules.returned]
            if not len(kept := beams.searching.nonzero()[:, 0]):
                break
            beams = _Beams(*(part.index_select(0, kept) for part in beams))
            memory, step = _keep(kept, rules.beams, memory, step)
    return output, output_scores
