"""Android's string resources, and Qt's translation sources."""

from collections.abc import Iterator, Sequence
from functools import partial
from xml.sax.saxutils import escape

import regex

from ...runtime.errors import InputError, whole_text
from ..languages import Languages, contradicts, primary
from ..plurals import whole_number_forms
from ..tree import Node
from ..xml import NOT_XML, indent, parse_xml, start_tag
from .in_json import PRINTF
from .in_lines import escaped, unescaped
from .members import AppFile, Member, Syntax, margin, spliced

_ANDROID_SYNTAX = regex.compile(r'(?s)\\.|"|[ \t\n]+')
# How many plural forms Qt has, where CLDR has another number.
_QT_FORMS = {"tr": 1, "hu": 1, "fa": 1, "vi": 1, "he": 2, "ga": 3, "mk": 3, "mt": 4, "cy": 5}


def _root(text: str, name: str, element: str) -> Node:
    if not (root := parse_xml(text, name).child(element)):
        raise InputError(f"{name} has no <{element}> element. Check --format.")
    return root


def _member(key: str, node: Node) -> Member:
    return Member(key, node.start, node.inner, node.inner_end, node.end)


def _group(key: str, node: Node, children: list[Member]) -> Member:
    return Member(key, node.start, node.inner, node.inner, node.end, "group", children=children)


def _content(node: Node | None) -> str:
    return "".join(each.text or "" for each in node.walk()) if node else ""


def _android_text(text: str, markup: dict[str, str], is_cdata: bool) -> str:
    """`markup` has the source's elements. Anything else that looks like one is text."""
    pieces = regex.split(r"(\L<markup>)", text, markup=list(markup)) if markup else [text]
    for index, piece in enumerate(pieces):
        piece = escaped(piece, "'\"")
        piece = regex.sub(rf"(?<= ) |{NOT_XML.pattern}", lambda match: f"\\u{ord(match[0]):04x}", piece)
        piece = f"<![CDATA[{piece.replace(']]>', ']]]]><![CDATA[>')}]]>" if is_cdata else escape(piece)
        pieces[index] = markup[pieces[index]] if index % 2 else piece
    text = regex.sub(r"(?<=^|^<!\[CDATA\[) | (?=$|\]\]>$)", r"\\u0020", "".join(pieces))
    return regex.sub(r"(?<=^|^<!\[CDATA\[)[@?]", r"\\\g<0>", text)


def _android_value(text: str, key: str, node: Node, name: str) -> Member:
    member, markup, kept, is_quoted = _member(key, node), dict[str, str](), list[str](), False

    def read(match: regex.Match[str]) -> str:
        """White space is joined, except between double quotes."""
        nonlocal is_quoted
        is_quoted ^= match[0] == '"'
        return "" if match[0] == '"' else match[0] if is_quoted or match[0][0] == "\\" else " "

    def pieces(parent: Node) -> Iterator[str]:
        for child in parent.children:
            if not child.name:
                yield child.text or ""
            elif child.name == "g" and _content(child):  # `<xliff:g>` marks what is not to be translated
                yield _content(child)
                kept.append(unescaped(_content(child)).strip())
                markup[kept[-1]] = text[child.start : child.end]
            else:
                tags = text[child.start : child.inner], text[child.inner_end : child.end]
                markup.update({tag: tag for tag in tags if tag})
                yield from (escaped(tags[0], '"'), *pieces(child), tags[1])

    if (raw := "".join(pieces(node)).strip(" \t\n")).startswith(("@", "?")):  # it names another resource
        member.kind = "private"
        return member
    member.text, member.kept = whole_text(unescaped(_ANDROID_SYNTAX.sub(read, raw)), name), list(filter(None, kept))
    is_cdata = not markup and text[node.inner : node.inner_end].lstrip().startswith("<![CDATA[")
    markup.pop("", None)
    member.write = partial(_android_text, markup=markup, is_cdata=is_cdata)
    return member


class Android(Syntax):
    comment, trailing = "<!-- {} -->", r"<!--(?:(?!-->).)*-->"

    def directives(self, text: str) -> list[str]:
        return ["java-printf"] if PRINTF.search(text) else []

    def parse(self, text: str, name: str) -> AppFile:
        root, members = _root(text, name, "resources"), []
        for node in (node for node in root.children if node.name):
            key = ":".join(filter(None, [node.attributes.get("name"), node.attributes.get("product")]))
            if node.name == "string":
                member = _android_value(text, key, node, name)
            else:
                member = _member(f"{key} ({node.name})", node)
                for index, item in enumerate(node.find_all("item")):
                    form = item.attributes.get("quantity", "")
                    member.children.append(_android_value(text, "" if form else str(index), item, name))
                    member.children[-1].form = form
            has_text = node.name in ("string", "plurals", "string-array") and any(each.text for each in member.walk())
            if node.inherited("translatable") == "false" or (node.has_text and not has_text):
                member.kind = "private"
            members.append(member)
        return AppFile(text, _group("", root, members))


def _qt_text(text: str) -> str:
    return escape(NOT_XML.sub("\ufffd", text), {'"': "&quot;", "'": "&apos;", "\r": "&#13;"})


def _qt_value(key: str, node: Node) -> Member:
    member = _member(key, node)
    member.text, member.write = _content(node), _qt_text
    return member


def _qt_message(node: Node) -> Member:
    """It begins at its `<translation>`. The source, places and comments before that are its lead."""
    parts = node.attributes.get("id"), _content(node.child("source")), _content(node.child("comment"))
    if not (translation := node.child("translation")):
        return Member("\x04".join(filter(None, parts)), node.inner_end, node.inner_end, node.inner_end, node.end)
    member, state = _qt_value("\x04".join(filter(None, parts)), translation), translation.attributes.get("type")
    member.end, member.is_needed, member.is_reviewed = node.end, True, state is None
    member.is_stale = state == "unfinished" and node.child("oldsource") is not None
    if forms := [_qt_value("", form) for form in translation.find_all("numerusform")]:
        member.text, member.children = None, forms
        for index, form in enumerate(forms):
            form.key = f"[{index}]"
    if state in ("vanished", "obsolete"):
        member.kind = "private"
    return member


class Qt(Syntax):
    comment, markup = "<translatorcomment>{}</translatorcomment>", "&&"
    has_accelerators, is_bilingual, has_record, falls_back = True, True, False, True

    def directives(self, text: str) -> list[str]:
        return ["qt"]

    def parse(self, text: str, name: str) -> AppFile:
        root, contexts = _root(text, name, "TS"), []
        for node in root.find_all("context"):
            title = node.child("name")
            contexts.append(_group(_content(title), node, [*map(_qt_message, node.find_all("message"))]))
            contexts[-1].inner = contexts[-1].inner_end = title.end if title else node.inner
        locale = Member("", root.start, root.start, root.inner, root.inner, text=root.attributes.get("language"))
        locale.write = lambda code: start_tag(text, root, {"language": code})
        return AppFile(text, _group("", root, contexts), locale)

    def source_language(self, text: str, name: str) -> str | None:
        return _root(text, name, "TS").attributes.get("sourcelanguage")

    def sources(self, text: str, name: str, languages: Languages) -> str:
        """Each translation is unfinished, and is a copy of its source."""
        root, language, edits = _root(text, name, "TS"), languages[1] or "", []
        count = _QT_FORMS.get(primary(language)) or len(whole_number_forms(language)) or 2
        is_target = root.attributes.get("language") and not contradicts([root.attributes["language"]], [language])
        for message in root.find_all("message"):
            source, old = message.child("source"), message.child("translation")
            if not source or (old and old.attributes.get("type") in ("vanished", "obsolete")):
                continue
            new, before = _qt_text(_content(source)), indent(text, source)
            if message.attributes.get("numerus") == "yes":
                given = len(list(message.find_all("numerusform"))) if is_target else 0  # lupdate knows best
                new = f"{before}    <numerusform>{new}</numerusform>" * (given or count) + before
            new = f'<translation type="unfinished">{new}</translation>'
            edits.append((old.start, old.end, new) if old else (source.end, source.end, before + new))
        return spliced(text, 0, len(text), edits)

    def annotated(self, lead: str, old: regex.Pattern[str], notes: Sequence[str]) -> str:
        """Qt Linguist shows one comment for the translator, so notes are lines of it."""
        found = regex.search(r"(?s)<translatorcomment>(.*?)</translatorcomment>\s*", lead)
        given = found[1].split("\n") if found else []
        if (lines := [*(line for line in given if not old.match(line)), *map(_qt_text, notes)]) == given:
            return lead
        lead = lead.replace(found[0], "") if found else lead
        return lead + self.comment.format("\n".join(lines)) + margin(lead) if lines else lead
