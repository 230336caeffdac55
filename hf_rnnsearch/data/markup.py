"""What TMX and XLIFF share: XML read as a stream, and the text among inline codes."""

import html
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lxml import etree

from ..runtime.errors import InputError
from ..runtime.text_files import read_bytes

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
MEMOQ = "{MQXliff}"

# Inline elements that stand for the original document's markup. Others (`g`, `hi`, `pc`, `mrk`) hold text.
_CODES = {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"}
_BREAK_TYPE = re.compile(r"(xlf:|x-|x-html-)?(lb|pb|cb|br|tab|li|newline|(line|page|soft)[-_]?break)", re.IGNORECASE)
_BREAK_MARKUP = re.compile(
    r"""</?(\w+:)?(br|cr|tab|hr|p|li|div|td|line-break)\b | \\(line|par|tab|[nrt])\b | ^\s+$ | ^LINE_BREAK""",
    re.IGNORECASE | re.VERBOSE,
)
_MEMOQ_CHARACTER = re.compile(r'<mq:ch val="(.)"', re.DOTALL)
_NO_TEXT = re.compile(r"^[A-Z][A-Z_\d]+$|[][{}<\\]|&\w")  # as an equivalent: a placeholder's name, or markup
_GAP = "\0"  # where a code parts two words; XML cannot hold this character


def elements(path: Path, *names: str) -> Iterator[Any]:
    """Each element of the given names, freed after use so that a large file is never whole in memory."""
    with read_bytes(path) as stream:
        tags = [f"{{*}}{name}" for name in names]
        # `huge_tree`, because Trados embeds the original document as one text node.
        options = {"resolve_entities": False, "no_network": True, "load_dtd": False, "huge_tree": True}
        try:
            for _, element in etree.iterparse(stream, tag=tags, **options):
                yield element
                element.clear()
                for node in (element, *element.iterancestors())[:-1]:
                    while node.getprevious() is not None:
                        del node.getparent()[0]
        except etree.XMLSyntaxError as error:
            reason = " ".join(error.msg.split())
            raise InputError(f"{path} is not well-formed XML: {reason}. Export it again.") from error


def inherited(element: Any, name: str) -> str | None:
    return next((node.get(name) for node in (element, *element.iterancestors()) if node.get(name)), None)


def is_deleted(element: Any) -> bool:
    """Whether it is a tracked deletion, of Trados or memoQ."""
    return element.get("mtype") in ("x-sdl-deleted", "x-sdl-feedback-deleted") or element.get(f"{MEMOQ}tctype") == "del"


def _code_text(code: Any, originals: Mapping[str, str]) -> str:
    """What a code leaves in the text: a gap, its plain equivalent, or nothing."""
    equivalent = code.get("equiv-text") or code.get("equiv") or ""
    original = originals.get(code.get("dataRef") or code.get("id"), "")
    forms = [html.unescape(html.unescape(form)) for form in (equivalent, "".join(code.itertext()), original)]
    if character := _MEMOQ_CHARACTER.match(forms[1]):
        equivalent = forms[0] = character[1]
    if has_break_type(code) or any(map(_BREAK_MARKUP.search, forms)):
        return _GAP
    return "" if _NO_TEXT.search(equivalent) else equivalent


def has_break_type(code: Any) -> bool:
    """Whether an element, or a dictionary of its attributes, says that it stands for a line break or the like."""
    return any(_BREAK_TYPE.fullmatch(code.get(name, "")) for name in ("type", "ctype", "subType"))


def _character(code_point: Any, path: Path) -> str:
    digits = code_point.get("hex", "")
    if not re.fullmatch("[0-9A-Fa-f]+", digits) or (number := int(digits, 16)) > sys.maxunicode:
        raise InputError(f"{path}, line {code_point.sourceline}: hex={digits!r} is not a character. Correct it.")
    return _GAP if 0xD800 <= number <= 0xDFFF else chr(number)


def inline_text(element: Any, path: Path, originals: Mapping[str, str] = {}) -> str:
    """The text as it reads with its tracked changes accepted. `originals` has the markup that codes refer to."""
    if element is None:
        return ""
    parts, waiting = [element.text or ""], list(reversed(element))
    while waiting:
        if isinstance(node := waiting.pop(), str):
            parts.append(node)
            continue
        if node.tag is etree.Entity:
            raise InputError(
                f"{path}, line {element.sourceline}: entities are not expanded. Write {node.text} as text."
            )
        waiting.append(node.tail or "")
        if not isinstance(node.tag, str) or is_deleted(node):
            continue
        if (name := etree.QName(node).localname) == "cp":
            parts.append(_character(node, path))
        elif name in _CODES:
            parts.append(_code_text(node, originals))
        else:
            is_block = has_break_type(node) or _BREAK_MARKUP.search(originals.get(node.get("dataRefStart"), ""))
            edge = _GAP if is_block else ""
            waiting += [edge, *reversed(node), node.text or "", edge]
    return re.sub(rf"(?<=[^\s{_GAP}]){_GAP}+(?=[^\s{_GAP}])", " ", "".join(parts)).replace(_GAP, "")
