"""XLIFF 1.2 and 2: a unit with no target gets one, marked as a machine's and as needing review."""

from collections.abc import Iterator
from functools import partial
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

import regex

from ..data.markup import BREAK_TYPE
from .document import Context, Document, Segment
from .tree import Node

_TAG = regex.compile(r"""<([^\s/>]+|/[^\s>]+)(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = regex.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_INDENT = regex.compile(r"(?r)(?:\r\n|\r|\n)[ \t]*")
_PRETTY_PRINTED = regex.compile(r"(?<=\S)[ \t]*\n[ \t]+(?=\S)")
_NOT_XML = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_NEW = "new", "needs-translation", "initial"
_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_REVIEW_2 = {"state": "translated", "subState": "rnnsearch:mt-needs-review"}


def _parse(text: str, context: Context) -> Node:
    content, parser = text.encode(), expat.ParserCreate("utf-8")
    stack, known = [Node("", 1, 0, 0, len(text), len(text))], [0, 0]  # a place in bytes, and in characters

    def place() -> int:
        known[:] = parser.CurrentByteIndex, known[1] + len(content[known[0] : parser.CurrentByteIndex].decode())
        return known[1]

    def add(name: str, end: int) -> Node:
        stack[-1].children.append(node := Node(name, parser.CurrentLineNumber, place(), end, end, end))
        return node

    def start(name: str, attributes: dict[str, str]) -> None:
        stack.append(add(name.rpartition(":")[2], _TAG.match(text, place()).end()))
        stack[-1].attributes = attributes

    def end(_: str) -> None:
        if text[(node := stack.pop()).inner - 2] != "/":
            node.inner_end, node.end = place(), text.index(">", place()) + 1

    def characters(data: str) -> None:
        add("", 0).text = data

    def refuse(name: str, *_: object) -> None:
        raise context.refuse(parser.CurrentLineNumber, f"entities are not expanded. Write &{name}; as text.")

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    parser.CommentHandler = lambda _: add("", text.index("-->", place()) + 3)
    parser.ProcessingInstructionHandler = lambda *_: add("", text.index("?>", place()) + 2)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        problem = f"this is not well-formed XML ({expat.ErrorString(error.code)}). Export it again."
        raise context.refuse(error.lineno, problem) from None
    if not (root := stack[0].child("xliff")):
        raise context.refuse(1, "there is no <xliff> element, so this is not XLIFF. Check --format.")
    return root


def _is_empty(node: Node) -> bool:
    return not node.has_text and all(each.name in ("", "target", "mrk") for each in node.walk())


def _segments(node: Node | None) -> list[Node]:
    return [each for each in node.walk() if each.attributes.get("mtype") == "seg"] if node else []


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document, self.text = document, document.text

    def units(self, node: Node, wanted: bool, spaced: bool) -> Iterator[tuple[Node, bool]]:
        """Those that may be translated, and whether their white space counts."""
        wanted = node.attributes.get("translate", "yes" if wanted else "no") != "no"
        spaced = node.attributes.get("xml:space", "preserve" if spaced else "") == "preserve"
        if node.name not in ("trans-unit", "segment"):
            for child in (child for child in node.children if child.name):
                yield from self.units(child, wanted, spaced)
        elif wanted and node.attributes.get("restype") != "x-gettext-domain-header":
            yield node, spaced

    def _content(self, node: Node) -> str:
        return self.text[node.inner : node.inner_end]

    def _name(self, node: Node) -> str:
        return _TAG.match(self.text, node.start)[1]

    def tag(self, node: Node, attributes: dict[str, str]) -> str:
        """Its start tag, with these attributes set."""
        tag = self.text[node.start : node.inner - 1].removesuffix("/").rstrip()
        tag = _ATTRIBUTE.sub(lambda match: "" if match[1] in attributes else match[0], tag)
        return tag + _listed(attributes) + ">"

    def read(self, unit: Node, spaced: bool) -> bool:
        """Whether there is anything to fill in."""
        source, target = unit.child("seg-source") or unit.child("source"), unit.child("target")
        if source is None or _is_empty(source):
            return False
        spaced |= source.attributes.get("xml:space") == "preserve"
        marks = {} if unit.name == "segment" else _REVIEW_1
        if target and not self._is_unstarted(unit, source, target):
            own = {each.attributes.get("mid"): each for each in _segments(source) if each.has_text}
            gaps = [each for each in _segments(target) if _is_empty(each) and each.attributes.get("mid") in own]
            for gap in gaps:
                segment = self._segment(own[gap.attributes.get("mid")], spaced)
                self.document.edit(
                    gap.start, gap.end, partial(self._element, self.tag(gap, {}), segment, self._name(gap))
                )
            if gaps:
                self.document.edit(target.start, target.inner, partial(self.tag, target, marks))
            return bool(gaps)

        segment = self._segment(source, spaced)
        if target:
            write = partial(self._element, self.tag(target, marks), segment, self._name(target))
            self.document.edit(target.start, target.end, write)
        else:
            name = self._name(source).removesuffix(source.name) + "target"
            indent = match[0] if (match := _INDENT.match(self.text, 0, source.start)) else ""
            own_space = {key: value for key, value in source.attributes.items() if key == "xml:space"}
            write = partial(self._element, f"{indent}<{name}{_listed(own_space | marks)}>", segment, name)
            self.document.edit(source.end, source.end, write)
        if unit.name == "segment" or unit.attributes.get("approved") == "yes":
            tag = self.tag(unit, {"approved": "no"} if marks else _REVIEW_2)
            self.document.edit(unit.start, unit.inner, lambda: segment.translation and tag)
        return True

    def _is_unstarted(self, unit: Node, source: Node, target: Node) -> bool:
        """Some tools fill a new target with a copy of its source."""
        is_new = (target.attributes.get("state") or unit.attributes.get("state")) in _NEW
        return _is_empty(target) or (is_new and self._content(target) == self._content(source))

    def _segment(self, source: Node, spaced: bool) -> Segment:
        segment = self.document.segment(source.line)
        self._add_all(segment, source)
        segment.text = segment.text if spaced else _PRETTY_PRINTED.sub(" ", segment.text)
        return segment

    def _add_all(self, segment: Segment, parent: Node) -> None:
        rest, end = iter(parent.children), parent.inner_end
        for node in rest:
            if node.name == "sm" and node.attributes.get("translate") == "no":  # up to its `em`
                ends = (each.end for each in rest if each.attributes.get("startRef") == node.attributes.get("id"))
                segment.keep(self.text[node.start : next(ends, end)], "word")
            else:
                self._add(segment, node)

    def _add(self, segment: Segment, node: Node) -> None:
        attributes, whole = node.attributes, self.text[node.start : node.end]
        key = attributes.get("rid") or attributes.get("startRef") or attributes.get("id")
        opening, closing = self.text[node.start : node.inner], self.text[node.inner_end : node.end]
        if node.text is not None:
            segment.add(node.text)
        elif node.name in _OPENING + _CLOSING:
            (segment.open if node.name in _OPENING else segment.close)(key, whole)
        elif attributes.get("translate") == "no" or attributes.get("mtype") == "protected":
            segment.keep(whole, "word")
        elif node.name in ("g", "pc", "mrk") and node.children:
            if attributes.get("mtype") == "seg":  # each of a file's own segments is translated alone
                segment.keep("", "break")
            segment.open(node, opening)
            self._add_all(segment, node)
            segment.close(node, closing)
        elif any(BREAK_TYPE.fullmatch(attributes.get(name, "")) for name in ("type", "ctype", "subType")):
            segment.keep(whole, "break")
        else:
            segment.keep(whole, "word" if node.name in ("x", "ph") else "mark")

    def _element(self, tag: str, segment: Segment, name: str) -> str | None:
        def escaped(text: str) -> str:
            return escape(_NOT_XML.sub("\ufffd", text), {"\r": "&#13;", "\n": self.document.newline})

        return None if segment.translation is None else f"{tag}{segment.written(escaped)}</{name}>"


def _listed(attributes: dict[str, str]) -> str:
    return "".join(f" {name}={quoteattr(value)}" for name, value in attributes.items())


def read_xliff(text: str, context: Context) -> Document:
    root, reader = _parse(text, context), _Reader(document := Document(text))
    is_new = "srcLang" in root.attributes
    names = ("srcLang", "trgLang") if is_new else ("source-language", "target-language")
    files = [root] if is_new else [child for child in root.children if child.name == "file"]
    faults = [context.mismatch((file.attributes.get(names[0]), file.attributes.get(names[1]))) for file in files]
    if faults and all(faults):
        raise context.refuse(files[0].line, str(faults[0]))
    for file, fault in zip(files, faults, strict=True):
        if fault:
            document.leave(file.line, "the <file> is in other languages")
            continue
        filled = sum(reader.read(*unit) for unit in reader.units(file, True, False))
        if filled and (language := context.languages[1]) and not file.attributes.get(names[1]):
            document.edit(file.start, file.inner, partial(reader.tag, file, {names[1]: language}))
    return document
