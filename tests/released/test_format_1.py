"""What commit 8597d9e saved still opens, resumes and gives the results that it gave then."""

import json
import shutil
from pathlib import Path

import pytest
from transformers import pipeline

from hf_rnnsearch import Aligner, Translator, score_pairs, train
from hf_rnnsearch.training.loop.callbacks import DropoutWarmup
from tests.helpers import WITHOUT_PACKAGE, run_python

FOLDER = Path(__file__).with_name("format_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))

WITHOUT_DROPOUT = json.loads(FOLDER.with_name("format_1_without_dropout.json").read_text(encoding="utf-8"))


@pytest.fixture
def without_dropout(monkeypatch):
    """Which units a seed drops is no part of a format."""
    monkeypatch.setattr(DropoutWarmup, "on_step_begin", drop_nothing)


def drop_nothing(self, args, state, control, model, **_):
    assert model.config.dropout == 0.2
    model.encoder.dropout.p = model.decoder.dropout.p = 0.0


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "copy"))


def assert_scores(model, expected):
    found = score_pairs(Translator.from_pretrained(model), [(source, target) for source, target, _ in expected])
    assert list(found) == pytest.approx([score for *_, score in expected], abs=2e-3)


def piped(model, texts):
    return dict(zip(texts, pipeline("translation", model=str(model))(list(texts)), strict=True))


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_gives_its_released_results(name):
    expected = EXPECTED["models"][name]
    lines = expected["translator"]
    assert Translator.from_pretrained(FOLDER / name).translate(lines) == list(lines.values())
    assert piped(FOLDER / name, lines) == {line: expected["pipeline"][line] for line in lines}
    assert_scores(FOLDER / name, expected["scores"])


def test_saving_a_model_again_changes_no_result(tmp_path):
    pipeline("translation", model=str(FOLDER / "own_code")).save_pretrained(tmp_path)
    texts = EXPECTED["models"]["own_code"]["pipeline"]
    assert piped(tmp_path, texts) == piped(FOLDER / "own_code", texts)
    assert_scores(tmp_path, EXPECTED["models"]["own_code"]["scores"])


def test_a_folder_runs_by_its_own_code(copy):
    program = """import json, sys, transformers
texts = json.load(sys.stdin)
print(json.dumps(dict(zip(texts, transformers.pipeline("translation", model=".", trust_remote_code=True)(texts)))))"""
    expected = EXPECTED["models"]["own_code"]["pipeline"]
    found = run_python("-c", WITHOUT_PACKAGE + program, cwd="own_code", text=json.dumps(list(expected)).encode())
    assert json.loads(found) == expected


def test_a_stopped_run_resumes_to_the_weights_of_an_unbroken_one(copy, caplog, without_dropout):
    caplog.set_level("INFO", "hf_rnnsearch")
    train(output_dir="mid_run", **EXPECTED["mid_run"])
    assert "Resuming from mid_run/checkpoint-10" in caplog.text
    assert_scores("mid_run", WITHOUT_DROPOUT["resumed"])


def test_a_recipe_repeats_its_run(copy, without_dropout):
    train(recipe="recipe.yaml", output_dir="again")
    assert_scores("again", WITHOUT_DROPOUT["repeated"])


def test_an_aligner_gives_its_released_links():
    aligner = Aligner.from_pretrained(FOLDER / "aligner" / "forward", FOLDER / "aligner" / "reverse")
    found = aligner.align((source, target) for source, target, _ in EXPECTED["aligner"])
    assert [list(map(list, links)) for links in found] == [links for *_, links in EXPECTED["aligner"]]
