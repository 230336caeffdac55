"""Lines in, translations out, through any engine."""

import itertools
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import regex
from tokenizers import Tokenizer

from .casing import Casing
from .doubts import doubts, is_short, untranslated
from .engine import MOST_TOKENS, Candidate, Engine
from .hypotheses import Hypothesis, Sentence, cased_term
from .marks import CAPITAL
from .masking import Masked, Masker, within
from .notices import Notice, Translation, quoted
from .rules import TextRules
from .spans import INVISIBLE, Span, blanked
from .splitting import Splitter, cut_points, is_unspaced
from .terms import Glossary, Memory
from .tokens import UNKNOWN, Link, Vocabulary, word_spans

MOST_CHARACTERS = 1_000_000  # in one line

_ATTEMPTS = 2  # further searches, for a sentence whose output lost a span
_DEFAULT_SOURCE_LENGTH = 512  # for a tokenizer that does not say how long its model's sentences were
_READS_THE_SAME = str.maketrans("’‘“”", "''\"\"", INVISIBLE)
_SPACE_BY_MARK = regex.compile(r"\s+(?=[?!:;»])|(?<=«)\s+")
_PUNCTUATION = regex.compile(r"[\p{P}\s+>]+")
_NO_TEXT = regex.compile(r"[\ud800-\udfff]")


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


class TextLayer:
    """The text layer of one model.

    Args:
        source: The source side's tokenizer.
        target: The target side's.
        rules: Those saved with them, if any.
        language: The source's code.
        protect: Whether spans are protected.
        split: Whether each sentence of a line is translated on its own.
        longest: Sentences of more tokens are translated in parts.
        copies_unknown: Whether an unknown output word is copied from the source even if the source has none.
    """

    def __init__(
        self,
        source: Tokenizer,
        target: Tokenizer,
        rules: TextRules | None,
        language: str | None,
        *,
        protect: bool = True,
        split: bool = True,
        longest: int = MOST_TOKENS,
        copies_unknown: bool = True,
    ) -> None:
        self.source, self.target = Vocabulary(source), Vocabulary(target)
        self.copies_unknown = copies_unknown
        self.glossary: Glossary | None = None
        self.memory: Memory | None = None
        rules = rules or TextRules.inferred(self.source, self.target)
        self._has_bullets = {"symbols", "number"} <= rules.kept  # or "3. May" and "- 5" are for the network
        self.rules = rules if protect else rules.unprotected()
        self.masker = Masker(self.rules, self.source, self.target, language)
        self.language, self.split = language, split
        self.longest = longest if longest <= MOST_TOKENS else _DEFAULT_SOURCE_LENGTH
        self._writes_capitals = any(letter.isupper() or letter == CAPITAL for letter in self.target.characters)

    def read(self, text: str, whole: bool = False) -> Line:
        """Find what to translate in a line. If `whole`, that is one sentence at most, with no glossary or memory."""
        if len(text) > MOST_CHARACTERS:
            raise UnusableLine(f"has more than {MOST_CHARACTERS:,} characters. Break it into shorter lines.")
        if broken := _NO_TEXT.search(text):
            raise UnusableLine(f"holds {broken[0]!r}, which is half of a character. Decode the text again.")
        text = text.removesuffix("\n").removesuffix("\r")  # as a file gives its lines
        glossary, memory = (None, None) if whole else (self.glossary, self.memory)
        if memory and (answer := memory.answer(text)):
            return Line(text, [self._answered(len(text) - len(text.lstrip()), text.strip(), answer)])
        line, spans = Line(text), self.masker.find(text, glossary)
        splitter, starts = Splitter(text, spans), [span.start for span in spans]
        bracketed = any(span.kind == "bracket" for span in spans)

        copied: dict[str, None] = {}

        def sentences(start: int, end: int) -> Iterator[Sentence]:
            if memory and (answer := memory.answer(text[start:end])):
                yield self._answered(start, text[start:end], answer)
                return
            own = within(spans[bisect_left(starts, start) : bisect_left(starts, end)], start)
            masked = self.masker.read(text[start:end], own)
            copied.update(dict.fromkeys(untranslated(masked)))
            terms = [span for span in own if span.kind == "term"]
            masked.shown = self.masker.show(masked.spans)
            if self._has_words(masked) or sum(bool(masked.shown[term]) for term in terms) > 1:
                yield self._sentence(start, masked, bracketed)
                return
            for term in terms:  # there is nothing for the network to add
                yield self._answered(start + term.start, term.text, cased_term(term, masked, term is terms[0]))

        for stretch in splitter.sentences(self.language, self.split and not whole, self._has_bullets):
            for sentence in sentences(*stretch):
                if whole or sentence.is_answered or (length := len(sentence.source.ids) - 1) <= self.longest:
                    line.sentences.append(sentence)
                    continue
                parts = [part for bounds in self._parts(sentence) for part in sentences(*splitter.trim(*bounds))]
                message = f"a sentence of {length:,} tokens is translated in {len(parts)} parts"
                line.notices.append(Notice("split", f"{message}, because max_source_length is {self.longest}."))
                for part in parts[1:]:
                    part.continues = True
                line.sentences += parts
        line.notices += self._unknown(line, spans)
        line.notices += [Notice("untranslated", f"{quoted(copied)} is copied as it is.")] * bool(copied)
        return line

    def unmasked(self, text: str) -> Sentence:
        """A sentence that shows the network the text just as it is."""
        return self._sentence(0, Masked(text, [], [], Casing(), False, list(text), {}), bracketed=False)

    def _answered(self, start: int, text: str, answer: str) -> Sentence:
        sentence = self.unmasked(text).answer(answer, self.rules)
        sentence.start, sentence.end = start, start + len(text)
        return sentence

    def _sentence(self, start: int, masked: Masked, bracketed: bool) -> Sentence:
        return Sentence(start, masked, self.source, self.rules.stop * masked.open_ended, bracketed)

    def _has_words(self, masked: Masked) -> bool:
        rest = blanked(masked.text, masked.spans)
        return any(map(str.isalnum, rest)) if "symbols" in self.rules.kept else bool(rest.strip(f" {INVISIBLE}"))

    def _parts(self, sentence: Sentence) -> Iterator[tuple[int, int]]:
        if (length := len(sentence.source.ids) - 1) > MOST_TOKENS:
            raise UnusableLine(
                f"has a sentence of {length:,} tokens, and the limit is {MOST_TOKENS:,}. Break it into shorter lines."
            )
        source, masked = sentence.source, sentence.masked
        edges = {place: span.start for span in masked.spans for place in range(span.start, span.end)}
        cuts = cut_points(source.text, [start for start, _ in source.spans[:-1]], self.longest)
        places = {0, len(masked.text), *(edges.get(sentence.origins[cut], sentence.origins[cut]) for cut in cuts)}
        return itertools.pairwise(sentence.start + place for place in sorted(places))

    def _unknown(self, line: Line, spans: list[Span]) -> Iterator[Notice]:
        # Punctuation between the sentences is layout, which the model need not know.
        inner = [span for sentence in line.sentences for span in sentence.masked.spans]
        unknown = (span.text for span in spans if span.kind == "unknown")
        outer = {span.text for span in spans if _PUNCTUATION.fullmatch(span.text)} - {span.text for span in inner}
        copied = [text for text in dict.fromkeys(unknown) if text not in outer and not self.source.knows(text)]
        if copied:
            yield Notice("unknown", f"the model never saw {quoted(copied)}, which is copied.")
        sources = (
            sentence.source
            for sentence in line.sentences
            if UNKNOWN in sentence.source.ids and not sentence.is_answered
        )
        unread = [
            s.text[slice(*span)].strip()
            for s in sources
            for id, span in zip(s.ids, s.spans, strict=True)
            if id == UNKNOWN
        ]
        if unread := [text for text in unread if text not in copied]:
            yield Notice("unknown", f"the model never saw {quoted(unread)}.")

    def search(self, lines: Sequence[Line], engine: Engine, returned: int = 1) -> None:
        """Give each sentence its `hypotheses`, best first. The first `returned` are finished."""
        self._search(
            [sentence for line in lines for sentence in line.sentences if not sentence.is_answered], engine, returned
        )
        for attempt in range(_ATTEMPTS):
            again = []
            for line in lines:
                for index, sentence in enumerate(line.sentences):
                    if (masked := self._masked_anew(sentence, hide=not attempt)).shown != sentence.masked.shown:
                        line.sentences[index] = self._sentence(sentence.start, masked, sentence.bracketed)
                        line.sentences[index].continues = sentence.continues
                        again.append(line.sentences[index])
            if not again:
                break
            self._search(again, engine, returned)
        self.finish([r for line in lines for sentence in line.sentences for r in sentence.hypotheses[:returned]])

    def _masked_anew(self, sentence: Sentence, hide: bool) -> Masked:
        """A span that the network could not copy spoils the words around it, so hide it. Give a lost term its slot."""
        masked = sentence.masked
        lost = [span for span in sentence.hypotheses[0].output.lost if masked.shown[span] == span.text]
        if any(span.kind == "term" for span in lost):
            slots = self.masker.show(masked.spans, [*lost, *(s for s in masked.spans if masked.shown[s] != s.text)])
            masked = replace(masked, shown={span: shown and slots[span] for span, shown in masked.shown.items()})
        lost = [span for span in lost if hide and span.kind != "term"]
        return masked.hiding([*lost, *(span.partner for span in lost if span.partner)]) if lost else masked

    def _search(self, sentences: Sequence[Sentence], engine: Engine, returned: int) -> None:
        def has_choice(sentence: Sentence) -> bool:
            return self.rules.from_training or returned > 1 or bool(sentence.masked.spans) or sentence.bracketed

        for every_beam in (False, True):
            if own := [sentence for sentence in sentences if has_choice(sentence) == every_beam]:
                found = engine.search([sentence.source.ids for sentence in own], every_beam)
                for sentence, candidates in zip(own, found, strict=True):
                    sentence.hypotheses = [Hypothesis(sentence, candidate) for candidate in candidates]
        for hypothesis in (hypothesis for sentence in sentences for hypothesis in sentence.hypotheses):
            plain = not hypothesis.sentence.masked.spans and UNKNOWN not in hypothesis.sentence.source.ids
            hypothesis.spell(self.target, self.rules, self.copies_unknown or not plain)
        for sentence in sentences:
            self.rank(sentence)

    def rank(self, sentence: Sentence) -> None:
        """Put first the candidates that keep the spans, and mark those that read as a better one does.

        If the model was trained through this layer, that one also takes their probability, and a best one that ends
        too soon gives way. Any other model ranks its candidates as `generate()` does.
        """
        if len(sentence.hypotheses) == 1:
            return
        hypotheses = sorted(sentence.hypotheses, key=lambda hypothesis: -hypothesis.candidate.score)
        groups: dict[str, list[Candidate]] = {}
        alike = {}
        for hypothesis in hypotheses:
            alike[hypothesis] = group = groups.setdefault(text_key(hypothesis.text), [])
            hypothesis.is_repeat = bool(group)
            group.append(hypothesis.candidate)

        def order(hypothesis: Hypothesis) -> tuple[bool, int, float]:
            if not self.rules.from_training:
                return False, len(hypothesis.output.faults), 0.0
            return hypothesis.is_repeat, len(hypothesis.output.faults), -_joint_score(alike[hypothesis])

        sentence.hypotheses = sorted(hypotheses, key=order)
        if self.rules.from_training and is_short(sentence.hypotheses[0], self.rules):
            sentence.hypotheses.sort(key=lambda hypothesis: (*order(hypothesis)[:2], is_short(hypothesis, self.rules)))
        terms = {span.text for span in sentence.masked.spans if span.kind == "term"}
        broken = [text for text in hypotheses[0].output.faults if text not in terms]
        sentence.passed_over = [] if sentence.hypotheses[0].output.faults else broken

    def finish(self, hypotheses: Sequence[Hypothesis]) -> None:
        for hypothesis in (hypothesis for hypothesis in hypotheses if not hypothesis.finished):
            hypothesis.finish(self.rules, self._writes_capitals, self.source.by_characters)

    def write_best(self, line: Line, count: int, linked: bool = False) -> list[Translation]:
        """Up to `count` different translations, whose hypotheses `search` has finished."""
        if count == 1:
            return [self.write(line, 0, linked)]
        ranks = range(min(count, max((len(sentence.hypotheses) for sentence in line.sentences), default=1)))
        found: dict[str, Translation] = {}
        for rank in ranks:
            # An output that needed repairs is no alternative to one that did not.
            worse = (
                len(sentence.at(rank).output.faults) > len(sentence.at(0).output.faults) for sentence in line.sentences
            )
            if not any(worse):
                translation = self.write(line, rank, linked)
                found.setdefault(text_key(translation.text), translation)
        return list(found.values())

    def write(self, line: Line, rank: int = 0, linked: bool = False) -> Translation:
        """The line with each sentence's hypothesis of this `rank`. Its score is zero until they are `score`d."""
        hypotheses = [sentence.at(rank) for sentence in line.sentences]
        notices = [*line.notices, *(notice for hypothesis in hypotheses for notice in self._notices(hypothesis))]
        text, end, gaps = "", 0, []
        starts = []
        for hypothesis in hypotheses:
            sentence = hypothesis.sentence
            gaps.append((end, len(text), sentence.start - end))
            gap = line.text[end : sentence.start]
            text += _gap(" " if sentence.continues and gap.isspace() else gap, text, hypothesis.text)
            starts.append(len(text))
            text, end = text + hypothesis.text, sentence.end
        gaps.append((end, len(text), len(line.text) - end))
        text += line.text[end:]
        if not text.strip():
            text = ""
        linked = linked and all(hypothesis.candidate.weights is not None for hypothesis in hypotheses)
        links = _links(line.text, text, zip(starts, hypotheses, strict=True), gaps) if linked else []
        return Translation(text, sum((hypothesis.log_probability for hypothesis in hypotheses), 0.0), links, notices)

    def _notices(self, hypothesis: Hypothesis) -> Iterator[Notice]:
        output = hypothesis.output
        if output.missing:
            yield Notice("repaired", f"{quoted(span.text for span in output.missing)} was placed by attention.")
        elif output.faults:
            yield Notice(
                "repaired", f"the model changed, moved or made up {quoted(output.faults)}, and that is undone."
            )
        elif faults := hypothesis.sentence.passed_over:
            yield Notice("repaired", f"the best output broke {quoted(faults)}, so another was taken.")
        yield from () if hypothesis.sentence.is_answered else doubts(hypothesis, self.rules)


def score(hypotheses: Sequence[Hypothesis], engine: Engine) -> None:
    """Give each hypothesis the model's log-probability: that of the search, unless something changed it there."""
    again = [hypothesis for hypothesis in hypotheses if not hypothesis.candidate.is_exact]
    found = engine.score([(hypothesis.sentence.source.ids, hypothesis.candidate.ids) for hypothesis in again])
    for hypothesis in hypotheses:
        hypothesis.log_probability = hypothesis.candidate.score * hypothesis.candidate.scale
    for hypothesis, scored in zip(again, found, strict=True):
        hypothesis.log_probability = scored.log_probability


def text_key(text: str) -> str:
    """The same for texts that differ only in their spaces or their kind of apostrophe."""
    return " ".join(_SPACE_BY_MARK.sub("", unicodedata.normalize("NFC", text).translate(_READS_THE_SAME)).split())


def _joint_score(candidates: Sequence[Candidate]) -> float:
    """The first one's score, had it the probability of them all."""
    if len(candidates) == 1 or not candidates[0].score:  # sampling gives no scores
        return candidates[0].score
    return float(np.logaddexp.reduce([each.score * each.scale for each in candidates])) / candidates[0].scale


def _gap(gap: str, before: str, after: str) -> str:
    """The layout between two sentences. A lone space, or none, follows the target's script and not the source's."""
    if not before or not after or gap not in ("", " "):
        return gap
    return "" if is_unspaced(before) else " "


def _links(
    source: str, text: str, hypotheses: Iterator[tuple[int, Hypothesis]], gaps: list[tuple[int, int, int]]
) -> list[Link]:
    source_ends, ends = ([end for _, end in word_spans(side)] for side in (source, text))
    links = set()
    for start, hypothesis in hypotheses:
        places = range(hypothesis.sentence.start, hypothesis.sentence.end)
        words = [min(bisect_right(source_ends, place), len(source_ends) - 1) for place in places]
        links |= {(word, bisect_right(ends, start + place)) for place, word in hypothesis.sources_of_words(words)}
    linked = {word for _, word in links}
    for source_start, start, length in gaps:  # copied text links to itself
        for place, _ in word_spans(source[source_start : source_start + length]):
            if (word := bisect_right(ends, start + place)) not in linked:
                links.add((bisect_right(source_ends, source_start + place), word))
    return sorted(links)
