"""RNNsearch as a Transformers sequence-to-sequence model."""

import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedConfig, PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import Seq2SeqLMOutput

from .configuration_rnnsearch import RNNSearchConfig
from .decoder import Decoder
from .encoder import Encoder
from .generation import CACHE_NAME, DecoderCache, RNNSearchGenerationMixin
from .initialization import initial_weight
from .links import link_loss
from .loop_kernels import kernels
from .padding import IGNORED, after_left_padding, from_last_real, up_to_last
from .probe import contradicts_probe, make_probe
from .subclasses import saving_class

logger = logging.getLogger("hf_rnnsearch.model")


class RNNSearchForConditionalGeneration(PreTrainedModel, RNNSearchGenerationMixin):
    """A bidirectional RNN encoder and an additive-attention RNN decoder. `lm_head` is the output layer W_o."""

    config_class = RNNSearchConfig
    encoder_class: ClassVar[type[Encoder]] = Encoder
    decoder_class: ClassVar[type[Decoder]] = Decoder
    _no_split_modules: ClassVar = ["RNNSearchForConditionalGeneration"]
    accepts_loss_kwargs = True
    # hf-rnnsearch sets this to its `fast_loss(model, loss_of, batch)`. A model that runs by its saved code has none.
    fast_loss: ClassVar[Callable[..., Tensor] | None] = None

    def __init__(self, config: RNNSearchConfig) -> None:
        config.check()  # `from_pretrained` sets its keyword arguments after the config's own check
        super().__init__(config)
        self.encoder = self.encoder_class(config)
        self.decoder = self.decoder_class(config)
        self.lm_head = nn.Linear(config.readout_size, config.vocab_size)
        tied = {"lm_head.weight": config.tie_word_embeddings, "encoder.embedding.weight": config.shared_vocabulary}
        self._tied_weights_keys = {name: "decoder.embedding.weight" for name, is_tied in tied.items() if is_tied}
        self.post_init()

    def untie_weights(self) -> None:
        """Stop tying weights, once each has been given a copy of its own."""
        self.config.tie_word_embeddings = self.config.shared_vocabulary = False
        self._tied_weights_keys.clear()
        self.all_tied_weights_keys.clear()

    def get_expanded_tied_weights_keys(self, all_submodels: bool = False) -> dict[str, str]:
        """The stock method ties nothing without `tie_word_embeddings`, which a shared vocabulary does not need."""
        tied = self._tied_weights_keys.items()
        return {name: other for name, other in tied if self.config.tie_word_embeddings or name != "lm_head.weight"}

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
            loss_only: Return the loss alone, which lets kernels compute it.
            links: [B, T], for each label the source token that it translates, counted from 0 without padding, or −100.
                The loss draws attention to them, with the weight `config.guided_alignment`.

        Returns:
            A `Seq2SeqLMOutput`. `encoder_last_hidden_state` is h, `cross_attentions[0]` is α [B, 1, T, S], and
            `decoder_hidden_states` are the target embeddings and the states s.
        """
        cache = past_key_values if cache is None else cache
        if cache is not None and not hasattr(cache, "source"):
            raise ValueError(f"RNNsearch cannot use a {type(cache).__name__}. Pass only a cache that it returned.")
        config, mask = self.config, decoder_attention_mask
        if labels is not None:
            labels = labels.masked_fill(labels == config.pad_token_id, IGNORED)  # as the tokenizer pads them
            if decoder_input_ids is None and decoder_inputs_embeds is None:
                decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
                mask = after_left_padding(labels, IGNORED) if mask is None else mask
        elif loss_only:
            raise ValueError("loss_only needs labels.")
        if (decoder_input_ids is None) == (decoder_inputs_embeds is None):
            raise ValueError("Give labels, or exactly one of decoder_input_ids and decoder_inputs_embeds.")
        can_tell_padding = cache is None and config.pad_token_id != config.decoder_start_token_id
        if mask is None and decoder_input_ids is not None and can_tell_padding:
            mask = after_left_padding(decoder_input_ids, config.pad_token_id)
        count: Tensor | int = 1
        if labels is not None:
            labels = labels if mask is None else labels.masked_fill(mask[:, -labels.shape[1] :] == 0, IGNORED)
            count = (labels != IGNORED).sum().clamp(min=1) if num_items_in_batch is None else num_items_in_batch

        batch: dict[str, Any] = {
            "input_ids": input_ids,
            "attention_mask": attention_mask,
            "inputs_embeds": inputs_embeds,
            "decoder_input_ids": decoder_input_ids,
            "decoder_attention_mask": mask,
            "decoder_inputs_embeds": decoder_inputs_embeds,
            "labels": labels,
            "links": links if self.config.guided_alignment else None,
        }
        if loss_only and self.fast_loss and encoder_outputs is None and cache is None:
            loss = self.fast_loss(lambda share: self._run(**share, smoothing=smoothing, loss_only=True).loss, batch)
            return self._package(Seq2SeqLMOutput(loss=loss / count), return_dict)

        output = self._run(
            **batch,
            encoder_outputs=encoder_outputs,
            cache=cache,
            smoothing=smoothing,
            use_cache=labels is None if use_cache is None else use_cache,
            attentions=self.config.output_attentions if output_attentions is None else output_attentions,
            hidden_states=self.config.output_hidden_states if output_hidden_states is None else output_hidden_states,
        )
        if labels is not None:
            output.loss = output.loss / count
        return self._package(Seq2SeqLMOutput(loss=output.loss) if loss_only else output, return_dict)

    def _run(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        inputs_embeds: Tensor | None,
        decoder_input_ids: Tensor | None,
        decoder_attention_mask: Tensor | None,
        decoder_inputs_embeds: Tensor | None,
        labels: Tensor | None,
        links: Tensor | None,
        encoder_outputs: Any = None,
        cache: DecoderCache | None = None,
        smoothing: float = 0.0,
        loss_only: bool = False,
        use_cache: bool = False,
        attentions: bool = False,
        hidden_states: bool = False,
    ) -> Seq2SeqLMOutput:
        """The network, from the source to the summed loss."""
        if cache is None:
            if encoder_outputs is None:
                encoder_outputs = self.encoder(input_ids, attention_mask, inputs_embeds, hidden_states)
            cache = self.start(encoder_outputs, attention_mask)
        words = self.decoder.embedding(decoder_input_ids) if decoder_inputs_embeds is None else decoder_inputs_embeds
        words = self.decoder.dropout(words)
        mask = None if decoder_attention_mask is None else decoder_attention_mask[:, -words.shape[1] :].bool()
        if labels is not None and loss_only:  # a kernel can stop where each target ends
            mask = up_to_last(labels != IGNORED) if mask is None else mask & up_to_last(labels != IGNORED)

        steps = self.decoder.run(words, cache.step, cache.source, mask)
        readout = self.decoder.read_out(words, steps.states, steps.contexts)
        if labels is None and mask is not None:  # `generate()` reads the last position, even if that is padding
            readout = from_last_real(readout, mask)

        # 8. Training: −log p(y_i), summed over all real target tokens
        if labels is not None and (kernel := kernels().output_loss):
            logits, loss = None, kernel(self.lm_head, readout, labels, smoothing)
        else:
            logits = self.lm_head(readout)
            loss = None if labels is None else _summed_loss(logits, labels, smoothing)
        if labels is not None and links is not None and steps.weights is not None:
            links = links.masked_fill(labels == IGNORED, IGNORED)
            loss = loss + self.config.guided_alignment * link_loss(steps.weights, cache.source.mask[:, None], links)

        following = steps.last and DecoderCache(cache.source, steps.last, cache.length + words.shape[1])
        return Seq2SeqLMOutput(
            loss=loss,
            logits=logits,
            decoder_hidden_states=(words, steps.states) if hidden_states else None,
            cross_attentions=(steps.weights[:, None],) if attentions and steps.weights is not None else None,
            encoder_last_hidden_state=cache.source.annotations,
            encoder_hidden_states=getattr(encoder_outputs, "hidden_states", None),
            **{CACHE_NAME: following if use_cache else None},
        )

    def start(self, encoder_outputs: Any, attention_mask: Tensor | None = None) -> DecoderCache:
        """The decoder before its first step."""
        annotations = encoder_outputs[0]
        mask = getattr(encoder_outputs, "mask", None) if attention_mask is None else attention_mask
        mask = annotations.new_ones(annotations.shape[:2]) if mask is None else mask
        return DecoderCache(*self.decoder.start(annotations, mask.bool()), length=0)

    def _package(self, output: Seq2SeqLMOutput, return_dict: bool | None) -> Any:
        return output if (self.config.return_dict if return_dict is None else return_dict) else output.to_tuple()

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        """Teacher forcing: y_0 is the start token, and y_{i-1} is the reference word."""
        begun = (labels != IGNORED).cumsum(1) > 0  # labels may be padded on the left
        shifted = functional.pad(labels[:, :-1], (1, 0), value=IGNORED)
        first = begun & ~functional.pad(begun[:, :-1], (1, 0))
        shifted = shifted.masked_fill(first, self.config.decoder_start_token_id)
        return shifted.masked_fill(shifted == IGNORED, self.config.pad_token_id)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """As for any model, but by the class that saved it, and from safetensors only: loading never unpickles."""
        name, stock = pretrained_model_name_or_path, RNNSearchForConditionalGeneration
        if cls is stock and (subclass := saving_class(stock, name, kwargs)) is not stock:
            if isinstance(config := kwargs.get("config"), PreTrainedConfig):
                kwargs["config"] = subclass.config_class.from_dict(config.to_dict())
            return subclass.from_pretrained(name, *args, **kwargs)
        loaded = super().from_pretrained(name, *args, **{**kwargs, "use_safetensors": True})
        if contradicts_probe(loaded[0] if isinstance(loaded, tuple) else loaded):
            logger.warning(f"{name} gives other outputs than when it was saved: its config or the code has changed.")
        return loaded

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """As for any model, but whoever may read the config may read the weights: `safetensors` shuts others out."""
        self.config.probe = make_probe(self)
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
        side: Literal["source", "target"] | None = None,
    ) -> nn.Embedding:
        """Resize one `side`. By default the target's, which `len(tokenizer)` counts, and the source's grows as much."""
        if side not in ("source", "target", None):
            raise ValueError(f"side must be 'source' or 'target'; got {side!r}.")
        gained = (new_num_tokens or 0) - self.config.vocab_size
        if side is None and gained > 0 and not self.config.shared_vocabulary:  # `add_tokens` adds to both sides
            self.resize_token_embeddings(
                self.config.source_vocab_size + gained, pad_to_multiple_of, mean_resizing, "source"
            )
        sides = ("source", "target") if self.config.shared_vocabulary else (side or "target",)
        for each in sides:
            owner = self.encoder if each == "source" else self.decoder
            size = new_num_tokens or owner.embedding.num_embeddings
            size += -size % (pad_to_multiple_of or 1)
            if each == "target":
                self.lm_head = self._get_resized_lm_head(self.lm_head, size, mean_resizing=mean_resizing)
            owner.embedding = self._get_resized_embeddings(owner.embedding, size, mean_resizing=mean_resizing)
            setattr(self.config, "source_vocab_size" if each == "source" else "vocab_size", size)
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
    """In at least single precision."""
    logits = logits.flatten(0, 1).to(torch.promote_types(logits.dtype, torch.float32))
    return functional.cross_entropy(logits, labels.flatten(), reduction="sum", label_smoothing=smoothing)


RNNSearchForConditionalGeneration.register_for_auto_class("AutoModelForSeq2SeqLM")
