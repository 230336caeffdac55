"""Reads translators' formats: TMX, XLIFF 1.2 and 2, and PO."""

import gettext
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree
from translate.storage import pypo

from ..errors import InputError
from .languages import find_language, is_reversed
from .layout import Layout, Row
from .text import read_bytes, read_lines

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# Inline elements that hold the original document's markup. Others (`g`, `hi`, `pc`, `mrk`) hold text.
_MARKUP = {"bpt", "ept", "it", "ph", "ut"}
_CHARSET = rb"(?<=Content-Type: text/plain; )charset=(?!CHARSET)([\w-]+)"


def _elements(path: Path, *names: str) -> Iterator[Any]:
    """Each element of the given names, freed after use so that a large file is never whole in memory."""
    with read_bytes(path) as stream:
        tags = [f"{{*}}{name}" for name in names]
        try:
            for _, element in etree.iterparse(
                stream, tag=tags, resolve_entities=False, no_network=True, load_dtd=False
            ):
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            reason = " ".join(error.msg.split())
            raise InputError(f"{path} is not well-formed XML: {reason}. Export it again.") from error


def _text(element: Any, path: Path) -> str:
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        if child.tag is etree.Entity:
            raise InputError(
                f"{path}, line {element.sourceline}: entities are not expanded. Write {child.text} as text."
            )
        if isinstance(child.tag, str) and etree.QName(child).localname not in _MARKUP:
            parts.append(_text(child, path))
        parts.append(child.tail or "")
    return "".join(parts)


def _inherited(element: Any, name: str) -> str | None:
    return next((node.get(name) for node in (element, *element.iterancestors()) if node.get(name)), None)


def read_tmx(path: Path, layout: Layout) -> Iterator[Row]:
    seen: dict[str, None] = {}
    matched = False
    for unit in _elements(path, "tu"):
        texts: dict[str, str] = {}
        for variant in unit.iterfind("{*}tuv"):
            texts.setdefault(variant.get(_XML_LANG) or variant.get("lang") or "", _text(variant.find("{*}seg"), path))
        seen |= dict.fromkeys(texts)
        place = f"{path}, line {unit.sourceline}"
        source, target = (find_language(list(texts), language, place) for language in layout.languages)
        if source is None or target is None or source == target:
            yield Row(unit.sourceline, problem="untranslated")
        else:
            matched, codes = True, (list(texts)[source], list(texts)[target])
            yield Row(unit.sourceline, texts[codes[0]], texts[codes[1]], languages=codes)
    if seen and not matched:
        raise InputError(f"{path} holds {', '.join(seen)}. Give two of those as --source_lang and --target_lang.")


def _xliff_problem(unit: Any, target: Any) -> str | None:
    if _inherited(unit, "translate") == "no":
        return "marked as not for translation"
    state = "new" if target is None else target.get("state") or unit.get("state") or ""
    if state in ("new", "needs-translation", "initial"):
        return "untranslated"
    if state in ("translated", "reviewed", "signed-off", "final") or unit.get("approved") == "yes":
        return None
    fuzzy = state.startswith("needs-") or unit.get("approved") == "no" or target.get("state-qualifier") == "fuzzy-match"
    return "fuzzy" if fuzzy else None


def read_xliff(path: Path, layout: Layout) -> Iterator[Row]:
    matched, refusal = False, None
    for unit in _elements(path, "trans-unit", "segment"):
        source_lang = _inherited(unit, "source-language") or _inherited(unit, "srcLang")
        target_lang = _inherited(unit, "target-language") or _inherited(unit, "trgLang")
        try:
            reverse = is_reversed((source_lang, target_lang), layout.languages, str(path))
        except InputError as error:  # one document can hold files in several languages
            refusal = error
            yield Row(unit.sourceline, problem="in other languages")
            continue
        matched, target = True, unit.find("{*}target")
        pair = _text(unit.find("{*}source"), path), _text(target, path)
        yield _oriented(Row(unit.sourceline, *pair, _xliff_problem(unit, target), (source_lang, target_lang)), reverse)
    if refusal and not matched:
        raise refusal


def read_po(path: Path, layout: Layout) -> Iterator[Row]:
    with read_bytes(path) as stream:
        declared = re.search(_CHARSET, stream.read(2**16))
    encoding = declared[1].decode() if declared else layout.encoding
    # The parser misreads other character sets and mixed line endings, so it is given UTF-8 and line feeds.
    text = "".join(line.rstrip("\r\n") + "\n" for line in read_lines(path, encoding))
    content = re.sub(_CHARSET, b"charset=UTF-8", text.encode(), count=1)
    try:
        catalogue = pypo.pofile.parsestring(content)
        form = gettext.c2py(
            (catalogue.getheaderplural()[1] or "EXPRESSION").replace("EXPRESSION", "n != 1").rstrip("; ")
        )
    except (ValueError, LookupError) as error:
        raise InputError(f"Cannot read {path} as PO: {error}. Check it with msgfmt.") from error
    reverse = is_reversed((None, catalogue.parseheader().get("Language")), layout.languages, str(path))
    # The parser keeps no line numbers, but its units come in the order of their `msgid` lines.
    starts = re.compile(rb'\s*(#~\s*)?msgid\s*"')
    lines = (number for number, line in enumerate(content.splitlines(), 1) if starts.match(line))
    for unit in catalogue.units:
        line = next(lines, 0) if unit.msgid else 0
        if unit.isheader() or not unit.msgid:
            continue
        problem = "obsolete" if unit.isobsolete() else "fuzzy" if unit.isfuzzy() else None
        pairs = [(str(unit.source), str(unit.target))]
        if unit.hasplural():  # the forms that the language uses for one thing and for five
            forms = dict(enumerate(map(str, unit.target.strings)))
            pairs = [(str(text), forms.get(form(n), "")) for text, n in zip(unit.source.strings, (1, 5), strict=False)]
        yield from (_oriented(Row(line, *pair, problem), reverse) for pair in pairs)


def _oriented(row: Row, reverse: bool) -> Row:
    if not row.target.strip():
        return row._replace(problem="untranslated")
    return row.swapped() if reverse else row
