"""Spaces an output's spans, so that each still reads as itself."""

from collections.abc import Iterator, Sequence

import regex

from .characters import LETTER, UNSPACED
from .placing import Fragment
from .spans import SILENT_ROLES, Span

IN_WORD = regex.compile(rf"{LETTER}|\p{{N}}", regex.V1)
_GROWS = ("url", "email", "placeholder", "code", "kept", "number")  # kinds that a neighbour may seem part of
_ADDRESSES = ("url", "email")
_MAY_PRECEDE = regex.compile(rf"[\s\p{{L}}\p{{M}}\p{{Ps}}\p{{Quotation_Mark}}¿¡—…{UNSPACED}\u3000-\u303f\uff00-\uff65]")
_MAY_FOLLOW = regex.compile(r"[\s\p{L}\p{M}\p{Pe}\p{Quotation_Mark}—…\u3000-\u303f\uff00-\uff65]")
_STOP = regex.compile(r"\p{Term}")


def spaced(fragments: Sequence[Fragment], source: str) -> list[Fragment]:
    fragments = _hugging(fragments, source)
    gaps = {
        place for index, fragment in enumerate(fragments) if fragment.span for place in _gaps(fragments, index, source)
    }
    for place in sorted(gaps, reverse=True):
        fragments.insert(place, Fragment(" "))
    return fragments


def _is_wordlike(fragment: Fragment, edge: int) -> bool:
    return fragment.span.role not in SILENT_ROLES if fragment.span else bool(IN_WORD.match(fragment.text[edge]))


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
        if left and not right and fragment.text == last.text[-1] == "." and left.kind == "number":  # "am 2. März"
            continue
        if right and right.role == "close" and result and last.text.isspace() and not before_right.isspace():
            result.insert(-1, fragment)
            continue
        if not last.text.isspace() and not fragment.text.isspace():
            meet = _is_wordlike(last, -1) and _is_wordlike(fragment, 0)
            touched = left.end == right.start if left and right else IN_WORD.match(after_left or before_right)
            if (right and right.role == "close" and before_right.isspace()) or (meet and not touched):
                result.append(Fragment(" "))
        result.append(fragment)
    return result


def _gaps(fragments: Sequence[Fragment], index: int, source: str) -> Iterator[int]:
    """Where a space must part this span from what would make it another, as ".5" would "12", or "/" an address."""
    span = fragments[index].span
    if span is None or span.kind not in _GROWS:
        return
    if index and _joins_before(fragments[max(0, index - 2) : index], span, source):
        yield index
    if not (following := fragments[index + 1 : index + 3]):
        return
    first, beyond = following[0], following[1].text[0] if len(following) > 1 else " "
    if first.span:
        if first.span.start != span.end and first.span.kind not in ("tag", "bracket"):
            yield index + 1
    elif span.kind == "number" and beyond.isdigit() and first.text in ".,:/'’–-":
        if not (following[1].span and source[span.end : following[1].span.start] == first.text):
            yield index + 2 if _STOP.match(first.text) else index + 1
    elif _STOP.match(first.text) and first.text.isascii():
        if beyond.isascii() and beyond.isalnum() and not source[span.end + 1 : span.end + 2].strip():
            yield index + 2
    elif first.text.isdigit() or not _may_follow(first.text, span, source):
        yield index + 1


def _may_follow(character: str, span: Span, source: str) -> bool:
    if span.kind == "number" or character == source[span.end : span.end + 1] or _MAY_FOLLOW.match(character):
        return True
    return not character.isascii() or (character in "-%" and span.kind not in _ADDRESSES and span.role != "mark")


def _joins_before(preceding: Sequence[Fragment], span: Span, source: str) -> bool:
    last, earlier = preceding[-1], preceding[0].text[-1] if len(preceding) > 1 else " "
    if last.span:
        return last.span.end != span.start and last.span.kind not in ("tag", "bracket")
    if last.text.isdigit():
        return True
    if span.kind == "number" and earlier.isdigit() and last.text in ".,:/'’–-":
        return not (preceding[0].span and source[preceding[0].span.end : span.start] == last.text)
    if _MAY_PRECEDE.match(last.text) or last.text == source[span.start - 1 : span.start]:
        return False
    return not (last.text == "-" and earlier.isalpha())
