import csv
import random
from collections import Counter

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from hf_rnnsearch import CountAligner, InputError, Lexicon, evaluate_alignment, read_corpus
from hf_rnnsearch.alignment import count_aligner
from hf_rnnsearch.alignment.methods import METHODS
from tests.alignment.task import known_links, parse, write_task

ROWS = known_links(600)


@pytest.fixture(scope="module")
def aligner():
    return CountAligner.learn([row[:2] for row in ROWS])


@pytest.mark.parametrize("method", METHODS)
def test_the_command_finds_known_links_with_no_folder(command, tmp_path, aligner, method):
    pairs, gold = write_task(tmp_path, ROWS)
    status, out, err = command("align", "--input", pairs, "--gold", gold, "--symmetrize", method)
    aer = evaluate_alignment(parse(out), [row[2] for row in ROWS])["aer"]
    assert (status, sorted(tmp_path.iterdir())) == (0, [gold, pairs])
    assert aer < 10
    assert f"AER {aer:.2f}" in err
    assert parse(out) == list(aligner.align((row[:2] for row in ROWS), method))


def test_saved_counts_align_new_text_as_fresh_ones_do(command, tmp_path):
    pairs, _ = write_task(tmp_path, ROWS)
    (tmp_path / "new").mkdir()
    new, _ = write_task(tmp_path / "new", rows := known_links(30, seed=5))
    _, out, _ = command("align", "--input", new, "--train_file", pairs, "--save_counts", tmp_path / "counts")
    assert evaluate_alignment(parse(out), [row[2] for row in rows])["aer"] < 10
    assert command("align", "--input", new, "--counts", tmp_path / "counts") == (0, out, "")


def test_case_spacing_punctuation_and_company_change_no_link(aligner):
    rows = known_links(30, seed=5)
    for links, (source, target, _) in zip(aligner.align(row[:2] for row in rows), rows, strict=True):
        assert list(aligner.align([(f" “{source.upper()}.”", target.replace(" ", ",\t \u00a0"))])) == [links]


def test_rare_forms_of_a_word_share_its_counts():
    rng = random.Random(0)

    def inflected(text):
        return " ".join(word + "".join(rng.choices("xyz", k=8)) for word in text.split())

    pairs = [(inflected(source.replace("The", "These")), inflected(target)) for source, target, _ in ROWS]
    assert evaluate_alignment(CountAligner.learn(pairs).align(pairs), [row[2] for row in ROWS])["aer"] < 10


def test_links_stay_inside_any_pair_and_survive_saving(tmp_path):
    rng = random.Random(0)
    atoms = ["=", "\n", "İ", "ß", "e\u0301", "\u0301", "\u200b", "\x1c", "\u2028", " ", " ", "abcdef", "中", "😀", "12"]
    pairs = [tuple("".join(rng.choices(atoms, k=rng.randrange(12))) for _ in "st") for _ in range(400)]
    (learned := CountAligner.learn(pairs[:200])).save(tmp_path / "counts")
    for method in METHODS:
        found = list(CountAligner.load(tmp_path / "counts").align(pairs, method))
        assert found == list(learned.align(pairs, method))
        assert any(found)
        for (source, target), links in zip(pairs, found, strict=True):
            assert all(0 <= j < len(source.split()) and 0 <= i < len(target.split()) for j, i in links)


def test_output_stays_in_step_with_blank_and_overlong_pairs(command, tmp_path, monkeypatch):
    monkeypatch.setattr(count_aligner, "CHUNK_CELLS", 50)
    lines = [f"{source} ||| {target}" for source, target, _ in ROWS]
    (tmp_path / "in").write_text("\n".join([lines[0], "", "a |||", f"{'x ' * 2049}||| y", *lines]), encoding="utf-8")
    status, out, err = command("align", "--input", tmp_path / "in")
    found = parse(out)
    assert (status, len(found), found[1:5]) == (0, 604, [[], [], [], found[0]])
    assert found[0]
    assert "Pair 4 has over 2,048 words" in err
    assert "no target: 1 (line 3)" in err


def test_too_little_text_and_the_wrong_languages_are_warned_of(aligner, caplog):
    CountAligner.learn([("a", "b")])
    list(aligner.align(row[1::-1] for row in ROWS))
    assert "Counts from 1 pair" in caplog.text
    assert caplog.text.count("the other way") == 1
    list(aligner.align([("x y", "z")] * 9))
    assert "do not know 100%" in caplog.text
    with pytest.raises(InputError, match="Pair 1 is not two strings"):
        list(aligner.align(("the dog", "le chien")))
    assert list(aligner.align([])) == []
    with pytest.raises(InputError, match="No pairs found"):
        CountAligner.learn([("a", " ")])
    with pytest.raises(InputError, match="one of agree"):
        aligner.align([], "grow")


@pytest.mark.parametrize("name", ["sources", "targets", "links", "reverse_unlinked", "source_words"])
def test_damaged_counts_are_refused(aligner, tmp_path, name):
    aligner.save(path := tmp_path / "counts")
    tensors = {key: value.copy() for key, value in load_file(path).items()}
    for wrong in (tensors[name][: len(tensors[name]) // 2], np.full(tensors[name].shape, -1)):
        save_file(tensors | {name: wrong}, path, {"format_version": "1"})
        with pytest.raises(InputError, match=r"Cannot load .*counts"):
            CountAligner.load(path)


def test_the_lexicon_counts_the_printed_links(command, tmp_path):
    pairs, _ = write_task(tmp_path, ROWS)
    _, out, _ = command("align", "--input", pairs, "--lexicon", tmp_path / "words.tsv")
    counts = Counter(
        (source.lower().split()[j], target.split()[i])
        for (source, target, _), links in zip(ROWS, parse(out), strict=True)
        for j, i in links
    )
    rows = list(csv.DictReader((tmp_path / "words.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t"))
    assert {(row["source"], row["target"]): int(row["links"]) for row in rows} == counts
    for row in rows:
        for side, (word, name) in enumerate([("source", "probability"), ("target", "reverse_probability")]):
            total = sum(count for pair, count in counts.items() if pair[side] == row[word])
            assert float(row[name]) == pytest.approx(int(row["links"]) / total, rel=1e-3)
    assert set(read_corpus(tmp_path / "words.tsv")) == set(counts)


def test_no_word_of_a_lexicon_begins_a_formula():
    lexicon = Lexicon()
    lexicon.add('=SUM(A1) "Cat," +', "@x -chat. +", [(0, 0), (1, 1), (2, 2)])
    assert list(lexicon) == [("cat", "chat", 1, 1, 1), ("sum(a1", "x", 1, 1, 1)]
