"""Several models as one, whose probability for the next token is the mean of theirs."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Cache, PreTrainedModel
from transformers.modeling_outputs import Seq2SeqLMOutput

from ..model.configuration_rnnsearch import RNNSearchConfig
from ..model.encoder import EncoderOutput
from ..model.generation import CACHE_NAME, DecoderCache, RNNSearchGenerationMixin
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration


class _Encoders(nn.Module):
    """Puts the members' annotations side by side, so that `generate()` can expand them as one tensor."""

    main_input_name = "input_ids"

    def __init__(self, members: Sequence[RNNSearchForConditionalGeneration]) -> None:
        super().__init__()
        self.encoders = [member.encoder for member in members]

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None, **_: Any) -> EncoderOutput:
        outputs = [encoder(input_ids, attention_mask) for encoder in self.encoders]
        return EncoderOutput(torch.cat([output[0] for output in outputs], -1), mask=outputs[0].mask)


class _Caches(Cache):
    is_compileable = is_croppable = False

    def __init__(self, parts: list[DecoderCache]) -> None:
        super().__init__(layers=[])
        self.parts = parts

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return self.parts[0].length

    def reorder_cache(self, beam_idx: Tensor) -> None:
        for part in self.parts:
            part.reorder_cache(beam_idx)


class Ensemble(PreTrainedModel, RNNSearchGenerationMixin):
    """The members share their vocabularies, and may differ in all else. The first gives the search settings."""

    config_class = RNNSearchConfig

    def __init__(self, members: Sequence[RNNSearchForConditionalGeneration]) -> None:
        config = copy.deepcopy(members[0].config)
        config.max_length_ratio = max(member.config.max_length_ratio for member in members)
        config.attention = "additive" if any(member.decoder.attention for member in members) else "none"
        super().__init__(config)
        self.members: Any = nn.ModuleList(members)
        self.encoder = _Encoders(members)
        self.generation_config = members[0].generation_config
        self.prepare_decoder_input_ids_from_labels = members[0].prepare_decoder_input_ids_from_labels

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: Any = None,
        output_attentions: bool | None = None,
        **options: Any,
    ) -> Seq2SeqLMOutput:
        """The `logits` are log-probabilities, and α is the mean over the members that have attention."""
        encoded = self.encoder(input_ids, attention_mask) if encoder_outputs is None else encoder_outputs
        annotations = encoded[0].split([member.config.annotation_size for member in self.members], -1)
        caches = [None] * len(self.members) if options.get(CACHE_NAME) is None else options[CACHE_NAME].parts
        outputs = [
            member(
                encoder_outputs=EncoderOutput(annotated, mask=encoded.mask),
                decoder_input_ids=decoder_input_ids,
                decoder_attention_mask=decoder_attention_mask,
                cache=cache,
                output_attentions=output_attentions,
                return_dict=True,
            )
            for member, annotated, cache in zip(self.members, annotations, caches, strict=True)
        ]
        log_probs = torch.stack([output.logits.log_softmax(-1) for output in outputs])
        weights = [output.cross_attentions[0] for output in outputs if output.cross_attentions]
        cache = _Caches([output[CACHE_NAME] for output in outputs])
        return Seq2SeqLMOutput(
            logits=log_probs.logsumexp(0) - math.log(len(outputs)),
            cross_attentions=(torch.stack(weights).mean(0),) if weights else None,
            **{CACHE_NAME: None if options.get("use_cache") is False else cache},
        )
