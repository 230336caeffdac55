"""Which model serves a request, and how the models are listed."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import babel

from ..data.languages import fold, primary
from ..runtime.errors import InputError
from ..translation.translator import Translator


def _name(code: str) -> str:
    with suppress(ValueError, babel.UnknownLocaleError):
        return babel.Locale.parse(code.replace("-", "_")).get_display_name("en") or code
    return code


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

    def find(self, source: str, target: str) -> Translator:
        """By the codes as written, or else by their languages. `auto` will do where it leaves only one model."""
        pairs = list(self._by_pair)
        for side, code in ((1, target), (0, source)):
            if (side, code) != (0, "auto"):
                exact = [pair for pair in pairs if fold(pair[side]) == fold(code)]
                pairs = exact or [pair for pair in pairs if primary(pair[side]) == primary(code)]
        if len(pairs) != 1:
            served = ", ".join(map(" to ".join, self._by_pair))
            problem = "could be several models" if pairs else "is not supported"
            raise InputError(
                f"{source[:20]} to {target[:20]} {problem}. Give the source and target of one of: {served}"
            )
        return self._by_pair[pairs[0]]
