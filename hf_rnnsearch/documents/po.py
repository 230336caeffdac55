"""PO and POT: each empty `msgstr` is filled in, and its entry marked fuzzy."""

import gettext
from contextlib import suppress
from functools import partial

import regex
from babel.messages.plurals import PLURALS

from ..data.drafts import standing
from ..data.languages import primary
from ..data.plurals import NUMBERS, SELDOM
from ..data.po import Entry, header_fields
from .document import Context, Document
from .drafts import NOTE_LINE, draft_note
from .messages import Message, directives
from .po_entries import (
    as_fuzzy,
    emptied,
    entry_text,
    header_of,
    is_stale,
    merge_po,
    read_entries,
    with_forms,
    with_note,
)

_UTF_8 = regex.compile(r"(?i)charset *= *utf-?8\b")
_FORM_COUNT = regex.compile(r"nplurals\s*=\s*(\d+)")


def _suits(singular: str, plural: str, kinds: list[str], numbers: int) -> bool:
    """Whether the form for one, which serves so many `numbers`, may have the singular's directives."""
    for kind in kinds or ["c"]:
        (ordered, named), (all_ordered, all_named) = directives(singular, kind), directives(plural, kind)
        may_stop_early = kind != "python" and ordered == all_ordered[: len(ordered)]
        is_subset = (ordered == all_ordered or may_stop_early) and named <= all_named
        if (ordered, named) != (all_ordered, all_named) and (numbers > SELDOM or not is_subset):
            return False
    return True


def _usual_plural_rule(language: str) -> str:
    """CLDR's, less the form for round millions that it gives French or Spanish and gettext does not."""
    if not (rule := PLURALS.get(language.replace("-", "_")) or PLURALS.get(primary(language))):
        return ""
    form = gettext.c2py(rule[1])
    for simpler in ("(n != 1)", "(n > 1)"):
        if [form(n) != form(1) for n in NUMBERS] == list(map(gettext.c2py(simpler), NUMBERS)):
            rule = (2, simpler) if len(set(map(form, NUMBERS))) == 2 else rule
    return f"nplurals={rule[0]}; plural={rule[1]};"


def _plural_forms(fields: dict[str, str], context: Context, line: int) -> tuple[int, int, int]:
    """How many forms there are, which is for one, and how many numbers up to 1,000 that serves.

    If the header's `fields` have no rule, they are given the language's usual one.
    """
    if not (count := _FORM_COUNT.search(fields.get("Plural-Forms", ""))):
        fields["Plural-Forms"] = _usual_plural_rule(fields.get("Language", ""))
        if not (count := _FORM_COUNT.search(fields["Plural-Forms"])):
            raise context.refuse(line, "a plural, but no Plural-Forms in the header. Add it.")
    expression = regex.search(r"plural\s*=([^;]+)", count.string)
    with suppress(ValueError, ArithmeticError):
        forms = list(map(gettext.c2py(expression[1].strip() if expression else ""), NUMBERS))
        if max(forms) < int(count[1]) < 100:
            return int(count[1]), forms[1], forms.count(forms[1])
    raise context.refuse(line, f"the header's Plural-Forms, {count.string!r}, cannot be used. Correct it.")


def _drafted(entry: Entry, messages: dict[int, Message], newline: str) -> str:
    drafts = {number: text for number, message in messages.items() if (text := message.translation())}
    if drafts and len(drafts) == len(messages):
        note = draft_note(entry.source, drafts, [message.segment for message in messages.values()])
        entry = as_fuzzy(with_note(with_forms(entry, entry.forms | drafts), note))
    return entry_text(entry, newline)


def _renewed(entry: Entry, redraft: bool) -> Entry:
    """The entry without a translation that is to be drafted again, and without a note that no longer applies."""
    note = "\n".join(entry.comments)
    if "fuzzy" not in entry.flags or not entry.forms:
        return with_note(entry, None) if NOTE_LINE.search(note) else entry
    found = standing(note, entry.source, entry.forms)
    if found == "old draft" or (found == "draft" and redraft):
        return emptied(entry, is_a_persons=False)
    return (
        emptied(entry, is_a_persons=True)
        if found == "stale" or (is_stale(entry) and not NOTE_LINE.search(note))
        else entry
    )


def _with_fields(header: Entry, fields: dict[str, str]) -> Entry:
    text = header.forms.get(0, "")
    for name, value in fields.items():
        if value != header_fields([header]).get(name):
            field = f"{name}: {value}\n"
            text, found = regex.subn(f"(?m)^{name}:.*\n?", field.replace("\\", ""), text)
            if not found:
                text += f"\n{field}" if text and not text.endswith("\n") else field
    return with_forms(header, {0: text})


def _structure(text: str, context: Context) -> list[object]:
    messages = (entry for entry in read_entries(text, context) if entry.is_message)
    return [(entry.key, entry.source, entry.formats) for entry in messages]


def read_po(text: str, context: Context) -> Document:
    entries = given = read_entries(text, context)
    if context.earlier:
        entries = read_entries(text := merge_po(given, context, context.earlier), context)
    lines = {entry.key: entry.line for entry in given if entry.is_message}
    document, fields, plurals = Document(text, partial(_structure, context=context)), header_fields(entries), None
    # A template lacks what a translation needs. The output is UTF-8, whatever the input was.
    if not _UTF_8.search(fields.get("Content-Type", "")):
        fields["Content-Type"] = "text/plain; charset=UTF-8"
    if language := context.languages[1]:
        fields.setdefault("Language", language.replace("-", "_"))

    for found in (entry for entry in entries if entry.is_message):
        entry, document.has_messages = _renewed(found, context.redraft), True
        line, (singular, plural), messages = lines[entry.key], entry.source, {}
        sources = [singular]
        if plural is not None:
            count, one, numbers = plurals = plurals or _plural_forms(fields, context, line)
            has_singular = count > 1 and _suits(singular, plural, entry.formats, numbers)
            sources = [singular if has_singular and number == one else plural for number in range(count)]
        for number, source in enumerate(sources):
            if source and number not in entry.forms:
                (segment := document.segment(line)).context = entry.context
                messages[number] = Message(source, entry.formats, segment, context)
        if messages or entry is not found:
            document.edit(entry.start, entry.end, partial(_drafted, entry, messages, document.newline))

    if document.segments or not text.isascii():
        header = header_of(entries)
        written = entry_text(_with_fields(header, fields), document.newline)
        document.edit(header.start, header.end, written if header in entries else written + document.newline * 2)
    return document
