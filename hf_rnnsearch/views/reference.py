"""Turns a reference translation into the tokens that the network would have to write for it.

The network does not write the finished translation. For `"I am VERY happy"` it writes `Je suis très heureux.`, and the
text layer restores the quotation marks and capitals, and removes the full stop. A reference is compared with what the
network wrote, so the same changes are undone in it.
"""

import difflib
import re
from collections.abc import Iterator

import regex

from ..text.examples import mask_target
from ..text.layer import Line, TextLayer, text_key
from ..text.marks import JOINER_PLACE
from ..text.tokens import TokenizedText

_WORD = re.compile(r"\w+")
_PLAIN = str.maketrans("’\u00a0\u202f\u2009", "'   ")


def reference_tokens(layer: TextLayer, line: Line, written: TokenizedText, target: str) -> TokenizedText:
    """The `target` of a line of one sentence, for which the network has `written` its best output."""
    sentence, translation = line.sentences[0], layer.write(line).text
    if text_key(target) == text_key(translation):
        return written
    seen = {*_WORD.findall(f"{sentence.source.text} {written.text}")}
    has_added_capitals = any(word.isupper() and word not in seen for word in _WORD.findall(translation))

    def as_written(word: re.Match[str]) -> str:
        return word[0].lower() if has_added_capitals and word[0].isupper() and word[0] not in seen else word[0]

    def masked(text: str) -> str:
        inner = text.removeprefix(line.text[: sentence.start]).removesuffix(line.text[sentence.end :]).strip() or text
        return _WORD.sub(as_written, mask_target(sentence.masked, inner))

    unfinished = _edit_alike(masked(_typeset_like(target, translation)), masked(translation), written.text)
    return _tokenized_like(layer.target.encode(layer.target.with_known_signs(unfinished)), written)


def _differences(first: str, second: str) -> Iterator[tuple[int, int, str]]:
    """The stretches of `first` that must be replaced to make `second`, and by what."""
    opcodes = difflib.SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    return (
        (start, end, second[new_start:new_end]) for tag, start, end, new_start, new_end in opcodes if tag != "equal"
    )


def _typeset_like(target: str, output: str) -> str:
    """With the output's kind of apostrophe and space, so that another kind does not count as another word."""
    plain_target, plain_output = target.translate(_PLAIN), output.translate(_PLAIN)
    characters = list(plain_target.replace("'", "’") if "’" in output else plain_target)
    for start, other, length in difflib.SequenceMatcher(None, plain_target, plain_output, False).get_matching_blocks():
        characters[start : start + length] = output[other : other + length]
    return "".join(characters)


def _edit_alike(text: str, before: str, after: str) -> str:
    """Make in `text` the edits that turn `before` into `after`, wherever `text` reads as `before` does."""
    text, before, after = (f"\0{each}\0" for each in (text, before, after))  # so that the two ends match too
    blocks = difflib.SequenceMatcher(None, before, text, autojunk=False).get_matching_blocks()
    for start, end, new in reversed(list(_differences(before, after))):
        for first, place, length in blocks:
            if first <= start and end <= first + length and (start < end or first < end < first + length):
                text = text[: place + start - first] + new + text[place + end - first :]
            elif start == first == len(before) - 1 and not text[:place].endswith(new):
                text = text[:place] + new + text[place:]  # what the network wrote last, such as a full stop
    return text.strip("\0")


def _joins(text: str) -> set[int]:
    return {match.end() for match in regex.finditer(JOINER_PLACE, text)}


def _tokenized_like(text: TokenizedText, written: TokenizedText) -> TokenizedText:
    """With the tokens of `written` as far as the two read the same: the network may split a word in its own way."""
    # A sign has another token where it touches the next word.
    unlike = _joins(text.text) ^ _joins(written.text)
    counts = {end: count for count, (start, end) in enumerate(text.spans[:-1], 1) if start < end and end not in unlike}
    for count, (start, end) in reversed(list(enumerate(written.spans[:-1], 1))):
        if start < end and end in counts and text.text[:end] == written.text[:end]:
            ids, spans = (
                written.ids[:count] + text.ids[counts[end] :],
                written.spans[:count] + text.spans[counts[end] :],
            )
            return TokenizedText(text.text, ids, spans)
    return text
