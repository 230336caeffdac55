"""Spaces an output's spans, so that each still reads as itself."""

from collections.abc import Sequence

import regex

from .characters import UNSPACED
from .placing import Fragment
from .spans import IN_WORD, SILENT_ROLES, Span

_GROWS = ("url", "email", "placeholder", "code", "kept", "number")  # kinds that a neighbour may seem part of
_ADDRESSES = ("url", "email")
_MAY_PRECEDE = regex.compile(rf"[\s\p{{L}}\p{{M}}\p{{Ps}}\p{{Quotation_Mark}}¿¡—…{UNSPACED}\u3000-\u303f\uff00-\uff65]")
_MAY_FOLLOW = regex.compile(r"[\s\p{L}\p{Pe}\p{Quotation_Mark}]")
_STOP = regex.compile(r"\p{Term}")


def spaced(fragments: Sequence[Fragment], source: str) -> list[Fragment]:
    padded, gaps = [*[Fragment(" ")] * 2, *_hugging(fragments, source), *[Fragment(" ")] * 2], set()
    for place, fragment in enumerate(padded):
        if (span := fragment.span) and span.kind in _GROWS:
            if _would_grow(span, padded[place - 1], padded[place - 2], source, is_after=False):
                gaps.add(place)
            if _would_grow(span, following := padded[place + 1], padded[place + 2], source, is_after=True):
                gaps.add(place + 2 if not following.span and _STOP.match(following.text) else place + 1)
    for place in sorted(gaps, reverse=True):
        padded.insert(place, Fragment(" "))
    return padded[2:-2]


def _is_wordlike(fragment: Fragment, edge: int) -> bool:
    return fragment.span.role not in SILENT_ROLES if fragment.span else bool(IN_WORD.match(fragment.text[edge]))


def _ends_word(fragment: Fragment) -> bool:
    return _is_wordlike(fragment, -1) or bool(fragment.span and fragment.span.role == "close")


def _hugging(fragments: Sequence[Fragment], source: str) -> list[Fragment]:
    """A pair hugs what it hugged in the source, and no span runs into a word that it did not touch."""
    result = list[Fragment]()
    for fragment in fragments:
        last = result[-1] if result else Fragment(" ")
        left, right = last.span, fragment.span
        if not left and not right:
            if not (fragment.text.isspace() and last.text == fragment.text):
                result.append(fragment)
            continue
        after_left = source[left.end : left.end + 1] if left else ""
        before_right = source[right.start - 1 : right.start] if right else ""
        if left and not right and fragment.text.isspace() and left.role == "open" and not after_left.isspace():
            continue
        if left and not right and fragment.text.isspace() and left.entity_between_letters(source).isspace():
            continue
        if right and result and last.text.isspace() and right.entity_between_letters(source).isspace():
            result[-1] = fragment
            continue
        if left and not right and fragment.text == last.text[-1] == "." and left.kind == "number":  # "am 2. März"
            continue
        if right and right.role == "close" and result and last.text.isspace() and not before_right.isspace():
            result.insert(-1, fragment)
            continue
        if not last.text.isspace() and not fragment.text.isspace():
            meet = _is_wordlike(last, -1) and _is_wordlike(fragment, 0)
            touched = left.end == right.start if left and right else IN_WORD.match(after_left or before_right)
            is_half = right and right.partner and (right.role == "close" or _ends_word(last))
            if (is_half and before_right.isspace()) or (meet and not touched):
                result.append(Fragment(" "))
        result.append(fragment)
    return result


def _would_grow(span: Span, near: Fragment, far: Fragment, source: str, is_after: bool) -> bool:
    """Whether the two fragments on one side would make this span another, as ".5" would "12", or "/" an address."""

    def gap_to(other: Span) -> str | None:
        """What parts them in the source, if they have the same order there."""
        first, second = (span, other) if is_after else (other, span)
        return source[first.end : second.start] if first.start < second.start else None

    if near.span:
        return gap_to(near.span) != "" and near.span.kind not in ("tag", "bracket")
    character, beyond = near.text, far.text[0 if is_after else -1]
    if character.isdigit():
        return True
    if span.kind == "number" and character in ".,:/'’–-" and beyond.isdigit():
        return not (far.span and gap_to(far.span) == character)
    if not is_after:
        is_safe = _MAY_PRECEDE.match(character) or (character == "-" and beyond.isalpha())
        return not is_safe and character != source[span.start - 1 : span.start]
    if character in "!,.:;?":
        return beyond.isascii() and beyond.isalnum() and not source[span.end + 1 : span.end + 2].strip()
    is_safe = _MAY_FOLLOW.match(character) or (
        character in "-%" and span.kind not in _ADDRESSES and span.role != "mark"
    )
    return (
        not is_safe and span.kind != "number" and character.isascii() and character != source[span.end : span.end + 1]
    )
