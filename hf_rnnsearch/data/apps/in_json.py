"""JSON as i18next, ARB, ICU and browser extensions use it, and Apple's string catalogues."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import regex

from ...runtime.errors import InputError, whole_text
from ..drafts import NOTE
from ..languages import Languages, find_language
from ..plurals import CATEGORIES, mark_plural
from .members import AppFile, Member, Syntax, malformed

_GAP = regex.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_FORM = regex.compile(rf"(?s)(.*_)({'|'.join(CATEGORIES)})")
_TEXT_FIELDS, _OTHER_FIELDS = {"message", "defaultMessage"}, {"description", "placeholders"}
PRINTF = regex.compile(r"%(?:\d+\$)?[-+#0,]?\d*(?:\.\d+)?l{0,2}[sdfiu@]")
_write = partial(json.dumps, ensure_ascii=False)


def _member(text: str, key: str, start: int, place: int) -> Member:
    """The member whose value begins at `place`, in a text that is valid JSON."""
    if text[place] not in "{[":
        value, end = _DECODER.raw_decode(text, place)
        if isinstance(value, str | None):
            write = json.dumps if "\\u" in text[place:end] else _write
            return Member(key, start, place, end, end, text=value or "", write=write)
        return Member(key, start, place, end, end, "copied")
    children, end = list[Member](), place + 1
    while text[begin := _GAP.match(text, end).end()] not in "}]":
        name, end = _DECODER.raw_decode(text, begin) if text[place] == "{" else (str(len(children)), begin)
        children.append(_member(text, name, begin, _GAP.match(text, end).end()))
        end = children[-1].end
    return Member(
        key, start, place + 1, end, begin + 1, "group" if text[place] == "{" else "message", children=children
    )


def _load(text: str, name: str) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise malformed(name, text, error.pos, f"this is not valid JSON ({error.msg})") from None
    if not isinstance(content, dict):
        raise InputError(f'{name} must hold one object of messages by key, such as {{"save": "Save"}}.')
    whole_text(_write(content), name)
    return content


def _tree(text: str, name: str) -> Member:
    _load(text, name)
    return _member(text, "", 0, text.index("{"))


class Json(Syntax):
    separator = ","
    # i18next's nesting and intervals, vue-i18n's links and plurals, and an extension's placeholders.
    markup = r"\$t\((?:[^()]|\([^()]*\))*\)|\(\d+(?:-\w+)?\)\[|\];|@(?:\.\w+)?:(?:[\w.]*\w|\{[^{}]*\})|\$\w+\$"

    def directives(self, text: str) -> list[str]:
        return ["icu"] if "{" in text else []

    def parse(self, text: str, name: str) -> AppFile:
        file = AppFile(text, root := _tree(text, name))
        fields = [{child.key for child in member.children} for member in root.children]
        is_described = all(len(each & _TEXT_FIELDS) == 1 and each <= _TEXT_FIELDS | _OTHER_FIELDS for each in fields)
        for member in root.children:
            if member.key == "@@locale":
                file.locale = member
            if member.key.startswith("@") or member.key == "$schema":
                member.kind = "copied"
            elif is_described:
                member.kind, member.children = "message", [c for c in member.children if c.key in _TEXT_FIELDS]
        for group in root.walk():
            keys = {child.key for child in group.children}
            for child in group.children:
                if (form := _FORM.fullmatch(child.key)) and f"{form[1]}other" in keys and child.text is not None:
                    child.key, child.form = f"{form[1]}other", form[2]
            mark_plural(group)
        return file


_NOTE = regex.compile(rf"(?m)\n?^(\[\S+\] {NOTE.pattern}.*)")  # a line of an entry's comment


def _units(localization: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for name, part in localization.items():
        if isinstance(part, dict):
            yield from [part] if name in ("stringUnit", "stringSet") else _units(part)


class StringCatalog(Json):
    """One file holds every language. Each is taken out as a JSON file of its own, and the target's is put back."""

    is_bilingual = True
    markup = r"%(?:\d+\$)?#@\w+@|%arg|\^\[|\]\(inflect: ?true\)|\$\{\w+\}"

    def directives(self, text: str) -> list[str]:
        return ["objc"] if PRINTF.search(text) else []

    def parse(self, text: str, name: str) -> AppFile:
        root = _tree(text, name)
        for message in root.children:
            states = [each.text for each in message.walk() if each.key == "state"]
            message.kind, message.is_reviewed = "message", bool(states) and set(states) == {"translated"}
            for member in message.walk():
                mark_plural(member)
                if member.key != "value" and not member.key.isdecimal():
                    member.text = None
                elif set(states) == {"new"}:  # Xcode's copy of the source
                    member.text = ""
        return AppFile(text, root)

    def _catalogue(self, text: str, name: str) -> dict[str, Any]:
        catalogue = _load(text, name)
        entries = catalogue["strings"].values() if isinstance(catalogue.get("strings"), dict) else [None]
        by_language = [entry.get("localizations", {}) if isinstance(entry, dict) else None for entry in entries]
        is_sound = all(
            isinstance(each, dict) and all(isinstance(v, dict) for v in each.values()) for each in by_language
        )
        if not is_sound or not isinstance(catalogue.get("sourceLanguage"), str):
            raise InputError(f'{name} is not a string catalogue, with "sourceLanguage" and "strings". Check --format.')
        return catalogue

    def _label(self, catalogue: dict[str, Any], name: str, language: str | None) -> str:
        """The catalogue's own code for a language, such as `zh-Hans` for `zh`."""
        if not language:
            raise InputError(f"{name} holds several languages, so the target language must be named.")
        labels = sorted({label for entry in catalogue["strings"].values() for label in entry.get("localizations", ())})
        index = find_language(labels, language, name) if language.isalpha() else None
        return language.replace("_", "-") if index is None else labels[index]

    def source_language(self, text: str, name: str) -> str:
        return self._catalogue(text, name)["sourceLanguage"]

    def lines(self, text: str, name: str) -> dict[tuple[str, ...], int]:
        self._catalogue(text, name)
        file = AppFile(text, _tree(text, name))
        return {(entry.key,): file.line(entry) for entry in file.root.units["strings"][-1].children}

    def sources(self, text: str, name: str, languages: Languages) -> str:
        catalogue, found = self._catalogue(text, name), {}
        for key, entry in catalogue["strings"].items():
            if entry.get("shouldTranslate", True) and entry.get("extractionState") != "stale":
                source = entry.get("localizations", {}).get(catalogue["sourceLanguage"])
                found[key] = source or {"stringUnit": {"state": "", "value": key}}
                for unit in _units(found[key]):
                    unit["state"] = "needs_review"
        return super().sources(_write({key: each for key, each in found.items() if key.strip()}), name, languages)

    def translations(self, text: str, name: str, language: str | None) -> str:
        label = self._label(catalogue := self._catalogue(text, name), name, language)
        by_key = {key: entry.get("localizations", {}) for key, entry in catalogue["strings"].items()}
        return _write({key: found[label] for key, found in by_key.items() if label in found})

    def joined(self, translations: str, notes: dict[str, str], texts: Sequence[str], language: str | None) -> str:
        """The sources and comments are the input's. Translations into other languages are the earlier output's."""
        catalogue, earlier, translated = json.loads(texts[0]), json.loads(texts[-1]), json.loads(translations)
        entries, label = catalogue["strings"], self._label(earlier, "The catalogue", language)
        for key, entry in earlier["strings"].items():
            others = dict(entry.get("localizations", {}))
            others.pop(catalogue["sourceLanguage"], None)
            if others.keys() - {label} or key in translated:
                entries.setdefault(key, entry | {"extractionState": "stale"})
                entries[key]["localizations"] = entries[key].get("localizations", {}) | others
        for key, entry in entries.items():
            found = {name: each for name, each in entry.pop("localizations", {}).items() if name != label}
            if key in translated:
                found[label] = json.loads(_write(translated[key], sort_keys=True))
            lines = [note[1] for note in _NOTE.finditer(earlier["strings"].get(key, {}).get("comment", ""))]
            if key in notes or all(unit.get("state") == "translated" for unit in _units(found.get(label, {}))):
                lines = [line for line in lines if not line.startswith(f"[{label}]")]
            if key in notes:
                lines.append(f"[{label}] {notes[key]}")
            comment = "\n".join(filter(None, [_NOTE.sub("", entry.pop("comment", "")), *lines]))
            added = {"comment": comment, "localizations": dict(sorted(found.items()))}
            entries[key] = dict(sorted((entry | {name: each for name, each in added.items() if each}).items()))
        indent = regex.match(r"\s*\{\n?([ \t]*)", texts[0])[1] or "  "
        text = _write(catalogue, indent=indent, separators=(",", " : " if '"strings" :' in texts[0] else ": "))
        if regex.search(r"\{\n\n *\}", texts[0]):  # how Xcode writes an empty object
            text = regex.sub(r"(?m)^( *)(.*: )\{\}(,?)$", r"\1\2{\n\n\1}\3", text)
        return text + texts[0][len(texts[0].rstrip()) :]
