"""A memory answers a message by its context, whichever formats the two are in."""

import re

import pytest

from hf_rnnsearch import translate_document
from tests.documents.test_formats import XLIFF_1, XLIFF_2
from tests.documents.translators import translator_with

SIDES = "<source>Open</source><target>{1}</target>"
MSGCTXT = '<context-group><context context-type="x-gettext-msgctxt">{0}</context></context-group>'
FILES = [
    ("po", "{}", 'msgctxt "{0}"\nmsgid "Open"\nmsgstr "{1}"\n\n'),
    ("xliff", XLIFF_1, f'<trans-unit id="{{0}}">{SIDES}</trans-unit>'),
    ("xliff", XLIFF_1, f'<trans-unit id="1" resname="{{0}}">{SIDES}</trans-unit>'),
    ("xliff", XLIFF_1, f'<trans-unit id="a">{SIDES}{MSGCTXT}</trans-unit>'),
    (
        "xliff",
        XLIFF_2.replace('{}><file id="f"><unit id="u">{}</unit>', "><file>{}"),
        f'<unit id="a"><notes><note category="meaning">{{0}}</note></notes><segment>{SIDES}</segment></unit>',
    ),
    (
        "tmx",
        "<tmx>{}</tmx>",
        '<tu><prop type="x-context">{0}</prop>'
        '<tuv lang="en"><seg>Open</seg></tuv><tuv lang="fr"><seg>{1}</seg></tuv></tu>',
    ),
]


def translated(memory, file, remembered, asked, tmp_path):
    (path := tmp_path / f"a.{memory[0]}").write_text(
        memory[1].format("".join(memory[2].format(*e) for e in remembered))
    )
    (translator := translator_with()).use_references(None, path)
    text = file[1].format("".join(file[2].format(context, "") for context in asked))
    return re.findall(r"Ouv\w+", translate_document(translator, text.replace('msgctxt ""\n', ""), file[0]))


@pytest.mark.parametrize("memory", FILES)
@pytest.mark.parametrize("file", FILES[:-1])
def test_the_verb_and_the_state_stay_apart(memory, file, tmp_path):
    remembered = [("verb", "Ouvrir"), ("state", "Ouvert"), ("menu", "Ouvrir")]
    assert translated(memory, file, remembered, ["state", "verb", "other"], tmp_path) == ["Ouvert", "Ouvrir", "Ouvrir"]


def test_a_message_without_a_context_prefers_an_entry_without_one(tmp_path):
    remembered = [("", "Ouvrir"), ("state", "Ouvert"), ("door", "Ouvert")]
    assert translated(FILES[0], FILES[0], remembered, [""], tmp_path) == ["Ouvrir"]


@pytest.mark.parametrize(
    ("text", "memory", "expected"),
    [
        ("Hit **Save** or `q`.", {"Hit **Save** or `q`": "Tape `q` ou **Garder**"}, "Tape `q` ou **Garder**."),
        ("See [the map](m.md)", {"See [the map](m.md)": "Vois [le plan](m.md)"}, "Vois [le plan](m.md)"),
        ("## *Good night*", {"Good night": "Dors bien"}, "## *Dors bien*"),
        ("Hit **Save** now", {"Hit Save now": "Tape Garder ici", "Save": "Garder"}, "Tape **Garder** ici"),
        ("A dog. Ask *Tom* now.", {"Ask Tom now.": "Vois Tom ici."}, "A chien. Vois *Tom* ici."),
        ("a **red** dog", {"a red dog": "un setter"}, "a **rouge** chien"),
        ("a **red** dog", {"a **red** dog": "un setter"}, "a **rouge** chien"),
    ],
)
def test_the_memory_serves_markdown_where_it_shows_the_place_of_the_markup(text, memory, expected):
    (translator := translator_with()).use_references(None, memory)
    assert translate_document(translator, text, "markdown") == expected
