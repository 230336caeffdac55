"""Which model serves a request, and how the models are listed."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import babel
import langcodes

from ..data.languages import fold, primary
from ..documents.translating import read_document
from ..runtime.errors import InputError
from ..text.marks import INLINE_TAG
from ..translation.translator import Translator
from .detection import Detection, detect

_SURE = 50  # percent; below it, a text that seems to be in the target language is not passed on as its translation


def _name(code: str) -> str:
    with suppress(ValueError, babel.UnknownLocaleError):
        return babel.Locale.parse(code.replace("-", "_")).get_display_name("en") or code
    return code


def _serves(served: str, asked: str) -> bool:
    """Whether it is the same language, in any script that was asked for: `fr` serves `fr-CA`, but `zh` not `zh-TW`."""
    if primary(served) != primary(asked):
        return False
    with suppress(ValueError):
        has, wanted = (langcodes.Language.get(code) for code in (served, asked))
        return not (wanted.script or wanted.territory) or has.maximize().script == wanted.maximize().script
    return True


def _prose(translator: Translator, text: str, format: str) -> str:
    """A document's text without its markup."""
    with suppress(InputError):  # translating it will say what is wrong
        if format != "text" and (segments := read_document(translator, text, format, "q").segments):
            return INLINE_TAG.sub(" ", " ".join(segment.text for segment in segments))
    return text


class Models:
    """One translator for each pair of languages."""

    def __init__(self, translators: Sequence[Translator]) -> None:
        self._by_pair: dict[tuple[str, str], Translator] = {}
        for number, translator in enumerate(translators, 1):
            source, target = translator.languages
            if not (source and target):
                raise InputError(f"Model {number} names no languages. Set source_lang and target_lang in its config.")
            if self._by_pair.setdefault((source, target), translator) is not translator:
                raise InputError(f"Two models translate {source} to {target}. Serve one of them.")
        if not self._by_pair:
            raise InputError("Give at least one model.")

    def listed(self) -> list[dict[str, Any]]:
        codes = dict.fromkeys(code for pair in self._by_pair for code in pair)
        targets = {code: [target for source, target in self._by_pair if source == code] for code in codes}
        return [{"code": code, "name": _name(code), "targets": targets[code]} for code in codes]

    def _matching(self, source: str, target: str) -> list[Translator]:
        """By the codes as written, or else by their languages. `auto` matches every source."""
        pairs = list(self._by_pair)
        for side, code in ((1, target), (0, source)):
            if (side, code) != (0, "auto"):
                exact = [pair for pair in pairs if fold(pair[side]) == fold(code)]
                pairs = exact or [pair for pair in pairs if _serves(pair[side], code)]
        return [self._by_pair[pair] for pair in pairs]

    def has(self, source: str, target: str) -> bool:
        return bool(self._matching(source, target))

    def _find(self, source: str, target: str, problem: str = "") -> Translator:
        found = self._matching(source, target)
        if len(found) == 1 or (found and source == "auto"):
            return found[0]
        if found or not problem:
            problem = f"{source[:20]} to {target[:20]} {'could be several models' if found else 'is not supported'}"
        served = ", ".join(map(" to ".join, self._by_pair))
        raise InputError(f"{problem}. Give the source and target of one of: {served}")

    def detect(self, text: str, expected: str = "") -> Detection:
        return detect(text, list(self._by_pair.values()), expected)

    def choose(
        self, source: str, target: str, texts: Sequence[str], format: str
    ) -> list[tuple[Translator | None, Detection | None]]:
        """For each text, its model and any detected language. A text that needs no translating has no model."""
        first = self._find(source, target)
        if source != "auto":
            return [(first, None)] * len(texts)
        texts = [_prose(first, text, format) for text in texts]
        chosen: list[tuple[Translator | None, Detection | None]] = []
        expected = self.detect(" ".join(texts)).language if len(texts) > 1 else ""
        for number, text in enumerate(texts, 1):
            language, confidence = detected = self.detect(text, expected)
            if not confidence or (_serves(language, target) and confidence >= _SURE and not self.has(language, target)):
                translator = None
            else:
                doubt = f"seems to be in {_name(language)}" if confidence >= _SURE else "is in no clear language"
                problem = f"Text {number} {doubt}" if expected else f"The text {doubt}"
                translator = self._find(primary(language), target, problem)
            chosen.append((translator, detected))
        return chosen
