"""Reads TMX translation memories."""

from collections.abc import Iterator
from pathlib import Path

from ..runtime.errors import InputError
from .languages import find_language
from .layout import Layout, Row
from .markup import XML_LANG, elements, inline_text
from .xliff import TRADOS_PROBLEMS

_CONTEXTS = "x-context", "context", "x-gettext-msgctxt", "id"  # the properties in which tools keep a message's key


def read_tmx(path: Path, layout: Layout) -> Iterator[Row]:
    seen: dict[str, None] = {}
    matched = False
    for unit in elements(path, "tu"):
        texts: dict[str, list[str]] = {}
        for variant in unit.iterfind("{*}tuv"):
            code = variant.get(XML_LANG) or variant.get("lang") or ""
            texts.setdefault(code, []).append(inline_text(variant.find("{*}seg"), path))
        seen |= dict.fromkeys(texts)
        line, labels = unit.sourceline, list(texts)
        source, target = (find_language(labels, language, f"{path}, line {line}") for language in layout.languages)
        if source is None or target is None or source == target:
            yield Row(line, problem="untranslated")
            continue
        matched, codes = True, (labels[source], labels[target])
        properties = {each.get("type"): each.text for each in unit.iterfind("{*}prop")}
        problem = TRADOS_PROBLEMS.get(properties.get("x-ConfirmationLevel", ""))
        context = next(filter(None, map(properties.get, _CONTEXTS)), unit.get("tuid"))
        yield Row(line, texts[codes[0]][0], texts[codes[1]][0], problem, codes, context)
        yield from (Row(line, problem="a further wording in one unit") for code in codes for _ in texts[code][1:])
    if seen and not matched:
        raise InputError(f"{path} holds {', '.join(seen)}. Give two of those as --source_lang and --target_lang.")
