import json
import random
import re
import shlex
import time

import pytest
import torch
import yaml
from huggingface_hub import ModelCard
from safetensors.torch import load_file

from hf_rnnsearch import InputError, Translator, train
from hf_rnnsearch.publishing.card import model_card
from hf_rnnsearch.training.loop import validation
from hf_rnnsearch.training.loop.trainer import RNNSearchTrainer
from hf_rnnsearch.training.settings.resolving import Settings
from tests.helpers import TINY_RUN, history, number_pairs, random_model, write_tsv


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.mark.parametrize(
    "off", [{"eval_strategy": "no"}, {"save_strategy": "no"}, {"eval_strategy": "no", "save_strategy": "no"}]
)
def test_the_final_model_is_at_the_root(settings, off):
    result = train(**settings | off)
    assert result["kept_step"] == 12 and ("validation" in result) == ("eval_strategy" not in off)
    assert len(Translator.from_pretrained(settings["output_dir"]).translate(["one"])) == 1
    assert not (settings["output_dir"] / "prepared").exists()
    assert len({(settings["output_dir"] / name).stat().st_mode for name in ("config.json", "model.safetensors")}) == 1


@pytest.mark.parametrize(("scores", "best"), [([1, 9, 3, 2], 6), ([5, 5, 5, 1], 9)])
def test_the_best_checkpoint_is_kept_and_the_later_of_equals(settings, monkeypatch, scores, best):
    real, scores = validation.score_translations, iter(scores)
    monkeypatch.setattr(validation, "score_translations", lambda *args: real(*args) | {"bleu": next(scores)})
    write_tsv(settings["validation_file"], [("one two one two", "два один два один")])
    result = train(**settings | {"eval_steps": 3, "save_total_limit": 1})
    assert result["kept_step"] == best
    torch.testing.assert_close(weights(settings["output_dir"]), weights(settings["output_dir"] / f"checkpoint-{best}"))


def test_a_word_list_with_one_long_entry_is_judged_by_chrf(settings, tmp_path, monkeypatch):
    real = validation.score_translations
    monkeypatch.setattr(validation, "score_translations", lambda *args: real(*args) | {"chrf": 7})
    words = write_tsv(tmp_path / "words.tsv", [("one", "один")] * 5 + [("one two one two", "один два один два")])
    train(**settings | {"validation_file": words})
    state = json.loads((settings["output_dir"] / "trainer_state.json").read_text())
    assert state["best_metric"] == 7


@pytest.mark.parametrize(
    "flags",
    [
        {"eval_on_start": True, "eval_strategy": "no"},
        {"load_best_model_at_end": True, "save_strategy": "no"},
        {"eval_delay": 5},
        {"dataloader_prefetch_factor": 2},
    ],
)
def test_flags_that_cannot_be_honoured_are_refused(settings, flags):
    with pytest.raises(InputError, match=f"--{next(iter(flags))}"):
        Settings.of(settings | flags)


def test_tuned_and_plain_training_agree(settings, tmp_path):
    for tuned in (False, True):
        train(
            **settings
            | {
                "tuned": tuned,
                "dropout": 0.0,
                "optim": "sgd",
                "learning_rate": 0.5,
                "output_dir": tmp_path / str(tuned),
            }
        )
    torch.testing.assert_close(weights(tmp_path / "True"), weights(tmp_path / "False"))


def test_accumulation_equals_one_batch(settings, tmp_path):
    pairs = [(f"s{n}", " ".join(f"w{i % 5}" for i in range(n - 1))) for n in (2, 3, 20, 30)]
    settings |= {
        "train_file": write_tsv(tmp_path / "four.tsv", pairs),
        "dropout": 0.0,
        "max_steps": 1,
        "warmup_steps": 0,
    }
    settings |= {"optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0}
    for parts in (1, 2):
        train(
            **settings
            | {
                "per_device_train_batch_size": 4 // parts,
                "gradient_accumulation_steps": parts,
                "output_dir": tmp_path / str(parts),
            }
        )
    torch.testing.assert_close(weights(tmp_path / "1"), weights(tmp_path / "2"))
    assert weights(tmp_path / "1")["lm_head.bias"].abs().max() > 0.01


@pytest.mark.parametrize("most", [0.01, 100.0])
def test_clipping_equals_the_stock_trainers(settings, tmp_path, monkeypatch, most):
    settings |= {"optim": "sgd", "learning_rate": 0.5, "max_grad_norm": most}
    train(**settings)
    monkeypatch.delattr(RNNSearchTrainer, "_clip_grad_norm")
    train(**settings | {"output_dir": tmp_path / "stock"})
    torch.testing.assert_close(weights(settings["output_dir"]), weights(tmp_path / "stock"))


def test_bf16_training_saves_fp32(settings):
    assert train(**settings | {"bf16": True})["precision"] == "bf16"
    assert {weight.dtype for weight in weights(settings["output_dir"]).values()} == {torch.float32}


@pytest.mark.parametrize("supported", [False, True])
def test_bf16_follows_the_processor_and_can_be_turned_off(settings, monkeypatch, supported):
    monkeypatch.setattr("hf_rnnsearch.training.settings.resolving.has_fast_bf16", lambda: supported)
    assert Settings.of(settings | {"bf16": None}).trainer["bf16"] == supported
    assert Settings.of(settings | {"bf16": False}).trainer["bf16"] is False


def test_long_outputs_are_whole_in_validation_and_after(tmp_path):
    rng = random.Random(0)
    pairs = [
        (text, text)
        for text in ("".join(rng.sample("abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHI", 45)) for _ in range(3))
    ]
    corpus = write_tsv(tmp_path / "copy.tsv", pairs)
    run = TINY_RUN | {
        "tokenization": "char",
        "max_steps": 120,
        "learning_rate": 0.03,
        "dropout": 0.0,
        "eval_steps": 120,
    }
    assert (
        train(train_file=corpus, validation_file=corpus, output_dir=tmp_path / "m", **run)["validation"]["chrf"] == 100
    )
    translator = Translator.from_pretrained(tmp_path / "m")
    output = translator.model.generate(**translator.tokenizer(pairs[0][0], return_tensors="pt"))
    assert translator.tokenizer.decode(output[0], skip_special_tokens=True) == pairs[0][1]


def test_steps_or_epochs_replace_the_default_minutes(settings):
    del settings["max_steps"]
    assert Settings.of(settings).run.max_minutes == 10
    assert Settings.of(settings | {"max_steps": 5}).run.max_minutes is None
    assert Settings.of(settings | {"num_train_epochs": 5}).run.max_minutes is None
    with pytest.raises(InputError, match="Did you mean max_steps"):
        Settings.of(settings | {"max_step": 5})


@pytest.fixture
def clock(monkeypatch):
    """A clock on which a step takes 10 seconds and a validation 20, and nothing else takes any time."""
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def slowed(owner, name, seconds):
        real = getattr(owner, name)

        def slow(*args, **kwargs):
            now[0] += seconds
            return real(*args, **kwargs)

        monkeypatch.setattr(owner, name, slow)

    slowed(RNNSearchTrainer, "training_step", 10)
    slowed(validation, "score_translations", 20)
    return now


def timed(settings):
    return settings | {"max_steps": None, "eval_steps": 0.25, "save_steps": 0.1, "max_minutes": 10, "logging_steps": 1}


def test_a_timed_run_fits_its_schedule_to_the_whole_budget(settings, clock):
    clock[0] = 100  # spent before training began
    train(started=0, learning_rate=0.01, **timed(settings))
    rates = history(settings["output_dir"], "learning_rate")
    assert 590 <= clock[0] <= 610 and len(history(settings["output_dir"], "eval_bleu")) == 4
    assert rates[0] == 0 and max(rates) > 0.009 and rates[1] > 0 and rates[-1] < 0.0006
    assert rates[4:] == sorted(rates[4:], reverse=True)


def test_a_resumed_timed_run_counts_the_time_spent(settings, clock, monkeypatch):
    real = RNNSearchTrainer._save_checkpoint

    def crash(self, *args):
        real(self, *args)
        if self.budget.progress > 0.5:
            raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(RNNSearchTrainer, "_save_checkpoint", crash)
        train(**timed(settings))
    clock[0] += 5000
    train(**timed(settings))
    rates = history(settings["output_dir"], "learning_rate")
    assert 590 <= clock[0] - 5000 <= 610 and rates[4:] == sorted(rates[4:], reverse=True) and rates[-1] < rates[4] / 10


def test_a_validation_set_too_large_for_the_budget_is_shortened(settings, clock, monkeypatch, tmp_path, caplog):
    real = validation._losses
    monkeypatch.setattr(validation, "_losses", lambda *args: (clock.__setitem__(0, clock[0] + 10), real(*args))[1])
    result = train(**timed(settings) | {"validation_file": write_tsv(tmp_path / "large.tsv", number_pairs(700))})
    assert result["validation"]["pairs"] == 256 and "256 of its 700 pairs" in caplog.text


def test_continuing_from_a_model(trained, tmp_path, caplog):
    greek = write_tsv(tmp_path / "greek.tsv", [(f"λέξη{n} one", "один") for n in range(30)])
    run = {"model_name_or_path": trained, "train_file": greek, "max_steps": 2, "learning_rate": 1e-6}
    train(output_dir=tmp_path / "m", grow_vocabulary=False, **run)
    assert "source vocabulary does not know 50%" in caplog.text
    assert Translator.from_pretrained(tmp_path / "m").translate(["one two"]) == ["два один"]
    with pytest.raises(InputError, match="--hidden_size is 32"):
        train(output_dir=tmp_path / "n", hidden_size=8, **run)


def test_the_card(settings, tmp_path):
    corpus = write_tsv(tmp_path / "<img src=x> *a* ```.tsv", number_pairs(20))
    result = train(
        **settings | {"train_file": corpus, "test_file": corpus, "hub_token": "hf_secret", "data_notes": "<img> by A"}
    )
    card = ModelCard.load(settings["output_dir"] / "README.md")
    assert (card.data.language, card.data.pipeline_tag) == (["en", "ru"], "translation")
    assert f"| test | 20 | 5 | {result['test']['bleu']:.2f} |" in re.sub(" +", " ", card.text)
    assert result["test"]["signature"] in card.text
    prose, command, listed = re.fullmatch(r"(?s)(.*)\n````sh\n(.*)\n````\n.*````yaml\n(.*)````\n", card.text).groups()
    assert shlex.split(command.replace("\\\n", "")).count(corpus.name) == 2
    assert "by A" in prose and "<img" not in prose and "*a*" not in prose and str(tmp_path) not in card.text
    assert yaml.safe_load(listed)["train_file"] == [corpus.name]
    assert not [path for path in settings["output_dir"].rglob("*.*") if b"hf_secret" in path.read_bytes()]
    assert ModelCard(model_card(random_model(source_lang="src", target_lang="bam"), "name")).data.language == ["bm"]
    assert "<b>" not in model_card(random_model(source_lang="<b>"), "name")


@pytest.mark.parametrize("readout_size", [16, 24], ids=["tied output", "untied output"])
def test_a_shared_vocabulary_is_one_embedding_through_saving_and_fine_tuning(readout_size, settings, tmp_path):
    options = {"shared_vocabulary": True, "attention": "dot", "encoder_layers": 2, "readout_size": readout_size}
    train(**settings | options | {"max_steps": 2})
    new = write_tsv(
        tmp_path / "new.tsv", [(f"{source} seven", f"{target} семь") for source, target in number_pairs(99)]
    )
    run = {"train_file": new, "output_dir": tmp_path / "more", "max_steps": 2, "load_best_model_at_end": False}
    train(model_name_or_path=settings["output_dir"], **run)
    for folder, word in ((settings["output_dir"], "▁шесть"), (tmp_path / "more", "▁seven")):
        translator = Translator.from_pretrained(folder)
        model, tokenizer = translator.model, translator.tokenizer
        assert translator.engine == "onnx" and model.encoder.embedding.weight is model.decoder.embedding.weight
        assert (model.lm_head.weight is model.decoder.embedding.weight) == (readout_size == 16)
        assert tokenizer.get_vocab() == tokenizer.source.get_vocab() and word in tokenizer.get_vocab()
