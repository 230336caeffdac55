"""One batch through `generate()`, as lists of tokens."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from .settings import changed_settings, generation_settings, output_limits
from .text_layer import Candidate

# The settings that leave the model's probabilities as they are.
PLAIN_SETTINGS = {
    *("num_beams", "num_return_sequences", "length_penalty", "early_stopping", "max_length", "max_new_tokens"),
    *("decoder_start_token_id", "bos_token_id", "eos_token_id", "pad_token_id", "use_cache", "transformers_version"),
}


def settings_for(model: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in force when `generate()` is given these `options`."""
    overrides = {name: value for name, value in options.items() if name != "generation_config"}
    return generation_settings(model, options.get("generation_config"), overrides)


@torch.no_grad()
def generate(model: Any, input_ids: Tensor, mask: Tensor, options: Mapping[str, Any]) -> list[list[Candidate]]:
    """Each sentence's `num_return_sequences` outputs, best first."""
    settings, prompt = settings_for(model, options), model.prompt_length(options)
    limits = (output_limits(model.config, settings, mask.sum(1), prompt) + prompt - 1).tolist()
    wanted = dict.fromkeys(["return_dict_in_generate", "output_scores", "output_attentions"], True)
    output = model.generate(input_ids=input_ids, attention_mask=mask.long(), **{**options, **wanted})
    tokens, is_beam = output.sequences[:, 1:], "beam_indices" in output
    if is_beam:
        scores, penalty = output.sequences_scores[:, None], settings.get("length_penalty", 1.0)
    else:
        steps = zip(output.scores, tokens[:, prompt - 1 :].T, strict=True)
        scores, penalty = torch.cat([x.log_softmax(1).gather(1, word[:, None]) for x, word in steps], 1), 0.0
        if settings.get("do_sample"):  # samples keep their order
            scores.zero_()
    weights, scores, masks = _attention(output, prompt, mask.shape[1]), scores.cpu(), mask.cpu()

    ends = set(torch.as_tensor(settings.get("eos_token_id", [])).flatten().tolist())
    is_exact = changed_settings(settings) <= PLAIN_SETTINGS
    found: list[list[Candidate]] = [[] for _ in limits]
    for row, ids in enumerate(tokens.tolist()):
        sentence = row * len(limits) // len(tokens)
        length = min([limits[sentence], *(place + 1 for place, token in enumerate(ids) if token in ends)])
        alpha = None if weights is None else weights[row, :length, masks[sentence]].numpy()
        score = scores[row, : max(1, length - prompt + 1)].nan_to_num().sum().item()
        found[sentence].append(Candidate(ids[:length], score, length**penalty, alpha, is_exact))
    return found


def _attention(output: Any, prompt: int, positions: int) -> Tensor | None:
    """α [outputs, T, S]. A beam search gives it by beam, and says through which beams each output came."""
    if not output.cross_attentions or not output.cross_attentions[0]:
        return None
    # With no cache, each step repeats those before it. Prompt tuning puts positions of its own before the source.
    first, *later = (step[0][:, 0, :, -positions:] for step in output.cross_attentions)
    weights = torch.cat([first, *(step[:, -1:] for step in later)], 1)
    if "beam_indices" in output:
        beams = output.beam_indices.long().clamp(min=0)
        beams = torch.cat([beams[:, :1].expand(-1, prompt - 1), beams], 1)[:, : weights.shape[1]]
        weights = weights[beams, torch.arange(beams.shape[1], device=beams.device)]
    return weights.float().cpu()
