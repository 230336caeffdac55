"""PO and POT: each empty `msgstr` is filled in, and its entry marked fuzzy."""

import gettext
from contextlib import suppress
from functools import partial

import regex
from babel.messages.plurals import PLURALS

from ..data.languages import primary
from ..data.po import Entry, header_fields, parse_po
from .document import Context, Document
from .messages import Message, directives
from .po_entries import as_fuzzy, entry_text, merge_entries, with_forms

_UTF_8 = regex.compile(r"(?i)charset *= *utf-?8\b")
_NUMBERS = range(1001)  # by which a plural rule is judged
_SELDOM = 5  # of those numbers. A form for more of them must keep the plural's placeholders


def _suits(singular: str, plural: str, kinds: list[str], numbers: int) -> bool:
    """Whether the form for one, which serves so many `numbers`, may have the singular's directives."""
    for kind in kinds or ["c"]:
        (ordered, named), (all_ordered, all_named) = directives(singular, kind), directives(plural, kind)
        may_stop_early = kind != "python" and ordered == all_ordered[: len(ordered)]
        is_subset = (ordered == all_ordered or may_stop_early) and named <= all_named
        if (ordered, named) != (all_ordered, all_named) and (numbers > _SELDOM or not is_subset):
            return False
    return True


def _usual_plural_rule(language: str) -> str | None:
    """CLDR's, less the form for round millions that it gives French or Spanish and gettext does not."""
    if not (rule := PLURALS.get(language.replace("-", "_")) or PLURALS.get(primary(language))):
        return None
    form = gettext.c2py(rule[1])
    for simpler in ("(n != 1)", "(n > 1)"):
        if [form(n) != form(1) for n in _NUMBERS] == list(map(gettext.c2py(simpler), _NUMBERS)):
            rule = (2, simpler) if len(set(map(form, _NUMBERS))) == 2 else rule
    return f"nplurals={rule[0]}; plural={rule[1]};"


class _Reader:
    def __init__(self, document: Document, context: Context, header: dict[str, str]) -> None:
        self.document, self.context, self.header = document, context, header
        self.missing: dict[str, str] = {}  # what the header must be given
        self._plurals: tuple[int, int, int] | None = None

    def _plural_rule(self, line: int) -> tuple[int, int, int]:
        """How many forms there are, which is for one, and how many numbers up to 1,000 that serves."""
        rule = self.header.get("Plural-Forms", "")
        if not regex.search(r"nplurals\s*=\s*\d", rule):
            if not (usual := _usual_plural_rule(self.header.get("Language") or self.context.languages[1] or "")):
                raise self.context.refuse(line, "a plural, but no Plural-Forms in the header. Add it.")
            rule = self.missing["Plural-Forms"] = usual
        count, expression = regex.search(r"nplurals\s*=\s*(\d+)", rule)[1], regex.search(r"plural\s*=([^;]+)", rule)
        with suppress(ValueError, ArithmeticError):
            forms = list(map(gettext.c2py(expression[1].strip() if expression else ""), _NUMBERS))
            if max(forms) < int(count) < 100:
                return int(count), forms[1], forms.count(forms[1])
        raise self.context.refuse(line, f"the header's Plural-Forms, {rule!r}, cannot be used. Correct it.")

    def messages(self, entry: Entry) -> dict[int, Message]:
        """What to translate for each form that is empty."""
        formats = (flag for flag in entry.flags if flag.endswith("-format") and not flag.startswith("no-"))
        kinds, (singular, plural) = [flag.removesuffix("-format") for flag in formats], entry.source
        sources = [singular]
        if plural is not None:
            count, one, numbers = self._plurals = self._plurals or self._plural_rule(entry.line)
            has_singular = count > 1 and _suits(singular, plural, kinds, numbers)
            sources = [singular if has_singular and number == one else plural for number in range(count)]
        empty = {number: source for number, source in enumerate(sources) if source and number not in entry.forms}
        messages = {
            source: Message(source, kinds, entry.line, self.document, self.context)
            for source in dict.fromkeys(empty.values())
        }
        for message in messages.values():
            message.segment.context = entry.context
        return {number: messages[source] for number, source in empty.items()}

    def drafted(self, entry: Entry, messages: dict[int, Message]) -> str:
        drafts = {number: text for number, message in messages.items() if (text := message.translation())}
        if messages and len(drafts) == len(messages):
            entry = as_fuzzy(with_forms(entry, entry.forms | drafts))
        return entry_text(entry, self.document.newline)

    def mended(self, header: Entry) -> Entry:
        """A template lacks what a translation needs. The output is UTF-8, whatever the input was."""
        fields, text = dict(self.missing), header.forms.get(0, "")
        if not _UTF_8.search(self.header.get("Content-Type", "")):
            fields["Content-Type"] = "text/plain; charset=UTF-8"
        if "Language" not in self.header and self.context.languages[1]:
            fields["Language"] = self.context.languages[1].replace("-", "_")
        for name, value in fields.items():
            field = f"{name}: {value}\n"
            text, found = regex.subn(f"(?m)^{name}:.*\n?", field.replace("\\", ""), text)
            if not found:
                text += f"\n{field}" if text and not text.endswith("\n") else field
        return with_forms(header, {0: text})


def _entries(text: str, context: Context) -> list[Entry]:
    entries, seen = parse_po(text, context.name), dict[object, int]()
    for entry in (entry for entry in entries if not entry.is_obsolete):
        if seen.setdefault(entry.key, entry.line) != entry.line:
            problem = f"this message is also on line {seen[entry.key]}. Merge them with msguniq."
            raise context.refuse(entry.line, problem)
        if entry.is_header and (fault := context.mismatch((None, header_fields([entry]).get("Language")))):
            raise context.refuse(entry.line, fault)
    return entries


def _structure(text: str, context: Context) -> list[object]:
    messages = (entry for entry in _entries(text, context) if not entry.is_obsolete and not entry.is_header)
    return [(entry.key, entry.source, {flag for flag in entry.flags if flag.endswith("-format")}) for entry in messages]


def _read_merged(document: Document, entries: list[Entry], context: Context, earlier: Context, text: str) -> None:
    """The whole file is written anew, under the header of the earlier output, whose `text` this is."""
    languages = context.languages[0], context.languages[1] or header_fields(entries).get("Language")
    old = _entries(text, earlier._replace(languages=languages))
    header = next(entry for entry in (*old, *entries, *_no_header()) if entry.is_header)
    reader, newline = _Reader(document, context, header_fields([header])), Document(text).newline
    document.newline = newline
    merged, obsolete = merge_entries(entries, old)
    drafts = [(entry, reader.messages(entry)) for entry in merged]

    def written() -> str:
        parts = [entry_text(reader.mended(header), newline), *(reader.drafted(*draft) for draft in drafts)]
        parts += [entry_text(entry, newline) for entry in obsolete]
        parts.append(text[old[-1].end if old else 0 :])  # comments after the last entry
        return (newline * 2).join(filter(None, map(str.strip, parts))) + newline

    document.edit(0, len(document.text), written)


def _no_header() -> list[Entry]:
    return parse_po('msgid ""\nmsgstr ""', "")


def read_po(text: str, context: Context) -> Document:
    document, entries = Document(text, partial(_structure, context=context)), _entries(text, context)
    if context.earlier:
        _read_merged(document, entries, context, context._replace(name=context.earlier.name), context.earlier.text)
        return document
    reader, newline = _Reader(document, context, header_fields(entries)), document.newline
    for entry in entries:
        if not entry.is_obsolete and (messages := reader.messages(entry)):
            document.edit(entry.start, entry.end, partial(reader.drafted, entry, messages))
    if document.segments or not (text.isascii() or _UTF_8.search(text)):
        header = next(entry for entry in (*entries, *_no_header()) if entry.is_header)
        written = entry_text(reader.mended(header), newline)
        if header in entries:
            document.edit(header.start, header.end, lambda: written)
        else:
            document.edit(0, 0, lambda: written + newline * 2)
    return document
