"""Replaces an unknown output word with the source word that it attended to."""

import re
from collections.abc import Sequence

from tokenizers.models import WordLevel

from ..model.links import Sentence, token_texts
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.tokenization_rnnsearch import RNNSearchTokenizer
from .batches import padded
from .forcing import attention
from .sentences import is_unspaced

# An unknown word does not say whether a space came before it. After an elision or an opening mark, none did.
_JOINS_NEXT = re.compile(r"(\w['’]|[(\[“¿¡])$")


def copy_unknown_words(
    model: RNNSearchForConditionalGeneration,
    tokenizer: RNNSearchTokenizer,
    sources: Sequence[Sentence],
    outputs: Sequence[list[int]],
) -> list[list[str] | None]:
    """The `token_texts` of each output that has a word to copy. Only a word-level model with attention can copy."""
    copied: list[list[str] | None] = [None] * len(outputs)
    unknown = tokenizer.unk_token_id
    rows = [row for row, output in enumerate(outputs) if unknown in output]
    if not rows or not isinstance(tokenizer.backend_tokenizer.model, WordLevel) or model.config.attention == "none":
        return copied

    ids, labels = padded([sources[row].ids for row in rows], model), padded([outputs[row] for row in rows], model)
    steps = int((labels == unknown).any(0).nonzero()[-1]) + 1
    # The end token often draws the most weight.
    no_word = (ids == model.config.pad_token_id) | (ids == model.config.eos_token_id)
    attended = attention(model, ids, labels[:, :steps]).masked_fill(no_word[:, None], -1).argmax(2).tolist()
    for row, places in zip(rows, attended, strict=True):
        copied[row] = texts = token_texts(tokenizer, outputs[row])
        for step in (step for step, token in enumerate(outputs[row]) if token == unknown):
            before = "".join(texts[max(0, step - 4) : step]).lstrip()
            space = "" if _JOINS_NEXT.search(before) or is_unspaced(before) else " "
            texts[step] = space + sources[row].text[slice(*sources[row].spans[places[step]])].strip()
    return copied
