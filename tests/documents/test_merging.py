"""Translating into a PO or XLIFF file that exists keeps what people wrote there."""

import gzip
import random
import shutil
import subprocess

import polib
import pytest
from lxml import etree

from hf_rnnsearch import InputError, translate_file
from tests.documents.test_formats import FRENCH, REVIEW, XLIFF_1
from tests.documents.translators import translator_with, without_notes, word_for_word

XLIFF_2 = '<xliff version="2.0" srcLang="en" trgLang="fr"><file id="f">{}</file></xliff>'


@pytest.fixture
def update(tmp_path):
    def update(suffix, source, earlier, translator=None):
        (given := tmp_path / f"en.{suffix}").write_text(source)
        (output := tmp_path / f"fr.{suffix}").write_text(earlier)
        translate_file(translator or translator_with(), given, output)
        written, again = output.read_text(), translator_with()
        translate_file(again, given, output)
        assert (output.read_text(), again.backend.given) == (written, [])
        return without_notes(written)

    return update


TEMPLATE = """#, fuzzy
msgid ""
msgstr "Content-Type: text/plain; charset=CHARSET\\n"

#. A pet
#: new.c:1
msgid "dog"
msgstr ""

msgctxt "verb"
msgid "open"
msgstr ""

msgid "door"
msgstr ""

msgid "red"
msgstr ""

msgid "a file"
msgid_plural "files"
msgstr[0] ""
msgstr[1] ""
"""
REVIEWED = """# Not "chien"
#: old.c:9
msgid "dog"
msgstr "tou"
"tou"

msgctxt "state"
msgid "open"
msgstr "ouvert"

#, fuzzy
#| msgid "doors"
msgid "door"
msgstr "portes"

msgid "a file"
msgstr "un fichier"

msgid "never translated"
msgstr ""

#~ msgid "red"
#~ msgstr "roux"

# The end
"""
MERGED = """# Not "chien"
#. A pet
#: new.c:1
msgid "dog"
msgstr "tou"
"tou"

#, fuzzy
msgctxt "verb"
msgid "open"
msgstr "ouvre"

# Earlier translation: "portes"
#, fuzzy
msgid "door"
msgstr "porte"

msgid "red"
msgstr "roux"

# Earlier translation: "un fichier"
#, fuzzy
msgid "a file"
msgid_plural "files"
msgstr[0] "a fichier"
msgstr[1] "files"

#~ msgctxt "state"
#~ msgid "open"
#~ msgstr "ouvert"

# The end
"""


def test_a_catalogue_is_brought_up_to_date(update):
    translator, header = translator_with(), f"# The French team\n{FRENCH}"
    written = update("po", TEMPLATE, header + REVIEWED, translator)
    assert written == header + MERGED
    assert len(translator.backend.given) == 4
    if shutil.which("msgfmt"):
        subprocess.run(["msgfmt", "--check-format", "-o", "-", "-"], input=written.encode(), check=True)


def test_a_reviewed_input_replaces_a_draft_and_nothing_else(update):
    source = FRENCH + 'msgid "dog"\nmsgstr "cabot"\n\nmsgid "cat"\nmsgstr "matou"\n'
    earlier = FRENCH + '#, fuzzy\nmsgid "dog"\nmsgstr "toutou"\n\nmsgid "cat"\nmsgstr "minou"\n'
    expected = '# Earlier translation: "toutou"\nmsgid "dog"\nmsgstr "cabot"\n\nmsgid "cat"\nmsgstr "minou"\n'
    assert update("po", source, earlier) == FRENCH + expected


def test_an_earlier_catalogue_is_read_in_its_own_encoding_and_compression(tmp_path):
    (tmp_path / "a.pot").write_text('msgid "summer"\nmsgstr ""\n')
    earlier = FRENCH.replace("UTF-8", "ISO-8859-1") + 'msgid "summer"\nmsgstr "ét\\351"\n'
    (output := tmp_path / "fr.po.gz").write_bytes(gzip.compress(earlier.encode("latin1")))
    translate_file(translator_with(), tmp_path / "a.pot", output)
    assert gzip.decompress(output.read_bytes()).decode() == FRENCH + 'msgid "summer"\nmsgstr "été"\n'


def test_xliff_1_keeps_states_notes_and_the_translations_of_older_sources(update):
    def unit(key, source, more=""):
        return f'<trans-unit id="{key}"><source>{source}</source>{more}</trans-unit>'

    final = '<target state="final" t:by="me">toutou</target><note>Mine</note>'
    source = unit("a", "dog", "<note>New</note>") + unit("b", "red cat") + unit("d", "door")
    earlier = unit("c", "file", "<target>lime</target>") + unit("b", "cat", "<target>minou</target>")
    expected = unit("a", "dog", f"{final}<note>New</note>")
    previous = '<alt-trans alttranstype="previous-version"><source>cat</source><target>minou</target></alt-trans>'
    expected += unit("b", "red cat", f"<target {REVIEW}>rouge chat</target>{previous}")
    expected += unit("d", "door", f"<target {REVIEW}>porte</target>")
    expected += unit("c", "file", "<target>lime</target><note>No longer in the source.</note>")
    frame = XLIFF_1.replace('"1.2"', '"1.2" xmlns:t="urn:t"').replace(
        "<body>", "<header><note>Hi</note></header><body>"
    )
    assert update("xlf", XLIFF_1.format(source), frame.format(earlier + unit("a", "dog", final))) == frame.format(
        expected
    )


def test_xliff_2_keeps_a_translators_own_segments(update):
    earlier = (
        '<unit id="a"><segment state="final"><source>A dog.</source><target>Un toutou.</target></segment><ignorable>'
        "<source> </source></ignorable><segment><source>A cat.</source><target>Un minou.</target></segment></unit>"
    )
    source = '<unit id="a"><segment><source>A dog. A cat.</source></segment></unit>'
    assert update("xlf", XLIFF_2.format(source), XLIFF_2.format(earlier)) == XLIFF_2.format(earlier)


def test_numbered_units_with_one_source_are_told_apart_by_their_meanings(update):
    def units(*meanings):
        unit = '<trans-unit id="{}"><source>Open</source>{}<note from="meaning">{}</note></trans-unit>'
        return XLIFF_1.format("".join(unit.format(n, target, name) for n, (name, target) in enumerate(meanings)))

    verb, state = ("verb", "<target>Ouvrir</target>"), ("state", "<target>Ouvert</target>")
    assert update("xlf", units(("state", ""), ("verb", "")), units(verb, state)) == units(state, verb)


def test_a_unit_whose_codes_stand_for_something_new_is_drafted_again(update):
    unit = '<unit id="a"><originalData><data id="d">{}</data></originalData><segment>{}</segment></unit>'
    source, target = '<source>dog <ph id="1" dataRef="d"/></source>', '<target>toutou <ph id="1" dataRef="d"/></target>'
    written = update("xlf", *(XLIFF_2.format(unit.format(*each)) for each in (("%d", source), ("%s", source + target))))
    root = etree.fromstring(written)
    assert (root.findtext(".//data"), root.findtext(".//target")) == ("%d", "chien ")
    assert "toutou" in root.findtext(".//note")


def catalogue(format, messages):
    """`messages` are (key, source, translation)."""
    if format == "po":
        return FRENCH + "\n".join(str(polib.POEntry(msgctxt=k, msgid=s, msgstr=t)) for k, s, t in messages)
    unit = '<trans-unit id="{}">{}</trans-unit>' if format == "1.xlf" else '<unit id="{}"><segment>{}</segment></unit>'
    units = (unit.format(key, f"<source>{s}</source><target>{t}</target>") for key, s, t in messages)
    return (XLIFF_1 if format == "1.xlf" else XLIFF_2).format("\n".join(units))


def translations(format, text):
    if format == "po":
        return {entry.msgid: entry.msgstr for entry in polib.pofile(text) if not entry.obsolete}
    root = etree.fromstring(text)
    assert len(ids := root.xpath("//trans-unit/@id | //unit/@id")) == len(set(ids))
    parts = reversed(list(root.iter("trans-unit", "segment")))
    return {part.findtext("source"): part.findtext("target") for part in parts}


@pytest.mark.parametrize("is_numbered", [False, True])
@pytest.mark.parametrize("format", ["po", "1.xlf", "2.xlf"])
def test_no_history_of_the_source_loses_a_translation(update, format, is_numbered):
    rng, words = random.Random(0), ["dog", "cat", "red", "door", "open", "file"]
    for _ in range(8):
        reviewed = {word: f"mine{n}" for n, word in enumerate(words) if rng.random() < 0.7}

        def keyed(chosen, format=format):
            return [(str(n) if is_numbered and format != "po" else word, word) for n, word in enumerate(chosen)]

        text = catalogue(format, [(key, word, reviewed.get(word, "")) for key, word in keyed(words)])
        for step in range(3):
            chosen = [
                (k, w if rng.random() < 0.8 else f"the {w}") for k, w in keyed(rng.sample(words, rng.randrange(7)))
            ]
            text = update(format, catalogue(format, [(key, word, "") for key, word in chosen]), text)
            found = translations(format, text)
            assert all(mine in text for mine in reviewed.values())
            for _, word in chosen:
                drafted = word_for_word(word)[0]
                assert found[word] in (reviewed.get(word, drafted), drafted if step and format != "po" else None)


@pytest.mark.parametrize(
    ("suffix", "earlier", "error"),
    [
        ("po", FRENCH + "<<<<<<< HEAD\n", "fr.po, line 7"),
        ("po", FRENCH.replace("fr", "de"), "fr.po, line 1: the file is for de"),
        ("xlf", "<xliff><file>", "fr.xlf, line 1: this is not well-formed"),
        ("xlf", XLIFF_1.replace('"fr"', '"de"'), "fr.xlf, line 1: the file is for en to de"),
        ("xlf", XLIFF_2, "another version"),
    ],
)
def test_an_output_that_cannot_be_merged_is_refused_and_stays(update, tmp_path, suffix, earlier, error):
    with pytest.raises(InputError, match=error):
        update(suffix, catalogue("po" if suffix == "po" else "1.xlf", [("a", "dog", "")]), earlier)
    assert (tmp_path / f"fr.{suffix}").read_text() == earlier


def test_an_output_that_is_saved_during_the_run_stays(update, tmp_path):
    def saving(text):
        (tmp_path / "fr.po").write_text(FRENCH + REVIEWED)
        return [text]

    with pytest.raises(InputError, match="was changed while"):
        update("po", TEMPLATE, FRENCH, translator_with(saving))
    assert (tmp_path / "fr.po").read_text() == FRENCH + REVIEWED


def test_a_file_is_not_translated_onto_itself(tmp_path):
    (page := tmp_path / "p.md").write_text("dog")
    (tmp_path / "link.md").symlink_to(page)
    for output in (page, tmp_path / "link.md"):
        with pytest.raises(InputError, match="overwrite the input"):
            translate_file(translator_with(), page, output)
    assert page.read_text() == "dog"


def test_the_command_merges_too_and_puts_no_plain_text_over_a_catalogue(command, tmp_path):
    (template := tmp_path / "m.pot").write_text('msgid "dog"\nmsgstr ""\n')
    (output := tmp_path / "fr.po").write_text(reviewed := FRENCH + 'msgid "dog"\nmsgstr "toutou"\n')
    assert command("translate", "--input", template, "--output", output)[0] == 0
    assert command("translate", "--input", output, "--output", output)[0] == 1
    assert command("translate", "dog", "--output", output)[0] == 1
    assert output.read_text() == reviewed
