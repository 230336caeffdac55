"""HTML: each run of text and inline elements is a segment, and so are `alt` and `title`."""

import html
from functools import partial
from itertools import groupby

import regex

from ..data.languages import primary
from ..data.tree import Node
from .document import Context, Document, patched
from .html_parser import (
    CODE,
    EMBEDDED,
    LANGUAGE_ATTRIBUTES,
    NEVER,
    TRANSLATED_ATTRIBUTES,
    html_structure,
    is_inline,
    parse_html,
)
from .icu import keep_icu_syntax
from .segment import Markup, Part, Segment
from .templates import FRONT_MATTER, TEMPLATE, masked, template_part

_ATTRIBUTE = regex.compile(
    r"""[\s/]*([^\s/>=]+)(?:\s*=\s*(?:"(?<value>[^"]*)"|'(?<value>[^']*)'|(?<value>[^\s>]*)))?"""
)
_TAG_NAME = regex.compile(r"<[^\s/>]+")
_CONTROL = regex.compile("a|button|label|select|output|.+-.+")  # the last is a custom element
_ICON = regex.compile(r"(?<![a-z])(?:icons?|symbols)(?:-(?:outlined|round|rounded|sharp|two-tone))?(?!\S)")
_SPACES = regex.compile(r"[ \t\r\n\f]+")
_OTHER_CHARSET = regex.compile(r"""(?i)<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?+(?!utf-?8)""")


class _Reader:
    def __init__(self, document: Document, context: Context, first_line: int) -> None:
        self.document, self.text, self._lines_before = document, document.text, first_line - 1
        self._masked, self._target = masked(self.text), context.languages[1]
        self._is_ascii = bool(_OTHER_CHARSET.search(self.text))  # references read the same in any character set
        self.root = parse_html(self.text, context, first_line)
        if matter := FRONT_MATTER.match(self.text):  # it lies in the first text, whose spaces would be joined
            self.root.children[0].start, self.root.children[0].line = matter.end(), 1 + matter[0].count("\n")
        page = self.root.child("html") or self.root
        # The page's own label counts as the source language even if it is wrong, as a template's often is.
        self._sources = {primary(code) for code in (context.languages[0], _language(page)) if code}

    def _escape(self, text: str, quote: str = "") -> str:
        text = regex.sub(r"\{(?=[{%#])", "&#123;", html.escape(text, quote=False))
        text = text.replace(quote, html.escape(quote))
        return text.encode("ascii", "xmlcharrefreplace").decode() if self._is_ascii else text

    def _is_untranslated(self, node: Node) -> bool:
        classes, language = node.attributes.get("class", ""), _language(node)
        if node.attributes.get("translate", "").lower() == "no" or {"notranslate", "mermaid"} & {*classes.split()}:
            return True
        return bool(language and self._sources and primary(language) not in self._sources)

    def _is_icon(self, node: Node) -> bool:
        """Whether an icon font draws its text, as in `<span class="material-icons">home</span>`."""
        content = node.children[0].text if len(node.children) == 1 and node.name not in ("a", "button") else None
        is_named = _ICON.search(f"{node.name} {node.attributes.get('class', '')}")
        return bool(is_named and regex.fullmatch(r"\s*[a-z\d_-]+\s*", content or ""))

    def read(self, node: Node, wanted: bool) -> None:
        """Read the children of an element that is not within a sentence. Their text is translated if `wanted`."""
        for inline, group in groupby(node.children, lambda child: wanted and is_inline(child)):
            if inline:
                self._read_run(list(group))
                continue
            for child in (child for child in group if child.name):
                self._read_element(child, wanted)

    def _read_element(self, node: Node, wanted: bool) -> None:
        asked = node.attributes.get("translate", "no").lower() in ("yes", "")
        wanted = (wanted or asked) and not self._is_untranslated(node)
        if wanted:
            self._read_attributes(node)
        if node.name not in NEVER and not self._is_icon(node):
            self.read(node, wanted and (asked or node.name not in (*CODE, "pre")))

    def _read_attributes(self, node: Node) -> None:
        if not node.attributes or node.name in ("link", "style"):
            return
        for match in _ATTRIBUTE.finditer(self._masked, _TAG_NAME.match(self._masked, node.start).end(), node.inner):
            name, (start, end) = match[1].lower(), match.span("value")
            if not match["value"]:
                continue
            if name in TRANSLATED_ATTRIBUTES:
                segment = self.document.segment(self._lines_before + node.line)
                self._add_text(segment, start, end)
                segment.text = _SPACES.sub(" ", segment.text)
                quote = self.text[start - 1] if end < match.end() else ""
                self.document.edit(start, end, partial(self._attribute, segment, quote))
            elif name in LANGUAGE_ATTRIBUTES and self._target and match["value"] == self.text[start:end]:
                self.document.edit(start, end, self._escape(self._target.replace("_", "-"), '"'))

    def _attribute(self, segment: Segment, quote: str) -> str | None:
        value = segment.written(partial(self._escape, quote=quote or '"'))
        return None if not segment.is_changed else value if quote else f'"{value}"'

    def _read_run(self, nodes: list[Node]) -> None:
        start, end = nodes[0].start, nodes[-1].end
        if all(_CONTROL.fullmatch(node.name) for node in nodes if node.has_text):  # a menu: each is translated alone
            for node in (node for node in nodes if node.name):
                self._read_element(node, True)
            return
        segment = self.document.segment(self._lines_before + nodes[0].line)
        for node in nodes:
            self._add(segment, node)
        raw, segment.text = self.text[start:end], _SPACES.sub(" ", segment.text)
        before = len(raw) - len(raw.lstrip(" \t\r\n\f"))
        after = len(raw) - len(raw.rstrip(" \t\r\n\f")) if segment.text.endswith(" ") else 0
        segment.text = segment.text.removeprefix(" " if before else "").removesuffix(" " if after else "")
        segment.line += raw.count("\n", 0, before)
        keep_icu_syntax(segment)
        self.document.edit(
            start + before, end - after, lambda: segment.written(self._escape) if segment.is_changed else None
        )

    def _add_text(self, segment: Segment, start: int, end: int) -> None:
        tags = TEMPLATE.finditer(self.text, start, end)
        markup = ((tag.start() - start, tag.end() - start, template_part(tag[0])) for tag in tags)
        segment.add_marked(self.text[start:end], markup, html.unescape)

    def _add(self, segment: Segment, node: Node) -> None:
        if node.text is not None:
            self._add_text(segment, node.start, node.end)
            return
        known, is_picture = len(self.document.edits), node.name in ("svg", "picture") or self._is_icon(node)
        if node.name in CODE | EMBEDDED or is_picture or self._is_untranslated(node) or not node.has_text:
            if node.name:
                self._read_element(node, True)
            is_word = (node.has_text or node.name == "output") and not is_picture
            part: Part = "break" if node.name == "br" else "word" if is_word else "mark"
            segment.keep(self._markup(node.start, node.end, known), part)
            return
        self._read_attributes(node)
        segment.open(node, self._markup(node.start, node.inner, known))
        for child in node.children:
            self._add(segment, child)
        segment.close(node, self.text[node.inner_end : node.end])

    def _markup(self, start: int, end: int, known: int) -> Markup:
        """That stretch of the text, with the edits after the first `known`: those of the attributes within it."""
        return partial(patched, self.text, self.document.edits[known:], start, end)


def _language(node: Node) -> str | None:
    return next(filter(None, map(node.attributes.get, LANGUAGE_ATTRIBUTES)), None)


def read_html(text: str, context: Context, first_line: int = 1) -> Document:
    reader = _Reader(document := Document(text, partial(html_structure, context=context)), context, first_line)
    reader.read(reader.root, True)
    return document
