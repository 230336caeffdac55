"""Stage 9: what the stock `generate()` needs from a recurrent decoder."""

import copy
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import torch
from torch import Tensor
from transformers import Cache, GenerationConfig, GenerationMixin, StoppingCriteria, StoppingCriteriaList
from transformers.generation.configuration_utils import GenerationMode
from transformers.modeling_outputs import Seq2SeqLMOutput

from .decoder import Source, Step
from .encoder import EncoderOutput
from .padding import source_mask
from .settings import generation_settings, output_limits
from .streaming import WholeWords

# Transformers renamed `past_key_values` to `cache` during version 5.
CACHE_NAME = "cache" if "cache" in {field.name for field in fields(Seq2SeqLMOutput)} else "past_key_values"


class DecoderCache(Cache):
    """The decoder after `length` steps. Its size does not grow with `length`, and it cannot be rewound."""

    is_compileable = False
    is_croppable = False

    def __init__(self, source: Source, step: Step, length: int) -> None:
        super().__init__(layers=[])
        self.source, self.step, self.length = source, step, length

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return self.length

    def reorder_cache(self, beam_idx: Tensor) -> None:
        # Beams only change places within a sentence, so the source stays as it is.
        self.step = Step(tuple(part[beam_idx] for part in self.step.state), self.step.context[beam_idx])

    def crop(self, *args: Any, **kwargs: Any) -> None:
        raise ValueError("A recurrent state cannot be rewound. Run the shorter prefix again without a cache.")


class SourceLengthCriteria(StoppingCriteria):
    """Ends each sentence at its own limit, so that its output does not depend on the rest of the batch."""

    def __init__(self, limits: Tensor) -> None:
        self.limits = limits

    def __call__(self, input_ids: Tensor, scores: Any, **kwargs: Any) -> Tensor:
        reached = self.limits.to(input_ids.device) <= input_ids.shape[1]
        return reached.repeat_interleave(len(input_ids) // len(reached))


class StopStringsCriteria(StoppingCriteria):
    """Ends an output whose last token completes a string. The stock one takes both sides for one vocabulary."""

    def __init__(self, tokenizer: Any, strings: str | list[str]) -> None:
        self.tokenizer, self.strings = tokenizer, [strings] if isinstance(strings, str) else strings

    def __call__(self, input_ids: Tensor, scores: Any, **kwargs: Any) -> Tensor:
        sides = (self.tokenizer.batch_decode(ids, skip_special_tokens=True) for ids in (input_ids, input_ids[:, :-1]))
        ended = [any(now.count(s) > before.count(s) for s in self.strings) for now, before in zip(*sides, strict=True)]
        return torch.tensor(ended, device=input_ids.device)


class RNNSearchGenerationMixin(GenerationMixin):
    """The stock `generate()`, with a default length limit that follows the source."""

    _supported_generation_modes = (
        GenerationMode.GREEDY_SEARCH,
        GenerationMode.SAMPLE,
        GenerationMode.BEAM_SEARCH,
        GenerationMode.BEAM_SAMPLE,
    )

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def prepare_inputs_for_generation(
        self, input_ids: Tensor, next_sequence_length: int | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        # Slice by the cache's own count, so that continuing from a returned cache never feeds a token twice.
        cache = kwargs.get(CACHE_NAME)
        done = 0 if cache is None else cache.get_seq_length()
        if done >= input_ids.shape[1]:
            raise ValueError(f"The cache has read {done} tokens. Pass them and the next one as decoder_input_ids.")
        for name in ("is_first_iteration", "labels", "tokenizer"):
            kwargs.pop(name, None)
        return {**kwargs, "decoder_input_ids": input_ids[:, done:]}

    def generate(
        self,
        inputs: Tensor | None = None,
        generation_config: GenerationConfig | None = None,
        logits_processor: Any = None,
        stopping_criteria: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """As `GenerationMixin.generate`. With no length argument, `config.max_length_ratio` bounds each output."""
        settings = generation_settings(self, generation_config, kwargs)
        for name in ("guidance_scale", "token_healing", "cache_implementation", "prefill_chunk_size"):
            if settings.get(name):
                raise ValueError(f"RNNsearch cannot generate with {name}={settings[name]!r}; leave it out.")
        if (encoded := kwargs.get("encoder_outputs")) is not None:
            # A copy, because the stock search expands it for its beams in place.
            kwargs["encoder_outputs"] = EncoderOutput(encoded[0], mask=getattr(encoded, "mask", None))

        if (prompts := kwargs.get("decoder_input_ids")) is not None:
            kwargs |= self._started(prompts, kwargs.pop("decoder_attention_mask", None))
            counts_prefix = [name for name in ("max_length", "min_length") if settings.get(name)]
            if "decoder_attention_mask" in kwargs and counts_prefix:
                name = counts_prefix[0]
                raise ValueError(f"{name} would count the padding of the prefixes. Use {name[:3]}_new_tokens instead.")
        if (streamer := kwargs.get("streamer")) is not None and hasattr(streamer, "tokenizer"):
            kwargs["streamer"] = WholeWords(streamer)

        if "max_length" not in settings and "max_new_tokens" not in settings:
            prompt = self.prompt_length(kwargs)
            limits = output_limits(self.config, settings, self._source_lengths(inputs, kwargs), prompt)
            stopping_criteria = StoppingCriteriaList(
                [*(stopping_criteria or []), SourceLengthCriteria(limits + prompt)]
            )
            kwargs = {name: value for name, value in kwargs.items() if name not in ("max_length", "max_new_tokens")}
            if generation_config is None:
                kwargs["max_new_tokens"] = int(limits.max())
            else:
                generation_config = copy.deepcopy(generation_config)
                generation_config.max_new_tokens = int(limits.max())
        return super().generate(inputs, generation_config, logits_processor, stopping_criteria, *args, **kwargs)

    def _get_stopping_criteria(
        self, generation_config: GenerationConfig, stopping_criteria: Any, tokenizer: Any = None, **kwargs: Any
    ) -> StoppingCriteriaList:
        criteria = []
        if generation_config.stop_strings is not None and tokenizer is not None:
            criteria = [StopStringsCriteria(tokenizer, generation_config.stop_strings)]
            generation_config = copy.copy(generation_config)
            generation_config.stop_strings = None
        stock = super()._get_stopping_criteria(generation_config, stopping_criteria, tokenizer=tokenizer, **kwargs)
        return StoppingCriteriaList([*stock, *criteria])

    def _started(self, prompts: Tensor, mask: Tensor | None) -> dict[str, Tensor]:
        """Forced prefixes, padded on either side, as arguments of `generate()` in which each has its start token."""
        start = self.config.decoder_start_token_id
        mask = (prompts != self.config.pad_token_id) | (prompts == start) if mask is None else mask.bool()
        has_start = (mask & (prompts == start)).any(1, keepdim=True)
        # Unless some row begins with a start token, `generate()` would give one to all, also to those that have theirs.
        if not (has_start.all() and (prompts[:, 0] == start).any()):
            prompts = torch.cat([torch.full_like(prompts[:, :1], start), prompts], 1)
            mask = torch.cat([~has_start, mask], 1)
        return {"decoder_input_ids": prompts} | ({} if mask.all() else {"decoder_attention_mask": mask.long()})

    def prompt_length(self, options: Mapping[str, Any]) -> int:
        """The tokens before the first new one, the start token among them, when `generate()` has these `options`."""
        if (prompts := options.get("decoder_input_ids")) is None:
            return 1
        return self._started(prompts, options.get("decoder_attention_mask"))["decoder_input_ids"].shape[1]

    def _source_lengths(self, inputs: Tensor | None, kwargs: dict[str, Any]) -> Tensor:
        ids, mask = kwargs.get("input_ids", inputs), kwargs.get("attention_mask")
        if ids is not None:
            return source_mask(ids, mask, self.config.pad_token_id).sum(1)
        vectors = kwargs.get("inputs_embeds")
        if (encoded := kwargs.get("encoder_outputs")) is not None:
            vectors, mask = encoded[0], encoded.mask if mask is None else mask
        if vectors is None:
            raise ValueError("generate() needs a source: pass input_ids, inputs_embeds or encoder_outputs.")
        return torch.full((len(vectors),), vectors.shape[1]) if mask is None else mask.bool().sum(1)
