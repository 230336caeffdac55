"""A few of a model's outputs, saved in its config, by which any code that opens it can tell if it is that network."""

import copy
import math
from typing import Any

import torch

# These are part of the stored format. The ids are below 16, and are taken modulo a smaller vocabulary's size.
PROBE_TOKENS = 16
PROBE_SOURCES = [[*(4 + n * n // 3 % 12 for n in range(71)), 2], [14, 6, 2, *[0] * 69]]  # long, in case length matters
PROBE_LABELS = [[13, 4, 10, 7, 2], [8, 15, 5, 11, 2]]
PROBE_TOLERANCE = 2e-3


@torch.no_grad()
def probe_log_probs(model: Any) -> list[float]:
    """Each label's log-probability among the first `PROBE_TOKENS`, in fp32 and without dropout."""
    if model.dtype != torch.float32 or model.device.type != "cpu":
        model = copy.deepcopy(model).to("cpu", torch.float32)
    input_ids = torch.tensor(PROBE_SOURCES) % model.config.source_vocab_size
    labels = torch.tensor(PROBE_LABELS) % model.config.vocab_size
    inputs = torch.nn.functional.pad(labels[:, :-1], (1, 0), value=model.config.decoder_start_token_id)
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.autocast("cpu", enabled=False):  # Accelerate also wraps the instance's `forward` in one
            output = type(model).forward(model.eval(), input_ids, decoder_input_ids=inputs, return_dict=True)
    finally:
        for module, training in modes.items():
            module.training = training
    return output.logits[..., :PROBE_TOKENS].log_softmax(-1).gather(2, labels[..., None]).flatten().tolist()


@torch.no_grad()
def _checksum(model: Any) -> float:
    return math.fsum(float(weight.cpu().sum(dtype=torch.float64)) for weight in model.parameters())


def make_probe(model: Any) -> dict[str, Any] | None:
    """The value for `config.probe`, or None for a model that cannot run on these ids alone."""
    try:
        values = [round(value, 5) for value in probe_log_probs(model)]
        return {"checksum": _checksum(model), "log_probs": values} if all(map(math.isfinite, values)) else None
    except Exception:  # a quantised or offloaded model, or a subclass with other inputs, must still be saved
        return None


def contradicts_probe(model: Any) -> bool:
    """Whether a model that has the weights of its `config.probe` computes other values."""
    saved = model.config.probe
    if not saved or not (now := make_probe(model)) or not math.isclose(saved["checksum"], now["checksum"]):
        return False
    return max(abs(a - b) for a, b in zip(saved["log_probs"], now["log_probs"], strict=True)) > PROBE_TOLERANCE
