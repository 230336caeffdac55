"""The ONNX engine over a model's folder."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from hf_rnnsearch import InputError, Translator, bundled_model, score_pairs
from hf_rnnsearch.engines.shortlist import SHORTLIST_FILE
from tests.helpers import number_pairs


@pytest.fixture(autouse=True)
def as_if_torch_were_not_imported(monkeypatch):
    monkeypatch.setattr("hf_rnnsearch.translation.translator.may_be_edited", lambda: False)


LINES = [
    f"{who} {does} {what}."
    for who in ("My brother", "The old woman next door", "Nobody")
    for does in ("bought", "never wanted to see", "is looking for")
    for what in ("a red car", "the 3 keys", "our dog", "the house where I was born")
]


def test_int8_and_the_shortlist_change_few_lines_and_ignore_the_batch():
    exact = Translator.from_pretrained(bundled_model(), precision="fp32").translate(LINES)
    assert exact == Translator.from_pretrained(bundled_model(), engine="torch").translate(LINES)
    fast = Translator.from_pretrained(bundled_model(), precision="auto")
    assert (fast.engine, fast.precision, fast.backend.info.is_exact) == ("onnx", "int8", False)
    outputs = fast.translate(LINES)
    assert sum(map(str.__eq__, outputs, exact)) >= 0.8 * len(LINES)
    assert outputs == [fast.translate([line])[0] for line in LINES] == fast.translate(LINES[::-1])[::-1]


def test_a_score_is_over_the_whole_vocabulary_even_with_a_shortlist():
    fast, exact = (Translator.from_pretrained(bundled_model(), precision=name) for name in ("auto", "fp32"))
    (found,), (expected,) = (one.details(["My brother is looking for our dog."]) for one in (fast, exact))
    assert (found.text, found.links) == (expected.text, expected.links)
    assert found.score == pytest.approx(expected.score, abs=0.1)


def test_the_search_with_a_shortlist_ranks_by_nearly_the_models_own_scores():
    fast = Translator.from_pretrained(bundled_model(), precision="auto")
    sources = [fast.text_layer.read(line).sentences[0].source.ids for line in LINES]
    found = [own[0] for own in fast.backend.search(sources, False)]
    exact = fast.backend.score([(source, one.ids) for source, one in zip(sources, found, strict=True)])
    errors = [one.score * one.scale - scored.log_probability for one, scored in zip(found, exact, strict=True)]
    assert np.abs(errors).mean() < 0.15  # over 0.5 without the rows that stand for the other words


def test_new_weights_are_used_at_once_and_their_old_shortlist_is_not(tmp_path, caplog):
    folder = shutil.copytree(bundled_model(), tmp_path / "model")
    options = {"precision": "int8", "max_new_tokens": 2}
    before = Translator.from_pretrained(folder, **options)
    assert "voiture" not in before.translate(["Go away."])[0]
    weights = load_file(folder / "model.safetensors")
    weights["lm_head.bias"][before.tokenizer.convert_tokens_to_ids("▁voiture")] = 99
    save_file(weights, tmp_path / "new")
    (tmp_path / "new").replace(folder / "model.safetensors")
    assert Translator.from_pretrained(folder, **options).translate(["Go away."]) == ["voiture voiture"]
    assert "was made for other weights" in caplog.text
    (folder / SHORTLIST_FILE).write_bytes(b"half")
    assert Translator.from_pretrained(folder, **options).translate(["Go away."]) == ["voiture voiture"]
    assert "is damaged" in caplog.text


@pytest.mark.parametrize("name", ["common", "related", "rest"])
def test_a_shortlist_of_the_wrong_shape_is_left_unused(tmp_path, caplog, name):
    folder = shutil.copytree(bundled_model(), tmp_path / "model")
    arrays = {key: array.clone() for key, array in load_file(folder / SHORTLIST_FILE).items()}
    save_file(arrays | {name: arrays[name][None, :1].clone()}, folder / SHORTLIST_FILE)
    assert Translator.from_pretrained(folder, precision="int8").backend.info.is_exact
    assert "is damaged" in caplog.text


@pytest.mark.parametrize("change", [{"readout": "maxout"}, {"cell": "lstm"}, {"hidden_size": 3}])
def test_a_config_that_does_not_fit_is_refused(trained, tmp_path, change):
    path = shutil.copytree(trained, tmp_path / "model") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=r"config\.json"):
        Translator.from_pretrained(path.parent)


def test_the_torch_model_is_the_one_that_was_opened_though_its_folder_is_gone(trained, tmp_path):
    translator = Translator.from_pretrained(folder := shutil.copytree(trained, tmp_path / "model"))
    shutil.rmtree(folder)
    assert Translator(translator.model, translator.tokenizer).translate(["six one"]) == ["один шесть"]
    assert translator.model.name_or_path == str(folder)


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_translator_keeps_the_weights_with_which_it_was_made(trained, engine):
    loaded = Translator.from_pretrained(trained)
    translator = Translator(loaded.model, loaded.tokenizer, engine=engine)
    loaded.model.lm_head.weight.data.zero_()
    assert translator.model is loaded.model
    assert translator.translate(["six one"]) == ["один шесть"]


def test_translating_writes_no_file(trained, tmp_path, monkeypatch):
    folder = shutil.copytree(trained, tmp_path / "model")
    monkeypatch.setenv("HOME", str(tmp_path))
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert Translator.from_pretrained(folder, precision="int8").translate(["six one"]) == ["один шесть"]
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_int8_from_end_to_end(trained):
    pairs = number_pairs(60, seed=3)
    fast, exact = (Translator.from_pretrained(trained, precision=name) for name in ("int8", "fp32"))
    assert fast.translate(source for source, _ in pairs) == exact.translate(source for source, _ in pairs)
    assert list(score_pairs(fast, pairs)) == pytest.approx(list(score_pairs(exact, pairs)), abs=0.1)


@pytest.mark.parametrize("saving", [{"max_shard_size": 9000}, {}])
def test_sharded_and_bf16_weights_reach_the_same_engine(trained, tmp_path, saving):
    loaded = Translator.from_pretrained(trained)
    loaded.model.to(torch.float32 if saving else torch.bfloat16).save_pretrained(tmp_path, **saving)
    loaded.tokenizer.save_pretrained(tmp_path)
    translator = Translator.from_pretrained(tmp_path)
    assert (translator.engine, translator.translate(["six one"])) == ("onnx", ["один шесть"])


def test_a_setting_that_the_graph_lacks_goes_to_torch(trained, tmp_path):
    loaded = Translator.from_pretrained(trained)
    loaded.model.generation_config.suppress_tokens = [loaded.tokenizer.convert_tokens_to_ids("▁шесть")]
    loaded.model.save_pretrained(tmp_path)
    loaded.tokenizer.save_pretrained(tmp_path)
    translator = Translator.from_pretrained(tmp_path, precision="auto")
    assert translator.engine == "torch"
    assert "шесть" not in translator.translate(["six"])[0]
    with pytest.raises(InputError, match="does not serve suppress_tokens"):
        Translator.from_pretrained(tmp_path, engine="onnx")


def test_a_translator_can_be_sent_to_another_process(trained):
    translator = Translator.from_pretrained(trained)
    assert translator.translate(["six"]) == pickle.loads(pickle.dumps(translator)).translate(["six"]) == ["шесть"]
