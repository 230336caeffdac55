"""The GRU's time loops and the softmax as machine code, which runs without Python's lock."""

from typing import Any

import torch

_MULTIPLE = 32  # of the widest tile of `products.py`
_WIDEST = 512  # past this, a step's products are large enough for torch's own threads


def serves(model: Any) -> bool:
    """Whether these loops compute this model. The rest of the tuned path serves any other."""
    config = model.config
    widths = config.encoder_hidden_size, config.hidden_size, config.attention_size
    fits = all(width % _MULTIPLE == 0 and width <= _WIDEST for width in widths)
    in_fp32_on_cpu = model.device.type == "cpu" and model.dtype == torch.float32
    return fits and in_fp32_on_cpu and config.cell == "gru" and config.attention == "additive"
