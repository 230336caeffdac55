"""Brings the translations, states and notes of an earlier output into an XLIFF document."""

from collections.abc import Callable, Sequence
from xml.sax.saxutils import escape

from ..data.languages import primary
from ..data.tree import Node
from ..data.xml import full_name, indent, listed, start_tag
from .document import Context, Document, Earlier, Edit, patched
from .merging import Keyed, Match, State, match_messages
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

_GONE = "No longer in the source."
_PREVIOUS = "previous-version"
_NOTES = "note", "context-group", "alt-trans", "phase-group"


def _keyed(unit: Node) -> Keyed[Node]:
    """What its codes stand for is part of its source, since the earlier unit would bring the old ones with it."""
    key, parts = unit.attributes.get("id", ""), parts_of(unit)
    source = wording(*(part.child("source") for part in parts)), sorted(map(wording, unit.find_all("data")))
    name = unit.attributes.get("resname") or unit.attributes.get("name")
    if not key.removeprefix("tu").removeprefix("u").isdecimal():
        name = None
    elif name:
        key, name = name, None
    else:
        name = context_of(unit).removeprefix(key)
    return Keyed(unit, key, repr(source), max(map(state_of, parts)), name)


def _notes(node: Node) -> list[Node]:
    holder = node.child("notes") or node.child("header") or node
    return [child for child in holder.children if child.name in _NOTES]


def _is_stale(note: Node) -> bool:
    """Whether a note of the earlier output gives way: a place in the program's code, or ours on a unit that is back."""
    return "location" in (note.attributes.get("purpose"), note.attributes.get("category")) or wording(note) == _GONE


def _raw(text: str, node: Node | None) -> str:
    return text[node.start : node.end] if node else ""


def _appended(text: str, parent: Node, elements: Callable[[], Sequence[str]]) -> list[Edit]:
    """The edit that makes these its last children."""
    last = next((child for child in reversed(parent.children) if child.name), None)
    if last:
        return [Edit(last.end, last.end, lambda: "".join(indent(text, last) + element for element in elements()))]
    tags = start_tag(text, parent, {}), f"</{full_name(text, parent)}>"
    return [Edit(parent.start, parent.end, lambda: "".join(elements()).join(tags) if elements() else None)]


def noted(text: str, node: Node, notes: Callable[[], Sequence[str]], is_version_2: bool) -> list[Edit]:
    """The edit that adds these notes to a unit, a group or a file."""
    name = "notes" if is_version_2 else "header" if node.name == "file" else None
    if holder := node.child(name) if name else node if node.name == "trans-unit" else None:
        return _appended(text, holder, notes)
    later = ("originalData", "segment", "ignorable", "unit", "group", "body", "trans-unit")
    if not (first := next((child for child in node.children if child.name in later), None)):
        return []
    prefix = full_name(text, node).removesuffix(node.name)
    tags = (f"<{prefix}{name}>", f"</{prefix}{name}>") if name else ("", "")
    return [
        Edit(first.start, first.start, lambda: "".join(notes()).join(tags) + indent(text, first) if notes() else None)
    ]


class _Merger:
    def __init__(self, text: str, old_text: str, root: Node) -> None:
        self.text, self.old_text, self.is_version_2 = text, old_text, is_version_2(root)
        self.prefix = full_name(text, root).removesuffix("xliff")

    def _element(self, name: str, content: str, **attributes: str) -> str:
        return f"<{self.prefix}{name}{listed(attributes)}>{content}</{self.prefix}{name}>"

    def _noted(self, text: str, node: Node, notes: Sequence[str]) -> list[Edit]:
        return noted(text, node, lambda: notes, self.is_version_2)

    def _earlier_notes(self, node: Node, earlier: Node) -> list[str]:
        known = {wording(note) for note in _notes(node)}
        return [_raw(self.old_text, n) for n in _notes(earlier) if not _is_stale(n) and wording(n) not in known]

    def _earlier_translation(self, earlier: Node) -> str:
        """XLIFF 1.2 has an element for it, and XLIFF 2 takes a note."""
        sides = [[part.child(side) for part in parts_of(earlier)] for side in ("source", "target")]
        if not self.is_version_2:
            content = "".join(_raw(self.old_text, side[0]) for side in sides)
            return self._element("alt-trans", content, alttranstype=_PREVIOUS)
        source, target = ("".join(self.old_text[n.inner : n.inner_end] for n in side if n) for side in sides)
        return self._element("note", f"{_as_text(source)} → {_as_text(target)}", category=_PREVIOUS)

    def _unit(self, match: Match[Node]) -> list[Edit]:
        unit, earlier, outcome = match
        if earlier is None:
            return []
        if outcome != "kept":
            notes = self._earlier_notes(unit, earlier)
            if outcome == "changed" or (outcome == "superseded" and _targets(unit) != _targets(earlier)):
                notes.append(self._earlier_translation(earlier))
            return self._noted(self.text, unit, notes)
        # The earlier unit stays whole, with whatever a tool added to it. Only the input's new notes are brought in.
        text, current = self.old_text, {wording(note) for note in _notes(unit)}
        known = {wording(note) for note in _notes(earlier)}
        new = [_raw(self.text, note) for note in _notes(unit) if wording(note) not in known and not draft_notes(note)]
        stale = [note for note in _notes(earlier) if _is_stale(note) and wording(note) not in current]
        if (holder := earlier.child("notes")) and stale == _notes(earlier) and not new:
            stale = [holder]
        edits = [Edit(note.start - len(indent(text, note)), note.end, "") for note in stale]
        edits += self._noted(text, earlier, new)
        if (key := unit.attributes.get("id", "")) != earlier.attributes.get("id", ""):
            edits.append(Edit(earlier.start, earlier.inner, start_tag(text, earlier, {"id": key})))
        return [Edit(unit.start, unit.end, patched(text, edits, earlier.start, earlier.end))]

    def _gone(self, unit: Node, taken: set[str | None]) -> str:
        """XLIFF has no obsolete units, so the unit stays, with a note and an id that no other has."""
        is_noted = any(wording(note) == _GONE for note in _notes(unit))
        edits = [] if is_noted else self._noted(self.old_text, unit, [self._element("note", _GONE)])
        key = unit.attributes.get("id", "")
        while key in taken:
            key += "-old"
            edits.insert(0, Edit(unit.start, unit.inner, start_tag(self.old_text, unit, {"id": key})))
        taken.add(key)
        return patched(self.old_text, edits, unit.start, unit.end)

    def attributes(self, node: Node, earlier: Node) -> list[Edit]:
        """The edit that gives it the attributes that only the earlier element has, such as a tool's namespace."""
        missing = {name: value for name, value in earlier.attributes.items() if not node.attributes.get(name)}
        if not missing or not node.children:
            return []
        return [Edit(node.start, node.inner, start_tag(self.text, node, missing))]

    def file(self, file: Node, earlier: Node) -> list[Edit]:
        matches, gone = match_messages(*([_keyed(unit) for unit in units_of(each)] for each in (file, earlier)))
        edits = self.attributes(file, earlier) + [edit for match in matches for edit in self._unit(match)]
        if (header := earlier.child("header")) and (body := file.child("body")) and not file.child("header"):
            edits.append(Edit(body.start, body.start, _raw(self.old_text, header) + indent(self.text, body)))
        else:
            edits += self._noted(self.text, file, self._earlier_notes(file, earlier))
        groups = {group.attributes.get("id"): group for group in earlier.walk() if group.name == "group"}
        for group in (group for group in file.walk() if group.name == "group"):
            if (key := group.attributes.get("id")) and key in groups:
                edits += self._noted(self.text, group, self._earlier_notes(group, groups[key]))
        taken = {unit.attributes.get("id") for unit in units_of(file)}
        kept = [self._gone(message.entry, taken) for message in gone if _holds_translation(message.entry)]
        return edits + _appended(self.text, file.child("body") or file, lambda: kept)


def _holds_translation(node: Node) -> bool:
    """Whether a unit or a file has any, even one of an older source."""
    found = (each for each in node.walk() if each.name == "target" or each.attributes.get("category") == _PREVIOUS)
    return not all(map(is_empty, found))


def _targets(unit: Node) -> str:
    return wording(*(part.child("target") for part in parts_of(unit)))


def _as_text(content: str) -> str:
    """Content with its codes spelled out, since a note holds only text."""
    return escape(content) if "<" in content else content


def merge_xliff(text: str, root: Node, context: Context, earlier: Earlier) -> str:
    """The input's `text`, with what the earlier output adds to it."""
    declared = next((languages_of(root, file) for file in root.find_all("file")), (None, None))
    old_context = context.for_file(earlier.name, declared)
    old_text = Document(text).newline.join(Document(earlier.text).lines)
    if is_version_2(old_root := parse_xliff(old_text, old_context)) != is_version_2(root):
        raise old_context.refuse(old_root.line, "this is another version of XLIFF than the input. Convert one.")

    def keyed(root: Node, file: Node) -> Keyed[Node]:
        """A file that was renamed is still found, by its language."""
        language = primary(languages_of(root, file)[1] or old_context.languages[1] or "")
        name = file.attributes.get("original") or file.attributes.get("id")
        return Keyed(file, language, name, State.REVIEWED)

    merger = _Merger(text, old_text, root)
    files, gone = match_messages(*([keyed(each, file) for file in each.find_all("file")] for each in (root, old_root)))
    edits = merger.attributes(root, old_root)
    edits += [edit for file, old_file, _ in files if old_file for edit in merger.file(file, old_file)]
    kept = [_raw(old_text, file.entry) for file in gone if _holds_translation(file.entry)]
    edits += _appended(text, root, lambda: kept)
    return patched(text, edits, 0, len(text))
