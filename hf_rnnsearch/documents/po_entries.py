"""Reads and writes the entries of a PO file, and merges them with those of an earlier output as `msgmerge` does."""

from dataclasses import replace

from babel.messages.pofile import escape, normalize

from ..data.po import Entry, header_fields, parse_po
from .document import Context, Document, Earlier
from .drafts import NOTE_LINE
from .merging import Keyed, Match, State, match_messages

_FROM_THE_SOURCE = "#.", "#:"  # the programmer's comments, and references
_MARKS = *_FROM_THE_SOURCE, "#,", "#|"  # of all comments but the translator's


def read_entries(text: str, context: Context) -> list[Entry]:
    entries, seen = parse_po(text, context.name), dict[object, int]()
    for entry in (entry for entry in entries if not entry.is_obsolete):
        if seen.setdefault(entry.key, entry.line) != entry.line:
            problem = f"this message is also on line {seen[entry.key]}. Merge them with msguniq."
            raise context.refuse(entry.line, problem)
        if entry.is_header and (fault := context.mismatch((None, header_fields([entry]).get("Language")))):
            raise context.refuse(entry.line, fault)
    return entries


def header_of(entries: list[Entry]) -> Entry:
    """The first header, or else an empty one at the file's start."""
    empty = Entry(0, lines={"msgid": ['msgid ""'], "msgstr": ['msgstr ""']}, texts={"msgid": "", "msgstr": ""})
    return next((entry for entry in entries if entry.is_header), empty)


def entry_text(entry: Entry, newline: str) -> str:
    mark = "#~ " if entry.is_obsolete else ""
    return newline.join([*entry.comments, *(mark + line for lines in entry.lines.values() for line in lines)])


def with_forms(entry: Entry, forms: dict[int, str]) -> Entry:
    """The entry with just these translations. One that it has already keeps its lines."""
    is_plural = "msgid_plural" in entry.texts
    texts = {name: text for name, text in entry.texts.items() if not name.startswith("msgstr")}
    texts |= {f"msgstr[{number}]" if is_plural else "msgstr": forms[number] for number in sorted(forms)}
    lines = {
        name: entry.lines[name] if entry.texts.get(name) == text else f"{name} {normalize(text, width=79)}".split("\n")
        for name, text in texts.items()
    }
    return replace(entry, texts=texts, lines=lines)


def as_fuzzy(entry: Entry) -> Entry:
    if "fuzzy" in entry.flags:
        return entry
    comments = list(entry.comments)
    place = next((n for n, line in enumerate(comments) if line.lstrip().startswith(("#,", "#|"))), len(comments))
    if place < len(comments) and comments[place].lstrip().startswith("#,"):
        comments[place] = comments[place].replace("#,", "#, fuzzy,", 1)
    else:
        comments.insert(place, "#, fuzzy")
    return replace(entry, comments=comments)


def with_note(entry: Entry, note: str | None) -> Entry:
    """The entry with this note on its draft, and no other. It is a translator's comment, which `msgmerge` keeps."""
    comments = [line for line in entry.comments if not NOTE_LINE.search(line)]
    if note:
        place = next((n for n, line in enumerate(comments) if line.lstrip().startswith(_MARKS)), len(comments))
        comments.insert(place, f"# {note}")
    return replace(entry, comments=comments)


def is_stale(entry: Entry) -> bool:
    """Whether it names the older source that its translation is of, as `msgmerge --previous` leaves it."""
    return bool(_comments(entry, "#|"))


def emptied(entry: Entry, is_a_persons: bool) -> Entry:
    """The entry without its translation. A person's is kept in a comment."""
    comments = [line for line in with_note(entry, None).comments if not line.strip().startswith(("#,", "#|"))]
    if is_a_persons:
        place = next((n for n, line in enumerate(comments) if line.lstrip().startswith(_MARKS)), len(comments))
        comments[place:place] = [f"# Earlier translation: {escape(text)}" for text in entry.forms.values()]
    if flags := [flag for flag in entry.flags if flag != "fuzzy"]:
        comments.append(f"#, {', '.join(flags)}")
    return replace(with_forms(entry, dict.fromkeys(entry.forms, "")), comments=comments)


def _comments(entry: Entry, *marks: str) -> list[str]:
    """The comments that begin with one of the `marks`. Without `marks`, the translator's comments."""
    lines = [line.strip().replace("#~|", "#|", 1) for line in entry.comments if line.strip()]
    if marks:
        return [line for line in lines if line.startswith(marks)]
    return [line for line in lines if not line.startswith(_MARKS)]


def _merged(match: Match[Entry]) -> Entry:
    """The translation, its state and the translator's comments are the earlier entry's. The rest is the input's."""
    entry, earlier, outcome = match
    if earlier is None:
        return entry
    translated = earlier if outcome in ("kept", "changed") else entry
    forms = {n: text for n, text in translated.forms.items() if n == 0 or "msgid_plural" in entry.texts}
    notes = _comments(earlier) + [line for line in _comments(entry) if line not in _comments(earlier)]
    notes = [line for line in notes if not NOTE_LINE.search(line) or line in _comments(translated)]
    notes += [f"# Earlier translation: {escape(text)}" for text in earlier.forms.values() if text not in forms.values()]
    flags = ["fuzzy"] if outcome == "changed" or "fuzzy" in translated.flags else []
    flags += [flag for flag in entry.flags if flag != "fuzzy"]
    flags += [flag for flag in earlier.flags if flag not in (*flags, "fuzzy") and not flag.endswith("-format")]
    comments = [*notes, *_comments(entry, *_FROM_THE_SOURCE), *([f"#, {', '.join(flags)}"] if flags else [])]
    if outcome == "changed":
        sources = (name for name in earlier.lines if not name.startswith("msgstr"))
        comments += [f"#| {line}" for name in sources for line in earlier.lines[name]]
    else:
        comments += _comments(translated, "#|")
    merged = replace(earlier if outcome == "kept" else entry, comments=comments, is_obsolete=False)
    return with_forms(merged, forms or {0: ""}) if outcome == "changed" else merged


def _keyed(entry: Entry) -> Keyed[Entry]:
    state = State.EMPTY if not entry.forms else State.DRAFT if "fuzzy" in entry.flags else State.REVIEWED
    return Keyed(entry, entry.key, entry.source, state)


def _as_obsolete(entry: Entry) -> Entry:
    previous = [f"#~{line[1:]}" for line in _comments(entry, "#|")]
    return replace(entry, comments=[*_comments(entry), *_comments(entry, "#.", "#,"), *previous], is_obsolete=True)


def merge_po(entries: list[Entry], context: Context, earlier: Earlier) -> str:
    """The input's messages with their earlier translations, under the earlier header, and then the obsolete ones."""
    old = read_entries(earlier.text, context.for_file(earlier.name, (None, header_fields(entries).get("Language"))))
    messages = [_keyed(entry) for entry in entries if entry.is_message]
    candidates = sorted((entry for entry in old if not entry.is_header), key=lambda entry: entry.is_obsolete)
    matches, gone = match_messages(messages, [_keyed(entry) for entry in candidates])
    obsolete = [message.entry for message in gone if message.state or _comments(message.entry)]
    known = {entry.key for entry in obsolete} | {message.key for message in messages}
    obsolete += [entry for entry in entries if entry.is_obsolete and entry.key not in known]
    merged = header_of(old + entries), *map(_merged, matches), *map(_as_obsolete, obsolete)
    newline, last_comments = Document(earlier.text).newline, earlier.text[old[-1].end if old else 0 :]
    parts = [*(entry_text(entry, newline) for entry in merged), last_comments]
    return (newline * 2).join(filter(None, map(str.strip, parts))) + newline
