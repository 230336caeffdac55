"""Says what plain prose is. Whatever else stands between two spaces is kept, whichever syntax it has."""

import re
from collections.abc import Iterator

import regex

from .characters import INVISIBLE
from .markup import WordTest
from .numerals import NUMBER

OPAQUE = "\ufffc"  # stands for each character of a group

# Code is written in the first three scripts. In a text of any other, it may touch the words around it.
_OTHER_SCRIPT = r"[\p{L}\p{M}]--[\p{Latin}\p{Greek}\p{Cyrillic}\p{Inherited}\p{Common}]"
_CHUNK = regex.compile(rf"[^\s—…“”„«»‹›ー[[\u3000-\u303f\uff00-\uff65]&&\p{{P}}][{_OTHER_SCRIPT}]]++", regex.V1)
_OPENING = regex.compile(rf"(?:[(\[\"'‘‚`¿¡–{INVISIBLE}]|\.{{2,}}+(?=\p{{L}})|-(?=\p{{Lu}}\p{{Ll}}))*+")
_CLOSING = regex.compile(rf"(?r)[\p{{Term}})\]\"'’–{INVISIBLE}]*+")

_LETTERS = rf"[\p{{L}}\p{{M}}\u200c\u200d{INVISIBLE}]++"
_WORDS = regex.compile(rf"{_LETTERS}(?:[-‐‑–'’`´·()\[\]\"]{{1,3}}+(?:{_LETTERS}|$))*+")
_CAMEL_CASE = regex.compile(r"\p{Ll}\p{Lu}")
_PUNCTUATION = regex.compile(rf"[[\p{{P}}{INVISIBLE}]--[*#@\\_{{}}%&/]]*+|[&%/°\p{{Sc}}]", regex.V1)
# The marks within "U.S.", "Ph.D.", "R&D", "w/o" and "it.The", which join words as a hyphen does.
_JOINS_LIKE_HYPHEN = regex.compile(
    r"(?<=(?<!\w)(?:\p{L}|\p{Lu}\p{Ll}))\.(?=\p{L}(?!\w)|[-'’])|(?<=\p{Lu})&(?=\p{Lu})|(?<=^[wW])/"
    r"|(?<=^[\p{Ll}'’]{2,})\.(?=(?:I|A|It|He|She|We|You|But|And|Th\p{Ll}+|Wh\p{Ll}+)\b)"
)
_JOINS_KNOWN_WORDS = regex.compile(r"[/:,;!?]|\.{3}")  # "and/or" and "Note:this", but not "src/main" or "xml:lang"
_ACCELERATED = regex.compile(r"(\p{L}*+)[_&~](\p{L}++)(?:['’-]\p{L}++)*+")
_LETTER_RUN = regex.compile(r"\p{L}++")

# Prose that touches what is kept: "l'iPhone", "mid-1990", "Error:%s", "Name*", "{name}'s", "%d-day".
_PROSE_BEFORE = regex.compile(
    r"(?i:[cdjlmnst]|qu|[dn]?[ae]ll)['’]|\p{Ll}++-(?=[\d\p{Lu}])"
    r"|\p{L}\p{Ll}++(?:[:,!?](?=[\d%${]|https?:)|(?=%[(sd]|\*$)|\.(?=%\()|[.,:!?](?=\[\^?\d++\]))"
)
_PROSE_AFTER = regex.compile(
    rf"(?r)['’]s|(?<=^(?:%[\d$]*\p{{L}}{{0,3}}|%?{OPAQUE}+[sd]?|\p{{Lu}}[\p{{L}}\d-]*))(?:-\p{{Ll}}{{2,}})++"
)
_AFTER_NUMBER = regex.compile(
    r"(?:%(?:\p{L}{3,}+)?|['’]?s)?(?:[-–/,(]\p{L}++)*+(?:(?<more>[-–](?=\p{Sc}?\d))|[\p{Term}\p{Pd})\]\"'’]*+$)"
)

_KINDS = regex.compile(
    r"(?<url>(?i:[a-z][a-z\d+]++://|www\.|mailto:|(?:[a-z\d-]++\.)++(?:com|org|net|edu|gov|io)(?:[/:?#]|$)))"
    r"|(?<email>[\w.+%-]++@[\w-]++(?:\.[\w-]++)++$)|(?<emoji>:[a-z\d_+-]++:$)"
    r"|(?<placeholder>:\p{L}|<[^<>]++>$|(?!`)[^%${]*+(?:[%$].|\{))"
)

# Prose has none of these. Most lines have none at all, and then nothing else need look at them.
_SUSPECT = re.compile(
    r"[^a-z\s](?:"  # one class in front makes the search quick
    r"(?<![A-ZÀ-ÖØ-öø-ɏΆ-ϵА-џ.,!?'’\"();:-])|(?<=[a-zß-ÿ][A-ZÀ-Þ])|(?<=[.:;,!?])[^\s.,!?'’\")]|(?<=[\w(]\()"
    r"|(?<=-)(?:(?<![^\W\d]-)|[A-Z]|\w\b)|(?<=[:;])(?<!\S.)\))"
)
_BEFORE_SPACE = re.compile(r"\S*")


def is_suspect(text: str) -> bool:
    """Whether it may hold a span or a slot."""
    return _SUSPECT.search(text) is not None


def _chunks(outline: str) -> Iterator[tuple[int, int]]:
    """The stretches between spaces that may not be prose."""
    place = 0
    while suspect := _SUSPECT.search(outline, place):
        start = max(place, outline.rfind(" ", place, suspect.start()) + 1)
        place = _BEFORE_SPACE.match(outline, suspect.start()).end()  # type: ignore[union-attr]
        for chunk in _CHUNK.finditer(outline, start, place):
            yield chunk.span()


def _is_prose(core: str, is_word: WordTest, in_label: bool) -> bool:
    """`core` has no punctuation at its ends. In a label, `_name` has a menu's accelerator, as `Sa_ve` has anywhere."""
    if _PUNCTUATION.fullmatch(core):
        return True
    if is_word and (marked := _ACCELERATED.fullmatch(core)):
        word = marked[1] + marked[2]
        joins_words = word.islower() and all(len(part) > 1 and is_word(part) for part in marked.groups())  # file_name
        if len(word) > 1 and (marked[1] or word.istitle() or in_label) and is_word(word) and not joins_words:
            return True
    parts = _JOINS_KNOWN_WORDS.split(_JOINS_LIKE_HYPHEN.sub("-", core))
    if not all(map(_WORDS.fullmatch, parts)) or _CAMEL_CASE.search(core):
        return False
    return len(parts) == 1 or _are_words(core, is_word)


def _are_words(text: str, is_word: WordTest) -> bool:
    return not is_word or all(len(word) == 1 or is_word(word) for word in _LETTER_RUN.findall(text))


def _core(outline: str, start: int, end: int) -> tuple[int, int]:
    """Without the sentence's punctuation. `:heart:` and `$?` end in their own."""
    start = _OPENING.match(outline, start, end).end()
    last = _CLOSING.match(outline, start, end).start()
    is_closed = start < last < end and outline[start] == outline[last] and outline[start] in ":!?"
    return start, last + 1 if is_closed or outline[start : last + 1] in ("$?", "$!") else last


def _numbers(outline: str, start: int) -> tuple[list[tuple[int, int]], int]:
    """The numbers that begin here, if the rest of their chunk is prose, as in "5-to-10-year-olds"; and its end."""
    found, end = [], start
    while number := NUMBER.match(outline, start):
        found.append(number.span())
        if end < number.end():
            end = rest.end() if (rest := _CHUNK.match(outline, number.end())) else number.end()
        if not (after := _AFTER_NUMBER.match(outline, number.end(), end)):
            break
        if not after["more"]:
            return found, end
        start = after.end()
    return [], end


def _with_brackets(outline: str, start: int, end: int) -> tuple[int, int]:
    """With a bracket at either end whose partner is within, as in "(2)(a)"."""
    opened = outline.count("(", start, end) - outline.count(")", start, end)
    if opened < 0 and outline[start - 1 : start] == "(":
        return start - 1, end
    return start, end + 1 if opened > 0 and outline[end : end + 1] == ")" else end


def find_non_prose(text: str, outline: str, is_word: WordTest) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each stretch. `outline` is `text` with line breaks for markup, and OPAQUE groups."""
    done, in_label = 0, text[-1:] not in ".!?" and text.count(" ") < 8
    for start, end in _chunks(outline):
        if start < done:  # a number went on past a space
            continue
        start, end = _core(outline, start, end)
        if not outline[start : start + 1].isdigit() and _is_prose(outline[start:end], is_word, in_label):
            continue
        if (before := _PROSE_BEFORE.match(text, start, end)) and before.end() < end:
            start = before.end() if before[0][-1] in "'’" or _are_words(before[0], is_word) else start
        numbers, done = _numbers(outline, start)
        if numbers:
            yield from ((*number, "number") for number in numbers)
            continue
        end = max(end, _core(outline, start, done)[1])
        if (after := _PROSE_AFTER.match(outline[start:end])) and after.start() and _are_words(after[0], is_word):
            end = start + after.start()
        start, end = _with_brackets(outline, start, end)
        kind = _KINDS.match(text[start:end])
        yield start, end, str(kind.lastgroup) if kind else "code"
