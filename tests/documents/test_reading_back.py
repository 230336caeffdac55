"""A translation that would change a document's structure is not written, and the others are."""

import re

import pytest

from hf_rnnsearch import InputError, translate_document, translate_file
from hf_rnnsearch.documents.document import Document
from hf_rnnsearch.documents.formats import format_of
from hf_rnnsearch.documents.reading_back import fill
from hf_rnnsearch.text.marks import INLINE_TAG
from tests.documents.test_formats import CUE, FRENCH, XLIFF_1, XLIFF_2
from tests.documents.translators import rewriting, translator_with


def arranged(pattern):
    """Writes the `pattern`, in which `{0}` is a segment's first tag."""
    return rewriting(lambda text: pattern.format(*(tag[0] for tag in INLINE_TAG.finditer(text))))


FIXED = '<ph id="1" canReorder="firstNo"/> a <ph id="2" canReorder="no"/> b <ph id="3"/>'
FIXED = XLIFF_2.format(' trgLang="fr"', f"<segment><source>{FIXED}</source></segment>")


@pytest.mark.parametrize(
    ("format", "text", "good", "bad"),
    [
        ("html", "<p>a <a href=x>dog</a>", "{0}un{1} chien", "un chien{0}.{1}"),
        ("html", "<p><b>a <i>red</i></b> dog", "un {0}{1}x{2} y{3}", "{0}x{3} {1}y{2}"),
        ("html", "<p>{% if a %}a{% endif %} dog", "{0}un{1} chien", "{1}un{0} chien"),
        ("markdown", "a [dog](x)", "{0}un{1} chien", "un chien {0}{1}"),
        ("xliff", FIXED, "{2} x {0} y {1}", "{1} x {0} y {2}"),
        ("xliff", FIXED, "{0} x {1} y {2}", "{0} x {2} y {1}"),
        (
            "xliff",
            XLIFF_1.format("<trans-unit><source>{n, select, other {a dog}}</source></trans-unit>"),
            "{0}un chien{1}",
            "{0}un }} chien{1}",
        ),
        ("wrapped", "a dog", "un chien", "- un chien"),
    ],
)
def test_a_segment_whose_structure_would_change_keeps_its_source(format, text, good, bad, caplog):
    assert translate_document(arranged(good), text, format) != text and not caplog.text
    assert translate_document(arranged(bad), text, format) == text
    assert "Not translated, since the translation would change its markup or placeholders: 1 (line 1)" in caplog.text


@pytest.mark.parametrize(
    ("flag", "directive"),
    [
        ("java", "{0,choice,0#no|1#one}"),
        ("object-pascal", "%0:s"),
        ("go", "%[2]s"),
        ("python-brace", "{0:{width}}"),
        ("java-printf", "%,d"),
    ],
)
def test_a_directive_is_kept_whole(flag, directive):
    text = f'{FRENCH}#, {flag}-format\nmsgid "dog {directive} cat"\nmsgstr ""\n'
    translator = translator_with(lambda text: [re.sub("[a-z]+", "x", text)])
    assert f'msgstr "x {directive} x"' in translate_document(translator, text, "po")


def test_the_segments_at_fault_are_found_among_many():
    document = Document("a" * 40, structure=lambda text: "<" in text)
    for place in range(40):
        segment = document.segment(place + 1, "a")
        document.edit(place, place + 1, lambda segment=segment: segment.translation)
    translations = ["<" if place in (7, 8, 39) else "b" for place in range(40)]
    assert fill(document, document.segments, translations) == "".join(translations).replace("<", "a")
    assert list(document.left.values()) == [[8, 9, 40]]


def test_tags_with_nothing_between_them_move_together():
    text = "<p><b><i>a red</i></b> <b><i>dog</i></b> <a><code>x</code></a></p>"
    expected = "<p><a><code>x</code></a> <b><i>chien</i></b> <b><i>rouge</i></b></p>"
    assert translate_document(arranged("{4} {2}chien{3} {0}rouge{1}"), text, "html") == expected


@pytest.mark.parametrize(
    "element",
    ["<my-tag>red</my-tag>", "<output>1</output>", "<picture><source><img></picture>", "<select><option>1</select>"],
)
def test_an_inline_element_does_not_cut_its_sentence(element):
    seen = []
    translate_document(rewriting(lambda text: seen.append(text) or text), f"<p>the {element} dog</p>", "html")
    assert any(text.startswith("the ") and text.endswith(" dog") for text in seen)


@pytest.mark.parametrize("song", ["♫ {} ♫", "# {} #", "🎵 {}", "<i>{}</i>"])
def test_each_line_of_a_song_is_translated_alone(song):
    lines = ["We sing all night", "We dance all day"]
    text = "".join(f"{CUE.format(n, n)}\n{song.format(line)}\n\n" for n, line in enumerate(lines))
    written = translate_document(rewriting(lambda text: text.split()[1]), text, "srt")
    assert written == text.replace(lines[0], "sing").replace(lines[1], "dance")


@pytest.mark.parametrize("charset", ["windows-1252", "ISO-8859-1"])
def test_a_page_is_read_in_the_encoding_that_it_declares(charset, tmp_path):
    (tmp_path / "a.html").write_bytes(f"<meta charset={charset}><!-- é --><p>dog €".encode("cp1252"))
    translate_file(translator_with(), tmp_path / "a.html", tmp_path / "b.html")
    assert (tmp_path / "b.html").read_text("cp1252") == f"<meta charset={charset}><!-- é --><p>chien &#8364;"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.webmanifest", '{\n  "name": "The dog",\n  "size": 1\n}'),
        ("a.i18n", '{"name": "The dog"}'),
        ("a.stringsdict", '<?xml version="1.0"?>\n<a>The\nred\ndog</a>'),
        ("a.ts", "export const pets = {\n  dog: 'The dog',\n};"),
        ("en.lang", "# Pets\npet.dog=The dog\npet.cat = The cat"),
        ("a.neon", "en:\n  dog: The dog"),
        ("messages", 'msgid "dog"\nmsgstr ""'),
    ],
)
def test_a_structured_file_is_not_taken_for_lines(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match="--format text"):
        format_of(tmp_path / name)


@pytest.mark.parametrize("name", ["train.en", "test.ts", "a.src", "README"])
def test_prose_is_text_under_any_name(name, tmp_path):
    (tmp_path / name).write_text("{name} is here.\n[Music]\nError: the door is open\n<b>Hello</b> there\n")
    assert format_of(tmp_path / name) == "text"
