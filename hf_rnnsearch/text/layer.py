"""Lines in, translations out, through any engine."""

from collections.abc import Sequence
from dataclasses import replace

import regex
from tokenizers import Tokenizer

from .choosing import choose_best, rank, text_key
from .engine import MAX_LENGTH, Engine
from .evidence import Examiner
from .hypotheses import Hypothesis, Sentence
from .marks import CAPITAL
from .masking import Masked, Masker
from .notices import Translation
from .reading import Line, Reader, UnusableLine
from .rules import TextRules
from .terms import Glossary, Memory
from .tokens import UNKNOWN, Vocabulary
from .writing import write_line

__all__ = ["MAX_LENGTH", "Line", "TextLayer", "UnusableLine", "compile_keep", "score", "text_key"]

_ATTEMPTS = 2  # further searches, for a sentence whose output lost a span
_DEFAULT_SOURCE_LENGTH = 512  # for a tokenizer that does not say how long its model's sentences were


def compile_keep(keep: str | Sequence[str] | None) -> list[regex.Pattern[str]]:
    """The user's regular expression, or each of several."""
    patterns = []
    for pattern in [keep] if isinstance(keep, str) else keep or ():
        try:
            patterns.append(regex.compile(pattern, regex.V0))
        except (regex.error, TypeError) as error:
            fix = "Put a backslash before a symbol that stands for itself."
            raise ValueError(f"keep takes regular expressions; got {pattern!r}: {error}. {fix}") from None
    return patterns


class TextLayer:
    """The text layer of one model.

    Args:
        source: The source side's tokenizer.
        target: The target side's.
        rules: Those saved with them, if any.
        language: The source's code.
        target_language: The target's, which says how numbers are written.
        protect: Whether spans are protected.
        keep: Regular expressions for more text that must come out as it went in.
        prefix: Text, such as a tag, that the network reads before each sentence.
        split: Whether each sentence of a line is translated on its own.
        longest: Sentences of more tokens are translated in parts.
        copies_unknown: Whether an unknown output word is copied from the source even if the source has none.
        raw: Whether to do none of this: a line is encoded, searched and decoded as it is with `generate()`.
    """

    def __init__(
        self,
        source: Tokenizer,
        target: Tokenizer,
        rules: TextRules | None,
        language: str | None,
        target_language: str | None = None,
        *,
        protect: bool = True,
        keep: str | Sequence[str] | None = None,
        prefix: str | None = None,
        split: bool = True,
        longest: int = MAX_LENGTH,
        copies_unknown: bool = True,
        raw: bool = False,
    ) -> None:
        if raw and keep:
            raise ValueError("raw protects nothing, so it cannot be used with keep. Leave one out.")
        self.source, self.target = Vocabulary(source), Vocabulary(target)
        self.language, self.split, self.copies_unknown, self.raw = language, split, copies_unknown, raw
        self.longest = longest if longest <= MAX_LENGTH else _DEFAULT_SOURCE_LENGTH
        self.glossary: Glossary | None = None
        self.memory: Memory | None = None
        rules = rules or TextRules.inferred(self.source, self.target)
        self.rules = rules if protect else rules.unprotected()
        self.masker = Masker(self.rules, self.source, self.target, language, target_language, compile_keep(keep))
        self.examiner = Examiner(self.rules, self.source, self.target)
        has_bullets = {"symbols", "number"} <= rules.kept
        self._reader = Reader(self.masker, self.source, language, split, self.longest, has_bullets, prefix or "")
        self.prefix = self._reader.prefix
        self._writes_capitals = any(letter.isupper() or letter == CAPITAL for letter in self.target.characters)

    def read(self, text: str, whole: bool = False) -> Line:
        """Find what to translate in a line. If `whole`, that is one sentence at most, with no glossary or memory."""
        if self.raw:
            return self._reader.read_raw(text)
        glossary, memory = (None, None) if whole else (self.glossary, self.memory)
        return self._reader.read(text, glossary, memory, whole)

    def unmasked(self, text: str) -> Sentence:
        """A sentence that shows the network the text just as it is."""
        return self._reader.sentence(0, Masked.as_written(text), bracketed=False)

    def search(self, lines: Sequence[Line], engine: Engine, returned: int = 1) -> None:
        """Give each sentence its `hypotheses`. The first `returned` are the best, and are finished."""
        asked = [sentence for line in lines for sentence in line.sentences if not sentence.is_answered]
        if self.raw:
            found = engine.search([sentence.source.ids for sentence in asked], returned > 1)
            for sentence, candidates in zip(asked, found, strict=True):
                sentence.hypotheses = [Hypothesis.raw(sentence, each, self.target, self.rules) for each in candidates]
            return
        self._search(asked, engine, returned)
        for attempt in range(_ATTEMPTS):
            again = []
            for line in lines:
                for index, sentence in enumerate(line.sentences):
                    if not sentence.hypotheses[0].output.lost:
                        continue
                    if (masked := self._masked_anew(sentence, hide=not attempt)).shown != sentence.masked.shown:
                        line.sentences[index] = self._reader.sentence(sentence.start, masked, sentence.bracketed)
                        line.sentences[index].continues = sentence.continues
                        again.append(line.sentences[index])
            if not again:
                break
            self._search(again, engine, returned)
        self.finish([each for line in lines for sentence in line.sentences for each in sentence.hypotheses[:returned]])

    def _masked_anew(self, sentence: Sentence, hide: bool) -> Masked:
        """A span that the network could not copy spoils the words around it, so hide it. Give a lost term its slot."""
        masked = sentence.masked
        lost = [span for span in sentence.hypotheses[0].output.lost if masked.shown[span] == span.text]
        if any(span.kind == "term" for span in lost):
            disobeyed = [*lost, *(span for span in masked.spans if masked.shown[span] != span.text)]
            slots = self.masker.show(masked.spans, disobeyed, stand_ins=True)
            masked = replace(masked, shown={span: shown and slots[span] for span, shown in masked.shown.items()})
        lost = [span for span in lost if hide and span.kind != "term"]
        return masked.hiding([*lost, *(span.partner for span in lost if span.partner)]) if lost else masked

    def _search(self, sentences: Sequence[Sentence], engine: Engine, returned: int) -> None:
        def has_choice(sentence: Sentence) -> bool:
            return self.rules.from_training or returned > 1 or bool(sentence.masked.spans) or sentence.bracketed

        for every_beam in (False, True):
            if not (chosen := [sentence for sentence in sentences if has_choice(sentence) == every_beam]):
                continue
            found = engine.search([sentence.source.ids for sentence in chosen], every_beam)
            for sentence, candidates in zip(chosen, found, strict=True):
                copies = self.copies_unknown or bool(sentence.masked.spans) or UNKNOWN in sentence.source.ids
                sentence.hypotheses = [
                    Hypothesis(sentence, each, self.target, self.rules, copies) for each in candidates
                ]
                (rank if returned > 1 else choose_best)(sentence, self.examiner)

    def rank(self, sentence: Sentence) -> None:
        """Put all of its hypotheses in order, best first."""
        rank(sentence, self.examiner)

    def finish(self, hypotheses: Sequence[Hypothesis]) -> None:
        for hypothesis in hypotheses:
            if not hypothesis.finished:
                hypothesis.finish(self._writes_capitals, self.source.by_characters)

    def write_best(self, line: Line, count: int, linked: bool = False) -> list[Translation]:
        """Up to `count` different translations, whose hypotheses `search` has finished."""
        if count == 1:
            return [self.write(line, 0, linked)]
        found: dict[str, Translation] = {}
        for place in range(min(count, max((len(sentence.hypotheses) for sentence in line.sentences), default=1))):
            # An output that needed repairs is no alternative to one that did not.
            if all(sentence.at(place).output.harm <= sentence.at(0).output.harm for sentence in line.sentences):
                translation = self.write(line, place, linked)
                found.setdefault(text_key(translation.text), translation)
        return list(found.values())

    def write(self, line: Line, rank: int = 0, linked: bool = False) -> Translation:
        """The line with each sentence's hypothesis of this `rank`. Its score is zero until they are `score`d."""
        hypotheses = [sentence.at(rank) for sentence in line.sentences]
        translation = write_line(line, hypotheses, self.examiner, linked)
        return translation.with_text(self.target.decode(hypotheses[0].candidate.ids)) if self.raw else translation


def score(hypotheses: Sequence[Hypothesis], engine: Engine) -> None:
    """Give each hypothesis the model's log-probability: that of the search, unless something changed it there."""
    again = [hypothesis for hypothesis in hypotheses if not hypothesis.candidate.is_exact]
    found = engine.score([(hypothesis.sentence.source.ids, hypothesis.candidate.ids) for hypothesis in again])
    for hypothesis in hypotheses:
        hypothesis.log_probability = hypothesis.candidate.score * hypothesis.candidate.scale
    for hypothesis, scored in zip(again, found, strict=True):
        hypothesis.log_probability = scored.log_probability
