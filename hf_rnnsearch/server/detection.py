"""Tells the language of a text, by py3langid and by the words that the served models know."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import regex

from ..data.languages import primary
from ..translation.translator import Translator

_SAMPLE = 2_000  # characters
_NOT_PROSE = regex.compile(r"<[^<>]*>|\[X\d+X\]|(?<!\S)\S*(://|@)\S+|[&%]\w+;?|\{\w*\}")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_LABELS = {"nb": "no", "cmn": "zh", "fil": "tl"}  # where py3langid has another code
_LIKELY = 3  # how much more is expected of a language that the server has, or that the rest of the request is in


class Detection(NamedTuple):
    """As LibreTranslate gives it."""

    language: str  # as a served model spells it, if one has it
    confidence: float  # in percent; zero only for a text without words


@cache
def _identifier() -> Any:
    """Loaded on first use, since it takes about 100 MB."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _label(code: str) -> str:
    return _LABELS.get(primary(code), primary(code))


def detect(text: str, translators: Sequence[Translator], expected: str = "") -> Detection:
    """The likeliest of all languages, served or not.

    In a word or two py3langid finds many languages about equally likely. So the server's languages are favoured, and a
    source language more so if its model knows the words. In a whole sentence, py3langid's evidence outweighs this.
    """
    prose = _NOT_PROSE.sub(" ", text[: 4 * _SAMPLE]).strip()[:_SAMPLE]
    codes = [str(translator.languages[side]) for side in (0, 1) for translator in translators]
    if not (words := _WORD.findall(prose)):
        return Detection(codes[0], 0.0)
    served, known = {_label(code): code for code in reversed(codes)}, dict[str, float]()
    for translator in translators:
        label, vocabulary = _label(str(translator.languages[0])), translator.text_layer.masker.known_words
        known[label] = max(known.get(label, 0), sum(map(vocabulary.is_word, words)) / len(words))
    # A language that py3langid lacks can be told only by its words.
    chances = {label: share**4 for label, share in known.items()} | dict(_identifier().rank(prose))
    chances.pop("zxx", None)  # "not a language"
    for label in chances.keys() & served:
        chances[label] *= _LIKELY * (1 + _LIKELY * known.get(label, 0))
    if _label(expected) in chances:
        chances[_label(expected)] *= _LIKELY
    best = max([*filter(chances.__contains__, served), *chances], key=chances.__getitem__)
    return Detection(served.get(best, best), max(0.1, round(100 * chances[best] / (sum(chances.values()) or 1), 1)))
