"""Tables whose sides are not plainly marked, and workbooks."""

import datetime
import io
import pickle

import openpyxl
import pytest
from odf import opendocument, table, text

from hf_rnnsearch import InputError, inspect_corpus, read_corpus

PAIRS = [("Good day.", "Bonne journée."), ("A cat", "Un chat"), ("We are late.", "On est en retard."), ("Go on", "Va")]


def tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def xlsx(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def ods(**sheets):
    book, stream = opendocument.OpenDocumentSpreadsheet(), io.BytesIO()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := table.Table(name=name))
        for row in rows:
            sheet.addElement(line := table.TableRow())
            for value in row or [None]:
                line.addElement(cell := table.TableCell(**{"valuetype": "string"} if value else {}))
                cell.addElement(text.P(text=value or ""))
    book.write(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    "header",
    [
        ("Français", "Anglais"),
        ("FRANCAIS", "anglais (US)"),
        ("Texte français", "Texte anglais"),
        ("Cible", "Source"),
        ("Französisch", "Englisch"),
    ],
)
def test_a_header_in_one_of_the_corpus_languages(read, header):
    assert list(read("a.tsv", tsv([header, *(pair[::-1] for pair in PAIRS)]))) == PAIRS


def test_headers_in_other_scripts_and_for_other_languages(read):
    assert list(read("a.csv", "中文,英文\n猫,cat\n", ("en", "zh"))) == [("cat", "猫")]
    with pytest.raises(InputError, match="cannot find en and fr"):
        list(read("a.csv", "Allemand,Espagnol\na,b\n"))


@pytest.mark.parametrize(
    "pair", [("source", "source"), ("French", "français"), ("is", "est"), ("cat", "chat"), ("Englishman", "Anglais")]
)
def test_a_glossary_entry_is_not_taken_for_a_header(read, pair):
    for rows in ([pair, *PAIRS], [*PAIRS, pair]):
        assert list(read("a.tsv", tsv(rows))) == rows


@pytest.mark.parametrize(
    "row",
    [
        "seg_{n}\t{0}\t{1}",
        "menu.item{n}\t{0}\t{1}",
        "https://a.org/{n}\thttps://b.org/{n}\t{0}\t{1}",
        "{n}\t{0}\t1{n}\t{1}",
        "0.9{n}\t{0}\t{1}",
        "00:0{n},000 --> 00:0{n},900\t{0}\t{1}",
    ],
)
def test_with_no_header_the_columns_of_text_are_read(read, row, caplog):
    assert list(read("a.tsv", "".join(row.format(*pair, n=n) + "\n" for n, pair in enumerate(PAIRS)))) == PAIRS
    assert "has no header, so columns" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", tsv((key, *pair) for key, pair in zip(["hi", "pet", "late", "go"], PAIRS, strict=True)), "3 columns"),
        ("a.tsv", tsv(("eng", s, "fra", t) for s, t in PAIRS), "give --source_column"),
        ("a.csv", "Well, no,Non\nYes, sir,Oui\n", "line 1: 3 cells, and a comma"),
        ("a.tsv", "a\tb\nc\td\re\tf\n", "line 2: rows end in a carriage return"),
        ("a.csv", "en,fr\r\nc,d\re,f\r\n", "line 2: rows end in a carriage return"),
        ("a.jsonl", '{"en": ' + "[" * 100_000, "line 1: the JSON is nested too deeply"),
        ("a.tsv", "a\tb\n" + "c" * (2**24 + 1), "line 2: over 16,777,216 characters"),
    ],
    ids=range(7),
)
def test_what_would_be_a_guess_is_refused(read, name, content, message):
    with pytest.raises(InputError, match=message):
        list(read(name, content))


def test_a_third_column_of_notes_is_passed_over_and_one_of_speakers_is_asked_about(read):
    notes, speakers = ["a greeting", "it has fur", "said in haste", "an order"], ["Ann Li", "Bo Yu", "Cy", "Di van Dam"]
    assert list(read("a.tsv", tsv((*pair, note) for pair, note in zip(PAIRS, notes, strict=True)))) == PAIRS
    with pytest.raises(InputError, match="3 columns that could be the sides"):
        list(read("a.tsv", tsv((name, *pair) for pair, name in zip(PAIRS, speakers, strict=True))))


def test_stray_quotation_marks_that_join_rows_get_a_warning(read, caplog):
    assert len(list(read("fine.csv", 'en,fr\n"Hi,\nyou",Salut\n'))) == 1
    assert not caplog.text
    list(read("stray.csv", 'en,fr\n"Go,Va\nA cat,Un chat\nA nail of 5",Un clou\n'))
    assert "stray.csv, line 2: a quotation mark joins 3 lines" in caplog.text


def test_ordinary_files_that_are_unusual(read):
    assert list(read("a.txt", "a b|||c\nd|||e f\n")) == [("a b", "c"), ("d", "e f")]
    assert list(read("a.csv", f"en,fr\n{'a' * 200_000},b\n")) == [("a" * 200_000, "b")]
    assert list(read("a.jsonl", f'{{"n": {"9" * 5000}, "en": 12, "fr": "douze"}}')) == [("12", "douze")]


@pytest.mark.parametrize(("name", "write"), [("a.xlsx", xlsx), ("a.XLSM", xlsx), ("a.ods", ods)])
def test_a_workbook_reads_like_a_table(read, name, write):
    assert list(read(name, write(one=PAIRS))) == PAIRS
    rows = [(), (None, "My list"), (None, "French", "English"), *((None, t, s) for s, t in PAIRS), (None, "seul")]
    corpus = read(name, write(one=rows))
    assert list(corpus) == PAIRS
    assert list(inspect_corpus(corpus).dropped["no source"]) == [8]
    assert next(iter(read(name, write(one=rows), source_column=2, target_column=3))) == PAIRS[0][::-1]


def test_every_sheet_with_a_header_is_read_and_the_others_are_named(read, caplog):
    header = ("en", "fr")
    sheets = {"notes": [("Made", "today")], "a": [header, *PAIRS[:2]], "empty": [], "b": [header, *PAIRS[2:]]}
    assert (
        list(
            read("a.xlsx", xlsx(**sheets, German=[("Source", "Target"), ("cat", "Katze")], hidden=[header, ("x", "y")]))
        )
        == PAIRS
    )
    assert "are not: 'notes', 'German', 'hidden'" in caplog.text


def test_a_cell_whose_look_depends_on_its_format_is_listed(read):
    rows = [("en", "fr"), (12, "douze"), (0.5, "demi"), (datetime.date(2020, 3, 1), "mars"), (True, "vrai")]
    corpus = read("a.xlsx", xlsx(one=rows))
    assert list(corpus) == [("12", "douze")]
    assert [list(lines) for lines in inspect_corpus(corpus).dropped.values()] == [[3, 4, 5]]


def test_a_corpus_can_be_pickled(read, tmp_path):
    (tmp_path / "a.txt").write_text("a\n")
    assert list(pickle.loads(pickle.dumps(read("a.tsv", tsv(PAIRS))))) == PAIRS
    assert list(pickle.loads(pickle.dumps(read_corpus([tmp_path / "a.txt"] * 2)))) == [("a", "a")]
