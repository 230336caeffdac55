"""XLIFF 1.2 and 2: a unit with no target gets one, marked as a machine's and as needing review."""

from collections.abc import Iterator
from functools import partial
from xml.sax.saxutils import escape

import regex

from ..data.markup import BREAK_TYPE
from .document import Context, Document, Segment
from .merging import State
from .tree import Node
from .xliff_merging import merge_xliff
from .xliff_units import context_of, is_empty, is_version_2, languages_of, parse_xliff, state_of, units_of
from .xml import full_name, indent, listed, start_tag

_PRETTY_PRINTED = regex.compile(r"(?<=\S)[ \t]*\n[ \t]+(?=\S)")
_NOT_XML = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_REVIEW_2 = {"state": "translated", "subState": "rnnsearch:mt-needs-review"}


def _segments(node: Node | None) -> list[Node]:
    return [each for each in node.walk() if each.attributes.get("mtype") == "seg"] if node else []


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document, self.text = document, document.text

    def units(self, node: Node, wanted: bool = True, spaced: bool = False) -> Iterator[tuple[Node, bool]]:
        """The units (in XLIFF 2, segments) that may be translated, and whether their white space counts."""
        wanted = node.attributes.get("translate", "yes" if wanted else "no") != "no"
        spaced = node.attributes.get("xml:space", "preserve" if spaced else "") == "preserve"
        if node.name not in ("trans-unit", "segment"):
            for child in (child for child in node.children if child.name):
                yield from self.units(child, wanted, spaced)
        elif wanted and node.attributes.get("restype") != "x-gettext-domain-header":
            yield node, spaced

    def tag(self, node: Node, attributes: dict[str, str]) -> str:
        return start_tag(self.text, node, attributes)

    def read(self, unit: Node, spaced: bool) -> bool:
        """Whether there is anything to fill in."""
        source, target = unit.child("seg-source") or unit.child("source"), unit.child("target")
        if source is None or is_empty(source):
            return False
        spaced |= source.attributes.get("xml:space") == "preserve"
        marks = {} if unit.name == "segment" else _REVIEW_1
        if target and state_of(unit) != State.EMPTY:
            sources = {each.attributes.get("mid"): each for each in _segments(source) if each.has_text}
            gaps = [each for each in _segments(target) if is_empty(each) and each.attributes.get("mid") in sources]
            for gap in gaps:
                segment = self._segment(sources[gap.attributes.get("mid")], spaced)
                self.document.edit(
                    gap.start, gap.end, partial(self._element, self.tag(gap, {}), segment, full_name(self.text, gap))
                )
            if gaps:
                self.document.edit(target.start, target.inner, partial(self.tag, target, marks))
            return bool(gaps)

        segment = self._segment(source, spaced)
        if target:
            write = partial(self._element, self.tag(target, marks), segment, full_name(self.text, target))
            self.document.edit(target.start, target.end, write)
        else:
            name = full_name(self.text, source).removesuffix(source.name) + "target"
            space = {key: value for key, value in source.attributes.items() if key == "xml:space"}
            write = partial(self._element, f"{indent(self.text, source)}<{name}{listed(space | marks)}>", segment, name)
            self.document.edit(source.end, source.end, write)
        if unit.name == "segment" or unit.attributes.get("approved") == "yes":
            tag = self.tag(unit, {"approved": "no"} if marks else _REVIEW_2)
            self.document.edit(unit.start, unit.inner, lambda: None if segment.translation is None else tag)
        return True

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


def read_xliff(text: str, context: Context) -> Document:
    root = given = parse_xliff(text, context)
    if context.earlier:
        root = parse_xliff(text := merge_xliff(text, root, context, context.earlier), context)
    reader, labelled = _Reader(document := Document(text)), []
    for file, given_file in zip(root.find_all("file"), given.find_all("file"), strict=False):
        if context.mismatch(languages_of(root, file)):
            document.leave(given_file.line, "the <file> is in other languages")
            continue
        wanted, filled = dict(reader.units(file)), False
        for unit, given_unit in zip(units_of(file), units_of(given_file), strict=False):
            known = len(document.segments)
            for part in (part for part in unit.walk() if part in wanted):
                filled |= reader.read(part, wanted[part])
            for segment in document.segments[known:]:
                segment.context = context_of(unit)
                segment.line += given_unit.line - unit.line  # as in the input, since merging moves units
        holder, name = (root, "trgLang") if is_version_2(root) else (file, "target-language")
        if filled and (language := context.languages[1]) and not holder.attributes.get(name) and holder not in labelled:
            document.edit(holder.start, holder.inner, partial(reader.tag, holder, {name: language}))
            labelled.append(holder)
    return document
