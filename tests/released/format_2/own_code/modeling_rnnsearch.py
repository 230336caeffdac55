"""RNNsearch as a Transformers sequence-to-sequence model."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import Seq2SeqLMOutput

from .configuration_rnnsearch import RNNSearchConfig
from .decoder import Decoder
from .encoder import Encoder
from .generation import CACHE_NAME, DecoderCache, RNNSearchGenerationMixin
from .initialization import initial_weight
from .links import link_loss
from .padding import IGNORED
from .search import Search


class RNNSearchForConditionalGeneration(PreTrainedModel, RNNSearchGenerationMixin):
    """A bidirectional RNN encoder and an additive-attention RNN decoder. `lm_head` is the output layer W_o."""

    config_class = RNNSearchConfig
    _tied_weights_keys: ClassVar = {"lm_head.weight": "decoder.embedding.weight"}
    _no_split_modules: ClassVar = ["RNNSearchForConditionalGeneration"]
    accepts_loss_kwargs = True
    # hf-rnnsearch puts its tuned "loss" and "search" here. A model that runs by its saved code does without.
    faster: ClassVar[dict[str, Callable[..., Any]]] = {}

    def __init__(self, config: RNNSearchConfig) -> None:
        config.check()  # `from_pretrained` sets its keyword arguments after the config's own check
        super().__init__(config)
        self.encoder = Encoder(config)
        self.decoder = Decoder(config)
        self.lm_head = nn.Linear(config.readout_size, config.vocab_size)
        self.post_init()

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: Any = None,
        cache: DecoderCache | None = None,
        past_key_values: DecoderCache | None = None,
        inputs_embeds: Tensor | None = None,
        decoder_inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
        num_items_in_batch: Tensor | int | None = None,
        smoothing: float = 0.0,
        loss_only: bool = False,
        links: Tensor | None = None,
    ) -> Any:
        """Run the decoder over `decoder_input_ids`, or over `labels` shifted right.

        The arguments are those of any Transformers encoder-decoder. `cache` and `past_key_values` are two names for
        one. The last four are for training:

        Args:
            num_items_in_batch: Divide the summed loss by this, instead of by the real target tokens in this batch.
            smoothing: The share of each label's probability to spread over the vocabulary. (The Trainer would take
                an argument called `label_smoothing` for a second set of labels.)
            loss_only: Return the loss alone, which lets the tuned path compute it.
            links: [B, T], for each label the source token that it translates, counted from 0 without padding, or −100.
                The loss draws attention to them, with the weight `config.guided_alignment`.

        Returns:
            A `Seq2SeqLMOutput`. `encoder_last_hidden_state` is h, `cross_attentions[0]` is α [B, 1, T, S], and
            `decoder_hidden_states` are the target embeddings and the states s.
        """
        cache = past_key_values if cache is None else cache
        if decoder_attention_mask is not None and (decoder_attention_mask.long().diff() > 0).any():
            raise ValueError("The decoder's input must be padded on the right, or not at all.")
        count: Tensor | int = 1
        links = links if self.config.guided_alignment else None
        if labels is not None:
            labels = labels.masked_fill(labels == self.config.pad_token_id, IGNORED)  # as the tokenizer pads them
            if decoder_input_ids is None and decoder_inputs_embeds is None:
                decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
            count = (labels != IGNORED).sum().clamp(min=1) if num_items_in_batch is None else num_items_in_batch
            from_ids = all(other is None for other in (encoder_outputs, cache, inputs_embeds, decoder_inputs_embeds))
            if loss_only and from_ids and input_ids is not None and "loss" in self.faster:
                summed = self.faster["loss"](
                    self, input_ids, attention_mask, decoder_input_ids, labels, smoothing, links
                )
                if summed is not None:
                    return self._package(Seq2SeqLMOutput(loss=summed / count), return_dict)
        elif loss_only:
            raise ValueError("loss_only needs labels.")
        if (decoder_input_ids is None) == (decoder_inputs_embeds is None):
            raise ValueError("Give labels, or exactly one of decoder_input_ids and decoder_inputs_embeds.")
        output_attentions = self.config.output_attentions if output_attentions is None else output_attentions
        output_hidden_states = (
            self.config.output_hidden_states if output_hidden_states is None else output_hidden_states
        )

        if cache is None:
            if encoder_outputs is None:
                encoder_outputs = self.encoder(input_ids, attention_mask, inputs_embeds, output_hidden_states)
            cache = self._start(encoder_outputs, attention_mask)
        elif not hasattr(cache, "source"):
            raise ValueError(f"RNNsearch cannot use a {type(cache).__name__}. Pass only a cache that it returned.")

        words = self.decoder.embedding(decoder_input_ids) if decoder_inputs_embeds is None else decoder_inputs_embeds
        words = self.decoder.dropout(words)
        steps = self.decoder.run(words, cache.step, cache.source)
        states = torch.stack([step.state[0] for step in steps], 1)
        contexts = torch.stack([step.context for step in steps], 1)
        logits = self.lm_head(self.decoder.read_out(words, states, contexts))

        loss = None if labels is None else _summed_loss(logits, labels, smoothing) / count
        if loss is not None and links is not None:
            alpha = torch.stack([step.weights for step in steps if step.weights is not None], 1)
            loss = loss + self.config.guided_alignment * link_loss(alpha, cache.source.mask[:, None], links) / count
        if loss_only:
            return self._package(Seq2SeqLMOutput(loss=loss), return_dict)
        weights = [step.weights for step in steps if output_attentions and step.weights is not None]
        cache = DecoderCache(cache.source, steps[-1], cache.length + len(steps))
        output = Seq2SeqLMOutput(
            loss=loss,
            logits=logits,
            decoder_hidden_states=(words, states) if output_hidden_states else None,
            cross_attentions=(torch.stack(weights, 1)[:, None],) if weights else None,
            encoder_last_hidden_state=cache.source.annotations,
            encoder_hidden_states=getattr(encoder_outputs, "hidden_states", None),
            **{CACHE_NAME: cache if (labels is None if use_cache is None else use_cache) else None},
        )
        return self._package(output, return_dict)

    def _start(self, encoder_outputs: Any, attention_mask: Tensor | None) -> DecoderCache:
        annotations = encoder_outputs[0]
        mask = getattr(encoder_outputs, "mask", None) if attention_mask is None else attention_mask
        mask = annotations.new_ones(annotations.shape[:2]) if mask is None else mask
        return DecoderCache(*self.decoder.start(annotations, mask.bool()), length=0)

    def _package(self, output: Seq2SeqLMOutput, return_dict: bool | None) -> Any:
        return output if (self.config.return_dict if return_dict is None else return_dict) else output.to_tuple()

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        """Teacher forcing: y_0 is the start token, and y_{i-1} is the reference word."""
        if ((labels[:, 0] == IGNORED) & (labels != IGNORED).any(1)).any():
            raise ValueError('Labels must be padded on the right. Set tokenizer.padding_side = "right" to train.')
        shifted = functional.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        return shifted.masked_fill(shifted == IGNORED, self.config.pad_token_id)

    def tuned_search(self, precision: Literal["fp32", "bf16", "int8"] | None = None) -> Search:
        """A faster stand-in for `generate()`, over the weights as they are now."""
        return self.faster.get("search", Search)(self, precision)

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """As for any model, but from safetensors only: loading never unpickles."""
        return super().from_pretrained(*args, **{**kwargs, "use_safetensors": True})

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """As for any model, but whoever may read the config may read the weights: `safetensors` shuts others out."""
        super().save_pretrained(save_directory, *args, **kwargs)
        if (config := Path(save_directory, "config.json")).exists():
            for weights in config.parent.glob("model*.safetensors"):
                shutil.copymode(config, weights)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embedding

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.encoder.embedding = value

    def resize_token_embeddings(
        self,
        new_num_tokens: int | None = None,
        pad_to_multiple_of: int | None = None,
        mean_resizing: bool = True,
        side: Literal["source", "target"] = "target",
    ) -> nn.Embedding:
        """Resize one vocabulary: by default the target's, which `len(tokenizer)` counts."""
        if side not in ("source", "target"):
            raise ValueError(f"side must be 'source' or 'target'; got {side!r}.")
        owner = self.encoder if side == "source" else self.decoder
        size = new_num_tokens or owner.embedding.num_embeddings
        size += -size % (pad_to_multiple_of or 1)
        if side == "target":
            self.lm_head = self._get_resized_lm_head(self.lm_head, size, mean_resizing=mean_resizing)
        owner.embedding = self._get_resized_embeddings(owner.embedding, size, mean_resizing=mean_resizing)
        setattr(self.config, "source_vocab_size" if side == "source" else "vocab_size", size)
        self.tie_weights()
        return owner.embedding

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if not isinstance(module, nn.Linear | nn.Embedding):
            return
        # `init` leaves alone whatever was loaded from a checkpoint.
        if not getattr(module.weight, "_is_hf_initialized", False):
            name = next((name for name, other in self.named_modules() if other is module), "embedding")
            init.copy_(module.weight, initial_weight(name, module.weight, self.config))
        if getattr(module, "bias", None) is not None:
            init.zeros_(module.bias)


def _summed_loss(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    # 8. Training: −log p(y_i), over all real target tokens, in at least single precision
    logits = logits.flatten(0, 1).to(torch.promote_types(logits.dtype, torch.float32))
    return functional.cross_entropy(logits, labels.flatten(), reduction="sum", label_smoothing=smoothing)


RNNSearchForConditionalGeneration.register_for_auto_class("AutoModelForSeq2SeqLM")
