import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSeq2SeqLM, DynamicCache

from hf_rnnsearch import RNNSearchConfig
from tests.helpers import WITHOUT_PACKAGE, model_for, random_ids, random_model, run_python

IDS, LABELS = random_ids([5, 2, 3]), random_ids([2, 6, 4], pad=-100)


@pytest.mark.parametrize(
    "bad",
    [{"cell": "rnn"}, {"hidden_size": 0}, {"dropout": 1.0}, {"tie_word_embeddings": True}, {"format_version": 99}],
)
def test_a_bad_config_names_the_field(bad):
    with pytest.raises(ValueError, match=next(iter(bad)).removesuffix("_version")):
        RNNSearchConfig(**bad)


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("options", [{}, {"cell": "lstm", "bidirectional": False}, {"attention": "none"}])
def test_padding_on_either_side_changes_nothing(options, left):
    model, batch = random_model(**options), random_ids([2, 40], left=left)
    alone, labels = batch[:1, batch[0] != 0], random_ids([4, 4])
    torch.testing.assert_close(model(batch, labels=labels).logits[0], model(alone, labels=labels[:1]).logits[0])
    for beams in (1, 3):
        expected = model.generate(alone, num_beams=beams)[0]
        together = model.generate(batch, num_beams=beams)[0]
        assert together[: len(expected)].tolist() == expected.tolist()
        assert set(together[len(expected) :].tolist()) <= {0, 2}


def test_every_way_to_give_the_inputs_agrees():
    model, mask = random_model(), IDS != 0
    expected, shifted = model(IDS, labels=LABELS).logits, model.prepare_decoder_input_ids_from_labels(LABELS)
    encoded = model.get_encoder()(IDS)
    for inputs in (
        {"input_ids": IDS.masked_fill(~mask, 9), "attention_mask": mask},
        {"inputs_embeds": model.get_input_embeddings()(IDS), "attention_mask": mask},
        {"encoder_outputs": encoded},
        {"encoder_outputs": (encoded.last_hidden_state,), "attention_mask": mask},
    ):
        torch.testing.assert_close(model(**inputs, decoder_input_ids=shifted).logits, expected)
    torch.testing.assert_close(model(IDS, decoder_inputs_embeds=model.decoder.embedding(shifted)).logits, expected)
    torch.testing.assert_close(model(IDS, labels=LABELS, return_dict=False)[1], expected)
    output = model(IDS, labels=LABELS, output_hidden_states=True)
    assert model(IDS, labels=LABELS.clamp(min=0)).loss == output.loss
    assert [states.shape for states in output.decoder_hidden_states] == [(3, 6, 6), (3, 6, 7)]
    assert [states.shape for states in output.encoder_hidden_states] == [(3, 5, 6), (3, 5, 8)]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"input_ids": IDS}, "labels"),
        ({"input_ids": IDS * 0, "labels": LABELS}, "no tokens"),
        ({"input_ids": IDS, "labels": LABELS, "cache": DynamicCache()}, "DynamicCache"),
    ],
)
def test_inputs_that_cannot_work_are_refused(inputs, message):
    with pytest.raises(ValueError, match=message):
        random_model()(**inputs)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("loss_only", [False, True])
@pytest.mark.parametrize("cell", ["gru", "paper_gru", "lstm"])
def test_half_precision_on_a_ragged_batch(cell, loss_only, autocast, dtype):
    model = random_model(dtype=torch.float32, cell=cell)
    expected = model(IDS, labels=LABELS).loss.item()
    with torch.autocast("cpu", dtype, enabled=autocast):
        loss = (model if autocast else model.to(dtype))(IDS, labels=LABELS, loss_only=loss_only).loss
    loss.backward()
    assert loss.item() == pytest.approx(expected, rel=0.02)
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_a_missing_weight_does_not_reset_its_neighbours(tmp_path):
    model = random_model(dtype=torch.float32)
    model.save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["decoder.cell.recurrent.bias"], weights["decoder.readout.weight"]
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    loaded = AutoModelForSeq2SeqLM.from_pretrained(tmp_path).state_dict()
    assert all(torch.equal(loaded[name], weight) for name, weight in weights.items())
    assert not loaded["decoder.cell.recurrent.bias"].any() and 0 < loaded["decoder.readout.weight"].std() < 1


def test_a_pickle_is_never_loaded(tmp_path):
    model = random_model()
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(OSError, match="safetensors"):
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    (tmp_path / "pytorch_model.bin").rename(tmp_path / "adapter_model.bin")
    (tmp_path / "config.json").write_text('{"model_type": "rnnsearch", "transformers_weights": "adapter_model.bin"}')
    with pytest.raises(ValueError, match="must name a safetensors"):
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path)


@pytest.mark.parametrize("tied", [False, True])
def test_resized_vocabularies_reload(tmp_path, tied):
    model = random_model(dtype=torch.float32, tie_word_embeddings=tied)
    before = model(IDS, labels=LABELS).logits
    model.resize_token_embeddings(21, pad_to_multiple_of=8, mean_resizing=False)
    model.resize_token_embeddings(30, side="source")
    model.save_pretrained(tmp_path)
    loaded = AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    assert (loaded.config.source_vocab_size, loaded.config.vocab_size) == (30, 24)
    assert (loaded.lm_head.weight is loaded.decoder.embedding.weight) == tied
    torch.testing.assert_close(loaded(IDS, labels=LABELS).logits[..., :19], before)


_RELOAD = """
import json, torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer, pipeline
results = []
for folder in sys.argv[1:]:
    translate = pipeline("translation_en_to_ru", model=folder, trust_remote_code=True)
    model, info = AutoModelForSeq2SeqLM.from_pretrained(folder, trust_remote_code=True, output_loading_info=True)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
    batch = tokenizer("two six", text_target="два", return_tensors="pt")
    translate.save_pretrained(folder + "-again")
    results.append({
        "logits": model(**batch).logits.tolist(),
        "faults": [key for keys in info.values() for key in keys],
        "tied": model.lm_head.weight is model.decoder.embedding.weight,
        "text": pipeline("translation", model=folder + "-again", trust_remote_code=True)("two six", num_beams=2),
    })
print(json.dumps(results))
"""


def test_an_unknown_config_field_gets_a_warning(tmp_path, tokenizer, caplog):
    model_for(tokenizer).save_pretrained(tmp_path)
    config = RNNSearchConfig.from_pretrained(tmp_path)
    assert not [message for message in caplog.messages if "no option" in message]
    config.num_layers = 2
    config.save_pretrained(tmp_path)
    for make in (lambda: RNNSearchConfig(num_layers=2), lambda: RNNSearchConfig.from_pretrained(tmp_path)):
        caplog.clear()
        make()
        assert "no option num_layers, so num_layers=2 changes nothing" in caplog.text


@pytest.mark.parametrize("prelude", [WITHOUT_PACKAGE, "import sys, hf_rnnsearch\n"], ids=["absent", "installed"])
def test_saved_models_open_in_a_new_process(tmp_path, tokenizer, prelude):
    models = [model_for(tokenizer, tie_word_embeddings=t, source_lang="en", target_lang="ru") for t in (False, True)]
    for index, model in enumerate(models):
        model.save_pretrained(tmp_path / f"m{index}")
        tokenizer.save_pretrained(tmp_path / f"m{index}")
    results = json.loads(run_python("-c", prelude + _RELOAD, "m0", "m1", cwd=tmp_path))
    batch = tokenizer("two six", text_target="два", return_tensors="pt")
    for model, result in zip(models, results, strict=True):
        torch.testing.assert_close(torch.tensor(result["logits"]), model(**batch).logits)
        assert result["faults"] == [] and result["tied"] == model.config.tie_word_embeddings
        text = tokenizer.decode(model.generate(batch["input_ids"], num_beams=2)[0], skip_special_tokens=True)
        assert result["text"] == [{"translation_text": text}]
    assert "custom_pipelines" not in (tmp_path / "m0-again" / "config.json").read_text()


@pytest.mark.parametrize("loss_only", [False, True])
def test_labels_may_be_padded_on_the_left(loss_only):
    model, ids = random_model(), random_ids([4, 2, 3])
    left, right = (random_ids([2, 6, 4], pad=-100, left=side) for side in (True, False))
    torch.testing.assert_close(model(ids, labels=left, loss_only=loss_only).loss, model(ids, labels=right).loss)


def test_the_loss_is_the_mean_over_the_labels_that_count_whatever_the_start_token():
    model, ids, labels = random_model(decoder_start_token_id=0), random_ids([4, 2]), random_ids([4, 4])
    output = model(ids, labels=labels)
    torch.testing.assert_close(output.loss, torch.nn.functional.cross_entropy(output.logits.mT, labels))
    mask = torch.tensor([[1, 1, 0, 0], [1, 1, 1, 1]])
    hidden = model(ids, labels=labels.masked_fill(mask == 0, -100)).loss
    torch.testing.assert_close(model(ids, labels=labels, decoder_attention_mask=mask).loss, hidden)
