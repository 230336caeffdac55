"""Reads XLIFF 1.2 and 2, with the segments and review states that Trados and memoQ add."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from lxml import etree

from ..runtime.errors import InputError
from .languages import is_reversed, primary
from .layout import Layout, Row
from .markup import MEMOQ, XML_LANG, elements, inherited, inline_text, is_deleted

TRADOS_PROBLEMS = {"Draft": "fuzzy", "RejectedTranslation": "rejected", "RejectedSignOff": "rejected"}
_MEMOQ_PROBLEMS = {
    "NotStarted": "untranslated",
    "Rejected": "rejected",
    **dict.fromkeys(["PreTranslated", "MachineTranslated", "AssembledFromFragments", "PartiallyEdited"], "fuzzy"),
}
_CONTEXT_NOTES = "x-gettext-msgctxt", "meaning"
_SUGGESTIONS = {"fuzzy-match", "mt-suggestion", "tm-suggestion", "leveraged-mt"}


def _problem(unit: Any, target: Any) -> str | None:
    """Why a unit of XLIFF 1.2, or a segment of XLIFF 2, is left out."""
    if unit.get("restype") == "x-gettext-domain-header":
        return "a header"
    if inherited(unit, "translate") == "no":
        return "marked as not for translation"
    state = "new" if target is None else target.get("state") or unit.get("state") or ""
    if state in ("new", "needs-translation", "initial"):
        return "untranslated"
    qualifier = target.get("state-qualifier") or unit.get("subState") or ""
    if "rejected" in (state + qualifier).lower():
        return "rejected"
    if target.get("equiv-trans") == "no":
        return "marked as no translation of its source"
    if problem := _MEMOQ_PROBLEMS.get(unit.get(f"{MEMOQ}status")):
        return problem
    if state == "translated" and qualifier.endswith("needs-review"):
        return "fuzzy"
    if state in ("translated", "reviewed", "signed-off", "final") or unit.get("approved") == "yes":
        return None
    return "fuzzy" if state.startswith("needs-") or unit.get("approved") == "no" or qualifier in _SUGGESTIONS else None


def _language(unit: Any, side: str, *attributes: str) -> str | None:
    """The file's language for a side, unless the side itself names another."""
    declared = next(filter(None, (inherited(unit, name) for name in attributes)), None)
    element = unit.find(f"{{*}}{side}")
    if element is None or not (named := element.get(XML_LANG)):
        return declared
    return declared if declared and primary(named) == primary(declared) and len(named) <= len(declared) else named


def unit_context(attributes: Mapping[str, str], notes: Iterable[tuple[Mapping[str, str], str | None]]) -> str:
    """What tells a unit from others with its source: gettext's `msgctxt`, Angular's meaning, or else its key."""
    for note, text in notes:
        if text and (note.get("context-type") or note.get("from") or note.get("category")) in _CONTEXT_NOTES:
            return text
    key = attributes.get("resname") or attributes.get("name") or attributes.get("id", "")
    return "" if key.isdecimal() else key


def _segments(side: Any) -> dict[str, Any]:
    marks = () if side is None else side.iterfind(".//{*}mrk[@mtype='seg']")
    return {
        mark.get("mid", f"#{index}").replace("_x0020_", " "): mark
        for index, mark in enumerate(marks)
        if not any(map(is_deleted, mark.iterancestors()))
    }


def _rows(unit: Any, path: Path, originals: Mapping[str, str]) -> Iterator[Row]:
    """A row for each segment. In XLIFF 2, `order` only moves a target within its paragraph, so it is not read."""
    target = unit.find("{*}target")
    problem = _problem(unit, target)
    sources, targets = _segments(unit.find("{*}seg-source")), _segments(target)
    if targets and len(sources) == len(targets) and sources.keys().isdisjoint(targets):
        targets = dict(zip(sources, targets.values(), strict=True))
    if sources.keys().isdisjoint(targets):
        if not all(inline_text(each, path).strip() for each in targets.values()):
            problem = problem or "partly translated"
        sources, targets = {"": unit.find("{*}source")}, {"": target}
    states = {seg.get("id"): seg for seg in unit.iterfind("{*}seg-defs/{*}seg")}
    for name in sources | targets:
        pair = inline_text(sources.get(name), path, originals), inline_text(targets.get(name), path, originals)
        unconfirmed = _trados_problem(states[name], pair[0] == pair[1]) if name in states else None
        yield Row(unit.sourceline, *pair, problem or unconfirmed)


def _trados_problem(state: Any, is_copy: bool) -> str | None:
    """A segment that nobody has touched may be a copy of its source, a suggestion, or an imported translation."""
    if state.get("conf", "Unspecified") != "Unspecified":
        return TRADOS_PROBLEMS.get(state.get("conf"))
    is_suggested = state.get("origin", "").endswith("mt") or state.get("percent", "100") != "100"
    return "untranslated" if is_copy else "fuzzy" if is_suggested else None


def read_xliff(path: Path, layout: Layout) -> Iterator[Row]:
    matched, refusal, tags = False, None, dict[str, str]()
    for element in elements(path, "trans-unit", "unit", "tag"):
        if (name := etree.QName(element).localname) == "tag":  # Trados keeps each code's markup in the header
            tags[element.get("id")] = element.findtext("{*}ph", "")
            continue
        data = {each.get("id"): inline_text(each, path) for each in element.iterfind("{*}originalData/{*}data")}
        notes = ((note.attrib, note.text) for note in element.iter("{*}note", "{*}context"))
        context = unit_context(element.attrib, notes)
        for unit in element.iterfind("{*}segment") if name == "unit" else [element]:
            languages = (
                _language(unit, "source", "source-language", "srcLang"),
                _language(unit, "target", "target-language", "trgLang"),
            )
            try:
                reverse = is_reversed(languages, layout.languages, str(path))
            except InputError as error:  # one document can hold files in several languages
                refusal = error
                yield Row(unit.sourceline, problem="in other languages")
                continue
            matched |= unit.find("{*}target") is not None
            for row in _rows(unit, path, ChainMap(data, tags)):
                yield row._replace(languages=languages, context=context).oriented(reverse)
    if refusal and not matched:
        raise refusal
