"""Cuts a line into the masked sentences that the network translates."""

import itertools
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from .characters import INVISIBLE
from .doubts import untranslated
from .engine import MAX_LENGTH
from .hypotheses import Sentence, cased_term
from .masking import Masked, Masker, within
from .notices import Notice, quoted
from .spans import Span, blanked
from .splitting import Splitter, cut_points
from .terms import Glossary, Memory
from .tokens import UNKNOWN, Vocabulary

MAX_CHARACTERS = 1_000_000  # in one line
_MAX_SPANS = 60  # in one sentence, since each that is lost is weighed against every place in the output

_PUNCTUATION = regex.compile(r"[\p{P}\s+>]+")
_NO_TEXT = re.compile(r"[\ud800-\udfff]")


class UnusableLine(ValueError):
    """A line that is refused. Its `problem` goes on from "Line 7"."""

    @property
    def problem(self) -> str:
        return self.args[0]

    def __str__(self) -> str:
        return f"The text {self.problem}"


@dataclass
class Line:
    """A line of input, cut into the sentences that the network translates."""

    text: str
    sentences: list[Sentence] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


@dataclass
class Reader:
    """Reads lines for one model. `split` and `longest` are as for `TextLayer`."""

    masker: Masker
    source: Vocabulary
    language: str | None
    split: bool
    longest: int
    has_bullets: bool  # or "3. May" and "- 5" are for the network

    def read(self, text: str, glossary: Glossary | None, memory: Memory | None, whole: bool) -> Line:
        if len(text) > MAX_CHARACTERS:
            raise UnusableLine(f"has more than {MAX_CHARACTERS:,} characters. Break it into shorter lines.")
        if not text.isascii() and (broken := _NO_TEXT.search(text)):
            raise UnusableLine(f"holds {broken[0]!r}, which is half of a character. Decode the text again.")
        text = text.removesuffix("\n").removesuffix("\r")  # as a file gives its lines
        if memory and (answer := memory.answer(text)):
            return Line(text, [self._answered(len(text) - len(text.lstrip()), text.strip(), answer)])
        line, spans = Line(text), self.masker.find(text, glossary)
        splitter, starts = Splitter(text, spans), [span.start for span in spans]
        bracketed, copied = "bracket" in [span.kind for span in spans], list[str]()

        def sentences(start: int, end: int) -> list[Sentence]:
            if memory and (answer := memory.answer(text[start:end])):
                return [self._answered(start, text[start:end], answer)]
            inside = within(spans[bisect_left(starts, start) : bisect_left(starts, end)], start)
            masked = self.masker.read(text[start:end], inside)
            copied.extend(untranslated(masked))
            return self._translated(start, masked, bracketed)

        for stretch in splitter.sentences(self.language, self.split, self.has_bullets, whole):
            for sentence in sentences(*stretch):
                if whole or not (excess := self._excess(sentence)):
                    line.sentences.append(sentence)
                    continue
                parts = [part for bounds in self._parts(sentence) for part in sentences(*splitter.trim(*bounds))]
                line.notices.append(Notice("split", excess.format(parts=len(parts))))
                for part in parts[1:]:
                    part.continues = True
                line.sentences += parts
        line.notices += self._unknown(line, spans)
        if copied:
            line.notices.append(Notice("untranslated", f"{quoted(copied)} is copied as it is."))
        return line

    def sentence(self, start: int, masked: Masked, bracketed: bool) -> Sentence:
        return Sentence(start, masked, self.source, self.masker.rules.stop if masked.open_ended else "", bracketed)

    def _answered(self, start: int, text: str, answer: str) -> Sentence:
        return self.sentence(start, Masked.as_written(text), bracketed=False).answer(answer, self.masker.rules)

    def _translated(self, start: int, masked: Masked, bracketed: bool) -> list[Sentence]:
        """The sentence; or if the network has nothing to add, its term and the numbers that are written anew."""
        masked.shown = self.masker.show(masked.spans, stand_ins=True)
        terms = [span for span in masked.spans if span.kind == "term"]
        if self._has_words(masked) or sum(bool(masked.shown[term]) for term in terms) > 1:
            return [self.sentence(start, masked, bracketed)]
        if not terms:
            self.masker.localiser.localise(masked.text, masked.spans, has_words=False)
        answers = {span: span.written for span in masked.spans if span.written != span.text}
        answers |= {term: cased_term(term, masked, term is terms[0]) for term in terms}
        return [
            self._answered(start + span.start, span.text, answers[span]) for span in masked.spans if span in answers
        ]

    def _has_words(self, masked: Masked) -> bool:
        rest = blanked(masked.text, masked.spans)
        return any(map(str.isalnum, rest)) if "symbols" in self.masker.rules.kept else bool(rest.strip(f" {INVISIBLE}"))

    def _excess(self, sentence: Sentence) -> str:
        """Why it is translated in so many `{parts}`, if it is."""
        if sentence.is_answered:
            return ""
        if (length := len(sentence.source.ids) - 1) > self.longest:
            reason = f"because max_source_length is {self.longest}"
            return f"a sentence of {length:,} tokens is translated in {{parts}} parts, {reason}."
        if (count := len(sentence.masked.spans) + len(sentence.masked.brackets)) > _MAX_SPANS:
            return f"a sentence with {count:,} protected spans is translated in {{parts}} parts."
        return ""

    def _parts(self, sentence: Sentence) -> Iterator[tuple[int, int]]:
        if (length := len(sentence.source.ids) - 1) > MAX_LENGTH:
            raise UnusableLine(
                f"has a sentence of {length:,} tokens, and the limit is {MAX_LENGTH:,}. Break it into shorter lines."
            )
        source, masked = sentence.source, sentence.masked
        edges = {place: span.start for span in masked.spans for place in range(span.start, span.end)}
        cuts = cut_points(source.text, [start for start, _ in source.spans[:-1]], self.longest)
        places = {0, len(masked.text), *(edges.get(sentence.origins[cut], sentence.origins[cut]) for cut in cuts)}
        starts = sorted(span.start for span in masked.spans + masked.brackets)
        for start, end in itertools.pairwise(sorted(places)):
            places.update(starts[bisect_left(starts, start) + _MAX_SPANS : bisect_left(starts, end) : _MAX_SPANS])
        return itertools.pairwise(sentence.start + place for place in sorted(places))

    def _unknown(self, line: Line, spans: list[Span]) -> list[Notice]:
        notices, copied = [], dict.fromkeys([span.text for span in spans if span.kind == "unknown"])
        if copied:
            # Punctuation between the sentences is layout, which the model need not know.
            inner = {span.text for sentence in line.sentences for span in sentence.masked.spans}
            wanted = (text for text in copied if text in inner or not _PUNCTUATION.fullmatch(text))
            if copied := dict.fromkeys(text for text in wanted if not self.source.knows(text)):
                notices.append(Notice("unknown", f"the model never saw {quoted(copied)}, which is copied."))
        unread = []
        for sentence in line.sentences:
            if UNKNOWN in (source := sentence.source).ids and not sentence.is_answered:
                places = (span for id, span in zip(source.ids, source.spans, strict=True) if id == UNKNOWN)
                unread += [text for start, end in places if (text := source.text[start:end].strip()) not in copied]
        if unread:
            notices.append(Notice("unknown", f"the model never saw {quoted(unread)}."))
        return notices
