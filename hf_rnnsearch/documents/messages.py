"""A program's message: the directives that its format flag gives meaning to, its markup, and its accelerator."""

from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from ..text.spans import find_spans
from .accelerators import put_accelerator, take_accelerator
from .document import Context
from .icu import keep_icu_syntax
from .segment import Part, Segment

_PRINTF = r"%(?:(?:\d+\$|\([^)]*\))?[-+ #0'I]*[\d*$]*(?:\.[\d*$]*)?(?:<\w+>|(?:hh|ll|[hlLqjzZt])?(?s:.?)))"
_BRACES = r"\{\{|\}\}|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|[{}]"
# By the flag, less its "-format". Any other is taken for printf's.
_DIRECTIVES = {
    **dict.fromkeys(["python-brace", "csharp", "java", "perl-brace", "c++", "rust"], _BRACES),
    **dict.fromkeys(["qt", "kde", "kde-kuit", "qt-plural", "smalltalk"], r"%L?(?:\d+|n)"),
    **dict.fromkeys(["lisp", "scheme"], r"~[\d,:@]*."),
    "ruby": rf"%[-+ #\d.]*(?:<\w+>[-+ #\d.]*[A-Za-z]|\{{\w+\}})|{_PRINTF}",
    "go": r"%[-+ #\d.*\[\]]*(?s:.?)",
    "java-printf": r"%[-+ #,(<\d.$]*[tT]?(?s:.?)",
    "object-pascal": r"%[-\d.:*]*(?s:.?)",
    "sh": r"\$\{?\w+\}?",
}
_PLACED_BY_NAME = regex.compile(r"%(?:\d+[$:]|\[|\(|L?\d+$|%|<\w+>.|\{)|\{\w|\{\{|\}\}|\$")
# Sphinx's roles, literals and links, since its manuals are translated as PO too; and an escaped accelerator.
_MARKUP = r"(?<!\w):[\w:.+-]+:`[^`]+`|``.+?``|`[^`]+`__?|&&"


def directives(text: str, kind: str) -> tuple[list[str], Counter[str]]:
    """The format directives of a text: those filled by position, in order, and those filled by name or number."""
    found = regex.findall(_DIRECTIVES.get(kind, _PRINTF), text)
    return [each for each in found if not _PLACED_BY_NAME.match(each)], Counter(filter(_PLACED_BY_NAME.match, found))


def _markup(text: str, kinds: Sequence[str]) -> Iterator[tuple[int, int, Part]]:
    protected = find_spans(text, frozenset({"placeholder"}))  # the text layer knows better how to show these
    patterns = [_MARKUP, *(_DIRECTIVES.get(kind, _PRINTF) for kind in kinds)]
    if "java" in kinds:
        patterns.append(r"'[{}][^']*'")
    for match in regex.finditer("|".join(patterns), text):
        if not any(span.start <= match.start() and match.end() <= span.end for span in protected):
            yield match.start(), match.end(), "word" if any(map(str.isalnum, match[0])) else "mark"


class Message:
    """A text to translate. Its `kinds` of format come from its flags: `c` for `c-format`."""

    def __init__(self, text: str, kinds: Sequence[str], segment: Segment, context: Context) -> None:
        self._text, self._kinds, self._segment = text, kinds, segment
        self._accelerator, self._apostrophe = None, "'"
        segment.reads_back = self._passes_msgfmt
        if context.is_remembered(text):
            segment.add(text)
            return
        if "java" in kinds:  # in MessageFormat, a lone one begins a quotation
            self._apostrophe = "''"
        text, self._accelerator = take_accelerator(text, context.is_word)
        segment.add_marked(text, _markup(text, kinds), lambda part: part.replace(self._apostrophe, "'"))
        keep_icu_syntax(segment)

    def translation(self) -> str | None:
        if self._segment.translation is None:
            return None
        text = self._segment.written(lambda part: part.replace("'", self._apostrophe))
        return put_accelerator(text, self._accelerator) if self._accelerator else text

    def _passes_msgfmt(self) -> bool:
        """It must have the source's directives, and a line break at either end only if the source has."""
        source, text = self._text, self.translation() or ""
        if (source.startswith("\n"), source.endswith("\n")) != (text.startswith("\n"), text.endswith("\n")):
            return False
        return all(directives(source, kind) == directives(text, kind) for kind in self._kinds)
