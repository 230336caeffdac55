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
from .marks import CAPITAL
from .masking import Masked, Masker, within
from .notices import Notice, Translation, quoted
from .piece import Piece, Reading, cased_term
from .rules import TextRules
from .sentences import Layout, cut_points, is_unspaced
from .spans import INVISIBLE, Span, blanked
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
    """A line of input, cut into the pieces that the network translates."""

    text: str
    pieces: list[Piece] = field(default_factory=list)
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
        """Find what to translate in a line. If `whole`, that is one piece at most, with no glossary or memory."""
        if len(text) > MOST_CHARACTERS:
            raise UnusableLine(f"has more than {MOST_CHARACTERS:,} characters. Break it into shorter lines.")
        if broken := _NO_TEXT.search(text):
            raise UnusableLine(f"holds {broken[0]!r}, which is half of a character. Decode the text again.")
        text = text.removesuffix("\n").removesuffix("\r")  # as a file gives its lines
        glossary, memory = (None, None) if whole else (self.glossary, self.memory)
        if memory and (answer := memory.answer(text)):
            return Line(text, [self._answered(len(text) - len(text.lstrip()), text.strip(), answer)])
        line, spans = Line(text), self.masker.find(text, glossary)
        layout, starts = Layout(text, spans), [span.start for span in spans]
        bracketed = any(span.kind == "bracket" for span in spans)

        copied: dict[str, None] = {}

        def pieces(start: int, end: int) -> Iterator[Piece]:
            if memory and (answer := memory.answer(text[start:end])):
                yield self._answered(start, text[start:end], answer)
                return
            own = within(spans[bisect_left(starts, start) : bisect_left(starts, end)], start)
            masked = self.masker.read(text[start:end], own)
            copied.update(dict.fromkeys(untranslated(masked)))
            terms = [span for span in own if span.kind == "term"]
            masked.shown = self.masker.show(masked.spans)
            if self._has_words(masked) or sum(bool(masked.shown[term]) for term in terms) > 1:
                yield self._piece(start, masked, bracketed)
                return
            for term in terms:  # there is nothing for the network to add
                yield self._answered(start + term.start, term.text, cased_term(term, masked, term is terms[0]))

        for sentence in layout.sentences(self.language, self.split and not whole, self._has_bullets):
            for piece in pieces(*sentence):
                if whole or piece.is_answered or (length := len(piece.source.ids) - 1) <= self.longest:
                    line.pieces.append(piece)
                    continue
                parts = [part for bounds in self._parts(piece) for part in pieces(*layout.trim(*bounds))]
                message = f"a sentence of {length:,} tokens is translated in {len(parts)} parts"
                line.notices.append(Notice("split", f"{message}, because max_source_length is {self.longest}."))
                for part in parts[1:]:
                    part.continues = True
                line.pieces += parts
        line.notices += self._unknown(line, spans)
        line.notices += [Notice("untranslated", f"{quoted(copied)} is copied as it is.")] * bool(copied)
        return line

    def unmasked(self, text: str) -> Piece:
        """A piece that shows the network the text just as it is."""
        return self._piece(0, Masked(text, [], [], Casing(), False, list(text), {}), bracketed=False)

    def _answered(self, start: int, text: str, answer: str) -> Piece:
        piece = self.unmasked(text).answer(answer, self.rules)
        piece.start, piece.end = start, start + len(text)
        return piece

    def _piece(self, start: int, masked: Masked, bracketed: bool) -> Piece:
        return Piece(start, masked, self.source, self.rules.stop * masked.open_ended, bracketed)

    def _has_words(self, masked: Masked) -> bool:
        rest = blanked(masked.text, masked.spans)
        return any(map(str.isalnum, rest)) if "symbols" in self.rules.kept else bool(rest.strip(f" {INVISIBLE}"))

    def _parts(self, piece: Piece) -> Iterator[tuple[int, int]]:
        if (length := len(piece.source.ids) - 1) > MOST_TOKENS:
            raise UnusableLine(
                f"has a sentence of {length:,} tokens, and the limit is {MOST_TOKENS:,}. Break it into shorter lines."
            )
        source, masked = piece.source, piece.masked
        edges = {place: span.start for span in masked.spans for place in range(span.start, span.end)}
        cuts = cut_points(source.text, [start for start, _ in source.spans[:-1]], self.longest)
        places = {0, len(masked.text), *(edges.get(piece.origins[cut], piece.origins[cut]) for cut in cuts)}
        return itertools.pairwise(piece.start + place for place in sorted(places))

    def _unknown(self, line: Line, spans: list[Span]) -> Iterator[Notice]:
        # Punctuation between the pieces is layout, which the model need not know.
        inner = [span for piece in line.pieces for span in piece.masked.spans]
        unknown = (span.text for span in spans if span.kind == "unknown")
        outer = {span.text for span in spans if _PUNCTUATION.fullmatch(span.text)} - {span.text for span in inner}
        copied = [text for text in dict.fromkeys(unknown) if text not in outer and not self.source.knows(text)]
        if copied:
            yield Notice("unknown", f"the model never saw {quoted(copied)}, which is copied.")
        sources = (piece.source for piece in line.pieces if UNKNOWN in piece.source.ids and not piece.is_answered)
        unread = [
            s.text[slice(*span)].strip()
            for s in sources
            for id, span in zip(s.ids, s.spans, strict=True)
            if id == UNKNOWN
        ]
        if unread := [text for text in unread if text not in copied]:
            yield Notice("unknown", f"the model never saw {quoted(unread)}.")

    def search(self, lines: Sequence[Line], engine: Engine, returned: int = 1) -> None:
        """Give each piece its `readings`, best first. The first `returned` are finished."""
        self._search([piece for line in lines for piece in line.pieces if not piece.is_answered], engine, returned)
        for attempt in range(_ATTEMPTS):
            again = []
            for line in lines:
                for index, piece in enumerate(line.pieces):
                    if (masked := self._masked_anew(piece, hide=not attempt)).shown != piece.masked.shown:
                        line.pieces[index] = self._piece(piece.start, masked, piece.bracketed)
                        line.pieces[index].continues = piece.continues
                        again.append(line.pieces[index])
            if not again:
                break
            self._search(again, engine, returned)
        self.finish([r for line in lines for piece in line.pieces for r in piece.readings[:returned]])

    def _masked_anew(self, piece: Piece, hide: bool) -> Masked:
        """A span that the network could not copy spoils the words around it, so hide it. Give a lost term its slot."""
        masked = piece.masked
        lost = [span for span in piece.readings[0].output.lost if masked.shown[span] == span.text]
        if any(span.kind == "term" for span in lost):
            slots = self.masker.show(masked.spans, [*lost, *(s for s in masked.spans if masked.shown[s] != s.text)])
            masked = replace(masked, shown={span: shown and slots[span] for span, shown in masked.shown.items()})
        lost = [span for span in lost if hide and span.kind != "term"]
        return masked.hiding([*lost, *(span.partner for span in lost if span.partner)]) if lost else masked

    def _search(self, pieces: Sequence[Piece], engine: Engine, returned: int) -> None:
        def has_choice(piece: Piece) -> bool:
            return self.rules.from_training or returned > 1 or bool(piece.masked.spans) or piece.bracketed

        for every_beam in (False, True):
            if own := [piece for piece in pieces if has_choice(piece) == every_beam]:
                found = engine.search([piece.source.ids for piece in own], every_beam)
                for piece, candidates in zip(own, found, strict=True):
                    piece.readings = [Reading(piece, candidate) for candidate in candidates]
        for reading in (reading for piece in pieces for reading in piece.readings):
            plain = not reading.piece.masked.spans and UNKNOWN not in reading.piece.source.ids
            reading.spell(self.target, self.rules, self.copies_unknown or not plain)
        for piece in pieces:
            self.rank(piece)

    def rank(self, piece: Piece) -> None:
        """Put first the candidates that keep the spans, and mark those that read as a better one does.

        If the model was trained through this layer, that one also takes their probability, and a best one that ends
        too soon gives way. Any other model ranks its candidates as `generate()` does.
        """
        if len(piece.readings) == 1:
            return
        readings = sorted(piece.readings, key=lambda reading: -reading.candidate.score)
        groups: dict[str, list[Candidate]] = {}
        alike = {}
        for reading in readings:
            alike[reading] = group = groups.setdefault(reading_key(reading.text), [])
            reading.is_repeat = bool(group)
            group.append(reading.candidate)

        def order(reading: Reading) -> tuple[bool, int, float]:
            if not self.rules.from_training:
                return False, len(reading.output.faults), 0.0
            return reading.is_repeat, len(reading.output.faults), -_joint_score(alike[reading])

        piece.readings = sorted(readings, key=order)
        if self.rules.from_training and is_short(piece.readings[0], self.rules):
            piece.readings.sort(key=lambda reading: (*order(reading)[:2], is_short(reading, self.rules)))
        terms = {span.text for span in piece.masked.spans if span.kind == "term"}
        broken = [text for text in readings[0].output.faults if text not in terms]
        piece.passed_over = [] if piece.readings[0].output.faults else broken

    def finish(self, readings: Sequence[Reading]) -> None:
        for reading in (reading for reading in readings if not reading.finished):
            reading.finish(self.rules, self._writes_capitals, self.source.by_characters)

    def write_best(self, line: Line, count: int, linked: bool = False) -> list[Translation]:
        """Up to `count` different translations, whose readings `search` has finished."""
        if count == 1:
            return [self.write(line, 0, linked)]
        ranks = range(min(count, max((len(piece.readings) for piece in line.pieces), default=1)))
        found: dict[str, Translation] = {}
        for rank in ranks:
            # An output that needed repairs is no alternative to one that did not.
            worse = (len(piece.at(rank).output.faults) > len(piece.at(0).output.faults) for piece in line.pieces)
            if not any(worse):
                translation = self.write(line, rank, linked)
                found.setdefault(reading_key(translation.text), translation)
        return list(found.values())

    def write(self, line: Line, rank: int = 0, linked: bool = False) -> Translation:
        """The line with each piece's reading of this `rank`. Its score is zero until they are `score`d."""
        readings = [piece.at(rank) for piece in line.pieces]
        notices = [*line.notices, *(notice for reading in readings for notice in self._notices(reading))]
        text, end, gaps = "", 0, []
        starts = []
        for reading in readings:
            piece = reading.piece
            gaps.append((end, len(text), piece.start - end))
            gap = line.text[end : piece.start]
            text += _gap(" " if piece.continues and gap.isspace() else gap, text, reading.text)
            starts.append(len(text))
            text, end = text + reading.text, piece.end
        gaps.append((end, len(text), len(line.text) - end))
        text += line.text[end:]
        if not text.strip():
            text = ""
        linked = linked and all(reading.candidate.weights is not None for reading in readings)
        links = _links(line.text, text, zip(starts, readings, strict=True), gaps) if linked else []
        return Translation(text, sum((reading.log_probability for reading in readings), 0.0), links, notices)

    def _notices(self, reading: Reading) -> Iterator[Notice]:
        output = reading.output
        if output.missing:
            yield Notice("repaired", f"{quoted(span.text for span in output.missing)} was placed by attention.")
        elif output.faults:
            yield Notice(
                "repaired", f"the model changed, moved or made up {quoted(output.faults)}, and that is undone."
            )
        elif faults := reading.piece.passed_over:
            yield Notice("repaired", f"the best output broke {quoted(faults)}, so another was taken.")
        yield from () if reading.piece.is_answered else doubts(reading, self.rules)


def score(readings: Sequence[Reading], engine: Engine) -> None:
    """Give each reading the model's log-probability: that of the search, unless something changed it there."""
    again = [reading for reading in readings if not reading.candidate.is_exact]
    found = engine.score([(reading.piece.source.ids, reading.candidate.ids) for reading in again])
    for reading in readings:
        reading.log_probability = reading.candidate.score * reading.candidate.scale
    for reading, scored in zip(again, found, strict=True):
        reading.log_probability = scored.log_probability


def reading_key(text: str) -> str:
    """The same for texts that differ only in their spaces or their kind of apostrophe."""
    return " ".join(_SPACE_BY_MARK.sub("", unicodedata.normalize("NFC", text).translate(_READS_THE_SAME)).split())


def _joint_score(candidates: Sequence[Candidate]) -> float:
    """The first one's score, had it the probability of them all."""
    if len(candidates) == 1 or not candidates[0].score:  # sampling gives no scores
        return candidates[0].score
    return float(np.logaddexp.reduce([each.score * each.scale for each in candidates])) / candidates[0].scale


def _gap(gap: str, before: str, after: str) -> str:
    """The layout between two pieces. Only a lone space, or none, follows the target's script and not the source's."""
    if not before or not after or gap not in ("", " "):
        return gap
    return "" if is_unspaced(before) else " "


def _links(
    source: str, text: str, readings: Iterator[tuple[int, Reading]], gaps: list[tuple[int, int, int]]
) -> list[Link]:
    source_ends, ends = ([end for _, end in word_spans(side)] for side in (source, text))
    links = set()
    for start, reading in readings:
        places = range(reading.piece.start, reading.piece.end)
        words = [min(bisect_right(source_ends, place), len(source_ends) - 1) for place in places]
        links |= {(word, bisect_right(ends, start + place)) for place, word in reading.sources_of_words(words)}
    linked = {word for _, word in links}
    for source_start, start, length in gaps:  # copied text links to itself
        for place, _ in word_spans(source[source_start : source_start + length]):
            if (word := bisect_right(ends, start + place)) not in linked:
                links.add((bisect_right(source_ends, source_start + place), word))
    return sorted(links)
