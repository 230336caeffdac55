"""What the page and the heatmap say about tokens that are not ordinary text."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence

from ..text.marks import ALL_SLOTS, readable
from ..text.masking import Masked

_SLOT = re.compile(f"[{ALL_SLOTS}]")
_SLOT_NAME = re.compile("|".join(map(readable, ALL_SLOTS)))
_MAX_SPAN_LABEL = 16  # characters
_MEANINGS = {
    "<s>": "starts the output",
    "</s>": "ends the sentence",
    "<unk>": "is text that the model has no token for",
    "␣": "is a space, as a token of its own",
    "<Cap>": "gives the word before it a capital",
    "<CAPS>": "puts the word before it in capitals",
    "<small>": "keeps the letters before it small",
    "<join>": "takes away the space before the next word",
}


def slot_texts(masked: Masked, as_written: bool = False) -> dict[str, list[str]]:
    """What each slot of a sentence stands for, such as `{"<word1>": ["Okonkwo"]}`. A long sentence uses a slot again.

    With `as_written`, it is the text that the output gets: for a glossary's term, its translation.
    """
    texts: dict[str, list[str]] = {}
    for span in masked.spans:
        if slot := _SLOT.search(masked.shown.get(span, "")):
            text = span.written if as_written else span.text
            short = text if len(text) <= _MAX_SPAN_LABEL else f"{text[: _MAX_SPAN_LABEL - 1]}…"
            texts.setdefault(readable(slot[0]), []).append(short)
    return texts


def with_slot_texts(labels: Iterable[str], texts: Mapping[str, Sequence[str]]) -> list[str]:
    """Each slot with its text before it: `Okonkwo <word1>`."""
    turns = {slot: itertools.cycle(uses) for slot, uses in texts.items()}
    return [f"{next(turns[label])} {label}" if label in turns else label for label in labels]


def token_key(labels: Iterable[str]) -> dict[str, str]:
    """The meaning of each special token among the `labels`."""
    text = " ".join(labels)
    meanings = {token: meaning for token, meaning in _MEANINGS.items() if token in text}
    if slot := _SLOT_NAME.search(text):
        meanings[slot[0]] = "is a slot: the network sees it in place of text that is copied"
    return meanings
