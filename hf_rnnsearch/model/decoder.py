"""Stages 2 to 7: first state, energies, weights, context, state and readout (the paper's section 3.1)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .cells import CELLS, State, unless_padding
from .configuration_rnnsearch import RNNSearchConfig
from .loop_kernels import kernels


class Source(NamedTuple):
    """What the decoder reads from a source sentence at every step.

    A step also takes states [B, K, H] for K beams, which share a source of shapes [B, 1, ...].
    """

    annotations: Tensor  # h_j [B, S, C]
    mask: Tensor  # [B, S], true on real tokens
    keys: Tensor | None  # U_a h_j [B, S, A]; None without attention
    summary: Tensor  # the last forward state


class Step(NamedTuple):
    """What one target step computes. The next step needs only its state and context."""

    state: State  # s_i
    context: Tensor  # c_i [B, C]
    energies: Tensor | None = None  # e_ij [B, S]
    weights: Tensor | None = None  # α_ij [B, S]


class Steps(NamedTuple):
    """What T target steps compute."""

    states: Tensor  # [B, T, H]
    contexts: Tensor  # [B, T, C]
    weights: Tensor | None  # [B, T, S]
    last: Step | None  # to go on from. A kernel, which serves only the loss, gives none


class AdditiveAttention(nn.Module):
    """The alignment model: `query` is W_a, `key` is U_a and `energy` is v_a."""

    def __init__(self, config: RNNSearchConfig) -> None:
        super().__init__()
        self.query = nn.Linear(config.hidden_size, config.attention_size, bias=False)
        self.key = nn.Linear(config.annotation_size, config.attention_size, bias=False)
        self.energy = nn.Linear(config.attention_size, 1, bias=False)

    def forward(self, state: State, source: Source) -> Step:
        # 3. Energies: e_ij = v_aᵀ tanh(W_a s + U_a h_j)
        energies = self.energy(torch.tanh(self.query(state[0]).unsqueeze(-2) + source.keys)).squeeze(-1)
        return attend(energies, state, source)


class DotAttention(nn.Module):
    """The bilinear score of Luong, Pham and Manning (2015), which they call "general". `key` is W_a."""

    def __init__(self, config: RNNSearchConfig) -> None:
        super().__init__()
        self.key = nn.Linear(config.annotation_size, config.hidden_size, bias=False)

    def forward(self, state: State, source: Source) -> Step:
        assert source.keys is not None
        # 3. Energies: e_ij = sᵀ W_a h_j
        return attend((source.keys @ state[0].unsqueeze(-1)).squeeze(-1), state, source)


def attend(energies: Tensor, state: State, source: Source) -> Step:
    # 4. Weights: α_ij = softmax over j of e_ij, exactly 0 on padding
    weights = energies.masked_fill(~source.mask, -torch.inf).softmax(-1)
    # 5. Context: c_i = Σ_j α_ij h_j
    context = (weights[:, None] @ source.annotations).squeeze(1)
    return Step(state, context, energies, weights)


class Decoder(nn.Module):
    """Everything between the annotations and the output layer. `first_state` is W_s, and `readout` is W_h."""

    def __init__(self, config: RNNSearchConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.embedding_size)
        self.first_state = nn.Linear(config.encoder_hidden_size, config.hidden_size, bias=False)
        attention_class = DotAttention if config.attention == "dot" else AdditiveAttention
        self.attention: Any = None if config.attention == "none" else attention_class(config)
        self.cell = CELLS[config.cell](config.embedding_size + config.context_size, config.hidden_size)
        self.readout = nn.Linear(
            config.embedding_size + config.hidden_size + config.context_size,
            config.readout_size * (2 if config.readout == "maxout" else 1),
        )
        self.dropout = nn.Dropout(config.dropout)

    def start(self, annotations: Tensor, mask: Tensor) -> tuple[Source, Step]:
        """Do the work that is needed once a sentence, and return step 0."""
        directions = annotations.chunk(2, -1) if self.config.bidirectional else (annotations,)
        rows = torch.arange(mask.shape[0], device=mask.device)
        first, last = mask.int().argmax(1), mask.cumsum(1).argmax(1)
        summary = directions[0][rows, last]
        keys = None if self.attention is None else self.attention.key(annotations)

        # 2. First state: s_0 = tanh(W_s · backward h_1)
        seed = directions[1][rows, first] if self.config.bidirectional else summary
        state = self.cell.start(torch.tanh(self.first_state(seed)))
        context = torch.zeros_like(summary if self.attention is None else annotations[:, 0])
        return Source(annotations, mask, keys, summary), Step(state, context)

    def step(self, word: Tensor, previous: Step, source: Source) -> Step:
        """One target step, from the embedding [B, E] of y_{i-1}."""
        if self.config.step_order == "update_first":
            return self._attend(self._update(word, previous), source)
        attended = self._attend(previous.state, source)
        return attended._replace(state=self._update(word, attended))

    def run(self, words: Tensor, step: Step, source: Source, mask: Tensor | None = None) -> Steps:
        """The steps that follow `step`, from the embeddings [B, T, E] of their input words.

        A `mask` [B, T] is false on padding, which leaves the state as it is. What such a step returns has no meaning.
        """
        if kernel := kernels().decoder_loop:
            return kernel(self, words, step, source, mask)
        steps = []
        for index, word in enumerate(words.unbind(1)):
            before, step = step, self.step(word, step, source)
            if mask is not None:
                real = mask[:, index, None]
                state = unless_padding(real, step.state, before.state)
                step = step._replace(state=state, context=torch.where(real, step.context, before.context))
            steps.append(step)
        states = torch.stack([each.state[0] for each in steps], 1)
        contexts = torch.stack([each.context for each in steps], 1)
        weights = [each.weights for each in steps if each.weights is not None]
        return Steps(states, contexts, torch.stack(weights, 1) if weights else None, step)

    def _attend(self, state: State, source: Source) -> Step:
        if self.attention is None:
            return Step(state, source.summary.expand(*state[0].shape[:-1], -1))
        return self.attention(state, source)

    def _update(self, word: Tensor, step: Step) -> State:
        # 6. State: s_i = f(s_{i-1}, y_{i-1}, c)
        return self.cell(torch.cat([word, step.context], -1), step.state)

    def read_out(self, words: Tensor, states: Tensor, contexts: Tensor) -> Tensor:
        # 7. Readout, up to the output layer W_o: tanh(W_h [E y_{i-1} ; s_i ; c_i] + b_h)
        return self.dropout(self.activate(self.readout(torch.cat([words, states, contexts], -1))))

    def activate(self, units: Tensor) -> Tensor:
        """The readout's non-linearity."""
        if self.config.readout == "maxout":
            return torch.maximum(units[..., 0::2], units[..., 1::2])
        return torch.tanh(units)
