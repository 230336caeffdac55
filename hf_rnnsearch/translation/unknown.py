"""Replaces an unknown output word with the source word that it attended to."""

import re
from collections.abc import Sequence

import torch
from tokenizers.models import WordLevel

from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.tokenization_rnnsearch import RNNSearchTokenizer
from .sentences import is_unspaced

# An unknown word does not say whether a space came before it. After an elision or an opening mark, none did.
_JOINS_NEXT = re.compile(r"(\w['’]|[(\[“¿¡])$")


def decode_outputs(
    model: RNNSearchForConditionalGeneration,
    tokenizer: RNNSearchTokenizer,
    sources: Sequence[str],
    outputs: Sequence[list[int]],
) -> list[str]:
    """The text of each output. A word-level model with attention copies from the source; any other shows `<unk>`."""
    texts = [tokenizer.decode(output, skip_special_tokens=True) for output in outputs]
    unknown, skipped = tokenizer.unk_token_id, set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    rows = [row for row, output in enumerate(outputs) if unknown in output]
    if not rows or not isinstance(tokenizer.backend_tokenizer.model, WordLevel) or model.config.attention == "none":
        return texts

    options = {"padding": True, "padding_side": "right", "return_offsets_mapping": True, "verbose": False}
    encoded = tokenizer([sources[row] for row in rows], **options)
    attended = _attended(model, encoded["input_ids"], [outputs[row] for row in rows], unknown)
    for row, offsets, places in zip(rows, encoded["offset_mapping"], attended, strict=True):
        tokens: list[str] = []
        for step, token in enumerate(outputs[row]):
            if token == unknown:
                before = tokenizer.convert_tokens_to_string(tokens[-4:])
                space = "" if _JOINS_NEXT.search(before) or is_unspaced(before) else " "
                tokens.append(space + sources[row][slice(*offsets[places[step]])].strip())
            elif token not in skipped:
                tokens.append(tokenizer.convert_ids_to_tokens(token))
        texts[row] = tokenizer.convert_tokens_to_string(tokens)
    return texts


@torch.inference_mode()
def _attended(
    model: RNNSearchForConditionalGeneration, sources: list[list[int]], outputs: list[list[int]], unknown: int
) -> list[list[int]]:
    """The source position that each step attends to most, up to the last unknown word."""
    config, decoder, ids = model.config, model.decoder, torch.tensor(sources, device=model.device)
    steps = max(len(output) - output[::-1].index(unknown) for output in outputs)
    labels = ids.new_tensor([(output + [config.pad_token_id] * steps)[:steps] for output in outputs])
    encoded = model.encoder(ids)
    source, step = decoder.start(encoded.last_hidden_state, encoded.mask)
    no_word = ~encoded.mask | (ids == config.eos_token_id)  # the end token often draws the most weight
    places = []
    for word in decoder.embedding(model.prepare_decoder_input_ids_from_labels(labels)).unbind(1):
        step = decoder.step(word, step, source)
        assert step.weights is not None
        places.append(step.weights.masked_fill(no_word, -1).argmax(1))
    return torch.stack(places, 1).tolist()
