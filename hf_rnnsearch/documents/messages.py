"""A program's message: the directives that its format flag gives meaning to, its markup, and its accelerator."""

from collections import Counter
from collections.abc import Sequence

import regex

from ..text.spans import find_spans
from .accelerators import put_accelerator, take_accelerator
from .document import Context, Document

_PRINTF = r"%(?:(?:\d+\$|\([^)]*\))?[-+ #0'I]*[\d*$]*(?:\.[\d*$]*)?(?:<\w+>|(?:hh|ll|[hlLqjzZt])?(?s:.?)))"
# By the flag, less its "-format". Any other is taken for printf's.
_DIRECTIVES = {
    **dict.fromkeys(["python-brace", "csharp", "java", "perl-brace", "c++", "rust"], r"\{\{|\}\}|\{[^{}]*\}|[{}]"),
    **dict.fromkeys(["qt", "kde", "kde-kuit", "qt-plural", "smalltalk"], r"%L?(?:\d+|n)"),
    **dict.fromkeys(["lisp", "scheme"], r"~[\d,:@]*."),
    "ruby": rf"%[-+ #\d.]*(?:<\w+>[-+ #\d.]*[A-Za-z]|\{{\w+\}})|{_PRINTF}",
    "sh": r"\$\{?\w+\}?",
}
_PLACED_BY_NAME = regex.compile(r"%(?:\d+\$|\(|L?\d+$|%|<\w+>.|\{)|\{\w|\{\{|\}\}|\$")
# Sphinx's roles, literals and links, since its manuals are translated as PO too; and an escaped accelerator.
_MARKUP = r"(?<!\w):[\w:.+-]+:`[^`]+`|``.+?``|`[^`]+`__?|&&"


def directives(text: str, kind: str) -> tuple[list[str], Counter[str]]:
    """Those that are filled in order, and the others."""
    found = regex.findall(_DIRECTIVES.get(kind, _PRINTF), text)
    return [each for each in found if not _PLACED_BY_NAME.match(each)], Counter(filter(_PLACED_BY_NAME.match, found))


class Message:
    """One text of an entry whose flags name these `kinds` of format."""

    def __init__(self, text: str, kinds: Sequence[str], line: int, document: Document, context: Context) -> None:
        self._text, self._kinds, self._accelerator = text, kinds, None
        self._doubles_apostrophes = False  # as Java's MessageFormat asks, where a lone one begins a quotation
        if context.is_remembered(text):
            self.segment = document.segment(line, text)
            return
        self._doubles_apostrophes = "java" in kinds
        text, self._accelerator = take_accelerator(text, context.is_word)
        self.segment, place = document.segment(line), 0
        protected = {(span.start, span.end) for span in find_spans(text, frozenset({"placeholder"}))}
        patterns = [_MARKUP, *(_DIRECTIVES.get(kind, _PRINTF) for kind in kinds), *[r"'[{}][^']*'"] * ("java" in kinds)]
        for match in regex.finditer("|".join(patterns), text):
            if match.span() not in protected:  # which the text layer knows better how to show
                self._add(text[place : match.start()])
                self.segment.keep(match[0], "word" if any(map(str.isalnum, match[0])) else "mark")
                place = match.end()
        self._add(text[place:])

    def _add(self, text: str) -> None:
        self.segment.add(text.replace("''", "'") if self._doubles_apostrophes else text)

    def translation(self) -> str | None:
        """None if there is none, or if `msgfmt` would refuse it."""
        if self.segment.translation is None:
            return None
        text = self.segment.written(lambda text: text.replace("'", "''") if self._doubles_apostrophes else text)
        text = put_accelerator(text, self._accelerator) if self._accelerator else text
        return text if all(directives(self._text, kind) == directives(text, kind) for kind in self._kinds) else None
