"""A text to translate, with a tag in place of each piece of its markup."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import regex

from ..text.marks import AS_BREAK, INLINE, INLINE_TAG
from ..text.notices import Notice

Markup = str | Callable[[], str]  # a function, if it holds text that is translated too
# What a lone piece of markup is to its sentence: a word of it, a mark that reads as nothing, or its end.
Part = Literal["word", "mark", "break"]

_TAG_OR_TEXT = regex.compile(rf"{INLINE_TAG.pattern}|(?s:(?:(?!{INLINE_TAG.pattern}).)+)")
# A word, a symbol, or a lone tag other than a break.
_CONTENT = regex.compile(rf"(?:</?{INLINE}\d+|{AS_BREAK}\d+/)>(*SKIP)(*FAIL)|[\w\p{{S}}]")
_ICU_MARK = regex.compile(r"[{}]|(?<!&)#")
_ICU_QUOTE = regex.compile(r"(?<=\w)'(?=[{}#<]|$)")  # would begin a quotation, as in the French `d'{name}`


@dataclass(eq=False)
class Segment:
    """A paragraph, message or other unit of translation. `translation` is None if the source is to stay."""

    line: int
    text: str = ""
    translation: str | None = None
    confidence: float = 1.0
    notices: Sequence[Notice] = ()
    context: str | None = None  # by which the memory tells apart messages with one text
    markup: dict[str, Markup] = field(default_factory=dict)  # by tag
    reads_back: Callable[[], bool] = lambda: True  # whether the format's parser finds the translation sound
    is_icu: bool = False  # whether braces, `#` and apostrophes have a meaning in it
    _open: dict[Hashable, list[int]] = field(default_factory=dict)
    _joined: dict[str, list[str]] = field(default_factory=dict)  # all the tags that one tag stands for

    def add(self, text: str) -> None:
        self.text += text.replace(INLINE, self.tag(INLINE, "mark")) if INLINE in text else text

    def add_marked(self, text: str, markup: Iterable[tuple[int, int, Part]], read: Callable[[str], str] = str) -> None:
        """Add a text with these stretches of it as lone markup. `read` unescapes the rest."""
        place = 0
        for start, end, part in markup:
            self.add(read(text[place:start]))
            self.keep(text[start:end], part)
            place = end
        self.add(read(text[place:]))

    def tag(self, markup: Markup, part: Part) -> str:
        """A new tag for a lone piece of markup."""
        self.markup[tag := f"<{INLINE}{part[0]}{len(self.markup)}/>"] = markup
        return tag

    def keep(self, markup: Markup, part: Part) -> None:
        self.text += self.tag(markup, part)

    def open(self, key: Hashable, markup: Markup) -> None:
        self._open.setdefault(key, []).append(len(self.markup))
        self.markup[tag := f"<{INLINE}{len(self.markup)}>"] = markup
        self.text += tag

    def close(self, key: Hashable, markup: Markup) -> None:
        """End the latest pair with this `key`, if there is one.

        A pair that holds only another piece of markup, as in `<b><i>red</i></b>`, is joined with it and moves with it.
        """
        if not self._open.get(key):
            self.keep(markup, "mark")
            return
        opening = f"<{INLINE}{self._open[key].pop()}>"
        self.markup[closing := _closing(opening)] = markup
        before, _, inner = self.text.partition(opening)
        first = match[0] if (match := INLINE_TAG.match(inner)) else ""
        last = first if first.endswith("/>") else _closing(first)
        if not first or not inner.endswith(last):
            self.text += closing
            return
        self._joined[first] = [opening, *self._joined.get(first, [first])]
        self._joined[last] = [*self._joined.get(last, [last]), closing]
        self.text = before + inner

    def rewrite(self, text: str) -> None:
        """Take a text that may repeat the tags, and give each repetition a tag of its own."""
        seen, names = set[str](), dict[str, str]()

        def renamed(tag: regex.Match[str]) -> str:
            if tag[0] not in seen:
                seen.add(tag[0])
                return tag[0]
            if not tag[1] or tag[2] not in names:
                names[tag[2]] = f"{tag[2].rstrip('0123456789')}{len(self.markup)}"
            self.markup[new := f"<{tag[1]}{INLINE}{names[tag[2]]}{tag[3]}>"] = self.written(str, tag[0])
            return new

        self.text = INLINE_TAG.sub(renamed, text)

    def has_its_markup(self, translation: str) -> bool:
        """Whether the tags are all there, lie in the same pairs and between the same breaks, and no pair is emptied."""
        source_tags, tags = _tags(self.text), _tags(translation)
        if sorted(source_tags) != sorted(tags) or len(open_tags(tags)) > len(open_tags(source_tags)):
            return False
        if self.is_icu and sorted(_ICU_MARK.findall(self.text)) != sorted(_ICU_MARK.findall(translation)):
            return False
        is_nested = not open_tags(source_tags)
        return _places(self.text, is_nested) <= _places(translation, is_nested)

    @property
    def is_changed(self) -> bool:
        return self.translation not in (None, self.text)

    def pieces(self, text: str | None = None) -> Iterator[tuple[str, bool]]:
        """Each stretch of text or markup, and whether it is markup. `text` is by default the translation."""
        for match in _TAG_OR_TEXT.finditer((self.translation or self.text) if text is None else text):
            for piece in self._joined.get(match[0], [match[0]]):
                markup = self.markup.get(piece)
                if markup is None:
                    yield _ICU_QUOTE.sub("’", piece) if self.is_icu else piece, False
                else:
                    yield markup() if callable(markup) else markup, True

    def written(self, escape: Callable[[str], str], text: str | None = None) -> str:
        return "".join(piece if is_markup else escape(piece) for piece, is_markup in self.pieces(text))


def _tags(text: str) -> list[str]:
    return [tag[0] for tag in INLINE_TAG.finditer(text)]


def _closing(tag: str) -> str:
    return f"</{tag[1:]}"


def _places(text: str, is_nested: bool) -> Counter[tuple[object, ...]]:
    """Facts about the tags: how many breaks come before each, which pair holds it, and which pairs hold something."""
    facts, starts, breaks = Counter[tuple[object, ...]](), dict[str, int](), 0
    for match in INLINE_TAG.finditer(text):
        tag = match[0]
        if tag in starts and _CONTENT.search(text, starts.pop(tag), match.start()):
            facts[tag, "holds something"] += 1
        facts[tag, breaks, next(reversed(starts), None) if is_nested else None] += 1
        if tag.startswith(AS_BREAK):
            breaks += 1
        elif "/" not in tag:
            starts[_closing(tag)] = match.end()
    return facts


def open_tags(tags: list[str]) -> list[str]:
    """The tags that are left over once every properly nested pair is taken out."""
    stack: list[str] = []
    for tag in (tag for tag in tags if not tag.endswith("/>")):
        if stack and tag == _closing(stack[-1]):
            stack.pop()
        else:
            stack.append(tag)
    return stack
