"""A repository holds one whole model, and a model is never run with a part of its files."""

import pytest
from huggingface_hub import constants, snapshot_download
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from hf_rnnsearch import Aligner, InputError, RNNSearchTokenizer, Translator, bundled_model, push_model, train
from hf_rnnsearch.bundled import CREDIT
from tests.helpers import ROOT, number_pairs, write_tsv
from tests.training.hub_stand_in import TOKEN, serving


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving() as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", hub.url)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)  # it keeps an earlier address
        yield hub


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.*") if path.name != "run.json"}


@pytest.mark.parametrize("earlier", ["format_1/own_code", "format_2/own_code"])
def test_a_second_push_removes_the_first_model_and_nothing_else(hub, earlier):
    others = dict.fromkeys([".gitattributes", "LICENSE", "app.py", "onnx/config.json", "my.safetensors"], b"mine")
    optional = dict.fromkeys(["alignment.safetensors", "shortlist.safetensors", "text_rules.json"], b"old")
    hub.repos["me/used"] = files_of(ROOT / "tests" / "released" / earlier) | optional | others
    for repo in ("me/used", "me/new"):
        push_model(ROOT / "tests" / "released" / "format_1" / "lstm_word", repo, token=TOKEN)
    assert hub.repos["me/used"].keys() == hub.repos["me/new"].keys() | others.keys()
    assert others.items() <= hub.repos["me/used"].items()


@pytest.mark.parametrize(
    ("load", "file"),
    [
        (Translator.from_pretrained, "text_rules.json"),
        (Translator.from_pretrained, "shortlist.safetensors"),
        (Aligner.from_pretrained, "generation_config.json"),
        (Aligner.from_pretrained, "alignment.safetensors"),
        (RNNSearchTokenizer.from_pretrained, "text_rules.json"),
    ],
)
def test_a_failed_download_is_an_error(hub, load, file):
    hub.repos["me/model"] = files_of(ROOT / bundled_model())
    hub.failing.add(file)
    with pytest.raises(ValueError, match=file):
        load("me/model")


def test_the_pipeline_downloads_nothing_beside_the_callers_own_cache(hub, tmp_path):
    hub.repos["me/model"] = files_of(ROOT / "tests" / "released" / "format_1" / "lstm_word")
    model, tokenizer = (
        kind.from_pretrained("me/model", cache_dir=tmp_path / "own") for kind in (AutoModelForSeq2SeqLM, AutoTokenizer)
    )
    before = set((tmp_path / "cache").rglob("*"))  # the Auto class notes there that the model has no adapter
    assert pipeline("translation", model, tokenizer=tokenizer)("six")[0]["translation_text"]
    assert set((tmp_path / "cache").rglob("*")) == before and not any(path.name == "blobs" for path in before)


@pytest.mark.parametrize("fetch", [Translator.from_pretrained, snapshot_download])
def test_a_file_that_the_model_never_had_is_no_error_even_offline(hub, monkeypatch, fetch):
    hub.repos["me/model"] = files_of(folder := ROOT / "tests" / "released" / "format_1" / "lstm_word")
    fetch("me/model")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert Translator.from_pretrained("me/model").translate(["six"]) == Translator.from_pretrained(folder).translate(
        ["six"]
    )
    with pytest.raises(InputError, match="Cannot load"):
        Translator.from_pretrained("me/other")


@pytest.mark.parametrize("card", [CREDIT, "Another card", None])
def test_a_model_that_is_trained_from_a_hub_id_passes_on_its_credit(hub, tmp_path, card):
    files = files_of(ROOT / "tests" / "released" / "format_1" / "lstm_word")
    files.pop("README.md", None)
    hub.repos["me/model"] = files | ({"README.md": card.encode()} if card else {})
    run = {"train_file": write_tsv(tmp_path / "a.tsv", number_pairs(9)), "max_steps": 1, "eval_strategy": "no"}
    train(model_name_or_path="me/model", output_dir=tmp_path / "m", **run)
    assert (CREDIT in (tmp_path / "m" / "README.md").read_text(encoding="utf-8")) == (card == CREDIT)
