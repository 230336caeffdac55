"""Mozilla's Fluent. A message's texts are its value, its attributes, and the variants of their selectors."""

from copy import deepcopy
from typing import Any

import regex
from fluent.syntax import FluentSerializer, ast, parse

from ..languages import Languages
from ..plurals import CATEGORIES, plural_sources
from .members import AppFile, Member, Syntax, malformed, spliced

_NOT_TEXT = regex.compile(r"(?i).*key|keycode|.*style|modifiers|width|height")  # attributes that a program reads
_MAX_SELECTORS = 3  # in a text that is written out for each of their combinations


def _selectors(pattern: Any) -> list[Any]:
    return [each for each in pattern.elements if isinstance(getattr(each, "expression", None), ast.SelectExpression)]


def _as_whole_sentences(pattern: Any, languages: Languages) -> None:
    """Move the text around a selector into its variants, and give a plural the target's categories."""
    for placeable in (selectors := _selectors(pattern)):
        choice, index = placeable.expression, pattern.elements.index(placeable)
        if len(selectors) <= _MAX_SELECTORS:
            for variant in choice.variants:
                before, after = deepcopy((pattern.elements[:index], pattern.elements[index + 1 :]))
                variant.value.elements = [*before, *variant.value.elements, *after]
            pattern.elements = [placeable]
        forms = {each.key.name: each for each in choice.variants if isinstance(each.key, ast.Identifier)}
        if len(forms) > 1 and "other" in forms and forms.keys() <= set(CATEGORIES):
            given = {form: _serialized(ast.Message(ast.Identifier("x"), each.value)) for form, each in forms.items()}
            is_ordinal = "ordinal" in str(choice.selector.to_json())
            choice.variants = [each for each in choice.variants if each not in forms.values()]
            has_default = any(each.default for each in choice.variants)
            for form, source in plural_sources(given, languages, is_ordinal).items():
                is_default = form == "other" and not has_default
                choice.variants.append(ast.Variant(ast.Identifier(form), deepcopy(forms[source].value), is_default))
        for variant in choice.variants:
            _as_whole_sentences(variant.value, languages)
        if pattern.elements == [placeable]:
            break


def _serialized(message: Any) -> str:
    return FluentSerializer().serialize_entry(message).rstrip("\n")


def _member(text: str, key: str, pattern: Any) -> Member:
    raw = text[pattern.span.start : pattern.span.end]
    start, end = pattern.span.end - len(raw.lstrip(" \n")), pattern.span.start + len(raw.rstrip(" \n"))
    member = Member(key, start, start, end, end)
    if len(pattern.elements) == 1 and _selectors(pattern):
        for variant in pattern.elements[0].expression.variants:
            name = text[variant.key.span.start : variant.key.span.end]
            member.children.append(_member(text, f"[{name}]", variant.value))
        return member
    before = text[text.rfind("\n", 0, start) + 1 : start]
    indent = "\n" + (before if before.isspace() else " " * (len(before) - len(before.lstrip()) + 4))
    member.text = "".join(getattr(each, "value", text[each.span.start : each.span.end]) for each in pattern.elements)
    member.write = lambda new: regex.sub(r"\n(?!\n)", indent, regex.sub(r"(?m)^ *\K[\[*.]", r'{"\g<0>"}', new))
    return member


class Fluent(Syntax):
    comment = "# {}"
    markup = r'\{(?<placeable>(?:"(?:[^"\\\n]|\\.)*"|[^{}"]|\{(?&placeable)\})*+)\}'

    def _entries(self, text: str, name: str) -> list[Any]:
        entries = parse(text).body
        for junk in (entry for entry in entries if isinstance(entry, ast.Junk)):
            raise malformed(name, text, junk.span.start, f"this is not valid Fluent ({junk.annotations[0].message})")
        return [entry for entry in entries if isinstance(entry, ast.Message | ast.Term)]

    def parse(self, text: str, name: str) -> AppFile:
        members, referred = [], set(regex.findall(r"\{\s*([A-Za-z][\w-]*)(?:\.[\w-]+)?\s*\}", text))
        for entry in self._entries(text, name):
            start, end = text.rfind("\n", 0, entry.id.span.start) + 1, entry.span.end
            members.append(member := Member(text[start : entry.id.span.end], start, start, end, end))
            if isinstance(entry, ast.Term):  # a name, which every language must define
                member.kind = "copied"
                continue
            parts = [("", entry.value), *((each.id.name, each.value) for each in entry.attributes)]
            member.children = [
                _member(text, key, value) for key, value in parts if value and not _NOT_TEXT.fullmatch(key)
            ]
            member.is_needed = member.key in referred
        start = 0 if members else len(text.rstrip())
        return AppFile(text, Member("", 0, start, start, len(text), "group", children=members))

    def sources(self, text: str, name: str, languages: Languages) -> str:
        edits = []
        for entry in (entry for entry in self._entries(text, name) if isinstance(entry, ast.Message)):
            patterns = [each.value for each in (entry, *entry.attributes) if each.value]
            if any(map(_selectors, patterns)):
                for pattern in patterns:
                    _as_whole_sentences(pattern, languages)
                entry.comment = None
                edits.append((entry.id.span.start, entry.span.end, _serialized(entry)))
        return spliced(text, 0, len(text), edits)
