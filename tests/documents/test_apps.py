"""Each of the apps' formats by example, and against a parser that is not ours."""

# ruff: noqa: E501  (a document reads best on one line)

import json
import random

import javaproperties
import pytest
import yaml
from fluent.syntax import parse
from lxml import etree

from hf_rnnsearch import InputError, read_corpus, translate_document, translate_file
from hf_rnnsearch.data.apps import syntax_of
from hf_rnnsearch.data.apps.members import texts
from hf_rnnsearch.documents.icu import as_whole_sentences
from tests.documents.translators import rewriting, translator_with, without_notes

ANDROID = '<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">\n  {}\n</resources>\n'
QT = "<TS{}>\n<context><name>A</name>\n{}\n</context>\n</TS>\n"

EXAMPLES = [
    ("json", '{\n\t"dog": {"red": "a \\"dog\\"\\n", "n": 1, "no": null, "e": {}},\n\t"all": ["dog", {"a": "cat"}, true]\n}', '{\n\t"dog": {"red": "a \\"chien\\"\\n", "n": 1, "no": null, "e": {}},\n\t"all": ["chien", {"a": "chat"}, true]\n}'),
    ("json", '{"a_zero": "no dog", "a_one": "{{count}} dog", "b": "$t(dog, {\\"red\\": 1}) cat", "a_other": "{{count}} cat"}', '{"a_zero": "no chien", "a_one": "{{count}} chien", "a_many": "{{count}} chat", "a_other": "{{count}} chat", "b": "$t(dog, {\\"red\\": 1}) chat"}'),
    ("json", '{"a_ordinal_one": "a dog", "a_ordinal_two": "red", "a_ordinal_other": "cat", "b_other": "door"}', '{"a_ordinal_one": "a chien", "a_ordinal_other": "chat", "b_other": "porte"}'),
    ("json", '{"@@locale": "en", "a": "a {dog} cat", "@a": {"description": "dog"}}', '{"@@locale": "fr", "a": "a {dog} chat", "@a": {"description": "dog"}}'),
    ("json", '{"a": {"message": "$dog$ cat", "description": "dog"}}', '{"a": {"message": "$dog$ chat", "description": "dog"}}'),
    ("json", '{"a": "the {n, plural, one {# dog} other {# cat}}."}', '{"a": "{n, plural, one {the # chien.} many {the # chat.} other {the # chat.}}"}'),
    (
        "android",
        ANDROID.format('<string name="a" translatable="false">dog</string>\n  <!-- dog -->\n  <string name="b">"dog\'s"\n <b>cat</b> &amp; <xliff:g id="x">red</xliff:g>\\n</string>\n  <color name="c">#fff</color>\n  <string name="d">@string/dog</string>'),
        ANDROID.format('<!-- dog -->\n  <string name="b">chien\\\'s <b>chat</b> &amp; <xliff:g id="x">red</xliff:g>\\n</string>'),
    ),
    (
        "android",
        ANDROID.format('<string-array name="a"><item>@string/dog</item><item><![CDATA[<b>dog</b>]]></item></string-array>\n  <plurals name="a"> <item quantity="one">%d dog</item> <item quantity="other">%d cat</item></plurals>'),
        ANDROID.format('<string-array name="a"><item>@string/dog</item><item><![CDATA[<b>chien</b>]]></item></string-array>\n  <plurals name="a"> <item quantity="one">%d chien</item> <item quantity="many">%d chat</item> <item quantity="other">%d chat</item></plurals>'),
    ),
    ("strings", '/* dog */\n\n// cat\n"dog" = "a \\"dog\\" %@\\n"; // red\ncat=cat;\n', '/* dog */\n\n// cat\n"dog" = "a \\"chien\\" %@\\n"; // red\ncat="chat";\n'),
    ("properties", "! dog\ndog\\ a : dog\\u00e9 \\\n   cat\nb=dog''s {0}\nc\n", "! dog\ndog\\ a : dog\\u00e9 chat\nb=chien''s {0}\nc\n"),
    (
        "yaml",
        "---\nen:\n  a: &dog\n    b: dog # dog\n  c: *dog\n  d:\n    one: '%{count} dog'\n    other: '%{count} cat'\n  e: [:dog, dog, 1]\n  f: |\n    dog\n    cat\n\n  order: [year, month, day]\n",
        "---\nfr:\n  a: &dog\n    b: chien # dog\n  c: *dog\n  d:\n    one: '%{count} chien'\n    many: '%{count} chat'\n    other: '%{count} chat'\n  e: [:dog, chien, 1]\n  f: |\n    chien\n    chat\n\n  order: [year, month, day]\n",
    ),
    (
        "fluent",
        "-dog = dog\n# dog\na = { -dog } cat\n    .title =\n        dog\n        red\n    .accesskey = dog\nb = the { $n ->\n  [one] { $n } dog\n *[other] { $n } cat\n }\n",
        "-dog = dog\n# dog\na = { -dog } chat\n    .title =\n        chien\n        rouge\n    .accesskey = dog\nb =\n    { $n ->\n        [one] the { $n } chien\n        [many] the { $n } chat\n       *[other] the { $n } chat\n    }\n",
    ),
    (
        "qt",
        QT.format("", '<message><source>&amp;Door %1</source>\n<translation type="unfinished"/></message><message><source>dog</source><translation>toutou</translation></message><message numerus="yes"><source>%n cat</source>\n<translation type="unfinished"><numerusform/></translation></message>'),
        QT.format(' language="fr"', '<message><source>&amp;Door %1</source>\n<translation type="unfinished">&amp;Porte %1</translation></message><message><source>dog</source><translation>toutou</translation></message><message numerus="yes"><source>%n cat</source>\n<translation type="unfinished">    <numerusform>%n chat</numerusform>    <numerusform>%n chat</numerusform></translation></message>'),
    ),
]  # fmt: skip


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("format", "text", "expected"), EXAMPLES)
def test_only_the_text_changes(format, text, expected, newline):
    written = translate_document(translator_with(), text.replace("\n", newline), format)
    assert without_notes(written) == expected.replace("\n", newline)


def unit(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def test_a_string_catalogue_gains_a_language_in_place(tmp_path):
    plural = {"variations": {"plural": {"one": unit("%lld dog"), "other": unit("%lld cat")}}}
    strings = {
        "": {},
        "a": {"comment": "Pets", "localizations": {"de": unit("Hunde"), "en": plural}},
        "dog": {"shouldTranslate": False},
        "door": {"localizations": {"fr": unit("huis", "needs_review")}},
        "red": {},
    }
    text = json.dumps({"sourceLanguage": "en", "strings": strings}, indent=2, separators=(",", " : "))
    (path := tmp_path / "L.xcstrings").write_text(text.replace("{}", "{\n\n    }"))
    translate_file(translator_with(), path, path)
    assert '    "" : {\n\n    },\n' in path.read_text()
    found = json.loads(path.read_text())["strings"]
    assert found["a"].pop("comment").startswith("Pets\n[fr] rnnsearch draft") and found["red"].pop("comment")
    forms = {"one": "%lld chien", "many": "%lld chat", "other": "%lld chat"}
    french = {"variations": {"plural": {form: unit(text, "needs_review") for form, text in forms.items()}}}
    strings["a"] = {"localizations": strings["a"]["localizations"] | {"fr": french}}
    assert found == strings | {"red": {"localizations": {"fr": unit("rouge", "needs_review")}}}
    assert list(read_corpus(path, "en", "de")) == []  # a lone text is no translation of a plural's forms


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("ru", "{n, plural, one {a dog} other {# dogs}}", "{n, plural, one {# dogs} few {# dogs} many {# dogs} other {# dogs}}"),
        ("ja", "{n, plural, =0 {no} one {a} other {# b}}!", "{n, plural, =0 {no!} other {# b!}}"),
        ("fr", "{n, plural, one {a} other {# b}}", "{n, plural, =0 {# b} one {a} many {# b} other {# b}}"),
        ("de", "{n, plural, =1 {# a} other {# b}}", "{n, plural, =1 {# a} one {# a} other {# b}}"),
        ("de", "{n, selectordinal, one {#st} two {#nd} other {#th}}", "{n, selectordinal, other {#th}}"),
        ("ja", "#1 {n, plural, other {# a}} in {g, select, x {b} other {c}}", "{n, plural, other {{g, select, x {'#'1 {n, number} a in b} other {'#'1 {n, number} a in c}}}}"),
        ("ja", "{n, plural, offset:1 other {# {g, select, other {c}}}}", "{n, plural, offset:1 other {# {g, select, other {c}}}}"),
        ("ru", "'{n, plural, other {a}}'", "'{n, plural, other {a}}'"),
    ],
)  # fmt: skip
def test_each_branch_becomes_a_sentence_in_one_of_the_targets_categories(language, text, expected):
    assert as_whole_sentences(text, ("en", language)) == expected


def test_deeply_nested_plurals_do_not_multiply():
    assert as_whole_sentences("{n, plural, other {" * 9 + "# a" + "}}" * 9, ("en", "fr")).count("# a") == 3**4


def test_an_apostrophe_quotes_no_argument():
    written = translate_document(rewriting(lambda text: "l'{a} d'or"), '{"a": "the {a}"}', "json")
    assert json.loads(written) == {"a": "l’{a} d'or"}


def fluent_text(text):
    elements = parse(text).body[0].value.elements
    return "".join(getattr(each, "value", None) or each.expression.value for each in elements)


READERS = {
    "json": ('{"a": "dog"}', lambda text: json.loads(text)["a"]),
    "yaml": ("en:\n  a: dog\n", lambda text: yaml.safe_load(text)["fr"]["a"]),
    "properties": ("a dog\n", lambda text: javaproperties.loads(text.encode("ascii"))["a"]),
    "fluent": ("a = dog\n", fluent_text),
    "qt": (QT.format("", "<message><source>dog</source></message>"), lambda text: etree.fromstring(text).findtext(".//translation")),
}  # fmt: skip


def our_reading(format):
    """For the formats whose own parsers are not Python packages. The examples above check what they write."""
    return lambda text: texts(syntax_of(format).read(text, "a").root.children)[""]


READERS["android"] = ANDROID.format('<string name="a">dog</string>'), our_reading("android")
READERS["strings"] = 'a = "dog";', our_reading("strings")
AWKWARD = [*"\"'\\:=#!@?&<>*[].,-|é😀", " ", "  ", "\n", "no", "1", "\\u", "]]>", "<b>", "-->", "*/", "l'été"]


@pytest.mark.parametrize("format", READERS)
def test_any_translation_reads_back_as_it_was_made(format):
    rng, (source, read) = random.Random(0), READERS[format]
    translator = rewriting(lambda _: text)
    for _ in range(60):
        text = "".join(rng.choices(AWKWARD, k=rng.randrange(1, 5))).strip().replace("\n ", "\n") or "x"
        assert read(translate_document(translator, source, format)) == text


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.strings", '"a" = "dog \\U00e9\\u00e8";'.encode("utf-16"), '"a" = "chien éè";'.encode("utf-16")),
        ("a.properties", "# é\na=dog é".encode("latin1"), b"# \xe9\na=chien \\u00e9"),
        ("a.json", '{"a": "dog é"}'.encode("utf-8-sig"), '{"a": "chien é"}'.encode("utf-8-sig")),
    ],
)
def test_an_output_has_its_inputs_encoding(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    translate_file(translator_with(), tmp_path / name, output := tmp_path / f"out.{name}")
    encoding = "utf-16" if name == "a.strings" else "latin1"
    assert without_notes(output.read_bytes().decode(encoding)).encode(encoding) == expected


@pytest.mark.parametrize(
    ("format", "text", "error"),
    [
        ("json", '{\n"a": "b",\n}', "line 3: this is not valid JSON"),
        ("json", "[]", "one object of messages"),
        ("json", '{"@@locale": "de"}', "the file is for de"),
        ("json", '{"a": "\\ud800"}', "half of a surrogate"),
        ("xcstrings", "{}", "not a string catalogue"),
        ("yaml", "en:\n  a: b\n c: d", "line 3: this is not valid YAML"),
        ("yaml", "de:\n  a: b", "the file is for de"),
        ("strings", '"a" = "b";\n"c" = "d"', "line 2: expected"),
        ("properties", "a=b\nc=\\u12", "line 2: "),
        ("fluent", "a = b\nc = {", "line 2: this is not valid Fluent"),
        ("android", "<layout/>", "no <resources>"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(format, text, error):
    with pytest.raises(InputError, match=error):
        translate_document(translator_with(), text, format)
