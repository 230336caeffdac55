"""Markdown: each paragraph, heading and table cell is a segment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import regex

from ..runtime.errors import InputError
from ..text.spans import find_spans
from .document import Context, Document, Segment
from .html import read_html
from .markdown_parser import markdown_parser
from .wrapping import joint, width, wrap

_FRONT_MATTER = regex.compile(r"(?s)(---|\+\+\+)[ \t]*\r?\n(?![\r\n]).*?\n(?:\1|\.\.\.)[ \t]*(?=\r?\n|$)")
_HTML_TAG = regex.compile(r"<(/?)([A-Za-z][\w-]*)(.*?)(/?)>", regex.DOTALL)
_SPECIAL = regex.compile(r"[\\`*_\[\]<&~$]|!$|\{(?=[{%#:])")
_BEGINS_BLOCK = regex.compile(
    r"(?m)^(?=#{1,6}(?:\s|$)|>|[-+*](?:\s|$)|[-=_*\s]+$|```|~~~|\[[^\]]*\]:)|(?<=^\d{1,9})(?=[.)](?:\s|$))"
)
_AS_HTML = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "del"}
_UNTRANSLATED = regex.compile(r"""(?i)<(\w+)[^<>]*(?:translate\s*=\s*["']?no\b|notranslate)""")
_ADDRESSES = frozenset({"url", "email"})


@dataclass
class _Place:
    """Where an inline text lies, and what its later lines begin with."""

    start: int
    end: int
    margin: str = ""
    room: int | None = None  # for a paragraph that was wrapped
    kind: str = "paragraph"
    is_enclosed: bool = False  # by a heading's "#" or a table's "|", so that it can begin no block


class _Reader:
    def __init__(self, document: Document, context: Context) -> None:
        self.document, self.context, self.parser = document, context, markdown_parser()
        self.environment: dict[str, Any] = {}
        self._row, self._column = -1, 0  # how far a table's row has been read

    def read(self) -> None:
        text = self.document.text
        if matter := _FRONT_MATTER.match(text):
            text = regex.sub(r"[^\r\n]", "", matter[0]) + text[matter.end() :]
        tokens = self.parser.parse(text, self.environment)
        quotations, closed = 0, None
        for before, token in zip([None, *tokens], tokens, strict=False):
            quotations += token.nesting * (token.tag == "blockquote")
            if token.type == "html_block":
                if not closed:
                    self._read_html(token, quotations > 0)
                closed = _still_closed(closed, token.content)
            elif before and token.type == "inline" and token.content and not closed:
                if not (place := self._place(token, before.type.removesuffix("_open"))):
                    self.document.leave(token.map[0] + 1, "its text could not be told from its markup")
                    continue
                lead = self.document.text[self.document.line_starts[token.map[0]] : place.start]
                place.is_enclosed = "#" in lead or "|" in lead
                segment = self._segment(token.children, token.map[0] + 1, self.document)
                self.document.edit(place.start, place.end, partial(self._written, segment, place))

    def _read_html(self, token: Any, is_quoted: bool) -> None:
        (first, after), starts = token.map, self.document.line_starts
        start = starts[first] + max(0, self.document.lines[first].find("<"))
        end = starts[after] if after < len(starts) else len(self.document.text)
        if is_quoted and after > first + 1:
            self.document.leave(first + 1, "it is HTML within a quotation")
            return
        try:
            inner = read_html(self.document.text[start:end], self.context, token.map[0] + 1)
        except InputError:  # a blank line may cut a tag in two, and Markdown allows it
            self.document.leave(token.map[0] + 1, "its HTML is not closed")
            return
        self.document.segments += inner.segments
        self.document.edit(start, end, inner.written)

    def _place(self, token: Any, kind: str) -> _Place | None:
        index, lines, starts = token.map[0], self.document.lines, self.document.line_starts
        if kind in ("th", "td"):
            raw = token.content.replace("|", "\\|")
            column = lines[index].find(raw, self._column if self._row == index else 0)
            self._row, self._column = index, column + len(raw)
            return _Place(starts[index] + column, starts[index] + self._column, kind=kind) if column >= 0 else None
        own = [line.strip(" \t") for line in token.content.split("\n")]
        columns = [lines[index + number].rfind(line) for number, line in enumerate(own)]
        if min(columns) < 0:
            return None
        place = _Place(starts[index] + columns[0], starts[index + len(own) - 1] + columns[-1] + len(own[-1]), kind=kind)
        if own[1:]:
            place.margin = lines[index + 1][: columns[1]]
            is_wrapped = kind == "paragraph" and any(child.type == "softbreak" for child in token.children)
            place.room = max(map(width, own)) if is_wrapped else None
        return place

    def _segment(self, tokens: list[Any], line: int, document: Document) -> Segment:
        segment, rest = document.segment(line), iter(enumerate(tokens))
        for index, token in rest:
            if token.type == "text":
                _add_text(segment, token.content)
            elif token.type == "softbreak":
                segment.add(joint(segment.text, "".join(after.content for after in tokens[index + 1 : index + 2])))
            elif token.type == "hardbreak":
                segment.keep("  \n" if token.meta else "\\\n", "break")
            elif token.markup == "autolink":
                segment.keep([next(rest), next(rest)][-1][1].meta["raw"], "word")
            elif token.type == "link_open":
                segment.open("link", "[")
            elif token.type == "link_close":
                segment.close("link", _tail(token))
            elif token.type == "image":
                label = self._segment(token.children or [], line, document)
                segment.keep(partial(_image, token, label), "mark")
            elif token.type == "html_inline":
                _add_html(segment, token.content)
            elif token.nesting:
                (segment.open if token.nesting > 0 else segment.close)(token.markup, token.markup)
            else:
                segment.keep(token.meta["raw"], token.meta.get("part", "word"))
        return segment

    def _written(self, segment: Segment, place: _Place) -> str | None:
        """Only as much is escaped as it takes for the text to read back as text."""
        if not segment.is_changed and not any(each.is_changed for each in _labels(segment)):
            return None
        segment.translation = " ".join((segment.translation or segment.text).splitlines())
        escape = next((escape for escape in (str, _escaped) if self._reads_back(segment, escape)), None)
        if escape is None:  # emphasis now lies where its marks would be read as text
            for tag, markup in segment.markup.items():
                if isinstance(markup, str) and markup in _AS_HTML:
                    segment.markup[tag] = f"<{'/' * tag.startswith('</')}{_AS_HTML[markup]}>"
        write = partial(segment.written, escape or _escaped)
        lines = [segment.translation]
        if place.room:
            lines = wrap(
                lines[0],
                place.room,
                place.room,
                lambda start: start[0].isalpha(),
                lambda text: width(write(text).rpartition("\n")[2]),
            )
        text = "\n".join(map(write, lines))
        if not place.is_enclosed:
            text = _BEGINS_BLOCK.sub(lambda match: "" if text.startswith("[^", match.start()) else "\\", text)
        if place.kind == "heading":
            text = regex.sub(r"(?<=\s)(?=#+$)", r"\\", text)
        elif place.kind != "paragraph":
            text = text.replace("|", "\\|")
        return regex.sub(r"\n[ \t]*", lambda _: self.document.newline + place.margin, text)

    def _reads_back(self, segment: Segment, escape: Callable[[str], str]) -> bool:
        tokens = self.parser.parseInline(segment.written(escape), self.environment)[0].children
        return _outline(self._segment(tokens, 0, Document(""))) == _outline(segment)


def _still_closed(closed: tuple[str, int] | None, markup: str) -> tuple[str, int] | None:
    """The name and depth of an untranslated element that goes on after this block of HTML."""
    if not closed and (found := _UNTRANSLATED.search(markup)):
        closed, markup = (found[1], 0), markup[found.start() :]
    if not closed or closed[0].lower() in ("img", "input"):
        return None
    depth = closed[1] + sum(-1 if slash else 1 for slash in regex.findall(rf"(?i)<(/?){closed[0]}\b", markup))
    return (closed[0], depth) if depth > 0 else None


def _outline(segment: Segment) -> str:
    """Its text without spaces, and where its markup lies. An address reads the same as text or as markup."""
    pieces = ("\0" if is_markup and not piece[:1].isalnum() else piece for piece, is_markup in segment.pieces())
    return "".join("".join(pieces).split())


def _labels(segment: Segment) -> Iterator[Segment]:
    return (markup.args[1] for markup in segment.markup.values() if isinstance(markup, partial))


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def _add_text(segment: Segment, text: str) -> None:
    """A bare address is markup, since a backslash in it would break it."""
    place = 0
    for span in find_spans(text, _ADDRESSES):
        segment.add(text[place : span.start])
        segment.keep(span.text, "word")
        place = span.end
    segment.add(text[place:])


def _tail(token: Any) -> str:
    """What follows a link's text. A link whose text was also its reference must now name that."""
    return f"][{token.meta['label']}]" if token.meta["tail"] in ("]", "][]") else token.meta["tail"]


def _image(token: Any, label: Segment) -> str:
    return f"![{label.written(_escaped)}{_tail(token)}" if label.is_changed else token.meta["raw"]


def _add_html(segment: Segment, markup: str) -> None:
    if not (tag := _HTML_TAG.fullmatch(markup)) or tag[4] or (name := tag[2].lower()) in ("br", "img"):
        segment.keep(markup, "break" if tag and tag[2].lower() == "br" else "mark")
    elif tag[1]:
        segment.close(name, markup)
    else:
        segment.open(name, markup)


def read_markdown(text: str, context: Context) -> Document:
    _Reader(document := Document(text), context).read()
    return document
