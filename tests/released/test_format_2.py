"""What commit 7eba5b0 saved still opens, resumes and gives the results that it gave then."""

import json
import shutil
from pathlib import Path

import pytest
from transformers import pipeline

from hf_rnnsearch import Aligner, CountAligner, Translator, bundled_model, score_pairs, train
from hf_rnnsearch.training.settings.resolving import Settings
from tests.helpers import WITHOUT_PACKAGE, run_python

FOLDER = Path(__file__).with_name("format_2")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "copy"))


def assert_scores(model, expected):
    found = score_pairs(Translator.from_pretrained(model, precision="fp32"), [pair for *pair, _ in expected])
    assert list(found) == pytest.approx([score for *_, score in expected], abs=2e-3)


def assert_results(folder, expected):
    lines = expected["lines"]
    for precision in ("fp32", "int8"):
        translator = Translator.from_pretrained(folder, precision=precision)
        assert (translator.engine, translator.translate(lines)) == ("onnx", expected[precision])
    piped = pipeline("translation", model=str(folder))(lines)
    assert [each["translation_text"] for each in piped] == expected["pipeline"]
    assert_scores(folder, expected["scores"])


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_gives_its_released_results(name, caplog):
    assert_results(FOLDER / name, EXPECTED["models"][name])
    assert "shortlist" not in caplog.text


def test_saving_a_model_again_changes_no_result(tmp_path):
    pipeline("translation", model=str(FOLDER / "own_code")).save_pretrained(tmp_path)
    assert_results(tmp_path, EXPECTED["models"]["own_code"])


def test_a_model_still_opens_without_torch():
    program = """import sys; sys.modules["torch"] = None
from hf_rnnsearch import Translator
print(Translator.from_pretrained(sys.argv[1]).translate(["Red cat."])[0])"""
    assert run_python("-c", program, FOLDER / "own_code") == "Rouge chat.\n"


def test_a_folder_runs_by_its_own_code(copy):
    program = """import json, sys, transformers
translate = transformers.pipeline("translation", model=".", trust_remote_code=True)
print(json.dumps([each["translation_text"] for each in translate(json.load(sys.stdin))]))"""
    expected = EXPECTED["models"]["own_code"]
    found = run_python("-c", WITHOUT_PACKAGE + program, cwd="own_code", text=json.dumps(expected["lines"]).encode())
    assert json.loads(found) == expected["pipeline"]


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_stopped_run_resumes_to_the_weights_of_an_unbroken_one(name, copy, caplog):
    caplog.set_level("INFO", "hf_rnnsearch")
    train(output_dir=name, **EXPECTED["runs"][name]["settings"])
    assert f"Resuming from {name}/checkpoint-10" in caplog.text
    assert_scores(name, EXPECTED["runs"][name]["scores"])


RETIRED = "/site-packages/hf_rnnsearch/bundled/tatoeba-en-fr"


@pytest.mark.parametrize("name", [RETIRED, bundled_model()], ids=["its old path", "bundled_model()"])
def test_a_run_that_began_from_the_retired_model_resumes_without_it(name, copy):
    record, run = Path("mid_adapting/run.json"), EXPECTED["runs"]["mid_adapting"]
    record.write_text(record.read_text().replace('"own_code"', json.dumps(RETIRED)))
    shutil.rmtree("own_code")
    for _ in ("resumed", "finished"):
        train(output_dir="mid_adapting", **run["settings"] | {"model_name_or_path": name})
        assert_scores("mid_adapting", run["scores"])


def test_a_recipe_that_names_the_retired_model_takes_the_bundled_one(copy, caplog):
    recipe = Path("mid_adapting.yaml")
    recipe.write_text(recipe.read_text().replace("own_code", RETIRED))
    assert Settings.of({"recipe": recipe, "output_dir": "again"}).run.model_name_or_path == bundled_model()
    assert "no longer comes with the package" in caplog.text


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_recipe_repeats_its_run(name, copy):
    train(recipe=f"{name}.yaml", output_dir="again")
    assert_scores("again", EXPECTED["runs"][name]["scores"])


def test_aligners_give_their_released_links():
    aligners = {
        "aligner": Aligner.from_pretrained(FOLDER / "aligner" / "forward", FOLDER / "aligner" / "reverse"),
        "counts": CountAligner.load(FOLDER / "counts.safetensors"),
    }
    for name, aligner in aligners.items():
        assert [list(map(list, links)) for links in aligner.align(EXPECTED["aligned"])] == EXPECTED[name]
