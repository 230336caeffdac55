"""What a user has already translated: a glossary's terms, and a memory's sentences."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import regex

from .characters import GRAPHEME, INVISIBLE, LETTER, LINE_BREAKS
from .spans import Span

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


class Memory:
    """Whole texts and their translations. Of several translations the commonest counts, and then the latest.

    An entry is a source, a target and perhaps a context, such as gettext's `msgctxt`.
    """

    def __init__(self, entries: Iterable[tuple[str, str] | tuple[str, str, str | None]]) -> None:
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

    def answer(self, text: str, context: str | None = None) -> str | None:
        """Its translation in this `context`, or else in any.

        It has line breaks or tabs only if `text` has, so that lines and columns stay in step.
        """
        source = unicodedata.normalize("NFC", text := text.strip())
        found = self._answers.get((source, context)) or self._answers.get((source, None))
        return found and (found if _BREAK.search(text) else _BREAK.sub(" ", found))
