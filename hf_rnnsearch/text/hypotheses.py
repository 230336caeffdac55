"""One sentence on its way through the network and back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import regex

from .engine import Candidate
from .marks import without_slots
from .masking import Masked
from .placing import Attention, Fragment, best_stretch, text_of
from .restoring import Output
from .rules import TextRules
from .signs import SYNTAX
from .spans import Span, blanked, term_role
from .splitting import is_unspaced
from .tokens import END, UNKNOWN, TokenizedText, Vocabulary, word_spans

# An unknown word does not say whether a space came before it. After an elision or an opening mark, none did.
_JOINS_NEXT = regex.compile(r"(\w['’]|[(\[“¿¡])$")
_ADDED_STOP = regex.compile(r"(?<![.!])\s?[.!。！।]$")
_FEMININE = regex.compile(r"(?i)\b(?:la|une|[mts]a|cette) $")
_ELIDABLE = regex.compile(r"(?i)(?<![\w-])(?:de|l[ae]|(?:lors|puis)?que) $")
_ELIDED = regex.compile(r"(?i)(?<!\w)(?:d|(?:lors|puis)?qu)['’]$")  # not "l'", whose full form needs the gender
_CONSONANT = regex.compile(r"(?i)[b-df-gj-np-tv-xz]")  # a name in H or Y may go either way


class Sentence:
    """A sentence of a line, and the tokens that the network reads for it."""

    def __init__(self, start: int, masked: Masked, vocabulary: Vocabulary, stop: str, bracketed: bool) -> None:
        self.start, self.end, self.masked, self.bracketed = start, start + len(masked.text), masked, bracketed
        self.source: TokenizedText = vocabulary.encode(masked.seen(stop))
        self.symbols = SYNTAX.findall(blanked(masked.text, masked.spans))  # that no span protects
        self._vocabulary, self._stop = vocabulary, stop
        self.continues = False  # whether it is a later part of a long sentence
        self.is_answered = False  # by the glossary or the memory, so that the network is not asked
        self.hypotheses: list[Hypothesis] = []  # best first
        self.passed_over: list[str] = []  # what the search's own best broke, if another candidate was taken for that

    def answer(self, translation: str, rules: TextRules) -> "Sentence":
        """Give it a hypothesis that the user wrote."""
        weights = np.full((1, len(self.source.ids)), 1 / len(self.source.ids))
        candidate, output = (
            Candidate([END], 0.0, weights=weights, is_exact=True),
            Output(self.masked, [translation], rules),
        )
        self.hypotheses = [
            Hypothesis(self, candidate, self._vocabulary, rules, finished=True, _texts=[], _output=output)
        ]
        self.is_answered = True
        return self

    def at(self, rank: int) -> "Hypothesis":
        """The hypothesis of this rank, or else the last."""
        return self.hypotheses[min(rank, len(self.hypotheses) - 1)]

    @cached_property
    def origins(self) -> list[int]:
        """The place in the sentence of each character that the network sees."""
        fragments = self.masked.fragments()
        origins = [place for place, fragment in enumerate(fragments) for _ in fragment]
        return origins + [len(fragments) - 1] * (len(self.source.text) - len(origins) + 1)

    @cached_property
    def tag_tokens(self) -> list[int]:
        """Which tokens are its tags or its prefix, counted from 0."""
        if not (tags := self.masked.tags):
            return []
        seen = replace(self.masked, tags={place: "\0" * len(run) for place, run in tags.items()}).seen(self._stop)
        return [token for token, (_, end) in enumerate(self.source.spans[:-1]) if seen[end - 1] == "\0"]

    @cached_property
    def untagged(self) -> str:
        """What the network sees of its own text."""
        return replace(self.masked, tags={}).seen(self._stop) if self.masked.tags else self.source.text

    @cached_property
    def places(self) -> np.ndarray:
        """The place of each token's last character, without the end token."""
        return np.array([self.origins[max(end - 1, 0)] for _, end in self.source.spans[:-1]], dtype=int)


@dataclass(eq=False, repr=False)
class Hypothesis:
    """One candidate for a sentence, as text. It is spelled out and checked only when that is asked for."""

    sentence: Sentence
    candidate: Candidate
    target: Vocabulary
    rules: TextRules
    copies_unknown: bool = False
    log_probability: float = 0.0  # once it has been scored
    is_repeat: bool = False  # whether a better one reads the same
    finished: bool = False
    _texts: list[str] | None = None
    _output: Output | None = None

    @classmethod
    def raw(cls, sentence: Sentence, candidate: Candidate, target: Vocabulary, rules: TextRules) -> "Hypothesis":
        """One that is neither checked nor mended."""
        output = Output(sentence.masked, list(map(without_slots, target.texts(candidate.ids))), rules)
        return cls(sentence, candidate, target, rules, finished=True, _output=output)

    @property
    def texts(self) -> list[str]:
        """What each of its tokens adds to the text."""
        if self._texts is None:
            self._texts = self.target.texts(self.candidate.ids)
            if self.copies_unknown and UNKNOWN in self.candidate.ids:
                self._replace_unknown(self.target.by_words, "unknown" in self.rules.kept)
        return self._texts

    @property
    def output(self) -> Output:
        if self._output is None:
            sentence, ids = self.sentence, self.candidate.ids
            self._output = output = Output(sentence.masked, self.texts, self.rules)
            output.check(sentence.bracketed, sentence.symbols)
            if UNKNOWN in ids and not (self.target.by_words or output.missing or self.texts[ids.index(UNKNOWN)]):
                output.faults.append("<unk>")
        return self._output

    @property
    def is_cut(self) -> bool:
        return self.candidate.ids[-1:] != [END]

    @property
    def text(self) -> str:
        return self.output.text

    @property
    def weights(self) -> np.ndarray:
        """Without the source's end token. A model with no attention is taken to go evenly from left to right."""
        tokens, steps = len(self.sentence.source.ids), len(self.candidate.ids)
        if self.candidate.weights is None:
            return np.eye(tokens)[np.arange(steps) * tokens // steps, :-1]
        return self.candidate.weights[:steps, : tokens - 1]

    @cached_property
    def attention(self) -> Attention:
        weights = self.weights.copy()
        weights[:, self.sentence.tag_tokens] = 0  # no word of the output comes from a tag
        return Attention(weights, self.sentence.places)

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

    def finish(self, capitals: bool, by_characters: bool) -> None:
        """Give the output its spans, and the source's form. `capitals` is whether the target has any."""
        masked, output = self.sentence.masked, self.output
        if "no_stop" in self.rules.kept and ((pause := _final_pause(masked)) or masked.open_ended):
            tail = "".join("X" if fragment.span else fragment.text for fragment in output.fragments[-3:])
            if (stop := _ADDED_STOP.search(tail)) and len(output.fragments) > len(stop[0]):
                del output.fragments[-len(stop[0]) :]
            if pause and output.fragments and (output.fragments[-1].span or output.fragments[-1].text.isalnum()):
                output.fragments.append(Fragment(pause))
        if output.missing:
            output.repair(self.attention, by_characters)
        if masked.spans:
            _fit_translations(output.fragments, masked)
            _fit_elisions(output.fragments, self.target)
        if capitals and masked.casing.capitals:
            _shout(output.fragments)
        for word in masked.casing.stressed:
            if capitals:
                _shout(output.fragments[slice(*best_stretch(output.fragments, word.start, word.end, self.attention))])
        output.finish()
        self.finished = True

    def sources_of_words(self, source_words: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Each output word's place, and the source word that it came from. `source_words` has each character's."""
        fragments = [fragment for fragment in self.output.fragments for _ in fragment.text]
        starts = {fragment: place for place, fragment in reversed(list(enumerate(fragments)))}
        attended = np.array([source_words[place] for place in self.sentence.places], dtype=int)
        for start, end in word_spans(self.text):
            word = fragments[start:end]
            steps = list({fragment.step for fragment in word if fragment.step is not None and not fragment.span})
            held = next((each for each in word if each.span and (not each.span.partner or not steps)), None)
            if held and held.span:
                inside = max(0, start - starts[held])  # a span may hold several words
                yield start, source_words[min(held.span.start + inside, held.span.end - 1)]
            elif steps and len(attended):
                yield start, int(np.bincount(attended, self.attention.weights[steps].sum(0)).argmax())


def _shout(fragments: Sequence[Fragment]) -> None:
    for fragment in fragments:
        fragment.text = fragment.text if fragment.span else fragment.text.upper()


def cased_term(term: Span, masked: Masked, first: bool) -> str:
    """A translation in small letters takes the capitals of its sentence. Any other stays as it is given."""
    if (translation := term.written) == term.text:
        return translation
    if masked.casing.capitals and translation.islower():
        return translation.upper()
    begins = first and translation.partition(" ")[0].islower() and next(filter(str.isalpha, masked.text), "").isupper()
    return translation[0].upper() + translation[1:] if begins else translation


def _fit_translations(fragments: list[Fragment], masked: Masked) -> None:
    """Give each term its capitals, and the French `1er` the gender of the article before it."""
    first = True
    for place, fragment in enumerate(fragments):
        if (span := fragment.span) and span.kind == "term":
            fragment.text = cased_term(span, masked, first)
        elif fragment.text == "1er" and _FEMININE.search(text_of(fragments[max(0, place - 7) : place])):
            fragment.text = "1re"
        first &= span.role in ("open", "mark") if span else not fragment.text.isalnum()


def _fit_elisions(fragments: list[Fragment], target: Vocabulary) -> None:
    """French has `d'Alice` and `de Tom`, and a name's slot does not show the network how the name begins."""
    for place, name in reversed(list(enumerate(fragments))):
        if not (name.span and name.span.sets_elision and len(name.text) > 1):
            continue
        before = "".join("X" if each.span else each.text for each in fragments[max(0, place - 9) : place])
        if term_role(name.text) == "vowel" and _ELIDABLE.search(before):
            if apostrophe := "’" if "’" in text_of(fragments) else next(filter(target.knows, "'’"), ""):
                fragments[place - 2 : place] = [Fragment(apostrophe, fragments[place - 2].step)]
        elif _CONSONANT.match(name.text) and _ELIDED.search(before):
            fragments[place - 1 : place] = [Fragment(letter, fragments[place - 1].step) for letter in "e "]


def _final_pause(masked: Masked) -> str:
    """The comma, colon, semicolon or ellipsis that the sentence ends in, if any."""
    if masked.spans and masked.spans[-1].end == len(masked.text):
        return ""
    return masked.text[-1] if masked.text[-1] in ",:;…" else "..." if masked.text.endswith("...") else ""
