"""What a user has already translated: a glossary's terms, and a memory's sentences."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

import regex

from .accelerators import put_accelerator, take_accelerator, without_accelerator
from .characters import GRAPHEME, INVISIBLE, LETTER, LINE_BREAKS
from .marks import INLINE
from .spans import Span, blanked, find_spans

# A word or number, a character of a script without spaces, or a punctuation mark.
UNIT = regex.compile(rf"(?:{LETTER}|\p{{N}})++(?:[{INVISIBLE}]++{LETTER}++)*+|(?![\s{INVISIBLE}]){GRAPHEME}", regex.V1)
_ALIKE = str.maketrans("’‘‐‑", "''--", INVISIBLE)
_COVERED = ("code", "number", "emoji", "url")  # spans that a term may hold whole, as "N95 mask" does
_PARTS_WORDS = regex.compile(rf"[\t{LINE_BREAKS}]| {{4}}")  # as it ends a sentence
# "sign" is no word of "sign-up", nor "can" of "can't".
_ALNUM = rf"(?:{LETTER}|\p{{N}})"
_JOINED_BEFORE = regex.compile(rf"(?<={_ALNUM}[-‐‑_]){_ALNUM}", regex.V1)
_JOINED_AFTER = regex.compile(rf"(?<={_ALNUM})[-‐‑_]{_ALNUM}|(?<=[nN])['’][tT]\b", regex.V1)
_BREAK = regex.compile(rf"[\t{LINE_BREAKS}]")
_ENDING = regex.compile(r"(?r)(?:\s*[.…:;!?。：！？]+)?\Z")
_ACCELERATOR = regex.compile(r"([_&~])(?=(\p{L}))")
_EXACT = frozenset({"tag", "entity", "url", "email", "placeholder", "code"})  # spans whose case matters
_FULL_WIDTH = str.maketrans(".:;!?", "。：；！？")
_TAGGED = regex.compile(rf"(?s)(?<opening><({INLINE}\d+)>)(?<inner>.*)(?<closing></\2>)")


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.translate(_ALIKE).casefold().replace("i\u0307", "i"))


def _key(text: str) -> tuple[str, ...]:
    words = text.lower().split()
    return tuple(words if text.isascii() and all(map(str.isalnum, words)) else map(_folded, UNIT.findall(text)))


class Glossary:
    """Terms and their translations. A term with none is kept as it is, and of two translations the first counts."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._terms: dict[tuple[str, ...], dict[str, str]] = {}  # the translation of each spelling
        self._lengths: dict[str, set[int]] = {}  # of the terms that begin with each unit
        self.ambiguous: list[str] = []
        for term, translation in pairs:
            if key := _key(term := term.strip()):
                translation = _BREAK.sub(" ", translation.strip())
                if self._terms.setdefault(key, {}).setdefault(term, translation) != translation:
                    self.ambiguous.append(term)
                self._lengths.setdefault(key[0], set()).add(len(key))

    def _matches(self, line: str) -> Iterator[Span]:
        found = list(UNIT.finditer(line))
        units = [_folded(unit[0]) for unit in found]
        for first, unit in enumerate(units):
            for length in self._lengths.get(unit, ()):
                if first + length <= len(units) and (
                    spellings := self._terms.get(tuple(units[first : first + length]))
                ):
                    start, end = found[first].start(), found[first + length - 1].end()
                    text = line[start:end]
                    given = spellings.get(text, spellings.get(text.lower(), next(iter(spellings.values()))))
                    yield Span(start, end, "term", text, translation=given or text)

    def among(self, line: str, spans: Sequence[Span]) -> list[Span]:
        """The line's `spans` and its terms, in order. The longest come first, and none begins or ends within a span."""
        owners: list[Span | None] = [None] * len(line)
        for span in spans:
            owners[span.start : span.end] = [span] * (span.end - span.start)
        for term in sorted(self._matches(line), key=lambda term: term.start - term.end):
            held = filter(None, set(owners[term.start : term.end]))
            is_joined = _JOINED_BEFORE.match(line, term.start) or _JOINED_AFTER.match(line, term.end)
            is_whole = not (is_joined or _PARTS_WORDS.search(term.text))
            if is_whole and all(s.kind in _COVERED and term.start <= s.start and s.end <= term.end for s in held):
                owners[term.start : term.end] = [term] * (term.end - term.start)
        return [span for span in dict.fromkeys(owners) if span]


def _ending(text: str) -> str:
    return _ENDING.search(text)[0]


def _likeness(text: str) -> str:
    """The same for texts that differ only in case, accelerators and final punctuation."""
    return " ".join(_folded(_ACCELERATOR.sub("", text.removesuffix(_ending(text)))).split())


def _with_case(answer: str, source: str, text: str, language: str) -> str:
    """The `answer` for `source`, changed in case as `text` is. Placeholders and markup stay as they are."""
    outline, old, new = (blanked(each, find_spans(each)) for each in (answer, source, text))
    first, old_first, new_first = (regex.search(r"\p{L}[\w']*", each) for each in (outline, old, new))
    if not (first and old_first and new_first):
        return answer
    if new.isupper() != old.isupper():
        change = str.upper if new.isupper() else str.lower
        answer = "".join(
            letter if shown == " " else change(letter) for letter, shown in zip(answer, outline, strict=True)
        )
    elif old_first[0][0].isupper() == new_first[0][0].isupper():
        return answer
    place, word = first.start(), answer[first.start() : first.end()]
    if new_first[0][0].isupper():
        return answer[:place] + answer[place].upper() + answer[place + 1 :]
    needs_capital = language in ("de", "lb") or word[1:] != word[1:].lower()  # a noun there, or an abbreviation
    return answer if needs_capital else answer[:place] + answer[place].lower() + answer[place + 1 :]


class Memory:
    """Whole texts and their translations. Of several translations the commonest counts, and then the latest.

    An entry is a source, a target and perhaps a context, such as gettext's `msgctxt`. `language` is the targets'.
    """

    def __init__(
        self, entries: Iterable[tuple[str, str] | tuple[str, str, str | None]], language: str | None = None
    ) -> None:
        self._language = regex.split("[-_]", language or "")[0].lower()
        self._answers: dict[tuple[str, str | None], str] = {}  # by source and context; None stands for any
        counts: dict[tuple[str, str | None], Counter[str]] = {}  # only of the sources that repeat
        for source, target, *context in entries:
            source, target = unicodedata.normalize("NFC", source.strip()), target.strip()
            for key in {(source, each) for each in (None, *context)}:
                if key in self._answers:
                    seen = counts.setdefault(key, Counter([self._answers[key]]))
                    seen[target] += 1
                    if seen[target] < seen[self._answers[key]]:
                        continue
                self._answers[key] = target
        self._sources: dict[str, list[str]] = {}  # by likeness
        for source in (source for source, context in self._answers if context is None):
            self._sources.setdefault(_likeness(source), []).append(source)

    def answer(self, text: str, context: str | None = None) -> str | None:
        """Its translation in this `context`, or else in any, or else that of a text that is much the same.

        It has line breaks or tabs only if `text` has, so that lines and columns stay in step.
        """
        text = unicodedata.normalize("NFC", text.strip())
        found = self._exact(text, context) or self._alike(text, context) or self._around_tags(text, context)
        return found and (found if _BREAK.search(text) else _BREAK.sub(" ", found))

    def _exact(self, source: str, context: str | None) -> str | None:
        return self._answers.get((source, context)) or self._answers.get((source, None))

    def _alike(self, text: str, context: str | None) -> str | None:
        """The translation of the most similar source, with the case, accelerator and final punctuation of `text`."""
        if not (sources := self._sources.get(_likeness(text))) or not any(map(str.isalpha, text)):
            return None
        plain, accelerator = take_accelerator(text, bool)
        kept = [span.text for span in find_spans(plain, _EXACT)]
        sources = [
            s for s in sources if [span.text for span in find_spans(take_accelerator(s, bool)[0], _EXACT)] == kept
        ]
        if not sources:
            return None
        source = max(sources, key=lambda s: ((s, context) in self._answers, SequenceMatcher(None, s, text).ratio()))
        answer, (old, old_accelerator) = self._exact(source, context) or "", take_accelerator(source, bool)
        has_moved = _ACCELERATOR.findall(source.lower()) != _ACCELERATOR.findall(text.lower())
        if has_moved and old_accelerator:
            answer = without_accelerator(answer, old_accelerator.mark)
        answer = _with_case(answer, old, plain, self._language)
        if (ending := _ending(plain)) != _ending(old):
            answer = answer.removesuffix(_ending(answer)).lstrip("¿¡") if _ending(old) else answer
            answer = self._ended(answer, ending.strip())
        return put_accelerator(answer, accelerator) if has_moved and accelerator else answer

    def _ended(self, text: str, ending: str) -> str:
        """With this final punctuation, as the language writes it."""
        if self._language in ("zh", "ja") and ending != "...":
            return text + ending.translate(_FULL_WIDTH)
        if self._language == "fr" and ending[:1] in tuple(":;!?"):
            return f"{text}\u00a0{ending}"
        opening = {"?": "¿", "!": "¡"}.get(ending, "") if self._language == "es" else ""
        return opening + text + ("" if ending == "." and text.endswith(".") else ending)

    def _around_tags(self, text: str, context: str | None) -> str | None:
        """For a text with a document's tags, if the memory has its words, and shows which of them each pair holds."""
        if not (pair := _TAGGED.search(text)):
            return None
        opening, inner, closing = pair.group("opening", "inner", "closing")
        answer = self.answer(text.replace(pair[0], inner), context)
        if answer and pair[0] == text:
            return opening + answer + closing
        for words in filter(None, (self.answer(inner), inner)) if answer else ():
            if len(places := list(regex.finditer(rf"(?i)(?<!\w){regex.escape(words)}(?!\w)", answer))) == 1:
                return (
                    answer
                    and answer[: places[0].start()] + opening + places[0][0] + closing + answer[places[0].end() :]
                )
        return None
