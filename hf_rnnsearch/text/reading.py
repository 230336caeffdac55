"""Cuts a line into the masked sentences that the network translates."""

import itertools
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from .accelerators import Accelerator, take_accelerator
from .characters import INVISIBLE
from .doubts import untranslated
from .engine import MAX_LENGTH
from .hypotheses import Sentence, cased_term
from .masking import Masked, Masker, within
from .notices import Notice, quoted
from .spans import Span, blanked
from .splitting import Splitter, cut_points
from .tags import TAG_FORM, is_html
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

    text: str  # without its tags
    sentences: list[Sentence] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    word_numbers: list[int] = field(default_factory=list)  # if it had tags: which word of the input each word was
    is_literal: bool = False  # whether all its letters are in placeholders, addresses and the like
    accelerator: Accelerator | None = None  # that has been taken out of `text`
    with_accelerator: str = ""  # the text as it was then


def _checked(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise UnusableLine(f"has more than {MAX_CHARACTERS:,} characters. Break it into shorter lines.")
    if not text.isascii() and (broken := _NO_TEXT.search(text)):
        raise UnusableLine(f"holds {broken[0]!r}, which is half of a character. Decode the text again.")
    return text.removesuffix("\n").removesuffix("\r")  # as a file gives its lines


def _require_within_limit(sentence: Sentence) -> None:
    if (length := len(sentence.source.ids) - 1) > MAX_LENGTH:
        raise UnusableLine(
            f"has a sentence of {length:,} tokens, and the limit is {MAX_LENGTH:,}. Break it into shorter lines."
        )


@dataclass
class Reader:
    """Reads lines for one model. `split`, `longest` and `prefix` are as for `TextLayer`."""

    masker: Masker
    source: Vocabulary
    language: str | None
    split: bool
    longest: int
    has_bullets: bool  # or "3. May" and "- 5" are for the network
    prefix: str = ""

    def __post_init__(self) -> None:
        if self.prefix and not self.prefix[-1].isspace():
            self.prefix += " "
        if unknown := self._unknown_tag(self.masker.tags.take_out(self.prefix)[0].lstrip()):
            raise ValueError(f"Check the prefix: {unknown}")

    def _unknown_tag(self, text: str) -> str:
        """What to say if a text still begins with a tag once the model's own are taken out."""
        if not (names := self.masker.tags.names) or not (match := TAG_FORM.match(text)):
            return ""
        if match[0][0] not in {name[0] for name in names} or is_html(match[0]) or f"</{match[0][1:]}" in text:
            return ""
        return f"the model has no tag {quoted([match[0]])}. Its tags are {quoted(sorted(names))}."

    def read_raw(self, text: str) -> Line:
        """As one sentence, which the network sees just as it is written."""
        masked = Masked.as_written(text := _checked(text))
        masked.tags = {0: self.prefix} if self.prefix else {}
        _require_within_limit(sentence := self.sentence(0, masked, bracketed=False))
        return Line(text, [sentence])

    def read(self, text: str, glossary: Glossary | None, memory: Memory | None, whole: bool) -> Line:
        given = _checked(text)
        text, tags = self.masker.tags.take_out(given)
        line = Line(text)
        if tags:
            line.word_numbers = [n for n, word in enumerate(given.split()) if self.masker.tags.take_out(word)[0]]
        if memory and text.strip() and (answer := memory.answer(self.prefix + given) or memory.answer(text)):
            line.sentences.append(self._answered(len(text) - len(text.lstrip()), text.strip(), answer))
            return line
        spans = self.masker.find(text, glossary)
        plain, accelerator = (text, None) if whole or tags else take_accelerator(text, bool)
        if accelerator and self._marks_known_word(accelerator, spans):
            line.with_accelerator, line.accelerator, line.text = text, accelerator, plain
            text, spans = plain, self.masker.find(plain, glossary)
        splitter, starts = Splitter(text, spans), [span.start for span in spans]
        bracketed, copied = "bracket" in [span.kind for span in spans], list[str]()

        def sentences(start: int, end: int) -> list[Sentence]:
            lead = self.prefix + held
            if memory and (answer := memory.answer(lead + text[start:end]) or memory.answer(text[start:end])):
                return [self._answered(start, text[start:end], answer)]
            inside = within(spans[bisect_left(starts, start) : bisect_left(starts, end)], start)
            masked = self.masker.read(text[start:end], inside)
            if tags or lead:
                masked.tags = {
                    place - start: tags[place] for place in range(max(start, first + 1), end) if place in tags
                }
                masked.tags |= {0: lead + masked.tags.get(0, ""), end - start: ending}
            copied.extend(untranslated(masked))
            return self._translated(start, masked, bracketed)

        # The tags before a sentence hold until another has its own. Those after the last sentence hold for them all.
        stretches, held, reached = list(splitter.sentences(self.language, self.split, self.has_bullets, whole)), "", 0
        last_end = max((last for first, last in stretches if first < last), default=0)
        ending = "".join(run for place, run in tags.items() if place >= last_end)
        for first, last in stretches:
            held, reached = "".join(tags.get(place, "") for place in range(reached, first + 1)) or held, last
            for sentence in sentences(first, last):
                if whole or not (excess := self._excess(sentence)):
                    line.sentences.append(sentence)
                    continue
                parts = [part for bounds in self._parts(sentence) for part in sentences(*splitter.trim(*bounds))]
                line.notices.append(Notice("split", excess.format(parts=len(parts))))
                for part in parts[1:]:
                    part.continues = True
                line.sentences += parts
        if not line.sentences:
            literal = [span for span in spans if span.kind in ("placeholder", "url", "email", "tag", "entity")]
            line.is_literal = not any(map(str.isalpha, blanked(text, literal)))
        line.notices += self._unknown(line, spans)
        if not self.prefix and (unknown := self._unknown_tag(text)):
            line.notices.insert(0, Notice("unknown", unknown))
        if copied:
            line.notices.append(Notice("untranslated", f"{quoted(copied)} is copied as it is."))
        return line

    def _marks_known_word(self, accelerator: Accelerator, spans: list[Span]) -> bool:
        words = self.masker.known_words
        is_kept = any(span.start <= accelerator.place < span.end for span in spans if span.kind != "unknown")
        return bool(words.forms) and words.is_word(accelerator.word) and not is_kept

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
        if (length := len(sentence.source.ids) - 1 - len(sentence.tag_tokens)) > self.longest:
            reason = f"because max_source_length is {self.longest}"
            return f"a sentence of {length:,} tokens is translated in {{parts}} parts, {reason}."
        if (count := len(sentence.masked.spans) + len(sentence.masked.brackets)) > _MAX_SPANS:
            return f"a sentence with {count:,} protected spans is translated in {{parts}} parts."
        return ""

    def _parts(self, sentence: Sentence) -> Iterator[tuple[int, int]]:
        _require_within_limit(sentence)
        source, masked = sentence.source, sentence.masked
        edges = {place: span.start for span in masked.spans for place in range(span.start, span.end)}
        token_starts = [start for token, (start, _) in enumerate(source.spans[:-1]) if token not in sentence.tag_tokens]
        cuts = cut_points(source.text, token_starts, self.longest)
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
