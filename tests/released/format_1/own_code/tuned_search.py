"""The search behind the pipeline and the commands: tuned where it can be, and otherwise the stock `generate()`."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .encoder import source_mask
from .settings import changed_settings, fewest_new_tokens, generation_settings, output_limits
from .tuned_beam import Rules, beam_search, greedy_search
from .tuned_precision import Precision
from .tuned_step import TunedStep
from .tuned_support import has_hooks, has_stock_layers

# Any setting outside this list that differs from its default sends a call to the stock search.
_SERVED = {
    *("num_beams", "num_return_sequences", "length_penalty", "early_stopping"),
    *("max_length", "max_new_tokens", "min_length", "min_new_tokens"),
    *("decoder_start_token_id", "bos_token_id", "eos_token_id", "pad_token_id"),
    *("use_cache", "transformers_version"),
}


class Hypothesis(NamedTuple):
    """One output. Its tokens stop at the end token, which is absent if the length limit came first."""

    tokens: list[int]
    score: float | None  # as `sequences_scores`: only beam search has one


def _runs_stock_code(model: Any) -> bool:
    """False for a subclass or an instance with a `forward` or `generate` of its own."""
    own: Any = next(cls for cls in type(model).__mro__ if "tuned_search" in vars(cls))
    # Accelerate's mixed precision wraps `forward`, and keeps the original.
    patched = {"generate"} if hasattr(model, "_original_forward") else {"forward", "generate"}
    same = type(model).forward is own.forward and type(model).generate is own.generate
    return same and not patched & vars(model).keys() and not has_hooks(model) and has_stock_layers(model)


class Search:
    """Returns the sequences and scores of `model.generate`. Make a new one after the weights change.

    Args:
        model: An RNNsearch model.
        precision: Copy the weights, once, into the form that multiplies fastest in this precision. That pays from a
            few dozen sentences on. `"bf16"` and `"int8"` can change an output.
    """

    def __init__(self, model: Any, precision: Precision | None = None) -> None:
        self.model = model
        self.check_every = 1 if model.device.type == "cpu" else 8
        tunable = model.dtype in (torch.float32, torch.float64) and _runs_stock_code(model)
        with torch.no_grad():
            self.step = TunedStep(model, precision) if tunable else None

    def through(self, wrapper: Any) -> "Search":
        """Leave the search to `wrapper.generate` if the model has a wrapper, as PEFT's prompt tuning gives it."""
        if wrapper is not self.model:
            self.model, self.step = wrapper, None
        return self

    def __call__(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, **options: Any
    ) -> list[list[Hypothesis]]:
        """Each sentence's `num_return_sequences` outputs, best first. `options` are those of `generate()`."""
        mask = source_mask(input_ids, attention_mask, self.model.config.pad_token_id)
        overrides = {name: value for name, value in options.items() if name != "generation_config"}
        settings = generation_settings(self.model, options.get("generation_config"), overrides)
        prompt = self.model._prompt_length(options.get("decoder_input_ids"))
        limits = output_limits(self.model.config, settings, mask.sum(1), prompt) + prompt - 1
        rules = self._rules(settings) if limits.min() > 0 else None
        if self.step is None or rules is None:
            tokens, scores = self._stock(input_ids, mask, options, settings)
        else:
            with torch.inference_mode():
                start = self.step, *self.step.start(input_ids, mask), limits, rules
                tokens, scores = beam_search(*start) if rules.beams > 1 else (greedy_search(*start)[:, None], None)

        ends = set(torch.as_tensor(settings.get("eos_token_id", [])).flatten().tolist())
        all_scores = [[None] * tokens.shape[1]] * len(tokens) if scores is None else scores.tolist()
        return [
            [Hypothesis(_through_end(row[:limit], ends), score) for row, score in zip(rows, row_scores, strict=True)]
            for rows, row_scores, limit in zip(tokens.tolist(), all_scores, limits.tolist(), strict=True)
        ]

    def _rules(self, settings: dict[str, Any]) -> Rules | None:
        """None for settings that are left to the stock search, which also reports the invalid ones."""
        model = self.model
        if changed_settings(settings) - _SERVED or model.training or torch.is_autocast_enabled(model.device.type):
            return None
        rules = Rules(
            start=settings.get("decoder_start_token_id", -1),
            end=settings.get("eos_token_id", -1),
            beams=settings.get("num_beams", 1),
            returned=settings.get("num_return_sequences", 1),
            length_penalty=settings.get("length_penalty", 1.0),
            early_stopping=settings.get("early_stopping", False),
            fewest=fewest_new_tokens(settings),
            check_every=self.check_every,
        )
        words = model.config.vocab_size
        if not all(
            isinstance(n, int) and 0 <= n < words for n in (rules.start, rules.end, rules.beams, rules.returned)
        ):
            return None
        # With too few words to fill a beam, the stock search carries placeholder hypotheses, by rules of its own.
        valid = 1 <= rules.returned <= rules.beams < words / 2 and rules.early_stopping in (True, False, "never")
        return rules if valid else None

    def _stock(
        self, input_ids: Tensor, mask: Tensor, options: dict[str, Any], settings: dict[str, Any]
    ) -> tuple[Tensor, Tensor | None]:
        beam = settings.get("num_beams", 1) > 1
        options = {**options, "return_dict_in_generate": True, "output_scores": beam}
        output = self.model.generate(input_ids=input_ids, attention_mask=mask.long(), **options)
        scores = output.sequences_scores.view(len(mask), -1) if beam else None
        return output.sequences[:, 1:].unflatten(0, (len(mask), -1)), scores


def _through_end(tokens: list[int], ends: set[int]) -> list[int]:
    return next((tokens[: place + 1] for place, token in enumerate(tokens) if token in ends), tokens)
