import csv
import json
import random

import openpyxl
import pytest

from hf_rnnsearch import CountAligner, InputError, clean_corpus, read_corpus, synthesize
from tests.helpers import write_tsv

SOUND = [
    ("The dog is in the garden.", "Le chien est dans le jardin."),
    ("It costs 1,500 dollars.", "Cela coûte 1 500 dollars."),
    ("I have 2 cats.", "J'ai deux chats."),
    ("New York City", "New York City"),
    ("Room 12", "Salle ١٢"),
]
SUSPECT = {
    "duplicate": ("The dog  is in the garden.", "Le chien est dans le jardin."),
    "untranslated copy": ("=Open the red door.", "=open the red door"),
    "length ratio": ("Yes.", "Oui, et voici une très longue phrase qui ne traduit rien du tout de sa source."),
    "numbers differ": ("I have 12 cats.", "J'ai 13 chats."),
    "no target": ("Alone", ""),
}


def test_each_kind_is_rejected_with_its_reason_and_inspect_counts_the_same(command, tmp_path):
    corpus = write_tsv(tmp_path / "a.tsv", [*SOUND, *SUSPECT.values()])
    status, output, _ = command("clean", corpus, "--output", tmp_path / "clean.tsv")
    assert (status, list(read_corpus(tmp_path / "clean.tsv"))) == (0, SOUND)
    with (tmp_path / "clean.rejected.tsv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    assert [(row["line"], row["reason"]) for row in rows] == [(str(n), why) for n, why in enumerate(SUSPECT, 6)]
    assert rows[1]["source"] == "' =Open the red door."
    report = command("inspect", corpus)[1]
    assert len(output.splitlines()) == len(SUSPECT)
    assert all(line in report for line in output.splitlines())
    assert "would overwrite the input" in command("clean", corpus, "--output", corpus)[2]
    assert "End its name with" in command("clean", corpus, "--output", tmp_path / "a.xlsx")[2]


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.jsonl", "a.tsv.gz"])
@pytest.mark.parametrize("seed", range(6))
def test_what_is_written_reads_back(name, seed, tmp_path):
    rng, parts = random.Random(seed), ['"', '""', ",", "é", " ", "x", "\u2028", *["\t", "\n"] * (seed % 2)]
    pairs = [
        tuple(f'{rng.choice(parts[:2] * 3)}{side}{n}{"".join(rng.choices(parts, k=3))}"' for side in "ab")
        for n in range(9)
    ]
    assert clean_corpus(pairs, tmp_path / name) == {}
    assert list(read_corpus(tmp_path / name)) == pairs


@pytest.mark.parametrize("odd", [("English", "French"), ("French", "Les Français"), ('"Yes, you"', '"Oui, toi"')])
def test_a_pair_like_a_header_or_a_quoted_cell_reads_back(odd, tmp_path):
    clean_corpus(pairs := [SOUND[0], odd, SOUND[2]], tmp_path / "a.tsv")
    assert list(read_corpus(tmp_path / "a.tsv", "en", "fr")) == pairs


@pytest.mark.parametrize("name", ["a.tsv", "a.csv"])
@pytest.mark.parametrize("seed", range(4))
def test_no_cell_is_a_formula_and_each_reads_back(name, seed, tmp_path):
    rng, parts = random.Random(seed), [*"=+-@＝'\" ", "' ", *["\t"] * (seed % 2)]
    pairs = [tuple(f"{''.join(rng.choices(parts, k=3))}SUM({side}{n})".strip() for side in "ab") for n in range(200)]
    assert list(clean_corpus(pairs * 2, tmp_path / name, tmp_path / f"rejected-{name}")) == ["duplicate"]
    for path in tmp_path.iterdir():
        assert list(read_corpus(path)) == pairs
        rows = csv.reader(path.read_text(encoding="utf-8").splitlines(), delimiter="," if "csv" in name else "\t")
        assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@＝"))]


def test_an_apostrophe_in_another_programs_table_is_text(tmp_path):
    pairs = [("'-' is not allowed", "'-' est interdit"), ("'=1", "' a")]
    assert list(read_corpus(write_tsv(tmp_path / "a.tsv", pairs))) == pairs


def test_a_workbook_saved_from_such_a_table_reads_back_and_its_negative_fractions_are_no_text(tmp_path):
    book = openpyxl.Workbook()
    for row in (["source", "target"], ["' - Hello", " ' - Salut"], [-0.5, "half"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert list(read_corpus(tmp_path / "a.xlsx")) == [("- Hello", "- Salut")]


def test_no_function_replaces_its_own_input(trained, tmp_path):
    path, text = write_tsv(tmp_path / "a.rejected.tsv", SOUND * 2), tmp_path / "b.tsv.partial"
    text.write_text("one two\n")
    (link := tmp_path / "link.tsv").symlink_to(path)
    before, corpus = {path: path.read_bytes() for path in tmp_path.iterdir()}, read_corpus(path)
    for write in (
        lambda: clean_corpus(corpus, path),
        lambda: clean_corpus(corpus, link),
        lambda: clean_corpus(corpus, tmp_path / "a.tsv"),  # by the default name of the rejected file
        lambda: CountAligner.learn(corpus).save(path),
        lambda: synthesize(trained, text, tmp_path / "b.tsv"),
        lambda: synthesize(trained, text, path, max_lines=1, train_file=[path]),
    ):
        with pytest.raises(InputError, match="would overwrite the input"):
            write()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def language(count):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghij", k=5)) for _ in range(300)]
    return [
        (" ".join(source), " ".join(word[::-1] + "s" for word in source))
        for source in (rng.sample(words, 7) for _ in range(count))
    ]


def test_the_aligner_finds_exchanged_targets(tmp_path):
    pairs = language(2000)
    spoilt = [(source, pairs[n - 1][1] if n % 4 == 0 else target) for n, (source, target) in enumerate(pairs)]
    found = set(clean_corpus(spoilt, tmp_path / "a.tsv", tmp_path / "b.jsonl")["unrelated"])
    assert found <= set(range(1, 2001, 4))
    assert len(found) > 450
    assert {json.loads(line)["line"] for line in (tmp_path / "b.jsonl").read_text().splitlines()} == found


def test_a_corpus_is_not_blamed_for_its_habits(tmp_path):
    corrections = [(source, source.capitalize()) for source, _ in language(50)]
    dates = [(f"{n} May", f"{n + 100}-05") for n in range(1, 30)]
    spellings = [(source.replace(" ", ""), " ".join(target[:12])) for source, target in language(1200)]
    assert [clean_corpus(pairs, tmp_path / "a.tsv") for pairs in (corrections, dates, spellings)] == [{}] * 3
