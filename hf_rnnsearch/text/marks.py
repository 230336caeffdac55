"""The tokens that are not text: slots, which stand for protected spans, case marks, and the joiner.

All are noncharacters, which Unicode sets aside for a program's own use. Saved vocabularies hold them, so none may
ever change.
"""

import regex

TERM_ROLES = ("term", "vowel")  # a glossary's translation. One that begins with a vowel may change the word before it
SLOT_ROLES = ("word", "number", "time", "open", "close", *TERM_ROLES, "ordinal")
MAX_SLOTS = 5  # of each role. A sentence with more spans uses them again, in turn
_SLOT_CODES = [*range(0xFDD0, 0xFDE9), *(plane << 16 | last for plane in range(1, 9) for last in (0xFFFE, 0xFFFF))]
SLOTS = {role: "".join(map(chr, _SLOT_CODES[MAX_SLOTS * row :][:MAX_SLOTS])) for row, role in enumerate(SLOT_ROLES)}
ALL_SLOTS = "".join(SLOTS.values())

# Each follows lowercased letters: "Tom" is "tom" and CAPITAL, and "iPOD" is "i", SMALL, "pod" and CAPITALS.
CAPITAL, CAPITALS, SMALL = CASE_MARKS = "\ufded", "\ufdee", "\ufdef"
# Follows a sign that touches the next word, and takes away the space that the word is given: "l'eau" is "l'", JOINER
# and " eau". So a word has the same tokens there as anywhere else.
JOINER = "\U0010fffe"
JOINER_PLACE = rf"""['’"“‘„‚«»‹›¿¡(\[/–—‐‑-]\K(?=[\p{{Uppercase}}\p{{Lowercase}}{ALL_SLOTS}])"""
# Begins the name of a tag that stands for a document's own markup. It never reaches the network.
INLINE = "\ufdec"
INLINE_TAG = regex.compile(rf"<(/?){INLINE}([a-z]?\d++)(/?)>")
AS_WORD, AS_BREAK = f"<{INLINE}w", f"<{INLINE}b"  # how such a tag begins if it reads as a word, or ends a sentence
RESERVED = frozenset(ALL_SLOTS).union(CASE_MARKS, JOINER, INLINE)

# Where a tokenizer puts each mark before it lowercases, in this order, and in the dialect of `tokenizers`.
MARK_PLACES = (
    (SMALL, r"(?<![\p{Uppercase}\p{Lowercase}\p{M}])(?:\p{Lowercase}\p{M}*)+\K(?=\p{Uppercase})"),
    (CAPITALS, r"(?:\p{Uppercase}\p{M}*+){2,}\K(?!\p{Lowercase})"),
    (CAPITAL, r"\p{Uppercase}\p{M}*+(?:(?:\p{Lowercase}\p{M}*)++|(?![\p{Uppercase}\p{M}]*+" + CAPITALS + r"))\K"),
)
_MARKED = regex.compile(rf"(?r)([\p{{Lowercase}}\p{{M}}]*)([{''.join(CASE_MARKS)}])")
_JOINED = regex.compile(f"{JOINER} ?")
_NO_SLOTS = dict.fromkeys(map(ord, ALL_SLOTS))
_LABELS = {ord(slot): f"<{role}{n}>" for role, slots in SLOTS.items() for n, slot in enumerate(slots, 1)}
_LABELS |= {ord(CAPITAL): "<Cap>", ord(CAPITALS): "<CAPS>", ord(SMALL): "<small>", ord(JOINER): "<join>"}


def _cased(match: regex.Match[str]) -> list[str]:
    """What each of the letters before a mark becomes, and then the mark."""
    letters, mark = match.groups()
    raised = {CAPITALS: len(letters), CAPITAL: 1, SMALL: 0}[mark]
    return [*map(str.upper, letters[:raised]), *letters[raised:], ""]


def cased_characters(text: str) -> list[str]:
    """What each character of `text` becomes when its marks are applied. A mark, or a joined space, becomes nothing."""
    characters = list(text)
    for match in _MARKED.finditer(text):
        characters[match.start() : match.end()] = _cased(match)
    for match in _JOINED.finditer(text):
        characters[match.start() : match.end()] = [""] * len(match[0])
    return characters


def apply_marks(text: str) -> str:
    """With the capitals that its case marks stand for, and without the spaces that its joiners take away."""
    text = _JOINED.sub("", text) if JOINER in text else text
    if CAPITAL not in text and CAPITALS not in text and SMALL not in text:
        return text
    return _MARKED.sub(lambda match: "".join(_cased(match)), text)


def without_slots(text: str) -> str:
    return text.translate(_NO_SLOTS)


def readable(text: str) -> str:
    """With a name, such as `<number1>`, for each slot and case mark."""
    return text.translate(_LABELS)
