"""A program's message: the directives that its format flag gives meaning to, its markup, and its accelerator."""

from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from ..data.apps.members import Member, Syntax
from ..text.accelerators import put_accelerator, take_accelerator
from ..text.spans import find_spans
from .document import Context
from .icu import QUOTED, as_whole_sentences, keep_icu_syntax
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


def _markup(text: str, kinds: Sequence[str], markup: str) -> Iterator[tuple[int, int, Part]]:
    protected = find_spans(text, frozenset({"placeholder"}))  # the text layer knows better how to show these
    patterns = [markup, *(_DIRECTIVES.get(kind, _PRINTF) for kind in kinds)]
    if "java" in kinds:
        patterns.append(r"'[{}][^']*'")
    for match in regex.finditer("|".join(patterns), text):
        if not any(span.start <= match.start() and match.end() <= span.end for span in protected):
            yield match.start(), match.end(), "word" if any(map(str.isalnum, match[0])) else "mark"


class Message:
    """A text to translate. Its `kinds` of format come from its flags: `c` for `c-format`.

    Whatever the regular expression `markup` matches is kept as it is.
    """

    def __init__(
        self,
        text: str,
        kinds: Sequence[str],
        segment: Segment,
        context: Context,
        markup: str = _MARKUP,
        has_accelerators: bool = True,
    ) -> None:
        self._text, self._kinds, self.segment = text, [kind for kind in kinds if kind != "icu"], segment
        self._accelerator, self._apostrophe = None, "'"
        segment.reads_back = self._passes_msgfmt
        if context.is_remembered(text):
            segment.add(text)
            return
        if "java" in kinds:  # in MessageFormat, a lone one begins a quotation
            self._apostrophe = "''"
        if has_accelerators:
            text, self._accelerator = take_accelerator(text, context.is_word)
        if not self._kinds:
            text = as_whole_sentences(text, context.languages)
        segment.is_icu = "icu" in kinds
        doubled = "''" if segment.is_icu else self._apostrophe
        markup = rf"{markup}|(?<![\w']){QUOTED}" if segment.is_icu else markup
        segment.add_marked(text, _markup(text, self._kinds, markup), lambda part: part.replace(doubled, "'"))
        keep_icu_syntax(segment)

    @classmethod
    def of_app(cls, value: Member, syntax: Syntax, segment: Segment, context: Context) -> "Message":
        text, markup = value.text or "", "|".join([*map(regex.escape, value.kept), syntax.markup])
        return cls(text, syntax.directives(text), segment, context, markup, syntax.has_accelerators)

    def translation(self) -> str | None:
        if self.segment.translation is None:
            return None
        text = self.segment.written(lambda part: part.replace("'", self._apostrophe))
        return put_accelerator(text, self._accelerator) if self._accelerator else text

    def _passes_msgfmt(self) -> bool:
        """It must have the source's directives, and a line break at either end only if the source has."""
        source, text = self._text, self.translation() or ""
        if (source.startswith("\n"), source.endswith("\n")) != (text.startswith("\n"), text.endswith("\n")):
            return False
        return all(directives(source, kind) == directives(text, kind) for kind in self._kinds)
