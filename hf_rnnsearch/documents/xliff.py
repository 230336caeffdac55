"""XLIFF 1.2 and 2: a unit with no target gets one, marked as a machine's and as needing review."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from xml.sax.saxutils import escape

import regex

from ..data.markup import BREAK_TYPE
from .document import Context, Document
from .icu import keep_icu_syntax, without_quoting
from .merging import State
from .segment import Segment
from .tree import Node
from .xliff_merging import merge_xliff
from .xliff_units import context_of, is_empty, is_version_2, languages_of, parse_xliff, state_of, units_of
from .xml import full_name, indent, listed, parse_xml, start_tag

_PRETTY_PRINTED = regex.compile(r"(?<=\S)[ \t]*\n[ \t]+(?=\S)")
_NOT_XML = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_REVIEW_2 = {"state": "translated", "subState": "rnnsearch:mt-needs-review"}
_MARKS = "state", "subState", "approved", "trgLang", "target-language"


def _segments(node: Node | None) -> list[Node]:
    return [each for each in node.walk() if each.attributes.get("mtype") == "seg"] if node else []


class _Reader:
    def __init__(self, document: Document, context: Context) -> None:
        self.document, self.text, self.context = document, document.text, context
        self._icu_messages: set[Segment] = set()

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
        if keep_icu_syntax(segment):
            self._icu_messages.add(segment)
        segment.reads_back = lambda: self._codes(source, segment) == self._codes(self._target(segment), segment)
        return segment

    def _target(self, segment: Segment) -> Node:
        return parse_xml(self._element("<target>", segment, "target") or "", self.context).children[0]

    def _codes(self, side: Node, segment: Segment) -> list[object]:
        """What a target shares with its source: the order of codes that may not move, and an ICU message's syntax."""
        codes = [node for child in side.children for node in child.walk() if node.name and node.name != "mrk"]
        runs = groupby(codes, lambda code: code.attributes.get("canReorder", "yes") != "yes")
        fixed = [[(code.name, code.attributes) for code in run] for is_fixed, run in runs if is_fixed]
        order = [code for run in fixed for code in run]
        # A sequence that begins with `firstNo` may have no other code put within it.
        parted = [run[0] for run in fixed if run[0][1]["canReorder"] == "no"]
        has_sequences = any(attributes["canReorder"] == "firstNo" for _, attributes in order)
        text = "".join(node.text or "" for node in side.walk()) if segment in self._icu_messages else ""
        return [order, parted if has_sequences else [], [text.count(mark) for mark in "{}#"]]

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
            text = without_quoting(text) if segment in self._icu_messages else text
            return escape(_NOT_XML.sub("\ufffd", text), {"\r": "&#13;", "\n": self.document.newline})

        return None if segment.translation is None else f"{tag}{segment.written(escaped)}</{name}>"


def _structure(text: str, context: Context) -> list[object]:
    """All but the targets, and the attributes that mark them."""

    def shape(node: Node) -> Iterator[object]:
        if node.text is not None:
            yield from node.text.split()
        elif node.name != "target":
            yield node.name, {name: value for name, value in node.attributes.items() if name not in _MARKS}
            for child in node.children:
                yield from shape(child)
            yield None

    return list(shape(parse_xliff(text, context)))


def read_xliff(text: str, context: Context) -> Document:
    root = given = parse_xliff(text, context)
    if context.earlier:
        root = parse_xliff(text := merge_xliff(text, root, context, context.earlier), context)
    document = Document(text, partial(_structure, context=context))
    reader, labelled = _Reader(document, context), []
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
