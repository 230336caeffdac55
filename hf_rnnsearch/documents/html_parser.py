"""HTML as a tree of nodes that know their places in the text, and the structure that a translation must keep."""

from html.parser import HTMLParser
from itertools import groupby

import regex

from ..data.tree import Node
from .document import Context
from .templates import TEMPLATE, masked

CODE = {"code", "kbd", "samp", "var", "tt"}
NEVER = {"script", "style", "textarea", "svg", "math", "xmp", "iframe"}
# Elements that lie whole within a sentence, whatever they hold.
EMBEDDED = {"svg", "math", "select", "textarea", "picture", "video", "audio", "object", "canvas", "meter", "progress"}
TRANSLATED_ATTRIBUTES, LANGUAGE_ATTRIBUTES = ("alt", "title"), ("lang", "xml:lang")
_VOID = regex.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")
_ENDS_PARAGRAPH = regex.compile(
    "address|article|aside|blockquote|center|d[dlt]|details|dialog|di[rv]|fieldset|figcaption|figure|footer|form|h[1-6r]"
    "|header|hgroup|li|main|menu|nav|[ou]l|p|pre|search|section|summary|table|t[dhr]|xmp"
)
# As in a browser, any other element is inline, such as a custom one.
_BLOCK = regex.compile(
    f"{_ENDS_PARAGRAPH.pattern}|html|head|body|title|base|link|meta|script|style|noscript|template|iframe|frame(set)?"
    "|noframes|caption|col(group)?|thead|tbody|tfoot|legend|datalist|optgroup|option"
)
# The open elements that a start tag ends, where HTML lets their end tags be left out.
_ENDS: dict[str, tuple[str, ...]] = {
    "li": ("li",),
    **dict.fromkeys(["dt", "dd"], ("dt", "dd")),
    **dict.fromkeys(["rt", "rp"], ("rt", "rp")),
    **dict.fromkeys(["td", "th"], ("td", "th")),
    "tr": ("td", "th", "tr", "caption", "colgroup"),
    **dict.fromkeys(
        ["colgroup", "thead", "tbody", "tfoot"], ("td", "th", "tr", "caption", "colgroup", "thead", "tbody", "tfoot")
    ),
    "option": ("option",),
    "optgroup": ("option", "optgroup"),
    "body": ("head",),
}
_MAX_DEPTH = 200


class _Parser(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self._text, self._starts = text, [0, *(match.end() for match in regex.finditer("\n", text))]
        self.stack = [Node("", 1, 0, 0, len(text), len(text))]
        self._last: Node | None = None  # a text or a comment, which ends where the next thing begins

    def place(self) -> int:
        place = self._starts[self.getpos()[0] - 1] + self.getpos()[1]
        if self._last:
            self._last.end, self._last = place, None
        return place

    def _add(self, name: str, length: int = 0) -> Node:
        end = (start := self.place()) + length
        self.stack[-1].children.append(node := Node(name, self.getpos()[0], start, end, end, end))
        return node

    def end_from(self, depth: int) -> None:
        while len(self.stack) > depth:
            node = self.stack.pop()
            node.inner_end = node.end = self.place()

    def _end_open(self, ended: tuple[str, ...]) -> None:
        for depth in range(len(self.stack) - 1, 0, -1):
            if self.stack[depth].name in ended:
                self.end_from(depth)
            elif _BLOCK.fullmatch(self.stack[depth].name) or self.stack[depth].name in EMBEDDED:
                break

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        ended = _ENDS.get(tag, ())
        if _ENDS_PARAGRAPH.fullmatch(tag) or tag in ("thead", "tbody", "tfoot"):
            ended += ("p",)
        self._end_open(ended)
        self.handle_startendtag(tag, attrs)
        if len(self.stack) > _MAX_DEPTH:
            raise RecursionError
        if not _VOID.fullmatch(tag):
            self.stack.append(self.stack[-1].children[-1])

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(tag, len(self.get_starttag_text() or "")).attributes = {name: value or "" for name, value in attrs}

    def handle_endtag(self, tag: str) -> None:
        end = self._text.find(">", start := self.place()) + 1
        if depth := next((d for d in range(len(self.stack) - 1, 0, -1) if self.stack[d].name == tag), None):
            node = self.stack[depth]
            self.end_from(depth)
            node.end = end
        else:
            self._add(tag, end - start)

    def handle_data(self, data: str) -> None:
        self._last = self._add("")
        self._last.text = data

    def handle_comment(self, data: str) -> None:
        self._last = self._add("")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def parse_html(text: str, context: Context, first_line: int = 1) -> Node:
    parser = _Parser(text := masked(text))
    try:
        parser.feed(text)
        unclosed = parser.cdata_elem or regex.match("<[A-Za-z!/?]", parser.rawdata)
    except AssertionError:  # as it reports a broken `<![`
        unclosed = True
    except ValueError:
        raise context.refuse(
            first_line + parser.getpos()[0] - 1, "a character reference is too long. Correct it."
        ) from None
    if unclosed:
        opened = f"<{parser.cdata_elem}>" if parser.cdata_elem else repr(parser.rawdata[:20])
        raise context.refuse(first_line + parser.getpos()[0] - 1, f"{opened} is never closed. Close it.")
    parser.close()
    parser.end_from(1)
    parser.place()
    return parser.stack[0]


def is_inline(node: Node) -> bool:
    return node.name in EMBEDDED or (not _BLOCK.fullmatch(node.name) and all(map(is_inline, node.children)))


def _shape(text: str, node: Node) -> list[str]:
    """Blocks are in order. What lies within a run of text may be in any, and so is sorted."""
    if node.text is not None:
        return [tag[0] for tag in TEMPLATE.finditer(text, node.start, node.end)]
    if node.name in CODE | NEVER and not node.attributes and not any(each.attributes for each in node.children):
        return [repr((node.name, text[node.inner : node.inner_end]))]
    runs = []
    for inline, group in groupby(node.children, is_inline):
        shapes = [shape for child in group for shape in _shape(text, child)]
        runs += sorted(shapes) if inline else shapes
    changing = TRANSLATED_ATTRIBUTES + LANGUAGE_ATTRIBUTES
    attributes = [(name, value if name not in changing else "") for name, value in node.attributes.items()]
    return [f"<{node.name} {attributes} {node.has_text} {' '.join(runs)}>"]


def html_structure(text: str, context: Context) -> list[str]:
    return _shape(text, parse_html(text, context))
