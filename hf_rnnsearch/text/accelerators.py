"""The mark before a menu's shortcut letter: `_File` in GTK, `E&xit` in Qt and Windows, `~Open` in LibreOffice."""

from collections.abc import Callable
from typing import NamedTuple

import regex

from .spans import blanked, find_spans

_MARKED = regex.compile(r"(?<![\w&~/.-])(\p{L}*+)([_&~])(\p{L}[\p{L}\p{M}]*+)(?![\w&~/=]|\.\w)")
_MARKS = frozenset("_&~")
_LONGEST_LABEL = 12  # words
_SPANS = frozenset({"tag", "entity", "url", "email", "placeholder"})


class Accelerator(NamedTuple):
    mark: str
    letter: str
    place: int  # of the mark
    word: str


def _outline(text: str) -> str:
    return blanked(text, find_spans(text, _SPANS))


def take_accelerator(label: str, is_word: Callable[[str], bool]) -> tuple[str, Accelerator | None]:
    """The label without its mark. `max_size`, `AT&T` and `~user` have none."""
    found = [] if _MARKS.isdisjoint(label) else list(_MARKED.finditer(_outline(label)))
    if len(found) != 1 or len(label.split()) > _LONGEST_LABEL:
        return label, None
    (before, mark, after), place = found[0].groups(), found[0].start(2)
    word, is_styled = before + after, not label[0].islower()
    if mark == "&":
        is_accelerator = not (before and word.isupper()) or (len(word) > 3 and is_word(word))
    else:
        is_accelerator = word.istitle() or (is_styled and (not before or is_word(word)))
    if not is_accelerator:
        return label, None
    return label[:place] + label[place + 1 :], Accelerator(mark, after[0], place, word)


def without_accelerator(label: str, mark: str) -> str:
    """For a translation, in which it may also be added in brackets."""
    label = regex.sub(rf" ?\({mark}\w\)", "", label)
    for match in reversed(list(_MARKED.finditer(_outline(label)))):
        label = label[: match.start(2)] + label[match.end(2) :] if match[2] == mark else label
    return label


def put_accelerator(label: str, accelerator: Accelerator) -> str:
    """Mark the same letter, at a word's start if possible, or else the first letter. Failing both, append `(&F)`."""
    mark, letter, *_ = accelerator
    label = without_accelerator(label, mark)  # a model may have learned to write one
    # Never within an identifier or a file's name, which the mark would change.
    outline = blanked(label, find_spans(label))
    for pattern in (rf"(?i)\b{letter}", f"(?i){letter}", r"\b[A-Za-z]", r"[A-Za-z\p{Cyrillic}\p{Greek}]"):
        if match := regex.search(pattern, outline):
            return label[: match.start()] + mark + label[match.start() :]
    end = len(label.rstrip(" \u00a0\n.…:："))
    return f"{label[:end]}({mark}{letter.upper()}){label[end:]}"
