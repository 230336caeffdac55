import bz2
import csv
import gzip
import io
import json
import lzma
import random

import polib
import pyarrow
import pyarrow.parquet
import pytest
from lxml import etree
from lxml.builder import E

from hf_rnnsearch import InputError, inspect_corpus, read_corpus

PAIRS = [("Hello, you.", "Bonjour, toi."), ("A cat", "Un chat"), ("Summer", "Été ŋɔ̃")]


def table(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def tmx(pairs):
    units = (E.tu(E.tuv(E.seg(source), lang="en"), E.tuv(E.seg(target), lang="fr")) for source, target in pairs)
    return etree.tostring(E.tmx(E.body(*units)), encoding="utf-8")


def xliff(pairs):
    units = (E("trans-unit", E.source(source), E.target(target)) for source, target in pairs)
    return etree.tostring(E.xliff(E.file(E.body(*units))), encoding="utf-8")


def po(pairs):
    return "\n".join(str(polib.POEntry(msgid=source, msgstr=target)) for source, target in pairs)


def parquet(pairs):
    stream = io.BytesIO()
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist([{"translation": {"fr": t, "en": s}} for s, t in pairs]), stream
    )
    return stream.getvalue()


WRITERS = {
    "a.csv": lambda pairs: table([("en", "fr"), *pairs]),
    "semicolons.csv": lambda pairs: table([("en", "fr"), *pairs], delimiter=";"),
    "headless.csv": table,
    "a.tsv": lambda pairs: table(pairs, delimiter="\t"),
    "quoted.tsv": lambda pairs: table(pairs, delimiter="\t", quoting=csv.QUOTE_ALL),
    "a.jsonl": lambda pairs: "".join(json.dumps({"fr": t, "en": s}, ensure_ascii=False) + "\n" for s, t in pairs),
    "hub.jsonl": lambda pairs: "".join(
        json.dumps({"id": 1, "translation": {"en": s, "fr": t}}) + "\n" for s, t in pairs
    ),
    "a.json": lambda pairs: json.dumps([{"source": s, "target": t} for s, t in pairs], indent=1),
    "a.parquet": parquet,
    "a.tmx": tmx,
    "a.xlf": xliff,
    "a.po": po,
}


@pytest.mark.parametrize("name", WRITERS)
def test_any_pairs_from_a_standard_writer_are_read_back(read, name):
    bits = [*"ab é中\"',;|\\<>&#\t\n\u2028\u0085", "null", "NA", "007", '""', "&amp;"]
    for seed in range(25):
        rng = random.Random(seed)
        texts = [text for _ in range(24) if (text := "".join(rng.choices(bits, k=rng.randint(1, 7))).strip())]
        pairs = list(zip(texts[::2], texts[1::2], strict=False))
        assert list(read(name, WRITERS[name](pairs))) == pairs, seed


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("suffix", "compress"), [(".GZ", gzip.compress), (".xz", lzma.compress), (".bz2", bz2.compress)]
)
def test_any_format_compressed_and_in_upper_case(read, name, suffix, compress):
    content = WRITERS[name](PAIRS)
    assert (
        list(read(name.upper() + suffix, compress(content if isinstance(content, bytes) else content.encode())))
        == PAIRS
    )


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "rows",
    [
        PAIRS,
        [(" EN ", "Fr "), *PAIRS],
        [("fr_FR", "en-US"), *((t, s) for s, t in PAIRS)],
        [("French (Canada)", "English"), *((t, s) for s, t in PAIRS)],
        [("fra_Latn", "eng_Latn"), *((t, s) for s, t in PAIRS)],
        [("My glossary",), (), ("Exported", "today"), ("en", "fr"), *PAIRS],
        [("My glossary", ""), *PAIRS],
        [("id", "de", "en", "note", "fr"), *((n, "x", s, "", t) for n, (s, t) in enumerate(PAIRS))],
        [("Target text", "Source text"), *((t, s) for s, t in PAIRS)],
        [("sourceLang", "targetLang", "sourceString", "targetString"), *(("fr-FR", "en", t, s) for s, t in PAIRS)],
        [("en", "fr"), PAIRS[0], (), ("", ""), ("en", "fr"), *PAIRS[1:], ()],
        [(s, t, "CC BY") for s, t in PAIRS],
        [("", s, t, "") for s, t in PAIRS],
        [("Key", "Source (en)", "Target (fr-FR)"), *(("k", s, t) for s, t in PAIRS)],
        [("text_fr", "English text"), *((t, s) for s, t in PAIRS)],
        [("English", "Translation", "Source"), *((s, t, "a book") for s, t in PAIRS)],
        [("Key", "Source", "German", "French"), *(("k", s, "x", t) for s, t in PAIRS)],
        [("en", "fr", "note"), *((s, t, "x", "") for s, t in PAIRS)],
    ],
)
def test_tables_as_people_save_them(read, rows, delimiter):
    assert list(read("a.tsv" if delimiter == "\t" else "a.csv", "\ufeff" + table(rows, delimiter=delimiter))) == PAIRS


def test_tsv_rows_are_read_as_typed(read):
    pairs = [('"Open', "null"), ("NA", "007"), ('"Hi."', '"Salut."'), ("a\rb\u2028c\u0085d", 'shut"'), ("None", "1.50")]
    for rows in (pairs, pairs[1:3], [('"Open', "a"), ('shut"', "b")]):
        assert list(read("a.tsv", "".join(f"{s}\t{t}\n" for s, t in rows))) == rows


def test_excels_own_forms(read):
    assert list(read("a.txt", 'a\t"b, c"\r\n"d ""e"""\tf\r\n'.encode("utf-16"), encoding="utf-16")) == [
        ("a", "b, c"),
        ('d "e"', "f"),
    ]
    assert list(read("a.csv", "sep=;\r\na,b;c,d\r\n")) == [("a,b", "c,d")]


def test_columns_by_name_and_number(read):
    content = "id,Before,After\n1,a,b\n2,c,d\n3,e,f\n"
    assert next(iter(read("a.csv", content, source_column=" after", target_column="BEFORE"))) == ("b", "a")
    assert list(read("a.tsv", "1\ta\tb\n", source_column=3, target_column=2)) == [("b", "a")]
    assert list(read("a.csv", "en,fr\na,b\n", source_column=2, target_column=1)) == [("b", "a")]
    assert list(read("a.csv", "en,fr-FR,fr-CA\na,b,c\n", ("en", "fr_ca"))) == [("a", "c")]
    for content in ("en,fr-FR,fr-CA\na,b,c\n", "en,fr,fr\na,b,c\n"):
        assert list(read("a.csv", content, source_column=1, target_column=3)) == [("a", "c")]
    assert list(read("a.tsv", "source\tsource\n", source_column=1, target_column=2)) == [("source", "source")]
    assert list(read("a.csv", "Greek,Norwegian\na,b\n", ("no", "el"))) == [("b", "a")]


def test_a_field_called_source_does_not_stand_in_for_a_missing_side(read):
    content = '{"source": "wiki", "en": "a", "fr": "b"}\n{"source": "wiki", "fr": "c"}'
    assert list(read("a.jsonl", content)) == [("a", "b")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", b"a\tb\n" * 5000 + "é\tè\n".encode("cp1252"), "line 5001.*--encoding"),
        ("a.tsv", "a\tb\n".encode("utf-16-le"), "--encoding"),
        ("a.tsv", "a\tb\rc\td\re\tf\r", "carriage return"),
        ("a.tsv", 'a\t"b ""c"""\nd\t5" nail\n', "line 1 writes.*line 2"),
        ("a.txt", "Hello, you.\nWell, yes.\n", "no tab"),
        ("a.csv", 'en,fr\na,b\n"c,d\ne,f\n', "line 3.*quotation"),
        ("a.csv", "en,fr\na,b\nc, d,e\n", "line 3: 3 cells"),
        ("a.csv", "en,fr,note\na,b,\nc, d,e,\n", "line 3: 4 cells"),
        ("a.csv", "Anglo,French,Source\na,b,c\n", "cannot find en and fr"),
        ("a.csv", "key,text_en,text_de\na,b,c\n", "cannot find en and fr"),
        ("a.csv", "a,b;c\nd,e;f\n", "--delimiter"),
        ("a.csv", "en,de\na,b\n", "cannot find en and fr among 'en', 'de'"),
        ("a.csv", "en,fr-FR,fr-CA\na,b,c\n", "'fr-FR' and 'fr-CA'"),
        ("a.csv", "n,x,y\n1,a,b\n2,c,d\n", "only numbers"),
        ("a.jsonl", '{"en": "a", "fr": "b"}\n{"en": \n', "line 2: not valid JSON"),
        ("a.jsonl", '{"en": ["a"], "fr": "b"}', "line 1: expected text"),
        ("a.jsonl", '{"en": "\\ud800", "fr": "b"}', "surrogate"),
        ("a.jsonl", '{"x": "a", "y": "b"}', "among 'x', 'y'"),
        ("a.tsv.gz", gzip.compress(b"a\tb\n" * 99, mtime=0)[:-9], "damaged"),
        ("a.parquet", "text", "Parquet"),
        ("a.tmx", "<tmx><tu>", "well-formed"),
        ("a.tmx", '<tmx><tu><tuv xml:lang="de"><seg>a</seg></tuv></tu></tmx>', "holds de"),
        ("a.po", 'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "a"\nmsgstr "b"\n', "to de, not en to fr"),
        ("a.po", "not a catalogue\n", "as PO"),
        ("a.xlsx", "PK", "CSV"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(read, name, content, message):
    with pytest.raises(InputError, match=f"(?s){name}.*{message}"):
        list(read(name, content))


def test_a_column_called_id_is_not_taken_for_indonesian(read):
    assert list(read("a.jsonl", '{"id": 1, "source": "a", "target": "b"}', ("en", "id"))) == [("a", "b")]
    assert list(read("a.jsonl", '{"id": 1, "translation": {"en": "a", "id": "b"}}', ("en", "id"))) == [("a", "b")]
    assert list(read("a.csv", "id,en\nb,a\n", ("en", "id"))) == [("a", "b")]
    with pytest.raises(InputError, match="'id' and 'Indonesian'"):
        list(read("a.csv", "id,English,Indonesian\n1,a,b\n", ("en", "id")))


@pytest.mark.parametrize(
    ("name", "frame", "unit"),
    [
        ("a.tmx", "<tmx>%s</tmx>", '<tu><tuv lang="en"><seg>a</seg></tuv><tuv lang="X"><seg>X</seg></tuv></tu>'),
        (
            "a.xlf",
            "<xliff>%s</xliff>",
            '<file target-language="X"><trans-unit><source>a</source><target>X</target></trans-unit></file>',
        ),
        ("a.jsonl", "%s", '{"en": "a", "X": "X"}\n'),
        ("a.csv", "sourceLang,targetLang,source,target\n%s", "en,X,a,X\n"),
    ],
)
def test_a_regional_code_keeps_only_its_variety(read, name, frame, unit):
    content = frame % "".join(unit.replace("X", code) for code in ("pt-PT", "pt-BR"))
    assert list(read(name, content, ("en-US", "pt_br"))) == [("a", "pt-BR")]
    assert len(list(read(name, content, ("en", "pt")))) == 2


def test_po_plural_forms_follow_the_header_and_a_swap_is_announced(read, caplog):
    content = 'msgid ""\nmsgstr "Language: ar\\n"\n"Plural-Forms: nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;\\n"\n\n'
    content += 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] "none"\nmsgstr[1] "one"\nmsgstr[2] "many"\n'
    assert list(read("a.po", content, ("ar", "en"))) == [("one", "a"), ("many", "b")] and "swapped" in caplog.text


def test_entities_are_never_expanded(read, tmp_path):
    (tmp_path / "secret").write_text("hidden")
    for declaration in (f'SYSTEM "{(tmp_path / "secret").as_uri()}"', '"hidden"'):
        content = f'<!DOCTYPE tmx [<!ENTITY e {declaration}>]><tmx><tu><tuv lang="en"><seg>&e;</seg></tuv></tu></tmx>'
        with pytest.raises(InputError, match="not expanded"):
            list(read("a.tmx", content))


def test_tmx_follows_its_declaration_and_drops_markup(read):
    content = """<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><body>
    <tu><tuv xml:lang="FR-fr"><seg><bpt>&lt;b></bpt>Été<ept>&lt;/b></ept> <hi>chaud</hi><!-- x --></seg></tuv>
        <tuv xml:lang="EN"><note>no</note><seg>Hot<ph>{1}</ph> summer</seg></tuv></tu>
    <tu><tuv xml:lang="EN"><seg>Alone</seg></tuv></tu></body></tmx>"""
    corpus = read("a.tmx", content.encode("latin-1"))
    assert list(corpus) == [("Hot summer", "Été chaud")]
    assert list(inspect_corpus(corpus).dropped["untranslated"]) == [4]


def test_xliff_leaves_out_unfinished_units(read):
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"><file source-language="en" target-language="fr">
  <trans-unit><source><g>A</g><x/> b</source><target>C<ph>%s</ph></target><alt-trans>no</alt-trans></trans-unit>
    <trans-unit><source>a</source></trans-unit>
    <trans-unit><source>a</source><target state="needs-review-translation">b</target></trans-unit>
    <group translate="no"><trans-unit><source>a</source><target>a</target></trans-unit></group></file></xliff>"""
    dropped = {why: list(lines) for why, lines in inspect_corpus(read("a.xliff", content)).dropped.items()}
    assert dropped == {"untranslated": [3], "fuzzy": [4], "marked as not for translation": [5]}
    assert list(read("a.xliff", content, ("fr", "en"))) == [("C", "A b")]
    second = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="fr"><file><unit>
    <segment><source><pc>A</pc><ph/></source><target>B</target></segment>
    <segment state="initial"><source>a</source><target>a</target></segment></unit></file></xliff>"""
    assert list(read("a.xlf", second)) == [("A", "B")]


def test_po_plurals_and_unfinished_units(read):
    content = (
        'msgid ""\nmsgstr "Language: fr\\n"\n"Content-Type: text/plain; charset=ISO-8859-1\\n"\n'
        '#, fuzzy\nmsgid "a"\nmsgstr "b"\n\nmsgid "c"\nmsgstr ""\n\n'
        'msgctxt "x"\nmsgid "summer"\nmsgid_plural "summers"\nmsgstr[0] "été"\nmsgstr[1] "étés"\n\n'
        '#~ msgid "d"\n#~ msgstr "e"\n'
    )
    corpus = read("a.po", content.replace("\n", "\r\n", 4).encode("latin-1"))
    assert list(corpus) == [("summer", "été"), ("summers", "étés")]
    dropped = {why: list(lines) for why, lines in inspect_corpus(corpus).dropped.items()}
    assert dropped == {"fuzzy": [5], "untranslated": [8], "obsolete": [17]}


@pytest.fixture
def parallel(tmp_path):
    def read(source, target, names=("a.en", "a.fr")):
        for name, content in zip(names, (source, target), strict=True):
            (tmp_path / name).write_bytes(content.encode())
        return read_corpus([tmp_path / name for name in names], "en", "fr")

    return read


def test_parallel_files_stay_in_step(parallel):
    corpus = parallel("\ufeffa\rb\r\nc\r\nd\u2028e\u0085f\r\n\r\n", "ŋɔ̃\n   \nz")
    assert list(corpus) == [("a\rb", "ŋɔ̃"), ("d\u2028e\u0085f", "z")]
    assert "dropped, no target: 1 (line 2)" in str(inspect_corpus(corpus))


def test_parallel_files_that_do_not_match(parallel):
    with pytest.raises(InputError, match=r"a.en has 100 lines but .*a.fr has 99"):
        next(iter(parallel("a\n" * 100, "b\n" * 99)))
    with pytest.raises(InputError, match="wrong order"):
        list(parallel("a\n", "b\n", ("a.fr", "a.en")))
