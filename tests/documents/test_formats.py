"""Each format by example. The engine changes six words, so that the expected file can be written by hand."""

# ruff: noqa: E501  (a document reads best on one line)

import pytest

from hf_rnnsearch import InputError, read_corpus, translate_document, translate_file
from tests.documents.translators import translator_with, without_notes

HEADER = (
    'msgid ""\nmsgstr ""\n"Language: {}\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n"Plural-Forms: {}\\n"\n\n'
)
FRENCH = HEADER.format("fr", "nplurals=2; plural=n > 1;")
RUSSIAN = HEADER.format("ru", "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2;")
XLIFF_1 = '<xliff version="1.2"><file source-language="en" target-language="fr"><body>{}</body></file></xliff>'
XLIFF_2 = '<xliff version="2.0" srcLang="en"{}><file id="f"><unit id="u">{}</unit></file></xliff>'
REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
PLURAL = (
    "{VAR_PLURAL, plural, offset:1 =0 {no dog} one {{n, select, cat {a dog} other {# dog}}} other {<x id='n'/> dog}}"
)
FRENCH_PLURAL = PLURAL.replace("other {<", "many {<x id='n'/> dog} other {<").replace(" dog", " chien")
CUE = "00:00:0{}.000 --> 00:00:0{}.500"

EXAMPLES = [
    ("po", '#: a.c\nmsgctxt "m"\nmsgid "\\nthe dog\\n"\nmsgstr ""\n', '#: a.c\n#, fuzzy\nmsgctxt "m"\nmsgid "\\nthe dog\\n"\nmsgstr ""\n"\\n"\n"the chien\\n"\n'),
    ("po", '#, c-format\nmsgid "dog %s"\nmsgstr ""\n', '#, fuzzy, c-format\nmsgid "dog %s"\nmsgstr "chien %s"\n'),
    ("po", 'msgid "dog"\nmsgstr "toutou"\n\n#~ msgid "cat"\n#~ msgstr ""\n', None),
    ("po", 'msgid "Open _File"\nmsgstr ""', '#, fuzzy\nmsgid "Open _File"\nmsgstr "Ouvre _fichier"'),
    ("po", 'msgid "Dog a_gain"\nmsgstr ""', '#, fuzzy\nmsgid "Dog a_gain"\nmsgstr "Chien a_gain"'),
    ("po", 'msgid "Doo&r"\nmsgstr ""', '#, fuzzy\nmsgid "Doo&r"\nmsgstr "Po&rte"'),
    ("po", 'msgid "open dog_id"\nmsgstr ""', '#, fuzzy\nmsgid "open dog_id"\nmsgstr "ouvre dog_id"'),
    (
        "po",
        'msgid "a dog"\nmsgid_plural "%d cat"\nmsgstr[0] "x"\nmsgstr[1] ""\n',
        '#, fuzzy\nmsgid "a dog"\nmsgid_plural "%d cat"\nmsgstr[0] "x"\nmsgstr[1] "%d chat"\n',
    ),
    (
        "xliff",
        XLIFF_1.format("<trans-unit id='1'>\n <source>a <g id='1'>dog</g> &amp; <x id='2'/></source>\n <note>cat</note></trans-unit>"),
        XLIFF_1.format(
            "<trans-unit id='1'>\n <source>a <g id='1'>dog</g> &amp; <x id='2'/></source>\n "
            f"<target {REVIEW}>a <g id='1'>chien</g> &amp; <x id='2'/></target>\n <note>cat</note></trans-unit>"
        ),
    ),
    ("xliff", XLIFF_1.format('<group translate="no"><trans-unit><source>dog</source></trans-unit></group>'), None),
    ("xliff", XLIFF_1.format("<trans-unit><source>dog</source><target>toutou</target></trans-unit>"), None),
    (
        "xliff",
        XLIFF_1.format('<trans-unit><seg-source><mrk mtype="seg" mid="1">a dog</mrk> <mrk mtype="seg" mid="2">a cat</mrk></seg-source><target state="new"/></trans-unit>'),
        XLIFF_1.format(
            '<trans-unit><seg-source><mrk mtype="seg" mid="1">a dog</mrk> <mrk mtype="seg" mid="2">a cat</mrk></seg-source>'
            f'<target {REVIEW}><mrk mtype="seg" mid="1">a chien</mrk> <mrk mtype="seg" mid="2">a chat</mrk></target></trans-unit>'
        ),
    ),
    (
        "xliff",
        XLIFF_2.format("", '<segment><source>the <mrk translate="no">dog</mrk> cat</source></segment>'),
        XLIFF_2.format(
            ' trgLang="fr"',
            '<segment state="translated" subState="rnnsearch:mt-needs-review"><source>the <mrk translate="no">dog</mrk> '
            'cat</source><target>the <mrk translate="no">dog</mrk> chat</target></segment>',
        ),
    ),
    ("html", "<P class=x>\n the <a href='?a&b' title=dog>red\n cat</a>\n<p>door", "<P class=x>\n the <a href='?a&b' title=\"chien\">rouge chat</a>\n<p>porte"),
    ("html", "<p>&lt;b&gt;dog&lt;/b&gt; <code>cat</code><img alt='cat'>", "<p>&lt;b&gt;chien&lt;/b&gt; <code>cat</code><img alt='chat'>"),
    ("html", "<script>dog<b></script><style>cat</style><pre>dog</pre><!-- dog --><p translate=no title=dog>dog", None),
    ("html", "<div translate=no>dog <p translate=yes>cat</div><li class=notranslate>dog<li>dog", "<div translate=no>dog <p translate=yes>chat</div><li class=notranslate>dog<li>chien"),
    ("html", "<meta charset=latin1><p>dog &eacute;", "<meta charset=latin1><p>chien &#233;"),
    ("markdown", "---\na: dog\n---\n# dog #\n\n    dog\n\n- [x] a *red* `dog`\n", "---\na: dog\n---\n# chien #\n\n    dog\n\n- [x] a *rouge* `dog`\n"),
    ("markdown", "[dog](dog.md 'dog') a ![cat](cat.png) [door]\n\n[door]: x\n", "[chien](dog.md 'dog') a ![chat](cat.png) [porte][door]\n\n[door]: x\n"),
    ("markdown", "|dog|a \\| dog|\n|-|-|\n|cat|`cat`|\n", "|chien|a \\| chien|\n|-|-|\n|chat|`cat`|\n"),
    ("markdown", "> the dog is\n> the dog\n", "> the chien\n> is the\n> chien\n"),
    ("markdown", "\\*dog\\* $dog_1$ <code>dog</code>[^1]\n", "\\*chien\\* $dog_1$ <code>dog</code>[^1]\n"),
    ("html", "<p>a <b>dog </p><a>cat</a><a>dog</a><p>dog <?php $a->dog; ?>{% dog %}", "<p>a <b>chien </p><a>chat</a><a>chien</a><p>chien <?php $a->dog; ?>{% dog %}"),
    ("markdown", "!!! note\n    a dog <script>dog</script>\n\n<div translate=no>\n\ndog\n\n</div>\n\ndog", "!!! note\n    a chien <script>dog</script>\n\n<div translate=no>\n\ndog\n\n</div>\n\nchien"),
    ("po", '#, java-format\nmsgid "dog\'\'s {0}"\nmsgstr ""', '#, fuzzy, java-format\nmsgid "dog\'\'s {0}"\nmsgstr "chien\'\'s {0}"'),
    ("po", '#, ruby-format\nmsgid "%<n>d dog :file:`dog` R&D"\nmsgstr ""', '#, fuzzy, ruby-format\nmsgid "%<n>d dog :file:`dog` R&D"\nmsgstr "%<n>d chien :file:`dog` R&D"'),
    (
        "po",
        '#, fuzzy, c-format\nmsgid "dog %s"\nmsgid_plural "%d cat %s"\nmsgstr[0] ""\n',
        '#, fuzzy, c-format\nmsgid "dog %s"\nmsgid_plural "%d cat %s"\nmsgstr[0] "%d chat %s"\nmsgstr[1] "%d chat %s"\n',
    ),
    (
        "xliff",
        XLIFF_2.format(' trgLang="fr"', '<segment><source>cat <sm id="m" translate="no"/>dog<em startRef="m"/></source></segment>'),
        XLIFF_2.format(
            ' trgLang="fr"',
            '<segment state="translated" subState="rnnsearch:mt-needs-review"><source>cat <sm id="m" translate="no"/>dog'
            '<em startRef="m"/></source><target>chat <sm id="m" translate="no"/>dog<em startRef="m"/></target></segment>',
        ),
    ),
    ("vtt", f"WEBVTT\n\n{CUE.format(1, 1)}\n \nDOG: a dog\n", f"WEBVTT\n\n{CUE.format(1, 1)}\n \nDOG: a chien\n"),
    ("markdown", "1\\. dog\n", "1\\. chien\n"),
    ("srt", f"1\n{CUE.format(1, 1)}\n{{\\an8}}<i>- a dog.</i>\n- a <b>cat</b>.\n", f"1\n{CUE.format(1, 1)}\n{{\\an8}}<i>- a chien.</i>\n- a <b>chat</b>.\n"),
    ("vtt", f"WEBVTT dog\n\nNOTE dog\n\ndog\n{CUE.format(1, 1)} line:0\n<v dog>cat &amp; a\n", f"WEBVTT dog\n\nNOTE dog\n\ndog\n{CUE.format(1, 1)} line:0\n<v dog>chat &amp; a\n"),
    ("wrapped", "    the dog is in the garden\n  and the cat is here\n\n---\n", "    the chien is in the\n  garden and the chat is\n  here\n\n---\n"),
    ("xliff", XLIFF_2.format(' trgLang="fr"', "<segment><source/></segment><segment><source> </source></segment>"), None),
    ("xliff", XLIFF_1.format('<trans-unit approved="yes"><source/></trans-unit><trans-unit><source></source><target/></trans-unit>'), None),
    ("xliff", XLIFF_1.format('<trans-unit><source>dog</source><target state="final"/></trans-unit>'), None),
    (
        "xliff",
        XLIFF_1.format(f"<trans-unit><source>{PLURAL}</source></trans-unit>"),
        XLIFF_1.format(f"<trans-unit><source>{PLURAL}</source><target {REVIEW}>{FRENCH_PLURAL}</target></trans-unit>"),
    ),
    ("html", '<p>{% if a < b %}dog{% endif %} <img alt="{{ n > 1 }} {{ _("dog") }} cat"> <%= dog %> a cat', '<p>{% if a < b %}chien{% endif %} <img alt="{{ n > 1 }} {{ _("dog") }} chat"> <%= dog %> a chat'),
    ("html", "<p {% if a > b %}hidden{% endif %}>{# dog #}{{#if dog}}a dog{{/if}}<% dog && a %>{% comment %}dog{% endcomment %}", "<p {% if a > b %}hidden{% endif %}>{# dog #}{{#if dog}}a chien{{/if}}<% dog && a %>{% comment %}dog{% endcomment %}"),
    ("html", '<p>a dog <span class="material-icons">door</span></p><mat-icon>door</mat-icon>', '<p>a chien <span class="material-icons">door</span></p><mat-icon>door</mat-icon>'),
    ("html", "<html lang=en-GB><p lang='en'>dog <i lang=de>dog</i>", "<html lang=fr><p lang='fr'>chien <i lang=de>dog</i>"),
    ("html", "<select>" + "<optgroup><option>dog" * 300, "<select>" + "<optgroup><option>chien" * 300),
    ("html", "<table>" + "<tbody><tr><td><p>dog" * 300, "<table>" + "<tbody><tr><td><p>chien" * 300),
    ("markdown", "# My cat\n\n# dog\n\nMy cat\n--\n[it](#my-cat) [a]\n\n[a]: #my-cat-1", '# <a id="my-cat"></a>My chat\n\n# chien\n\n<a id="my-cat-1"></a>My chat\n--\n[it](#my-cat) [a]\n\n[a]: #my-cat-1'),
    ("markdown", "dog\n$$\na = dog\n- cat\n$$\n\\[\ndog\n\\]\n> $$ dog\n> # cat $$\n\ncat \\(dog\\)", "chien\n$$\na = dog\n- cat\n$$\n\\[\ndog\n\\]\n> $$ dog\n> # cat $$\n\nchat \\(dog\\)"),
    ("markdown", "```ls``` a dog", "```ls``` a chien"),
    ("markdown", "{{< dog >}}\nThe door is open.\n{{< /dog >}}\n{% highlight c %}\ndog\n\n# cat\n{% endhighlight %}", "{{< dog >}}\nThe porte is ouvre.\n{{< /dog >}}\n{% highlight c %}\ndog\n\n# cat\n{% endhighlight %}"),
    ("markdown", 'import dog from "dog";\nexport const a = "cat";\n\n<Dog a={["dog", {b: 1}]}>\nimport a dog\n</Dog>', 'import dog from "dog";\nexport const a = "cat";\n\n<Dog a={["dog", {b: 1}]}>\nimport a chien\n</Dog>'),
    ("markdown", '[a dog]({{< ref "dog" >}}) cat[^1]\n\n[^1]: dog', '[a chien]({{< ref "dog" >}}) chat[^1]\n\n[^1]: chien'),
    ("wrapped", "Open it:\n    open dog\n    close door\n\ndog  red\ncat  red\n\n| dog | a |\n\n```\ndog\n\ncat\n```\nx = dog\n\n    A dog.", "Ouvre it:\n    open dog\n    close door\n\ndog  red\ncat  red\n\n| dog | a |\n\n```\ndog\n\ncat\n```\nx = dog\n\n    A chien."),
    ("srt", f"{CUE.format(1, 1)}\nA dog.\\NOpen it.", f"{CUE.format(1, 1)}\nA chien.\\NOuvre it."),
    ("vtt", f"WEBVTT\n\n{CUE.format(1, 1)}\na dog.\n  \na cat.\n \nid\n{CUE.format(2, 2)}\ndog", f"WEBVTT\n\n{CUE.format(1, 1)}\na chien.\n  \na chat.\n \nid\n{CUE.format(2, 2)}\nchien"),
    (
        "vtt",
        f"WEBVTT\n\n{CUE.format(1, 1)}\nthe<00:01.200><c> dog</c>\n\n{CUE.format(2, 2)}\nthe <00:02.200>cat",
        f"WEBVTT\n\n{CUE.format(1, 1)}\nthe<00:01.200><c> chien</c>\n\n{CUE.format(2, 2)}\nthe <00:02.200>chat",
    ),
    ("html", "<p><a class=has-icon>dog</a><p><b class=icon-label>dog</b>", "<p><a class=has-icon>chien</a><p><b class=icon-label>chien</b>"),
    ("markdown", "dog\n: a cat", "chien\n: a chat"),
    ("wrapped", "Name  dog\ncat   red\n\n    (a) the dog\n", "Name  dog\ncat   red\n\n    (a) the chien\n"),
    ("html", '{#- dog {{ a }} -#}{{!-- {{a}} dog --}}{% set dog = "{{ a }}" %}{% set a = [\n\n dog] %}<p>dog', '{#- dog {{ a }} -#}{{!-- {{a}} dog --}}{% set dog = "{{ a }}" %}{% set a = [\n\n dog] %}<p>chien'),
    ("html", "{% javascript %}\nif (a < dog) a\n{% endjavascript %}<div class=mermaid>dog-->cat</div>", None),
    ("html", "---\nlayout: dog\n---\na dog <b>red</b>", "---\nlayout: dog\n---\na chien <b>rouge</b>"),
    ("html", "@for (dog of a(); track dog) {<p>dog</p>} @empty {<p>cat</p>}", "@for (dog of a(); track dog) {<p>chien</p>} @empty {<p>chat</p>}"),
    ("html", "<p><code>{{</code> a dog <code>}}</code>", "<p><code>{{</code> a chien <code>}}</code>"),
    ("html", "<p>{n, select, cat {a dog} other {{{n}} dog}}", "<p>{n, select, cat {a chien} other {{{n}} chien}}"),
    ("po", 'msgid "{n, select, cat {a dog} other {red}}"\nmsgstr ""', '#, fuzzy\nmsgid "{n, select, cat {a dog} other {red}}"\nmsgstr "{n, select, cat {a chien} other {rouge}}"'),
    ("markdown", '!!! dog\n\n    a dog\n    ```\n    dog\n    ```\n\n    === "dog"\n\n        cat\n\n            dog\n\nred', '!!! dog\n\n    a chien\n    ```\n    dog\n    ```\n\n    === "dog"\n\n        chat\n\n            dog\n\nrouge'),
    ("markdown", "::: dog\n    dog:\n      a: red\n\n:::{a}\n:class: dog\ncat\n:::\n/// dog\ncat\n///\n* dog\n{:dog}", "::: dog\n    dog:\n      a: red\n\n:::{a}\n:class: dog\nchat\n:::\n/// dog\nchat\n///\n* chien\n{:dog}"),
    ("markdown", "> [!NOTE]\n> dog\n\n> [!tip]- dog\n> cat", "> [!NOTE]\n> chien\n\n> [!tip]- dog\n> chat"),
    ("markdown", "---\n\ndog: red\n---\ndog", "---\n\ndog: red\n---\nchien"),
    ("markdown", "---\n\ndog\n\n---\n", "---\n\nchien\n\n---\n"),
    ("markdown", "Title: dog\nSlug: dog\n\ndog", "Title: dog\nSlug: dog\n\nchien"),
    ("markdown", "export function A() {\n  a;\n\n  return dog;\n}\n\ndog", "export function A() {\n  a;\n\n  return dog;\n}\n\nchien"),
    ("srt", f"{CUE.format(1, 1)}\n{{y:i}}dog {{b}}cat{{/b}}.<br>a dog.", f"{CUE.format(1, 1)}\n{{y:i}}chien {{b}}chat{{/b}}.<br>a chien."),
    (
        "xliff",
        XLIFF_1.format('<trans-unit approved="yes"><seg-source><mrk mtype="seg" mid="1">dog</mrk><mrk mtype="seg" mid="2">cat</mrk></seg-source><target><mrk mtype="seg" mid="1">toutou</mrk><mrk mtype="seg" mid="2"/></target></trans-unit>'),
        XLIFF_1.format(f'<trans-unit approved="no"><seg-source><mrk mtype="seg" mid="1">dog</mrk><mrk mtype="seg" mid="2">cat</mrk></seg-source><target {REVIEW}><mrk mtype="seg" mid="1">toutou</mrk><mrk mtype="seg" mid="2">chat</mrk></target></trans-unit>'),
    ),
]  # fmt: skip


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("format", "text", "expected"), EXAMPLES)
def test_only_the_text_changes(format, text, expected, newline):
    text, expected = (
        ((FRENCH if format == "po" else "") + each).replace("\n", newline) for each in (text, expected or text)
    )
    assert without_notes(translate_document(translator_with(), text, format)) == expected


def test_a_sentence_over_cues_is_translated_as_one():
    translator = translator_with(lambda text: ["one two three four five six."] if "garden" in text else [text])
    cues = [f"{n}\n{CUE.format(n, n)}\n" for n in (1, 2, 3)]
    text = f"{cues[0]}<i>the dog is\nin the red</i>\n\n{cues[1]}garden too.\n\n{cues[2]}yes.\n"
    expected = f"{cues[0]}<i>one two\nthree four</i>\n\n{cues[1]}five six.\n\n{cues[2]}yes.\n"
    assert translate_document(translator, text, "srt") == expected
    assert len(translator.backend.given) == 2


@pytest.mark.parametrize(
    ("format", "text", "output", "expected"),
    [
        ("markdown", "dog\n---\n", "- a", "\\- a\n---\n"),
        ("markdown", "dog", "{{ a }} <b>", "\\{{ a }} \\<b>"),
        ("srt", f"{CUE.format(1, 1)}\ndog", "<i>a --> b", f"{CUE.format(1, 1)}\n‹i›a → b"),
        ("html", "<p title=dog>dog", '"<b>', '<p title="&quot;&lt;b&gt;">"&lt;b&gt;'),
    ],
)
def test_a_translation_never_becomes_markup(format, text, output, expected):
    (translator := translator_with()).use_references(None, {"dog": output})
    assert translate_document(translator, text, format) == expected


def test_cues_that_are_shown_together_are_no_sentence():
    text = f"{CUE.format(1, 1)}\nthe door\n\n{CUE.format(1, 2)}\nthe dog is here.\n"
    translate_document(translator := translator_with(), text, "srt")
    assert len(translator.backend.given) == 2


def test_a_template_gets_the_header_that_its_plurals_need():
    text = 'msgid "a dog"\nmsgid_plural "cat"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    fields = '"Content-Type: text/plain; charset=UTF-8\\n"\n"Language: fr\\n"\n"Plural-Forms: nplurals=2; plural=(n > 1);\\n"'
    filled = text.replace('""', '"a chien"', 1).replace('""', '"chat"')
    written = without_notes(translate_document(translator_with(), text, "po"))
    assert written == f'msgid ""\nmsgstr ""\n{fields}\n\n#, fuzzy\n{filled}'


def test_too_few_words_leave_no_cue_empty():
    text = f"1\n{CUE.format(1, 1)}\nthe dog\nis in\n\n2\n{CUE.format(2, 2)}\nthe garden.\n"
    expected = f"1\n{CUE.format(1, 1)}\nyes.\n\n2\n{CUE.format(2, 2)}\nyes.\n"
    assert translate_document(translator_with(lambda _: ["yes."]), text, "srt") == expected


def test_a_form_for_many_numbers_keeps_the_plurals_placeholder():
    text = RUSSIAN + '#, c-format\nmsgid "a dog"\nmsgid_plural "%d cat"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    written = translate_document(translator_with(languages=("en", "ru")), text, "po")
    assert written.endswith("".join(f'msgstr[{form}] "%d chat"\n' for form in range(3)))


def test_an_entry_whose_directives_would_break_stays_empty(caplog):
    text = FRENCH + '#, c-format\nmsgid "the dog"\nmsgstr ""\n'
    assert translate_document(translator_with(lambda _: ["the % dog"]), text, "po") == text
    assert "placeholders: 1 (line 8)" in caplog.text


@pytest.mark.parametrize("index", [1, 8, 12])
def test_machine_output_is_not_read_back_as_a_corpus(index, tmp_path):
    format, _, written = EXAMPLES[index]
    (path := tmp_path / f"a.{format}").write_text(written)
    assert [row.problem for row in read_corpus(path).rows()] == ["fuzzy"]


@pytest.mark.parametrize(
    ("format", "text", "error"),
    [
        ("po", 'msgid "a"\nmsgstr ""\n\nnonsense\n', "line 4"),
        ("po", HEADER.format("de", "nplurals=2; plural=n != 1;"), "line 1: the file is for de"),
        ("po", 'msgid "a"\nmsgstr ""\n\nmsgid "a"\nmsgstr ""\n', "line 4: this message is also on line 1"),
        ("po", 'msgid "a"\nmsgstr ""\n\nmsgid "b"\n', "line 4: this msgid has no msgstr"),
        ("po", 'msgid "a" msgstr ""\n', "line 1: this is not a keyword"),
        ("xliff", "<xliff>\n<file>\n</xliff>", "line 3: this is not well-formed"),
        ("xliff", '<!DOCTYPE x [\n<!ENTITY a "b">]><xliff/>', "line 2: entities"),
        ("xliff", "<html/>", "not XLIFF"),
        ("xliff", XLIFF_1.replace('"fr"', '"de"'), "for en to de"),
        ("html", "<p>dog\n<!-- cat", "line 2: '<!-- cat' is never closed"),
        ("html", "<p>dog\n<script>a", "line 2: <script> is never closed"),
        ("html", "<b>dog" * 2000, "hundreds deep"),
        ("srt", "1\n00:00:01 --> 00:00:02\ndog\n", "line 2: these times"),
        ("srt", f"1\n{CUE.format(1, 1)}\ndog\n\n2\ncat\n", "line 6: a cue needs its times"),
        ("vtt", f"{CUE.format(1, 1)}\ndog\n", "line 1: WebVTT begins"),
        ("docx", "", "format must be one of"),
    ],
)
def test_a_malformed_document_is_refused_with_its_line(format, text, error):
    with pytest.raises(InputError, match=error):
        translate_document(translator_with(), text, format)


def test_encodings_stay_true(tmp_path):
    def translated(name, content):
        (tmp_path / name).write_bytes(content)
        translate_file(translator_with(), tmp_path / name, tmp_path / f"out.{name}")
        return (tmp_path / f"out.{name}").read_bytes()

    assert translated("a.md", "\ufeffdog é".encode()) == "\ufeffchien é".encode()
    old = (FRENCH.replace("UTF-8", "ISO-8859-1") + 'msgid "dog \\351"\nmsgstr ""\n').encode("latin1")
    assert without_notes(translated("a.po", old).decode()) == FRENCH + '#, fuzzy\nmsgid "dog é"\nmsgstr "chien é"\n'
    unit = '<?xml version="1.0" encoding="latin1"?>' + XLIFF_1.format("<trans-unit><source>dog é</source></trans-unit>")
    assert "chien é</target>".encode("latin1") in translated("a.xlf", unit.encode("latin1"))


def test_the_command_knows_a_format_by_its_extension_or_its_flag(command, tmp_path):
    (tmp_path / "a.html").write_text("<p>I am <b>tired</b>.</p>")
    assert command("translate", "--input", tmp_path / "a.html", "--output", tmp_path / "b.html")[0] == 0
    assert (tmp_path / "b.html").read_text() == "<p>Je suis <b>fatigué</b>.</p>"
    assert command("translate", "--format", "wrapped", text="The door is\nopen.\n")[1] == "La porte est\nouverte.\n"
    (tmp_path / "a.docx").write_text("dog")
    for arguments, error in (
        ([tmp_path / "a.docx"], ".docx files cannot"),
        ([tmp_path / "a.html", "--scores"], "--scores"),
    ):
        status, output, message = command("translate", "--input", *arguments)
        assert (status, output) == (1, "")
        assert error in message


def test_plain_text_is_translated_line_by_line_and_raw_takes_nothing_else():
    assert translate_document(translator_with(), "dog\r\n\ncat\n", "text") == "chien\r\n\nchat\n"
    with pytest.raises(InputError, match="raw keeps no markup"):
        translate_document(translator_with(raw=True), "<p>dog</p>", "html")
