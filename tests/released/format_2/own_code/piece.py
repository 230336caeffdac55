"""One sentence on its way through the network and back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import regex

from .engine import Candidate
from .masking import Masked
from .placing import Attention, Cell, best_stretch
from .restoring import Output
from .rules import TextRules
from .sentences import is_unspaced
from .spans import Span
from .tokens import END, UNKNOWN, Sentence, Vocabulary, word_spans

# An unknown word does not say whether a space came before it. After an elision or an opening mark, none did.
_JOINS_NEXT = regex.compile(r"(\w['’]|[(\[“¿¡])$")
_ADDED_STOP = regex.compile(r"(?<![.!])\s?[.!。！।]$")
_ELLIPSIS = regex.compile(r"(?:\.\.\.|…)$")


class Piece:
    """A sentence of a line, and the tokens that the network reads for it."""

    def __init__(self, start: int, masked: Masked, vocabulary: Vocabulary, stop: str, bracketed: bool) -> None:
        self.start, self.end, self.masked, self.bracketed = start, start + len(masked.text), masked, bracketed
        self._cells = masked.cells()
        self.source: Sentence = vocabulary.encode("".join(self._cells) + stop)
        self.continues = False  # whether it is a later part of a long sentence
        self.is_answered = False  # by the glossary or the memory, so that the network is not asked
        self.readings: list[Reading] = []  # best first
        self.passed_over: list[str] = []  # what the search's own best broke, if another candidate was taken for that

    def answer(self, translation: str, rules: TextRules) -> "Piece":
        """Give it a reading that the user wrote."""
        weights = np.full((1, len(self.source.ids)), 1 / len(self.source.ids))
        reading = Reading(self, Candidate([END], 0.0, weights=weights, is_exact=True), finished=True)
        reading.output = Output(self.masked, [translation], rules, bracketed=False, given=True)
        self.readings, self.is_answered = [reading], True
        return self

    def at(self, rank: int) -> "Reading":
        """The reading of this rank, or else the last."""
        return self.readings[min(rank, len(self.readings) - 1)]

    @cached_property
    def origins(self) -> list[int]:
        """The place in the sentence of each character that the network sees."""
        return [*(place for place, cell in enumerate(self._cells) for _ in cell), *[len(self._cells) - 1] * 2]

    @cached_property
    def places(self) -> np.ndarray:
        """The place of each token's last character, without the end token."""
        return np.array([self.origins[max(end - 1, 0)] for _, end in self.source.spans[:-1]], dtype=int)


@dataclass(eq=False)
class Reading:
    """One candidate for a piece, as text."""

    piece: Piece
    candidate: Candidate
    log_probability: float = 0.0  # once it has been scored
    texts: list[str] = field(default_factory=list)  # of its tokens
    output: Output = field(init=False)
    is_repeat: bool = False  # whether a better one reads the same
    finished: bool = False

    @property
    def is_cut(self) -> bool:
        return self.candidate.ids[-1:] != [END]

    @property
    def text(self) -> str:
        return self.output.text

    @cached_property
    def attention(self) -> Attention:
        """A model without attention is taken to translate from left to right, evenly."""
        places, steps = self.piece.places, len(self.candidate.ids)
        if self.candidate.weights is None:
            return Attention(np.eye(len(places) + 1)[np.arange(steps) * (len(places) + 1) // steps, :-1], places)
        return Attention(self.candidate.weights[:steps, : len(places)], places)

    def spell(self, vocabulary: Vocabulary, rules: TextRules, copies_unknown: bool) -> None:
        """Make `texts` and `output`."""
        self.texts = vocabulary.texts(self.candidate.ids)
        if copies_unknown and UNKNOWN in self.candidate.ids:
            self._replace_unknown(vocabulary.by_words, "unknown" in rules.kept)
        self.output = Output(self.piece.masked, self.texts, rules, self.piece.bracketed)
        if not vocabulary.by_words and UNKNOWN in self.candidate.ids and not self.output.missing:
            self.output.faults += ["<unk>"] * (not self.texts[self.candidate.ids.index(UNKNOWN)])

    def _replace_unknown(self, by_words: bool, protect: bool) -> None:
        """An unknown word is the source word that it attended to. An unknown character comes back as a span."""
        piece, copied = self.piece, set()
        attends = self.candidate.weights is not None and len(piece.places) > 0
        for step in (step for step, id in enumerate(self.candidate.ids) if id == UNKNOWN):
            if by_words and attends:
                token = int(self.attention.weights[step].argmax())
                before = "".join(self.texts[max(0, step - 4) : step]).lstrip()
                space = "" if _JOINS_NEXT.search(before) or is_unspaced(before) else " "
                word = piece.source.text[slice(*piece.source.spans[token])].strip()
                self.texts[step] = "" if token in copied else space + word
                if any(span.start <= piece.places[token] < span.end for span in piece.masked.spans):
                    copied.add(token)
            elif protect and (not by_words or any(span.kind == "unknown" for span in piece.masked.spans)):
                self.texts[step] = ""

    def finish(self, rules: TextRules, capitals: bool, by_characters: bool) -> None:
        """Give the output its spans, and the source's form. `capitals` is whether the target has any."""
        masked, output = self.piece.masked, self.output
        pause = masked.text[-1] if masked.text[-1] in ",:;" and not _ends_with_span(masked) else ""
        if (dots := _ELLIPSIS.search(masked.text[-3:])) and not _ends_with_span(masked):
            pause = dots[0]
        if (masked.open_ended or pause) and "no_stop" in rules.kept:
            tail = "".join("X" if cell.span else cell.text for cell in output.cells[-3:])
            if (stop := _ADDED_STOP.search(tail)) and len(output.cells) > len(stop[0]):
                del output.cells[-len(stop[0]) :]
            if pause and output.cells and (output.cells[-1].span or output.cells[-1].text.isalnum()):
                output.cells.append(Cell(pause))
        if output.missing:
            output.repair(self.attention, by_characters)
        if any(span.kind == "term" for span in masked.spans):
            _case_terms(output.cells, masked)
        if capitals:
            shouted = [(0, len(output.cells))] if masked.casing.capitals else []
            shouted += [
                best_stretch(output.cells, word.start, word.end, masked.text, self.attention)
                for word in masked.casing.stressed
            ]
            for start, end in shouted:
                for cell in (cell for cell in output.cells[start:end] if not cell.span):
                    cell.text = cell.text.upper()
        output.finish()
        self.finished = True

    def sources_of_words(self, source_words: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Each output word's place, and the source word that it came from. `source_words` has each character's."""
        cells = [cell for cell in self.output.cells for _ in cell.text]
        attended = np.array([source_words[place] for place in self.piece.places], dtype=int)
        for start, end in word_spans(self.text):
            own = cells[start:end]
            steps = list({cell.step for cell in own if cell.step is not None and not cell.span})
            if cell := next((cell for cell in own if cell.span and (not cell.span.partner or not steps)), None):
                assert cell.span is not None
                inside = max(0, start - cells.index(cell))  # a span may hold several words
                yield start, source_words[min(cell.span.start + inside, cell.span.end - 1)]
            elif steps and len(attended):
                yield start, int(np.bincount(attended, self.attention.weights[steps].sum(0)).argmax())


def cased_term(term: Span, masked: Masked, first: bool) -> str:
    """A translation in small letters takes the capitals of its sentence. Any other stays as it is given."""
    if (translation := term.written) == term.text:
        return translation
    if masked.casing.capitals and translation.islower():
        return translation.upper()
    begins = first and translation.partition(" ")[0].islower() and next(filter(str.isalpha, masked.text), "").isupper()
    return translation[0].upper() + translation[1:] if begins else translation


def _case_terms(cells: list[Cell], masked: Masked) -> None:
    first = True
    for cell in cells:
        if cell.span and cell.span.kind == "term":
            cell.text = cased_term(cell.span, masked, first)
        first &= cell.span.role in ("open", "mark") if cell.span else not cell.text.isalnum()


def _ends_with_span(masked: Masked) -> bool:
    return bool(masked.spans) and masked.spans[-1].end == len(masked.text)
