"""XLIFF 1.2 and 2: a unit with no target gets one, marked as a machine's and as needing review."""

import html
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from xml.sax.saxutils import escape

import regex

from ..data.drafts import standing
from ..data.markup import has_break_type
from ..data.tree import Node
from ..data.xml import NOT_XML, full_name, indent, listed, start_tag
from .document import Context, Document, Edit, patched
from .drafts import draft_note
from .icu import as_whole_sentences, keep_icu_syntax
from .merging import State
from .segment import Segment
from .xliff_merging import merge_xliff, noted
from .xliff_units import (
    context_of,
    draft_notes,
    is_empty,
    is_version_2,
    languages_of,
    parse_xliff,
    parts_of,
    state_of,
    units_of,
    wording,
)

_PRETTY_PRINTED = regex.compile(r"(?<=\S)[ \t]*\n[ \t]+(?=\S)")
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_CODE = regex.compile(r"""<(?!/|(?:\w+:)?mrk\b)(?:[^>]*\scanReorder\s*=\s*["'](?<fixed>no|firstNo))?""")
_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_REVIEW_2 = {"state": "translated", "subState": "rnnsearch:mt-needs-review"}
_MARKS = "state", "subState", "approved", "trgLang", "target-language"


def _segments(node: Node | None) -> list[Node]:
    return [each for each in node.walk() if each.attributes.get("mtype") == "seg"] if node else []


def _read_unit(document: Document, unit: Node, context: Context) -> None:
    """Fill in what a unit (in XLIFF 2, a segment) lacks: its target, or the empty segments of its target."""
    text, marks = document.text, {} if unit.name == "segment" else _REVIEW_1
    source, target = unit.child("seg-source") or unit.child("source"), unit.child("target")
    is_wanted = unit.inherited("translate") != "no" and unit.attributes.get("restype") != "x-gettext-domain-header"
    if source is None or is_empty(source) or not is_wanted or unit.name == "ignorable":
        return

    def draft(source: Node, start: int, end: int, tag: str, name: str) -> Segment:
        segment = _segment(document, source, context)
        document.edit(start, end, partial(_element, segment, tag, name, document.newline))
        return segment

    def mark(node: Node, attributes: dict[str, str], segments: list[Segment]) -> None:
        tag = start_tag(text, node, attributes)
        document.edit(node.start, node.inner, lambda: tag if any(each.translation for each in segments) else None)

    if target and state_of(unit) != State.EMPTY:
        sources = {each.attributes.get("mid"): each for each in _segments(source) if each.has_text}
        drafts = [
            draft(
                sources[gap.attributes.get("mid")], gap.start, gap.end, start_tag(text, gap, {}), full_name(text, gap)
            )
            for gap in _segments(target)
            if is_empty(gap) and gap.attributes.get("mid") in sources
        ]
        mark(target, marks, drafts)
    elif target:
        drafts = [draft(source, target.start, target.end, start_tag(text, target, marks), full_name(text, target))]
    else:
        name = full_name(text, source).removesuffix(source.name) + "target"
        space = {key: value for key, value in source.attributes.items() if key == "xml:space"}
        drafts = [draft(source, source.end, source.end, f"{indent(text, source)}<{name}{listed(space | marks)}>", name)]
    if unit.name == "segment" or unit.attributes.get("approved") == "yes":
        mark(unit, {"approved": "no"} if marks else _REVIEW_2, drafts)


def _segment(document: Document, source: Node, context: Context) -> Segment:
    _add_children(segment := document.segment(source.line), source, document.text)
    if source.inherited("xml:space") != "preserve":
        segment.text = _PRETTY_PRINTED.sub(" ", segment.text)
    segment.rewrite(as_whole_sentences(segment.text, context.languages))
    keep_icu_syntax(segment)
    segment.reads_back = lambda: _fixed_codes(segment, segment.text) == _fixed_codes(segment, segment.translation)
    return segment


def _fixed_codes(segment: Segment, text: str | None) -> list[object]:
    """The codes that may not be reordered. In a sequence that begins with `firstNo`, each has the code before it."""
    codes = [code for piece, is_markup in segment.pieces(text) if is_markup and (code := _CODE.match(piece))]
    has_sequences = any(code["fixed"] == "firstNo" for code in codes)
    return [
        (code.string, before and before.string if has_sequences and code["fixed"] == "no" else None)
        for before, code in pairwise([None, *codes])
        if code and code["fixed"]
    ]


def _add_children(segment: Segment, parent: Node, text: str) -> None:
    for node in (rest := iter(parent.children)):
        attributes, whole = node.attributes, text[node.start : node.end]
        key = attributes.get("rid") or attributes.get("startRef") or attributes.get("id")
        if node.text is not None:
            segment.add(node.text)
        elif node.name == "sm" and attributes.get("translate") == "no":  # up to its `em`
            ends = (each.end for each in rest if each.attributes.get("startRef") == key)
            segment.keep(text[node.start : next(ends, parent.inner_end)], "word")
        elif node.name in _OPENING + _CLOSING:
            (segment.open if node.name in _OPENING else segment.close)(key, whole)
        elif attributes.get("translate") == "no" or attributes.get("mtype") == "protected":
            segment.keep(whole, "word")
        elif node.name in ("g", "pc", "mrk") and node.children:
            if attributes.get("mtype") == "seg":  # each of a file's own segments is translated alone
                segment.keep("", "break")
            segment.open(node, text[node.start : node.inner])
            _add_children(segment, node, text)
            segment.close(node, text[node.inner_end : node.end])
        elif has_break_type(attributes):
            segment.keep(whole, "break")
        else:
            segment.keep(whole, "word" if node.name in ("x", "ph") else "mark")


def _element(segment: Segment, tag: str, name: str, newline: str) -> str | None:
    content = segment.written(lambda text: escape(NOT_XML.sub("\ufffd", text), {"\r": "&#13;", "\n": newline}))
    return None if segment.translation is None else f"{tag}{content}</{name}>"


def _structure(text: str, context: Context) -> list[object]:
    """All but the targets, and the attributes and notes that mark them."""

    def shape(node: Node) -> Iterator[object]:
        if node.text is not None:
            yield from node.text.split()
        elif node.name == "notes" or draft_notes(node) == [node]:
            yield from (each for child in node.children if child.name for each in shape(child))
        elif node.name != "target":
            yield node.name, {name: value for name, value in node.attributes.items() if name not in _MARKS}
            for child in node.children:
                yield from shape(child)
            yield None

    return list(shape(parse_xliff(text, context)))


def _stamped(content: str) -> str:
    """A target's content, less what tools write in different ways."""
    text = regex.sub(r"[ \t\r\n]+", " ", html.unescape(regex.sub("<[^>]*>", "<", content)))
    return regex.sub(" ?< ?", "<", text).strip(" ")


def _notes(document: Document, unit: Node, drafts: dict[Node, list[Segment]]) -> list[str]:
    """One for each part of the unit that has been drafted."""
    name, notes = full_name(document.text, unit).removesuffix(unit.name) + "note", []
    for part, segments in drafts.items():
        if segments := [segment for segment in segments if segment.translation is not None]:
            content = _stamped("".join(segment.written(escape) for segment in segments))
            note = escape(draft_note(wording(part.child("source")), content, segments))
            notes.append(f'<{name} {"from" if part is unit else "category"}="rnnsearch">{note}</{name}>')
    return notes


def _renewed(text: str, root: Node, redraft: bool) -> str:
    """Without the targets that are to be drafted again, and without the notes that no longer apply."""
    edits = []
    for unit in (unit for unit in units_of(root) if draft_notes(unit)):
        gone = draft_notes(unit)
        for part in (part for part in parts_of(unit) if state_of(part) == State.DRAFT):
            target, source = part.child("target"), wording(part.child("source"))
            content = _stamped(text[target.inner : target.inner_end]) if target else ""
            for note in draft_notes(unit):
                if (found := standing(wording(note), source, content)) == "draft" and redraft and target:
                    edits.append(Edit(target.start - len(indent(text, target)), target.end, ""))
                    tag = regex.sub(r"""\s(?:state|subState)=["'][^"']*["']""", "", text[part.start : part.inner])
                    edits.append(Edit(part.start, part.inner, tag))
                elif found in ("draft", "person") and note in gone:
                    gone.remove(note)
        if (holder := unit.child("notes")) and gone == [child for child in holder.children if child.name]:
            gone = [holder]
        edits += [Edit(node.start - len(indent(text, node)), node.end, "") for node in gone]
    return patched(text, edits, 0, len(text))


def read_xliff(text: str, context: Context) -> Document:
    root = given = parse_xliff(text, context)
    if context.earlier:
        root = parse_xliff(text := merge_xliff(text, root, context, context.earlier), context)
    if (renewed := _renewed(text, root, context.redraft)) != text:
        root = parse_xliff(text := renewed, context)
    document = Document(text, partial(_structure, context=context), has_messages=any(units_of(root)))
    for file, given_file in zip(root.find_all("file"), given.find_all("file"), strict=False):
        if context.mismatch(languages_of(root, file)):
            document.leave(given_file.line, "the <file> is in other languages")
            continue
        holder, name = (root, "trgLang") if is_version_2(root) else (file, "target-language")
        for unit, given_unit in zip(units_of(file), units_of(given_file), strict=False):
            known, drafts = len(document.segments), {}
            for part in parts_of(unit):
                before = len(document.segments)
                _read_unit(document, part, context)
                drafts[part] = document.segments[before:]
            document.edits += noted(text, unit, partial(_notes, document, unit, drafts), is_version_2(root))
            for segment in document.segments[known:]:
                segment.context = context_of(unit)
                segment.line += given_unit.line - unit.line  # as in the input, since merging moves units
                if (language := context.languages[1]) and not holder.attributes.get(name):
                    document.edit(holder.start, holder.inner, start_tag(text, holder, {name: language}))
                    holder.attributes[name] = language
    return document
