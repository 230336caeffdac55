"""Running again: people's translations stay, the machine's drafts are its own, and only what changed is translated."""

import json
import re

import pytest

from hf_rnnsearch import InputError, Notice, Translation, read_corpus, translate_file
from hf_rnnsearch.data.apps import holds_app_pairs
from tests.documents.test_apps import ANDROID, QT
from tests.documents.test_formats import FRENCH, XLIFF_1
from tests.documents.test_merging import XLIFF_2
from tests.documents.translators import translator_with, without_notes

# A file, one message of it, and what stands between two.
FILES = {
    "json": ('{{\n  "in": {{\n    {}\n  }}\n}}\n', '"{0}": "{1}"', ",\n    "),
    "xml": (ANDROID, '<string name="{0}">{1}</string>', "\n  "),
    "strings": ("{}\n", '"{0}" = "{1}";', "\n"),
    "properties": ("{}\n", "{0}={1}", "\n"),
    "yml": ("en:\n  in:\n    {}\n", "{0}: {1}", "\n    "),
    "ftl": ("{}\n", "{0} = {1}", "\n"),
    "xcstrings": (
        '{{"sourceLanguage": "en", "strings": {{{}}}}}',
        '"{0}": {{"localizations": {{"en": {{"stringUnit": {{"state": "translated", "value": "{1}"}}}}}}}}',
        ",",
    ),
    "ts": (QT.format("", "{}"), "<message>\n<source>{1}</source>\n</message>", "\n"),
    "po": (FRENCH + "{}", 'msgctxt "{0}"\nmsgid "{1}"\nmsgstr ""\n', "\n"),
    "1.xlf": (XLIFF_1, '<trans-unit id="{0}"><source>{1}</source></trans-unit>', "\n"),
    "2.xlf": (XLIFF_2, '<unit id="{0}"><segment><source>{1}</source></segment></unit>', "\n"),
}
MONOLINGUAL = list(FILES)[:6]


def marking(mark, doubtful=()):
    """Writes `mark` and the source in capitals, and remembers what it was asked."""

    def translations(lines, *_):
        for line in map(str.strip, lines):
            translator.asked.append(line)
            notices = [Notice("omitted", "see -- */ <this>.")]
            yield [Translation(f"{mark}{line.upper()}", 0, [], notices, 0.25 if line in doubtful else 0.75)]

    translator = translator_with()
    translator.translations, translator.asked = translations, []
    return translator


class App:
    def __init__(self, folder, suffix):
        self.source, self.output, self.suffix = folder / f"en.{suffix}", folder / f"fr.{suffix}", suffix

    def run(self, messages, mark="A", doubtful=(), **options):
        """Gives what the model was asked. A second run must change nothing."""
        file, message, gap = FILES[self.suffix]
        self.source.write_text(file.format(gap.join(message.format(*each) for each in messages.items())))
        translate_file(translator := marking(mark, doubtful), self.source, self.output, **options)
        before, again = self.everything(), marking(mark, doubtful)
        translate_file(again, self.source, self.output, **options | {"redraft": False})
        assert (self.everything(), set(again.asked)) == (before, set(doubtful))
        return translator.asked

    def everything(self):
        return "".join(path.read_text() for path in sorted(self.output.parent.glob("*fr.*")))

    def edit(self, old, new):
        assert old in self.output.read_text()
        self.output.write_text(self.output.read_text().replace(old, new))

    def shown(self):
        """Without comments, obsolete entries and earlier versions."""
        hidden = r"(?m)^ *(#|<!--|/\*).*|<(alt-trans|note)\b.*?</\2>|Earlier translation.*"
        return re.findall(r"\b[A-Z]{4,}\b|\bmine\b", re.sub(hidden, "", self.output.read_text()))


@pytest.mark.parametrize("suffix", FILES)
def test_a_life_of_drafting_reviewing_and_changing_the_source(tmp_path, suffix):
    app = App(tmp_path, suffix)
    assert app.run({"a": "dog", "b": "cat", "c": "door"}) == ["dog", "cat", "door"]
    app.edit("ADOG", "mine")
    assert app.run(messages := {"a": "dog", "n": "new", "b": "cat", "c": "gate"}) == ["new", "gate"]
    assert [word for word in app.shown() if word != "ADOOR"] == ["mine", "ANEW", "ACAT", "AGATE"]
    assert app.run(messages, "B", redraft=True) == ["new", "cat", "gate"]
    assert [word for word in app.shown() if word != "ADOOR"] == ["mine", "BNEW", "BCAT", "BGATE"]
    assert app.run(messages | {"a": "hound"}) == ["hound"]
    assert "AHOUND" in app.shown() and "mine" in app.output.read_text() + app.everything()
    if "xlf" not in suffix:
        assert app.run(messages) == [] and app.shown()[0] == "mine"


@pytest.mark.parametrize("suffix", FILES)
def test_a_draft_has_one_note_and_a_doubtful_one_is_left_out_and_listed(tmp_path, suffix, caplog):
    app, messages = App(tmp_path, suffix), {f"k{n}": f"word{letter}" for n, letter in enumerate("abcdefghijklm")}
    doubtful = list(messages.values())[1:]
    app.run(messages)
    app.run(messages, "B", doubtful, redraft=True, min_confidence=0.5)
    assert app.shown() == ["BWORDA"]
    assert all(f"confidence 0.25: '{text}'" in caplog.text for text in doubtful)
    text = app.everything() if suffix == "json" else app.output.read_text()
    assert text.count("0.75") == text.count("omitted: see") == 1
    assert ('"k1" = "wordb"' in text) == (suffix == "strings")  # where a missing key would be shown as the key
    assert ("k1" in app.output.read_text()) == (suffix not in (*MONOLINGUAL, "ts") or suffix == "strings")
    assert app.run(messages) == doubtful


@pytest.mark.parametrize("suffix", MONOLINGUAL)
def test_only_peoples_translations_are_pairs_and_they_outlive_their_keys(tmp_path, suffix):
    app = App(tmp_path, suffix)
    app.run({"a": "dog", "b": "cat"})
    app.edit("ADOG", "mine")
    assert list(read_corpus([app.source, app.output], "en", "fr")) == [("dog", "mine")]
    app.source.write_text(app.source.read_text().replace("dog", "hound"))
    assert list(read_corpus([app.source, app.output], "en", "fr")) == []
    app.run({"c": "door"})
    assert sorted(app.shown()) == ["ADOOR", "mine"]


def test_two_files_of_json_records_are_no_app(tmp_path):
    paths = [tmp_path / "a.json", tmp_path / "b.json"]
    for text, is_app in (('{"en": "a", "fr": "b"}\n' * 2, False), ('[{"en": "a"}]', False), ('{"a": ["b"]}', True)):
        for path in paths:
            path.write_text(text)
        assert holds_app_pairs(paths) == is_app


def test_a_translation_that_was_changed_with_its_source_stays(tmp_path):
    app = App(tmp_path, "json")
    app.output.write_text('{"in": {"a": "toutou"}}')
    assert app.run({"a": "dog"}) == []
    app.edit("toutou", "mine")
    assert app.run({"a": "hound"}) == [] and app.shown() == ["mine"]


def test_deleting_its_note_approves_a_draft(tmp_path):
    (app := App(tmp_path, "xml")).run({"a": "dog"})
    app.output.write_text(without_notes(app.output.read_text()))
    assert app.run({"a": "dog"}, "B", redraft=True) == []
    assert app.run({"a": "cat"}, "B") == ["cat"]


def test_the_output_keeps_its_own_order_comments_indentation_and_plurals(tmp_path):
    (source := tmp_path / "en.yml").write_text(
        "en:\n  a: [red, dog, cat]\n  # New\n  g:\n    x: &x door\n  y: *x\n  p:\n    one: a\n    other: b\n  e: file\n"
    )
    earlier = "# Ours\n\nfr:\n    p:\n        other: des # Sic\n    # Pets\n    a: [roux, toutou]\n    e:\n"
    (output := tmp_path / "fr.yml").write_text(earlier)
    translate_file(translator_with(), source, output)
    added = "chat]\n    # New\n    g:\n      x: &x porte\n    y: *x\n    e: fichier\n"
    assert without_notes(output.read_text()) == earlier.replace("]\n    e:\n", f", {added}")
    source.write_text(source.read_text().replace("[red, dog, cat]", "[open, dog, red]"))
    translate_file(translator_with(), source, output, redraft=True)
    assert "a: [ouvre, toutou, roux]" in output.read_text()


def test_a_persons_item_of_a_drafted_list_outlives_the_record(tmp_path):
    (source := tmp_path / "en.yml").write_text("a: [red, dog]\n")
    (output := tmp_path / "fr.yml").write_text("a: [mine]\n")
    translate_file(marking("A"), source, output)
    (tmp_path / ".fr.yml.rnnsearch").unlink()
    translate_file(marking("B"), source, output, redraft=True)
    assert "[mine, ADOG]" in output.read_text()
    source.write_text("a: [red, cat]\n")
    translate_file(marking("C"), source, output)
    assert "Earlier translation: 'mine'" in output.read_text()


@pytest.mark.parametrize("suffix", ["1.xlf", "2.xlf"])
@pytest.mark.parametrize(
    ("edited", "asked"), [("ARED DOG\u00a0!", []), ("AREDDOG!", []), ("ARED\n  DOG!", ["red dog!"])]
)
def test_a_corrected_space_is_an_edit_and_a_wrapped_line_is_not(tmp_path, suffix, edited, asked):
    (app := App(tmp_path, suffix)).run({"a": "red dog!"})
    app.edit("ARED DOG!", edited)
    assert app.run({"a": "red dog!"}, "B", redraft=True) == asked


def test_json_from_another_encoding_is_written_as_utf_8(tmp_path):
    (source := tmp_path / "en.json").write_bytes('{"a": "é"}'.encode("latin-1"))
    for _ in range(2):
        translate_file(marking("œ"), source, output := tmp_path / "fr.json", encoding="latin-1")
        assert json.loads(output.read_bytes()) == {"a": "œÉ"}


def test_a_fuzzy_entry_is_a_persons_unless_it_is_stale(tmp_path):
    entries = '#, fuzzy\nmsgid "dog"\nmsgstr "toutou"\n\n#, fuzzy\n#| msgid "cats"\nmsgid "cat"\nmsgstr "minous"\n'
    (source := tmp_path / "a.po").write_text(FRENCH + entries)
    translate_file(translator := marking("A"), source, output := tmp_path / "fr.po", redraft=True)
    assert translator.asked == ["cat"] and '# Earlier translation: "minous"' in output.read_text()


def test_a_persons_form_of_a_qt_plural_is_never_drafted_again(tmp_path):
    forms = "<numerusform>%n toutou</numerusform><numerusform/>"
    message = (
        f'<message numerus="yes"><source>%n dog</source><translation type="unfinished">{forms}</translation></message>'
    )
    (source := tmp_path / "a.ts").write_text(QT.format(' language="fr"', message))
    for mark in "AB":
        translate_file(marking(mark), source, output := tmp_path / "b.ts", redraft=True)
        assert "%n toutou" in output.read_text()


@pytest.mark.parametrize(
    ("name", "earlier", "error"),
    [
        ("de.yml", "a: Hund\n", "seems to hold de"),
        ("values-de/a.yml", "a: Hund\n", "seems to hold de"),
        ("a.yml", "de:\n  a: Hund\n", "the file is for de"),
        ("fr.yml", "fr:\n  a: chien\nit:\n  a: cane\n", "only top key"),
        ("fr.yml", "fr:\n<<<<<<< HEAD\n", "fr.yml, line "),
    ],
)
def test_an_output_that_cannot_be_updated_is_refused_and_stays(tmp_path, name, earlier, error):
    (source := tmp_path / "en.yml").write_text("en:\n  b: cat\n")
    (output := tmp_path / name).parent.mkdir(exist_ok=True)
    output.write_text(earlier)
    with pytest.raises(InputError, match=error):
        translate_file(marking("A"), source, output)
    assert output.read_text() == earlier


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_is_brought_up_to_date_whole_or_not_at_all(tmp_path, caplog):
    source, output = tmp_path / "docs", tmp_path / "docs" / "fr"
    files = {"en.json": '{"a": "dog"}', "de.json": '{"a": "Hund"}', "m.properties": "a=cat", "x/a.md": "red"}
    files |= {
        "b.md": "door",
        "c.txt": "file\n",
        "colors.xml": ANDROID.format('<color name="a">#fff</color>'),
        "a.png": "",
    }
    for name, text in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text)

    def run(mark, **options):
        translate_file(translator := marking(mark), source, output, **options)
        return sorted(translator.asked)

    assert run("A") == ["cat", "dog", "door", "file", "red"] and "'a.png'" in caplog.text
    assert {name for name in tree(output) if name[0] != "."} == {
        "fr.json",
        "m_fr.properties",
        "x/a.md",
        "b.md",
        "c.txt",
    }
    (output / "b.md").write_text("mine")
    assert run("B") == []
    for name in ("x/a.md", "b.md"):
        (source / name).write_text("new")
    (source / "en.json").write_text('{"a": "dog", "b": "stop"}')
    before, failing = tree(output), translator_with(lambda text: [text] if "new" not in text else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        translate_file(failing, source, output)
    assert tree(output) == before
    assert run("B") == ["new", "stop"] and json.loads(tree(output)["fr.json"]) == {"a": "ADOG", "b": "BSTOP"}
    assert run("C", redraft=True) == ["cat", "dog", "file", "new", "stop"] and tree(output)["b.md"] == "mine"
    with pytest.raises(InputError, match="overwrite the input"):
        translate_file(marking("D"), source, source)


@pytest.mark.parametrize(("name", "text"), [("nav.json", '{"a": "dog", "b": "cat"}'), ("a.md", "dog\n\ncat\n")])
def test_a_folders_doubtful_texts_are_tried_again(tmp_path, name, text):
    """`nav` is also the code of Navajo."""
    (source := tmp_path / "en").mkdir()
    (source / name).write_text(text)
    (source / "gone.md").symlink_to("nothing")
    translate_file(marking("A", ["dog"]), source, output := tmp_path / "fr", min_confidence=0.5)
    translate_file(marking("B"), source, output)
    translate_file(last := marking("C"), source, output)
    assert "BDOG" in tree(output)[name] and not last.asked and "gone.md" not in tree(output)


def test_the_command_takes_folders_and_leaves_doubtful_lines(command, tmp_path):
    (tmp_path / "app_en.arb").write_text('{"@@locale": "en", "a": "Good night.", "b": "I am tired."}')
    (tmp_path / "app_fr.arb").write_text('{"@@locale": "fr", "a": "Dors bien."}')
    memory = ["--memory", tmp_path / "app_en.arb", tmp_path / "app_fr.arb"]
    assert command("translate", "--input", tmp_path, "--output", tmp_path, *memory, "--redraft")[0] == 0
    assert list(json.loads((tmp_path / "app_fr.arb").read_text())) == ["@@locale", "a", "b"]
    status, output, message = command("translate", *memory, "--min_confidence", "1", text="good night\nI am tired.\n")
    assert (status, output) == (0, "dors bien\nI am tired.\n") and "Line 2: not translated" in message
    assert command("translate", "--min_confidence", "50", "Hello")[0] == 1
