"""An app's messages, in any syntax of `data/apps`: what is new or has changed is drafted into the earlier output."""

from dataclasses import dataclass
from typing import Any

from ..data.apps import syntax_of
from ..data.apps.members import AppFile, Keys, Member, Syntax, margin, spliced, texts, values
from ..data.apps.reading import is_outdated, note_of, record_key
from ..data.drafts import UNTRANSLATED, Record, checksum, stamp, standing
from ..data.languages import contradicts
from ..runtime.errors import InputError
from .document import Context, Document
from .drafts import NOTE_LINE, Draft, confidence_of, draft_note, notices_of
from .messages import Message


@dataclass
class _Unit:
    """A message or another member, and the file that it lies in. i18next's plurals are several members."""

    file: AppFile
    members: list[Member]

    def written(self, new: dict[str, str] | None = None) -> list[tuple[str, str]]:
        """Each member's lead and text, with these texts in place of its own."""
        edits = [
            (value.inner, value.inner_end, value.write(new[name]))
            for name, value in values(self.members).items()
            if new and name in new
        ]
        return [
            (self.file.lead(m), spliced(self.file.text, m.start, m.end, [e for e in edits if m.start <= e[0] < m.end]))
            for m in self.members
        ]

    @property
    def is_empty(self) -> bool:
        last = self.members[-1]
        if last.kind == "group":
            return not last.children
        return not texts(self.members) and all(member.kind == "message" for member in last.walk())


class _Update:
    """Decides what becomes of each message, and then writes the output and its record."""

    def __init__(self, syntax: Syntax, source: AppFile, earlier: AppFile | None, context: Context) -> None:
        self.syntax, self.source, self.earlier, self.context = syntax, source, earlier, context
        self.record: Record = {key: dict(each) for key, each in context.record.items()}
        self.drafts: dict[Keys, Draft] = {}
        self.imported: dict[Keys, _Unit] = {}  # people's translations in a bilingual input
        self.kept: dict[Keys, dict[str, str]] = {}  # people's translations in the earlier output
        self.replaced: dict[Keys, list[str]] = {}  # people's translations of an older source
        self.notes: dict[str, str] = {}
        self._anchors = ""  # the output so far, for members that refer to others

    def _unit(self, file: AppFile | None, keys: Keys) -> _Unit | None:
        return _Unit(file, file.units[keys]) if file and keys in file.units else None

    def _may_be_mixed(self, keys: Keys, translation: dict[str, str]) -> bool:
        """Whether a draft may hold people's texts too, which only its lost record could tell."""
        return self.syntax.has_record and len(translation) > 1 and record_key(keys) not in self.context.record

    def _standing(self, unit: _Unit | None, keys: Keys, source: dict[str, str]) -> str:
        if not unit or unit.is_empty:
            return "empty"
        recorded, translation = self.context.record.get(record_key(keys), {}), texts(unit.members)
        note, last = note_of(unit.file, unit.members, recorded), unit.members[-1]
        if NOTE_LINE.search(note) and not last.is_reviewed:
            found = standing(note, source, translation)
            if found != "person":
                return "stale" if found == "old draft" and self._may_be_mixed(keys, translation) else found
        elif last.is_stale:
            return "stale"
        missing = source.keys() - translation.keys()
        # A person may choose which plural forms to give, but an app needs all of a list, and every attribute.
        is_partial = translation.keys() < source.keys() and any("[" not in name for name in missing)
        if translation and (is_partial or missing & values(unit.members).keys()):
            return "partial" if not is_outdated(recorded, source, translation) else "stale"
        return "stale" if is_outdated(recorded, source, translation) else "person"

    def decide(self, keys: Keys, given: AppFile | None, document: Document, line: int) -> None:
        around = filter(None, (self._unit(self.earlier, keys[:depth]) for depth in range(1, len(keys))))
        if any(each.members[-1].kind != "group" and not each.is_empty for each in around):
            document.leave(line, "the output has something other than a group under its key")
            return
        source, unit = texts(self.source.units[keys]), self._unit(self.earlier, keys)
        found, recorded = self._standing(unit, keys, source), self.record.setdefault(record_key(keys), {})
        translation = texts(unit.members) if unit else {}
        offered = self._unit(given, keys) if found in ("empty", "draft", "old draft") else None
        if offered and self._standing(offered, keys, source) == "person":
            self.imported[keys], found, translation = offered, "person", texts(offered.members)
        if found == "draft" and (not self.context.redraft or self._may_be_mixed(keys, translation)):
            return
        if found in ("stale", "partial"):  # the record keeps it, and so it returns if its source does
            older = {"source": recorded.get("source", {}) if found == "stale" else source, "translation": translation}
            recorded["earlier"] = [*(each for each in recorded.get("earlier", []) if each != older), older]
        for name in recorded.keys() - {"earlier"}:
            del recorded[name]
        recorded["source"] = source
        if found == "person":
            self.kept[keys], recorded["translation"] = translation, checksum(translation)
            return
        self.drafts[keys] = draft = Draft(source, {}, _known(source, recorded.get("earlier", [])))
        if found == "stale" and (lost := [text for text in translation.values() if text not in draft.known.values()]):
            self.replaced[keys] = lost
        for name, value in values(self.source.units[keys]).items():
            if name in source and name not in draft.known:
                (segment := document.segment(line)).context = record_key(keys)
                draft.messages[name] = Message.of_app(value, self.syntax, segment, self.context)

    def _drafted(self, keys: Keys, unit: _Unit) -> tuple[list[tuple[str, str]], list[str]]:
        """The members that hold a draft, and its notes. There are none if the app is to fall back on the source."""
        draft, recorded = self.drafts[keys], self.record[record_key(keys)]
        notes = [f"Earlier translation: {text!r}" for text in self.replaced.get(keys, ())]
        for name in ("draft", "confidence", "notices"):
            recorded.pop(name, None)
        if not draft.messages:
            recorded["translation"] = checksum(draft.known)
            return unit.written(draft.known), notes
        if draft.is_whole:
            # Only a record can tell which of its texts are a person's. Without one, such a draft counts as edited.
            stamped = draft.texts() if self.syntax.has_record or not draft.known else None
            self.notes[keys[-1]] = note = draft_note(draft.source, stamped, draft.segments)
            recorded |= {"confidence": confidence_of(draft.segments), "notices": notices_of(draft.segments)}
        elif self.syntax.falls_back:
            return unit.written(dict.fromkeys(draft.source, "") | draft.known), notes
        elif draft.known or unit.members[-1].is_needed:
            note = f"{stamp(draft.source, draft.texts())}, {UNTRANSLATED}"
        else:
            return [], []
        if not self.syntax.comment:
            recorded["draft"] = note if not draft.is_whole else stamp(draft.source, draft.texts())
        return unit.written(draft.texts()), [*notes, note]

    def _changed(self, keys: Keys) -> list[tuple[str, str]] | None:
        """What takes the place of the earlier output's members with these keys, or None if they stay."""
        unit, old = self._unit(self.source, keys), self._unit(self.earlier, keys)
        if old and old.members[-1].kind == "group" and not old.is_empty and keys not in self.drafts:
            if unit and unit.members[-1].kind != "group":
                return None
            return self._group(keys, unit.members[-1] if unit else None, old.members[-1], old)
        if not unit or unit.members[-1].kind == "private":
            if not old or self._standing(old, keys, {}) != "old draft":
                return None
            recorded = self.record.get(record_key(keys), {})
            self.record[record_key(keys)] = {name: each for name, each in recorded.items() if name == "earlier"}
            return []
        if keys in self.imported:
            return self.imported[keys].written()
        if keys in self.drafts:
            written, notes = self._drafted(keys, unit)
            if written:
                lead = old.file.lead(old.members[0]) if old else written[0][0]
                written = _indented(written, lead)
                written[0] = self.syntax.annotated(lead, NOTE_LINE, notes), written[0][1]
            return written
        if old and (not old.is_empty or unit.is_empty):
            is_approved = keys in self.kept and (old.members[-1].is_reviewed or not self.syntax.is_bilingual)
            if not is_approved or not NOTE_LINE.search(lead := old.file.lead(old.members[0])):
                return None
            return [(self.syntax.annotated(lead, NOTE_LINE, []), old.written()[0][1]), *old.written()[1:]]
        if unit.members[-1].kind == "group" and not unit.is_empty:
            return self._group(keys, unit.members[-1], None, unit)
        return unit.written() if all(each.needs in self._anchors for each in unit.members[-1].walk()) else []

    def _group(self, path: Keys, group: Member | None, old: Member | None, holder: _Unit) -> list[tuple[str, str]]:
        """The earlier members keep their order, and a new one follows the member that it follows in the source."""
        file, parent = holder.file, holder.members[-1]
        following: dict[str | None, list[tuple[str, str]]] = {}
        before = None
        for key in group.units if group else ():
            if old and key in old.units:
                before = key
            elif new := self._changed((*path, key)):
                following.setdefault(before, []).extend(new)
        children = old.children if old else []
        written = _indented(following.get(None, []), file.lead(children[0]) if children else "")
        changes = {key: self._changed((*path, key)) for key in (old.units if old else ())}
        for child in children:
            change, is_last = changes[child.key], old and child is old.units[child.key][-1]
            if change is None:
                written.append((file.lead(child), file.text[child.start : child.end]))
            if is_last:
                written += [*(change or ()), *_indented(following.get(child.key, []), file.lead(child))]
        if not written and path and not parent.is_needed:
            return []
        content = self.syntax.separator.join(map("".join, written)) or (self.syntax.empty if path else "")
        text = file.text[parent.start : parent.inner] + content + file.text[parent.inner_end : parent.end]
        return [*_Unit(file, holder.members[:-1]).written(), (file.lead(parent), text)]  # a key may be given twice

    def written(self) -> str:
        file = self.earlier or self.source
        holder, self._anchors = _Unit(file, [file.root]), "" if self.earlier else file.text
        for _ in range(2 if self.earlier and any(each.needs for each in self.source.root.walk()) else 1):
            self.notes.clear()
            self._anchors = self._group((), self.source.root, file.root if self.earlier else None, holder)[0][1]
        text = file.text[: file.root.start] + self._anchors + file.text[file.root.end :]
        return text if file.text.startswith("\n") else text.lstrip("\n")


def _known(source: dict[str, str], earlier: list[dict[str, Any]]) -> dict[str, str]:
    """The texts that people have translated before. A list's items are found wherever they have moved."""
    known = {}
    for old in earlier:
        translated = {name: text for name, text in old["source"].items() if name in old["translation"]}
        by_text = {text: old["translation"][name] for name, text in translated.items() if "[" not in name}
        for name, text in source.items():
            if translated.get(name) == text or text in by_text:
                known[name] = old["translation"][name] if translated.get(name) == text else by_text[text]
    return known


def _indented(written: list[tuple[str, str]], like: str) -> list[tuple[str, str]]:
    """Members, moved to the indentation of the one with this lead."""

    def moved(lead: str, text: str) -> tuple[str, str]:
        old, new = margin(lead), margin(like)
        if old == new or not (old.startswith("\n") and new.startswith("\n")):
            return lead, text
        return lead.replace(old, new), text.replace(old, new)

    return [moved(*each) for each in written]


def _in_language(syntax: Syntax, text: str, name: str, language: str | None) -> AppFile:
    """The file, naming this language wherever it names one."""
    if not (locale := (file := syntax.read(text, name)).locale) or (language and locale.text == language):
        return file
    if not language and locale.text and not syntax.is_bilingual:
        raise InputError(f"{name} names its language, and the model names no target language to put there.")
    edits = [(locale.inner, locale.inner_end, locale.write(language))] if language else []
    return syntax.read(spliced(text, 0, len(text), edits), name)


def read_keyed(format: str, text: str, context: Context) -> Document:
    syntax, name, (_, language) = syntax_of(format), context.name, context.languages
    newline = Document(context.earlier.text if context.earlier else text).newline
    wholes = [each.replace("\r\n", "\n") for each in (text, *([context.earlier.text] if context.earlier else ()))]
    text, lines = wholes[0], syntax.lines(wholes[0], name)
    if fault := context.mismatch((syntax.source_language(text, name), None)):
        raise InputError(f"{name}: {fault}")
    source = _in_language(syntax, syntax.sources(text, name, context.languages), name, language)
    given = earlier = None
    if syntax.is_bilingual:
        declared = syntax.read(translations := syntax.translations(text, name, language), name).language
        if not contradicts([declared], [language]):
            given = earlier = _in_language(syntax, translations, name, declared or language)
    if context.earlier:
        name = context.earlier.name
        earlier = syntax.read(syntax.translations(wholes[-1], name, language), name)
        if fault := context.mismatch((None, earlier.language)):
            raise InputError(f"{name}: {fault}")
        if source.locale and ("",) in source.units and earlier.root.children and not earlier.locale:
            raise InputError(f"{name} must have its language as its only top key, as the input has. Correct it.")
    if earlier and earlier.text.endswith("/>", 0, earlier.root.inner) and not earlier.root.children:
        earlier = None  # `<resources/>` has no place for a member
    update = _Update(syntax, source, earlier, context)

    def peoples_work(output: str) -> object:
        units = syntax.read(syntax.translations(output, name, language), name).units if output else {}
        return {keys: texts(units.get(keys, [])) for keys in update.kept.keys() - update.imported.keys()}

    def written() -> str:
        translations = update.written()
        return syntax.joined(translations, update.notes, wholes, language).replace("\n", newline)

    document = Document(wholes[-1] if earlier else "", lambda output: peoples_work(output.replace("\r\n", "\n")))
    for keys, unit in source.units.items():
        if unit[-1].kind == "message" and texts(unit):
            document.has_messages = True
            update.decide(keys, given, document, lines.get(keys, 1))
    for keys, lost in update.replaced.items():
        document.warnings += [f"{name}: the source of {record_key(keys)} has changed. Its translation was {lost[0]!r}."]
    document.edit(0, len(document.text), written)
    if syntax.has_record:
        current = set(map(record_key, [*source.units, *(earlier.units if earlier else ())]))
        document.record = lambda: {
            key: each for key, each in update.record.items() if key in current or "earlier" in each
        }
    return document
