"""Replaces an unknown output word with the source word that it attended to."""

import torch
from tokenizers.models import WordLevel

from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.tokenization_rnnsearch import RNNSearchTokenizer


@torch.no_grad()
def decode_output(
    model: RNNSearchForConditionalGeneration, tokenizer: RNNSearchTokenizer, source: str, output: list[int]
) -> str:
    """The text of `output`. A word-level model with attention copies from `source`; any other shows `<unk>`."""
    unknown = tokenizer.unk_token_id
    copies = isinstance(tokenizer.backend_tokenizer.model, WordLevel) and model.config.attention != "none"
    if not copies or unknown not in output:
        return tokenizer.decode(output, skip_special_tokens=True)

    encoded = tokenizer(source, return_offsets_mapping=True, verbose=False)
    words = [source[start:end].strip() for start, end in encoded["offset_mapping"][:-1]]
    source_ids, labels = (torch.tensor([ids], device=model.device) for ids in (encoded["input_ids"], output))
    weights = model(source_ids, labels=labels, output_attentions=True, return_dict=True).cross_attentions[0][0, 0]
    attended = weights[:, :-1].argmax(1).tolist()  # the end token often draws the most weight, and is no word

    skipped = set(tokenizer.all_special_ids) - {unknown}
    tokens = [
        f" {words[place]}" if token == unknown else tokenizer.convert_ids_to_tokens(token)
        for token, place in zip(output, attended, strict=True)
        if token not in skipped
    ]
    return tokenizer.convert_tokens_to_string(tokens)
