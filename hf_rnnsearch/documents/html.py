"""HTML: each run of text and inline elements is a segment, and so are `alt` and `title`."""

import html
from functools import cache, partial
from html.parser import HTMLParser
from itertools import groupby

import regex

from .document import Context, Document, Markup, Segment, patched
from .tree import Node

CODE = {"code", "kbd", "samp", "var", "tt"}
NEVER = {"script", "style", "textarea", "svg", "math", "xmp", "iframe"}
_VOID = regex.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")
_INLINE = regex.compile(
    "a|abbr|acronym|b|bd[io]|big|br|button|cite|data|del|dfn|em|font|i|img|input|ins|label|mark|nobr|q|r[bpt]|ruby|s|small"
    "|span|strike|strong|su[bp]|time|u|wbr|" + "|".join(CODE)
)
# The open elements that a start tag ends, where HTML lets their end tags be left out.
_ENDS = {
    "li": ("li",),
    **dict.fromkeys(["dt", "dd"], ("dt", "dd")),
    **dict.fromkeys(["td", "th"], ("td", "th")),
    **dict.fromkeys(["tr", "tbody", "tfoot"], ("td", "th", "tr", "thead")),
    "option": ("option",),
    "body": ("head",),
}
_ENDS_PARAGRAPH = regex.compile(
    "address|article|aside|blockquote|d[dlt]|details|div|fieldset|figure|footer|form|h[1-6r]|header|li|main|nav|[ou]l"
    "|p|pre|section|table|t[dhr]"
)
_ATTRIBUTE = regex.compile(r"""[\s/]*([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_TAG_NAME = regex.compile(r"<[^\s/>]+")
_PROGRAM = regex.compile(r"(?s)<\?(?:(?!<\?).)*?\?>")  # PHP, in which ">" ends nothing
_TEMPLATE = regex.compile(r"(\{%[^{}]*%\}|\{\{[^{}]*\}\})")
_CONTROLS = ("a", "button", "label")
_DEEPEST = 200
_SPACES = regex.compile(r"[ \t\r\n\f]+")
_OTHER_CHARSET = regex.compile(r"""(?i)<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?+(?!utf-?8)""")


def _is_untranslated(attributes: dict[str, str]) -> bool:
    return attributes.get("translate", "").lower() == "no" or "notranslate" in attributes.get("class", "").split()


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

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        ended = _ENDS.get(tag, ()) + ("p",) * bool(_ENDS_PARAGRAPH.fullmatch(tag))
        for depth in range(len(self.stack) - 1, 0, -1) if ended else ():
            if self.stack[depth].name in ended:
                self.end_from(depth)
            elif not _INLINE.fullmatch(self.stack[depth].name):
                break
        self.handle_startendtag(tag, attrs)
        if len(self.stack) > _DEEPEST:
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


def _parse(text: str, context: Context, first_line: int) -> Node:
    parser = _Parser(text)
    try:
        parser.feed(_PROGRAM.sub(lambda match: match[0][:-1].replace(">", " ") + ">", text))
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


class _Reader:
    def __init__(self, document: Document, first_line: int) -> None:
        self.document, self.text, self._lines_before = document, document.text, first_line - 1
        self._is_ascii = bool(_OTHER_CHARSET.search(self.text))  # references read the same in any character set
        self._is_inline = cache(self._holds_no_block)

    def _escape(self, text: str, quote: bool = False) -> str:
        text = html.escape(text, quote)
        return text.encode("ascii", "xmlcharrefreplace").decode() if self._is_ascii else text

    def _holds_no_block(self, node: Node) -> bool:
        if node.name in ("svg", "math"):
            return True
        return bool(not node.name or _INLINE.fullmatch(node.name)) and all(map(self._is_inline, node.children))

    def read(self, node: Node, wanted: bool) -> None:
        """The content of an element that is no part of a sentence."""
        for inline, group in groupby(node.children, lambda child: wanted and self._is_inline(child)):
            if inline:
                self._read_run(list(group))
                continue
            for child in (child for child in group if child.name):
                self._read_element(child, wanted)

    def _read_element(self, node: Node, wanted: bool) -> None:
        asked = node.attributes.get("translate", "no").lower() in ("yes", "")
        wanted = (wanted or asked) and not _is_untranslated(node.attributes)
        if wanted:
            self._read_attributes(node)
        if node.name not in NEVER:
            self.read(node, wanted and (asked or node.name not in (*CODE, "pre")))

    def _read_attributes(self, node: Node) -> None:
        name = _TAG_NAME.match(self.text, node.start)
        for match in _ATTRIBUTE.finditer(self.text, name.end(), node.inner) if node.attributes else ():
            if (
                match[1].lower() in ("alt", "title")
                and match[2]
                and "<?" not in match[2]
                and node.name not in ("link", "style")
            ):
                value = _SPACES.sub(" ", node.attributes.get(match[1].lower(), ""))
                segment = self.document.segment(self._lines_before + node.line, value)
                quote = "'" if match[2][0] == "'" else '"'
                self.document.edit(match.start(2), match.end(2), partial(self._attribute, segment, quote))

    def _attribute(self, segment: Segment, quote: str) -> str | None:
        value = segment.written(self._escape).replace(quote, html.escape(quote))
        return f"{quote}{value}{quote}" if segment.is_changed else None

    def _read_run(self, nodes: list[Node]) -> None:
        start, end = nodes[0].start, nodes[-1].end
        if all(node.name in _CONTROLS for node in nodes if node.has_text):  # a menu is no sentence
            for node in (node for node in nodes if node.name):
                self._read_element(node, True)
            return
        segment = self.document.segment(self._lines_before + nodes[0].line)
        for node in nodes:
            self._add(segment, node)
        raw, segment.text = self.text[start:end], _SPACES.sub(" ", segment.text)
        before = len(raw) - len(raw.lstrip(" \t\r\n\f"))
        after = len(raw) - len(raw.rstrip(" \t\r\n\f")) if nodes[-1].text else 0  # not within an open element
        segment.text = segment.text[bool(before) : len(segment.text) - bool(after)]
        segment.line += raw.count("\n", 0, before)
        self.document.edit(
            start + before, end - after, lambda: segment.written(self._escape) if segment.is_changed else None
        )

    def _add(self, segment: Segment, node: Node) -> None:
        if node.text is not None:
            for number, text in enumerate(_TEMPLATE.split(node.text)):
                if number % 2 and self.text.find(text, node.start, node.end) >= 0:
                    segment.keep(text, "break" if text[1] == "%" else "word")
                else:
                    segment.add(text)
            return
        known = len(self.document.edits)
        if node.name in CODE | NEVER or _is_untranslated(node.attributes) or not node.has_text:
            if node.name:
                self._read_element(node, True)
            is_word = (node.has_text and node.name != "svg") or self.text.startswith("<?", node.start)
            segment.keep(
                self._markup(node.start, node.end, known),
                "break" if node.name == "br" else "word" if is_word else "mark",
            )
            return
        self._read_attributes(node)
        segment.open(node, self._markup(node.start, node.inner, known))
        for child in node.children:
            self._add(segment, child)
        segment.close(node, self.text[node.inner_end : node.end])

    def _markup(self, start: int, end: int, known: int) -> Markup:
        """With the edits that were added since there were so many."""
        return partial(patched, self.text, self.document.edits[known:], start, end)


def read_html(text: str, context: Context, first_line: int = 1) -> Document:
    document = Document(text)
    _Reader(document, first_line).read(_parse(text, context, first_line), True)
    return document
