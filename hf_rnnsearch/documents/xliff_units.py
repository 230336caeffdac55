"""The parts of an XLIFF document: its files, their units, and how far each unit's translation has come."""

from collections.abc import Iterator

from ..data.languages import Languages
from ..data.tree import Node
from ..data.xliff import unit_context
from ..data.xml import parse_xml
from .document import Context
from .merging import State

_UNSTARTED = "new", "needs-translation", "initial"
_FINISHED = "reviewed", "signed-off", "final"


def parse_xliff(text: str, context: Context) -> Node:
    """The root, unless the whole document is for other languages than the model's."""
    if not (root := parse_xml(text, context.name).child("xliff")):
        raise context.refuse(1, "there is no <xliff> element, so this is not XLIFF. Check --format.")
    faults = [context.mismatch(languages_of(root, file)) for file in root.find_all("file")]
    if faults and all(faults):
        raise context.refuse(next(root.find_all("file")).line, str(faults[0]))
    return root


def is_version_2(root: Node) -> bool:
    return "srcLang" in root.attributes


def languages_of(root: Node, file: Node) -> Languages:
    source = root.attributes.get("srcLang") or file.attributes.get("source-language")
    target = root.attributes.get("trgLang") or file.attributes.get("target-language")
    targets = (part.child("target") for part in file.find_all("trans-unit", "segment"))
    return source, target or next((each.attributes.get("xml:lang") for each in targets if each), None)


def units_of(node: Node) -> Iterator[Node]:
    return node.find_all("trans-unit", "unit")


def parts_of(unit: Node) -> list[Node]:
    """What holds its sources and targets: in XLIFF 1.2, the unit itself."""
    return list(unit.find_all("segment", "ignorable")) or [unit]


def context_of(unit: Node) -> str:
    notes = (node for node in unit.find_all("note", "context") if node.children)
    return unit_context(unit.attributes, ((note.attributes, wording(note)) for note in notes))


def draft_notes(node: Node) -> list[Node]:
    """The notes within it that this program put on its drafts."""
    notes = (each for each in node.walk() if each.name == "note")
    return [note for note in notes if "rnnsearch" in (note.attributes.get("from"), note.attributes.get("category"))]


def is_empty(node: Node) -> bool:
    return not node.has_text and all(each is node or each.name in ("", "mrk") for each in node.walk())


def wording(*nodes: Node | None) -> str:
    """The text and codes of sources or targets. Tools differ in the rest: spaces, segments, a code's attributes."""
    parts = (
        each.text or (f"<{each.attributes.get('id', '')}>" if each.name not in ("", "mrk", "sm", "em") else "")
        for node in nodes
        for child in (node.children if node else ())
        for each in child.walk()
    )
    return " ".join("".join(parts).split())


def state_of(part: Node) -> State:
    """Of a unit of XLIFF 1.2, or a segment of XLIFF 2. Some tools fill a new target with a copy of its source."""
    if not (target := part.child("target")):
        return State.EMPTY
    state = target.attributes.get("state") or part.attributes.get("state") or ""
    if state in _FINISHED:
        return State.REVIEWED
    if is_empty(target) or (state in _UNSTARTED and wording(target) == wording(part.child("source"))):
        return State.EMPTY
    is_draft = state in _UNSTARTED or "needs-" in state + part.attributes.get("subState", "")
    return State.DRAFT if is_draft else State.REVIEWED
