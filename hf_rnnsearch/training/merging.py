"""Lays the members of a run side by side in one wider network, which every tool opens as an ordinary model."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..model.probe import PROBE_TOLERANCE, probe_log_probs

_WIDTHS = ("embedding_size", "encoder_hidden_size", "hidden_size", "attention_size", "readout_size")
_AVERAGED = ("decoder.attention.energy.weight", "lm_head.weight")  # their outputs are the energies and the logits


def merged(members: Sequence[Any]) -> Any:
    """A network whose energies and logits are the means of the members'. So they attend together, and vote."""
    first, count = members[0], len(members)
    config = copy.deepcopy(first.config)
    config.update({name: count * getattr(config, name) for name in _WIDTHS} | {"tie_word_embeddings": False})
    model, states = type(first)(config).to(first.dtype), [member.state_dict() for member in members]
    weights = {name: _joined(name, torch.stack([state[name] for state in states], -1), config) for name in states[0]}
    model.load_state_dict(weights)
    model.generation_config = first.generation_config
    return model.to(first.device).eval()


def can_merge(model: Any) -> bool:
    """Whether two copies of it, merged, compute what it does. An edited network may have a layer that mixes them."""
    try:
        with torch.random.fork_rng([]):
            twice = probe_log_probs(merged([model, model]))
    except RuntimeError:
        return False
    return max(abs(a - b) for a, b in zip(twice, probe_log_probs(model), strict=True)) <= PROBE_TOLERANCE


def _joined(name: str, weights: Tensor, config: Any) -> Tensor:
    """`weights` has the members last. Their units take turns, so every gate and joined input keeps its place."""
    count = weights.shape[-1]
    if name == "lm_head.bias":
        return weights.mean(-1)
    if name in _AVERAGED:
        return weights.flatten(1) / count
    if "embedding" in name:
        return weights.flatten(1)
    if name == "decoder.attention.key.weight" and config.attention == "dot":
        weights = weights / count
    joined = weights if weights.ndim == 2 else weights.diag_embed().transpose(1, 2).flatten(2)
    if name.startswith("decoder.readout.") and config.readout == "maxout":  # a unit's two halves stay together
        return joined.unflatten(0, (-1, 2)).transpose(1, 2).flatten(0, 2)
    return joined.flatten(0, 1)
