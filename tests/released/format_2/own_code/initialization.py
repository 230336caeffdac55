"""First values for the weights."""

import torch
from torch import Tensor, nn

from .configuration_rnnsearch import RNNSearchConfig


def initial_weight(name: str, weight: Tensor, config: RNNSearchConfig) -> Tensor:
    """Draw the weight matrix of the layer called `name`. Biases start at zero."""
    value = torch.empty(weight.shape, dtype=torch.float32, device=weight.device)
    role = name.rpartition(".")[2]
    if role.startswith("recurrent"):
        for gate in value.split(value.shape[1]):
            nn.init.orthogonal_(gate)
        return value
    if config.initialization == "paper":  # appendix B.1
        return value.normal_(std={"query": 0.001, "key": 0.001, "energy": 0.0}.get(role, 0.01))
    if name == "encoder.embedding":
        return value.normal_(std=value.shape[1] ** -0.5)
    if role in ("embedding", "lm_head"):
        # The readout is at most 1 in size, so the logits can only be sharp early on if these start large.
        return value.normal_(std=min(0.25, 3 * value.shape[1] ** -0.5))
    return nn.init.xavier_uniform_(value)
