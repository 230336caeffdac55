"""Markdown: each paragraph, heading and table cell is a segment."""

import html
import unicodedata
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

import regex

from ..runtime.errors import InputError
from ..text.spans import find_spans
from .document import Context, Document
from .html import read_html
from .html_parser import html_structure
from .markdown_parser import markdown_parser
from .segment import Segment
from .wrapping import joint, width, wrap

_HTML_TAG = regex.compile(r"<(/?)([A-Za-z][\w-]*)(.*?)(/?)>", regex.DOTALL)
_SPECIAL = regex.compile(r"[\\`*_\[\]<&~$]|!$|\{(?=[{%#:])|(?<=^\s*)[-+#>=:!]|(?<=^\s*\d+)[.)]|#(?=#*$)|:(?=[a-z_]+:)")
# The least that makes a text each kind of block.
_FRAMES = {"paragraph": "{}", "heading": "# {}", "underlined": "{}\n=", "cell": "|{}|\n|-|"}
_FRAGMENT = regex.compile(r"""(?:\]\(\s*<?|\]:\s*<?|href\s*=\s*["']?)#([^\s"'()<>]+)""")
_ANCHOR = regex.compile(r'<a id="[^"]*"></a>')
_AS_HTML = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}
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
    anchor: str = ""  # to put before a translated heading, so that links to it still lead there


class _Reader:
    def __init__(self, document: Document, context: Context) -> None:
        self.document, self.context, self.parser = document, context, markdown_parser()
        self.environment: dict[str, Any] = {}
        self._row, self._column = -1, 0  # how far a table's row has been read
        self._headings: Counter[str] = Counter()
        self._fragments = set(_FRAGMENT.findall(document.text))  # that links within the document lead to

    def structure(self, text: str) -> list[object]:
        """The blocks in order, and each one's inline markup in any."""
        found: list[object] = []
        for token in self.parser.parse(_ANCHOR.sub("x", text), {}):
            if token.type == "inline":
                found.append(Counter(filter(None, map(_inline_shape, token.children))))
                continue
            try:
                content = html_structure(token.content, self.context) if token.type == "html_block" else token.content
            except InputError:
                content = token.content
            found.append((token.type, token.tag, token.markup, token.info, token.hidden, content))
        return found

    def read(self) -> None:
        tokens = self.parser.parse(self.document.text, self.environment)
        quotations, closed = 0, None
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.tag == "blockquote":
                quotations += token.nesting
            if token.type == "html_block":
                if not closed:
                    self._read_html(token, quotations > 0)
                closed = _still_closed(closed, token.content)
            elif before and token.type == "inline" and token.content and not closed:
                if not (place := self._place(token, _kind(before))):
                    self.document.leave(token.map[0] + 1, "its text could not be told from its markup")
                    continue
                if before.type == "heading_open":
                    place.anchor = self._anchor(token)
                self._read_inline(self._segment(token.children, token.map[0] + 1, self.document), place)

    def _anchor(self, heading: Any) -> str:
        """Renderers differ in how they make a heading's anchor, so only its letters and digits are compared."""
        name = _letters("".join(each.content for each in heading.children if each.type in ("text", "code_inline")))
        repeats, self._headings[name] = self._headings[name], self._headings[name] + 1
        linked = [each for each in self._fragments if _letters(unquote(each)) == f"{name}{repeats or ''}"]
        declared = r"""(?:\b(?:id|name)\s*=\s*["']?|\{{:? *#){}(?![\w-])"""
        lost = (each for each in linked if not regex.search(declared.format(regex.escape(each)), self.document.text))
        return "".join(f'<a id="{html.escape(unquote(each))}"></a>' for each in sorted(lost))

    def _read_inline(self, segment: Segment, place: _Place) -> None:
        def is_changed() -> bool:
            return segment.translation is not None and any(each.is_changed for each in (segment, *_labels(segment)))

        written = cache(partial(self._written, segment, place))
        segment.reads_back = lambda: not is_changed() or written() is not None
        self.document.edit(place.start, place.end, lambda: written() if is_changed() else None)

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
        if kind == "cell":
            raw = token.content.replace("|", "\\|")
            column = lines[index].find(raw, self._column if self._row == index else 0)
            self._row, self._column = index, column + len(raw)
            return _Place(starts[index] + column, starts[index] + self._column, kind=kind) if column >= 0 else None
        texts = [line.strip(" \t") for line in token.content.split("\n")]
        columns = [lines[index + number].rfind(line) for number, line in enumerate(texts)]
        if min(columns) < 0:
            return None
        place = _Place(
            starts[index] + columns[0], starts[index + len(texts) - 1] + columns[-1] + len(texts[-1]), kind=kind
        )
        if texts[1:]:
            place.margin = lines[index + 1][: columns[1]]
            is_wrapped = kind == "paragraph" and any(child.type == "softbreak" for child in token.children)
            place.room = max(map(width, texts)) if is_wrapped else None
        return place

    def _segment(self, tokens: list[Any], line: int, document: Document) -> Segment:
        segment, rest = document.segment(line), iter(enumerate(tokens))
        for index, token in rest:
            if token.type == "text":
                spans = find_spans(token.content, _ADDRESSES)  # a backslash would break a bare address
                segment.add_marked(token.content, ((span.start, span.end, "word") for span in spans))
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
            elif token.meta.get("part") in ("open", "close"):
                (segment.open if token.meta["part"] == "open" else segment.close)("template", token.meta["raw"])
            else:
                segment.keep(token.meta["raw"], token.meta.get("part", "word"))
        return segment

    def _written(self, segment: Segment, place: _Place) -> str | None:
        """The plainest writing that reads back as the translation, if any does."""
        segment = replace(segment, translation=" ".join((segment.translation or "").splitlines()))
        # Emphasis may now lie where its marks would be read as text.
        emphasis = {tag: _AS_HTML[mark] for tag, mark in segment.markup.items() if mark in _AS_HTML}
        tags = {tag: f"</{name}>" if tag.startswith("</") else f"<{name}>" for tag, name in emphasis.items()}
        in_html = replace(segment, markup={**segment.markup, **tags})
        for candidate, escape in ((segment, str), (segment, _escaped), (in_html, str), (in_html, _escaped)):
            text = _laid_out(candidate, escape, place)
            if self._reads_as(text, place.kind, segment):
                return place.anchor + regex.sub(r"\n[ \t]*", lambda _: self.document.newline + place.margin, text)
        return None

    def _reads_as(self, text: str, kind: str, segment: Segment) -> bool:
        environment = {"references": ChainMap({}, self.environment.get("references", {}))}
        tokens = self.parser.parse(_FRAMES[kind].format(text), environment)
        if [token.type for token in tokens] != _frame_types(kind):
            return False
        inline = next(token for token in tokens if token.type == "inline")
        return _outline(self._segment(inline.children, 0, Document(""))) == _outline(segment)


def _kind(opening: Any) -> str:
    if opening.type == "heading_open":
        return "heading" if "#" in opening.markup else "underlined"
    return "cell" if opening.tag in ("th", "td") else "paragraph"


@cache
def _frame_types(kind: str) -> list[str]:
    return [token.type for token in markdown_parser().parse(_FRAMES[kind].format("x"))]


def _laid_out(segment: Segment, escape: Callable[[str], str], place: _Place) -> str:
    write, lines = partial(segment.written, escape), [segment.translation or ""]
    if room := place.room:
        lines = wrap(
            lines[0], room, room, lambda start: start[0].isalpha(), lambda text: width(write(text).rpartition("\n")[2])
        )
    text = "\n".join(map(write, lines))
    return text.replace("|", "\\|") if place.kind == "cell" else text


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def _inline_shape(token: Any) -> str | None:
    """The same for emphasis in marks and in HTML."""
    if token.type in ("text", "softbreak"):
        return None
    if token.attrs:
        return f"{token.tag} {token.attrs}"
    if token.nesting:
        return f"<{token.tag}>" if token.nesting > 0 else f"</{token.tag}>"
    return " ".join((token.meta.get("raw", "") if token.type == "extension" else token.content).split()) or token.type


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
    reader = _Reader(document := Document(text), context)
    document.structure = reader.structure
    reader.read()
    return document
