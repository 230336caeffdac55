"""One sentence on its way through the network and back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import regex

from .engine import Candidate
from .masking import Masked
from .placing import Attention, Fragment, best_stretch
from .restoring import Output
from .rules import TextRules
from .spans import Span
from .splitting import is_unspaced
from .tokens import END, UNKNOWN, TokenizedText, Vocabulary, word_spans

# An unknown word does not say whether a space came before it. After an elision or an opening mark, none did.
_JOINS_NEXT = regex.compile(r"(\w['’]|[(\[“¿¡])$")
_ADDED_STOP = regex.compile(r"(?<![.!])\s?[.!。！।]$")
_ELLIPSIS = regex.compile(r"(?:\.\.\.|…)$")


class Sentence:
    """A sentence of a line, and the tokens that the network reads for it."""

    def __init__(self, start: int, masked: Masked, vocabulary: Vocabulary, stop: str, bracketed: bool) -> None:
        self.start, self.end, self.masked, self.bracketed = start, start + len(masked.text), masked, bracketed
        self._fragments = masked.fragments()
        self.source: TokenizedText = vocabulary.encode("".join(self._fragments) + stop)
        self.continues = False  # whether it is a later part of a long sentence
        self.is_answered = False  # by the glossary or the memory, so that the network is not asked
        self.hypotheses: list[Hypothesis] = []  # best first
        self.passed_over: list[str] = []  # what the search's own best broke, if another candidate was taken for that

    def answer(self, translation: str, rules: TextRules) -> "Sentence":
        """Give it a hypothesis that the user wrote."""
        weights = np.full((1, len(self.source.ids)), 1 / len(self.source.ids))
        hypothesis = Hypothesis(self, Candidate([END], 0.0, weights=weights, is_exact=True), finished=True)
        hypothesis.output = Output(self.masked, [translation], rules, bracketed=False, given=True)
        self.hypotheses, self.is_answered = [hypothesis], True
        return self

    def at(self, rank: int) -> "Hypothesis":
        """The hypothesis of this rank, or else the last."""
        return self.hypotheses[min(rank, len(self.hypotheses) - 1)]

    @cached_property
    def origins(self) -> list[int]:
        """The place in the sentence of each character that the network sees."""
        return [
            *(place for place, fragment in enumerate(self._fragments) for _ in fragment),
            *[len(self._fragments) - 1] * 2,
        ]

    @cached_property
    def places(self) -> np.ndarray:
        """The place of each token's last character, without the end token."""
        return np.array([self.origins[max(end - 1, 0)] for _, end in self.source.spans[:-1]], dtype=int)


@dataclass(eq=False)
class Hypothesis:
    """One candidate for a sentence, as text."""

    sentence: Sentence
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
        places, steps = self.sentence.places, len(self.candidate.ids)
        if self.candidate.weights is None:
            return Attention(np.eye(len(places) + 1)[np.arange(steps) * (len(places) + 1) // steps, :-1], places)
        return Attention(self.candidate.weights[:steps, : len(places)], places)

    def spell(self, vocabulary: Vocabulary, rules: TextRules, copies_unknown: bool) -> None:
        """Make `texts` and `output`."""
        self.texts = vocabulary.texts(self.candidate.ids)
        if copies_unknown and UNKNOWN in self.candidate.ids:
            self._replace_unknown(vocabulary.by_words, "unknown" in rules.kept)
        self.output = Output(self.sentence.masked, self.texts, rules, self.sentence.bracketed)
        if not vocabulary.by_words and UNKNOWN in self.candidate.ids and not self.output.missing:
            self.output.faults += ["<unk>"] * (not self.texts[self.candidate.ids.index(UNKNOWN)])

    def _replace_unknown(self, by_words: bool, protect: bool) -> None:
        """An unknown word is the source word that it attended to. An unknown character comes back as a span."""
        sentence, copied = self.sentence, set()
        attends = self.candidate.weights is not None and len(sentence.places) > 0
        for step in (step for step, id in enumerate(self.candidate.ids) if id == UNKNOWN):
            if by_words and attends:
                token = int(self.attention.weights[step].argmax())
                before = "".join(self.texts[max(0, step - 4) : step]).lstrip()
                space = "" if _JOINS_NEXT.search(before) or is_unspaced(before) else " "
                word = sentence.source.text[slice(*sentence.source.spans[token])].strip()
                self.texts[step] = "" if token in copied else space + word
                if any(span.start <= sentence.places[token] < span.end for span in sentence.masked.spans):
                    copied.add(token)
            elif protect and (not by_words or any(span.kind == "unknown" for span in sentence.masked.spans)):
                self.texts[step] = ""

    def finish(self, rules: TextRules, capitals: bool, by_characters: bool) -> None:
        """Give the output its spans, and the source's form. `capitals` is whether the target has any."""
        masked, output = self.sentence.masked, self.output
        pause = masked.text[-1] if masked.text[-1] in ",:;" and not _ends_with_span(masked) else ""
        if (dots := _ELLIPSIS.search(masked.text[-3:])) and not _ends_with_span(masked):
            pause = dots[0]
        if (masked.open_ended or pause) and "no_stop" in rules.kept:
            tail = "".join("X" if fragment.span else fragment.text for fragment in output.fragments[-3:])
            if (stop := _ADDED_STOP.search(tail)) and len(output.fragments) > len(stop[0]):
                del output.fragments[-len(stop[0]) :]
            if pause and output.fragments and (output.fragments[-1].span or output.fragments[-1].text.isalnum()):
                output.fragments.append(Fragment(pause))
        if output.missing:
            output.repair(self.attention, by_characters)
        if any(span.kind == "term" for span in masked.spans):
            _case_terms(output.fragments, masked)
        if capitals:
            shouted = [(0, len(output.fragments))] if masked.casing.capitals else []
            shouted += [
                best_stretch(output.fragments, word.start, word.end, masked.text, self.attention)
                for word in masked.casing.stressed
            ]
            for start, end in shouted:
                for fragment in (fragment for fragment in output.fragments[start:end] if not fragment.span):
                    fragment.text = fragment.text.upper()
        output.finish()
        self.finished = True

    def sources_of_words(self, source_words: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Each output word's place, and the source word that it came from. `source_words` has each character's."""
        fragments = [fragment for fragment in self.output.fragments for _ in fragment.text]
        attended = np.array([source_words[place] for place in self.sentence.places], dtype=int)
        for start, end in word_spans(self.text):
            own = fragments[start:end]
            steps = list({fragment.step for fragment in own if fragment.step is not None and not fragment.span})
            if fragment := next(
                (fragment for fragment in own if fragment.span and (not fragment.span.partner or not steps)), None
            ):
                assert fragment.span is not None
                inside = max(0, start - fragments.index(fragment))  # a span may hold several words
                yield start, source_words[min(fragment.span.start + inside, fragment.span.end - 1)]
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


def _case_terms(fragments: list[Fragment], masked: Masked) -> None:
    first = True
    for fragment in fragments:
        if fragment.span and fragment.span.kind == "term":
            fragment.text = cased_term(fragment.span, masked, first)
        first &= fragment.span.role in ("open", "mark") if fragment.span else not fragment.text.isalnum()


def _ends_with_span(masked: Masked) -> bool:
    return bool(masked.spans) and masked.spans[-1].end == len(masked.text)
