"""No command destroys a file, or passes over one, in silence."""

import gzip
import json
import os
import resource
import shutil
import stat

import pytest

from hf_rnnsearch import Translator, explain
from hf_rnnsearch.runtime.files import replacing
from hf_rnnsearch.runtime.streams import write_lines
from tests.helpers import number_pairs, write_tsv


@pytest.mark.parametrize(("name", "read"), [("out.txt", open), ("out.txt.gz", gzip.open)])
def test_an_output_survives_a_failure_and_the_work_lies_beside_it(command, trained, tmp_path, name, read):
    (output := tmp_path / name).write_bytes(b"earlier")
    (tmp_path / "in.txt").write_bytes(b"one\n" * 5000 + b"\xff\n")
    for _ in range(2):
        status, _, err = command("translate", "--model", trained, "--input", tmp_path / "in.txt", "--output", output)
    partials = sorted(tmp_path.glob("*.partial*"))
    assert (status, output.read_bytes(), len(partials)) == (1, b"earlier", 2)
    with read(partials[0], "rt", encoding="utf-8") as lines:
        assert f"{partials[0]}, stops after line {lines.read().count('один')}." in err


def test_an_interruption_says_where_the_work_is(tmp_path):
    def lines():
        yield from "ab"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match=r"out\.partial\.txt, stops after line 2"):
        write_lines(lines(), tmp_path / "out.txt")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.partial.txt": "a\nb\n"}


def test_replacing_keeps_a_link_and_the_mode_and_writes_to_a_device(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link.txt").symlink_to(real)
    write_lines(iter(["new"]), link)
    assert (link.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, "new\n", 0o640)
    assert len(list(tmp_path.iterdir())) == 2
    with replacing(os.devnull) as path:
        assert str(path) == os.devnull


@pytest.mark.parametrize("name", ["page.html", "map.png"])
def test_a_page_or_plot_that_fails_leaves_the_earlier_one(trained, tmp_path, monkeypatch, name):
    explanation = explain(Translator.from_pretrained(trained), "one")
    (tmp_path / name).write_text("earlier")
    monkeypatch.setattr(os, "fsync", lambda _: os.stat(tmp_path / "no space"))
    with pytest.raises(OSError):
        explanation.save(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "words",
    [
        "translate --model {model} --input {text} --output {out}.txt",
        "translate --model {model} --input {text} --format markdown --output {out}.md",
        "clean {pairs} --output {out}.tsv",
        "synthesize --model {model} --input {text} --output {out}.tsv",
        "export --model {model} --output_dir {out}",
        "average {model} {model} --output_dir {out}",
    ],
)
def test_a_write_that_finds_no_room_names_the_output(command, trained, tmp_path, words, monkeypatch):
    monkeypatch.setattr("hf_rnnsearch.curation.cleaning.Spooled", lambda corpus: corpus)  # its copy would fail first
    pairs, text = write_tsv(tmp_path / "a.tsv", number_pairs(900)), tmp_path / "a.txt"
    text.write_text("one two three four five\n\n" * 300)
    arguments = words.format(model=trained, pairs=pairs, text=text, out=tmp_path / "out").split()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    try:
        status, _, err = command(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, "File too large" in err, str(tmp_path / "out") in err.splitlines()[-1]) == (1, True, True), err


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "README.md", "checkpoint-300/optimizer.pt"])
def test_a_file_of_a_model_is_no_output(command, trained, tmp_path, name):
    model = shutil.copytree(trained, tmp_path / "model")
    status, _, err = command("translate", "one", "--model", model, "--output", model / name)
    assert (status, "would overwrite a file of the model" in err) == (1, True)
    assert command("translate", "one", "--model", model, "--output", model / "out.txt")[0] == 0


@pytest.mark.parametrize(
    "words",
    [
        "train --train_file a --test_file a --test-file b",
        "align --input a --train_file a --train_file b",
        "evaluate --model m --test_file a --test_file b",
        "score --input a --input b",
        "translate --input a --input b",
        "align --input a --gold a --gold b",
    ],
)
def test_a_corpus_given_twice_is_refused(command, words):
    status, _, err = command(*words.split())
    assert (status, "is given twice" in err) == (2, True)


@pytest.mark.parametrize(
    "files", [{"trainer_state.json": {}}, {"run.json": {"format_version": 1}, "README.md": "mine"}], ids=str
)
def test_training_refuses_a_folder_of_another_program(command, tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    languages = "--source_lang", "en", "--target_lang", "fr"
    status, _, err = command("train", "--train_file", "a", *languages, "--output_dir", tmp_path)
    assert (status, "already holds" in err) == (1, True)
