import json
import random
import re
import shlex
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.nn.functional import cross_entropy
from transformers import Seq2SeqTrainingArguments, set_seed

from hf_rnnsearch import InputError, RNNSearchConfig, RNNSearchForConditionalGeneration, RNNSearchTokenizer, train
from hf_rnnsearch.data.batches import LengthBatches
from hf_rnnsearch.publishing.privacy import for_readers
from hf_rnnsearch.training.loop import validation
from hf_rnnsearch.training.loop.optimizers import optimizer_for, orthogonalise
from hf_rnnsearch.training.loop.processes import training_arguments
from hf_rnnsearch.training.loop.trainer import RNNSearchTrainer
from hf_rnnsearch.training.settings.recipes import BUILT_IN, read_recipe, recipe_text
from hf_rnnsearch.training.settings.resolving import Settings
from tests.helpers import TINY_RUN, history, number_pairs, random_model, write_tsv

NEEDED = {"train_file": "a.tsv", "source_lang": "en", "target_lang": "fr", "output_dir": "out"}


@pytest.fixture
def recipe(tmp_path):
    def write(text):
        (tmp_path / "own.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "own.yaml"

    return write


def used(**flags):
    return Settings.of(NEEDED | flags).used()


def test_quick_is_the_default_and_lies_under_a_users_recipe(recipe):
    assert used() == used(recipe="quick")
    own = recipe("dropout: 0.45\nnum_beams: 3\n")
    assert used(recipe=own, num_beams=2) == used(dropout=0.45, num_beams=2)


def test_values_are_read_as_flags_are(recipe):
    text = "learning_rate: 1e-3\nsource_lang: no\neval_strategy: no\ntuned: no\ntrain_file: [a, 007]\nseed:\n"
    found = read_recipe(recipe(text + "test_file: t.tsv\nlr_scheduler_kwargs: {min_lr: 5e-1}\n"))
    assert found == {
        "learning_rate": 0.001,
        "source_lang": "no",
        "eval_strategy": "no",
        "tuned": False,
        "train_file": ["a", "007"],
        "test_file": ["t.tsv"],
        "lr_scheduler_kwargs": '{"min_lr": 0.5}',
    }
    assert read_recipe(recipe(recipe_text(found))) == found


@pytest.mark.parametrize("seed", range(3))
def test_any_text_survives_being_saved(recipe, seed):
    rng = random.Random(seed)
    pieces = ["null", "~", ": ", " #", "\n", "\r", "'", '"', "- ", "é", "中", "\u2028", "\x85", "[", "*a", "1", " "]
    for _ in range(50):
        settings = {"data_notes": "".join(rng.choices(pieces, k=rng.randint(1, 4)))}
        assert read_recipe(recipe(recipe_text(settings))) == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nhiden_size: 3", "line 2: There is no setting called hiden_size. Did you mean hidden_size"),
        ("seed: 1\n\nseed: 2", "line 3: seed is set twice"),
        ("hidden_size: 2.5", "line 1: hidden_size must be a whole number; got '2.5'"),
        ("cell: rnn", "line 1: --cell must be one of gru, paper_gru, lstm"),
        ("tuned: maybe", "line 1: tuned must be true or false"),
        ("max_minutes: -1", "line 1: --max_minutes must be above zero"),
        ("dropout: [1, 2]", "line 1: dropout takes one value"),
        ("seed: 1\n\tx: [", "line 2: this is not YAML"),
        ("- seed", "holds no settings"),
        ("", "holds no settings"),
        ("push_to_hub: true", "only as a flag"),
        ("train_file: []", "empty list"),
        ("recipe: best", "cannot name another"),
        ("new_key: 1\nformat_version: 99", "line 2: .*Upgrade"),
        ("lr_scheduler_kwargs: {a: !!python/name:os.system ''}", "only numbers, text and lists"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_line(recipe, text, message):
    with pytest.raises(InputError, match=f"own.yaml.*{message}"):
        read_recipe(recipe(text))


def test_an_unknown_recipe_suggests_the_nearest():
    with pytest.raises(InputError, match=r"Did you mean quick\?.*transliteration"):
        used(recipe="quik")


def test_a_flag_replaces_what_it_contradicts(recipe, caplog):
    assert used(recipe="best")["max_minutes"] == 60 and "max_minutes" not in used(recipe="best", max_steps=5)
    paper = used(recipe="paper", max_minutes=1, max_tokens=100)
    assert not {"max_steps", "per_device_train_batch_size", "sort_window"} & paper.keys()
    saved = recipe(recipe_text(Settings.of(NEEDED | {"validation_file": "v.tsv"}).as_recipe()))
    assert used(recipe=saved, embedding_size=24)["readout_size"] == 24
    assert used(recipe=saved)["validation_file"] == ["v.tsv"] and not caplog.text
    assert "validation_file" not in used(recipe=saved, train_file="b.tsv") and "validation_file" in caplog.text


def test_only_a_built_in_rate_is_scaled(recipe):
    rate = used()["learning_rate"]
    assert used(hidden_size=1024)["learning_rate"] == rate / 4
    assert used(model_name_or_path="m")["learning_rate"] == pytest.approx(rate / 5)
    assert used(hidden_size=1024, recipe=recipe("learning_rate: 0.5"))["learning_rate"] == 0.5
    assert used(model_name_or_path="m", recipe=recipe("learning_rate: 0.5"))["learning_rate"] == 0.5
    for_a_new_model = recipe("learning_rate: 0.5\nhidden_size: 8")
    assert used(model_name_or_path="m", recipe=for_a_new_model)["learning_rate"] == 0.1


def test_another_optimiser_brings_its_own_rate():
    assert [used(optim=name)["learning_rate"] for name in ("adadelta", "adamw_torch")] == [1, 0.01]
    assert used(recipe="paper", optim="muon")["learning_rate"] < 0.1
    assert used(recipe="paper", model_name_or_path="m")["learning_rate"] == 1


def test_a_continued_model_keeps_its_dropout_from_the_first_step():
    settings = used(model_name_or_path="m")
    assert "dropout" not in settings and settings["dropout_warmup_epochs"] == 0


def test_unknown_keys_of_the_schedule_are_refused_at_once():
    with pytest.raises(InputError, match="'a'"):
        training_arguments(Settings.of(NEEDED | {"lr_scheduler_kwargs": {"a": 1}}))


def test_a_run_keeps_the_built_in_recipe_that_it_began_with(settings, monkeypatch, recipe):
    train(**settings | {"max_steps": 1})
    monkeypatch.setitem(BUILT_IN, "quick", recipe(recipe_text(read_recipe("quick") | {"weight_decay": 0.7})))
    assert Settings.of(settings).trainer["weight_decay"] < 0.7 == used()["weight_decay"]


def test_readers_see_no_folder_even_of_a_file_that_has_gone():
    paths = {"train_file": ["/home/a/gone.tsv"], "model_name_or_path": "/home/a/m", "dataset_name": "owner/name"}
    shown = for_readers(paths | {"output_dir": "/home/a", "hub_token": "secret"})
    assert shown == {"train_file": ["gone.tsv"], "model_name_or_path": "m", "dataset_name": "owner/name"}


@pytest.mark.parametrize("name", ["paper", "best"])
def test_the_saved_recipe_and_the_cards_command_repeat_the_run(name, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write_tsv(tmp_path / "pairs.tsv", number_pairs(200))
    small = {name: value for name, value in TINY_RUN.items() if name != "tokenization"}
    train(recipe=name, train_file="pairs.tsv", output_dir="first", max_steps=3, eval_steps=3, seed=7, **small)
    shutil.move("first", "kept")
    assert command("train", "--recipe", "kept/recipe.yaml", "--output_dir", "again")[0] == 0
    line = re.search(r"(?s)```sh\nrnnsearch (.*?)\n```", (tmp_path / "kept" / "README.md").read_text())[1]
    assert command(*shlex.split(line.replace("\\\n", "")))[0] == 0
    for folder in ("again", "first"):
        for file in ("model.safetensors", "config.json", "tokenizer.json"):
            assert (tmp_path / folder / file).read_bytes() == (tmp_path / "kept" / file).read_bytes()
        assert read_recipe(folder) == read_recipe("kept")


def test_a_models_own_recipe_can_continue_it(trained, tmp_path, caplog):
    train(recipe=trained, model_name_or_path=trained, output_dir=tmp_path / "a", max_steps=2, eval_steps=2)
    assert "keeps its own sizes" in caplog.text
    train(recipe=tmp_path / "a", output_dir=tmp_path / "b")
    assert (tmp_path / "a" / "model.safetensors").read_bytes() == (tmp_path / "b" / "model.safetensors").read_bytes()


def test_an_edited_recipe_is_another_run(settings, recipe):
    train(**settings, recipe=recipe("weight_decay: 0.1"))
    with pytest.raises(InputError, match=r"--weight_decay was 0\.1"):
        train(**settings, recipe=recipe("weight_decay: 0.2"))


def test_the_paper_recipe_has_the_papers_model():
    config = RNNSearchConfig(**Settings.of(NEEDED | {"recipe": "paper"}).model)
    paper = {"cell": "paper_gru", "readout": "maxout", "initialization": "paper"}
    assert config == RNNSearchConfig(**paper, source_lang="en", target_lang="fr")


@pytest.mark.parametrize(("most", "parts"), [(1.0, 1), (1e6, 2)])
def test_the_paper_recipe_steps_by_adadelta_on_the_clipped_sum(tmp_path, most, parts):
    pairs, folder = number_pairs(12), tmp_path / "run"
    run = TINY_RUN | {"readout_size": 5, "max_steps": 2, "eval_strategy": "no", "max_grad_norm": most}
    run |= {"per_device_train_batch_size": 12 // parts, "gradient_accumulation_steps": parts, "logging_steps": 1}
    train(recipe="paper", train_file=write_tsv(tmp_path / "a.tsv", pairs), output_dir=folder, **run)

    config, tokenizer = RNNSearchConfig.from_pretrained(folder), RNNSearchTokenizer.from_pretrained(folder)
    set_seed(42)
    model = RNNSearchForConditionalGeneration(config)
    sources, targets = map(list, zip(*pairs, strict=True))
    batch, weights = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt"), [*model.parameters()]
    squares, steps = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    for logged in history(folder, "loss"):
        loss = cross_entropy(model(**batch).logits.transpose(1, 2), batch["labels"], ignore_index=0, reduction="sum")
        assert logged == pytest.approx(loss.item() / batch["labels"].count_nonzero().item(), abs=1e-3)
        gradients = torch.autograd.grad(loss, weights)
        scale = min(1, most / torch.cat([gradient.flatten() for gradient in gradients]).norm())
        for weight, gradient, square, step in zip(weights, gradients, squares, steps, strict=True):
            square.copy_(0.95 * square + 0.05 * (scale * gradient) ** 2)
            change = ((step + 1e-6) / (square + 1e-6)).sqrt() * scale * gradient
            step.copy_(0.95 * step + 0.05 * change**2)
            weight.data -= change
    torch.testing.assert_close(load_file(folder / "model.safetensors"), dict(model.state_dict()), atol=1e-5, rtol=0)


@pytest.mark.parametrize("seed", range(5))
def test_batches_are_sorted_only_within_their_window(seed):
    rng = np.random.default_rng(seed)
    lengths, size, window = tuple(rng.integers(1, 50, (2, 203))), int(rng.integers(2, 9)), int(rng.integers(2, 6))
    order, expected = np.random.default_rng([seed, 0]).permutation(203).tolist(), []
    for start in range(0, 203, size * window):
        part = sorted(order[start : start + size * window], key=lambda pair: (lengths[1][pair], lengths[0][pair]))
        expected += [part[place : place + size] for place in range(0, len(part), size)]
    assert sorted(LengthBatches(lengths, size, False, seed, window=window)) == sorted(expected)


def test_transliteration_keeps_the_lowest_error_rate(settings, monkeypatch):
    real, rates = validation.score_translations, iter([9, 2, 5, 7])
    monkeypatch.setattr(validation, "score_translations", lambda *args: real(*args) | {"cer": next(rates)})
    result = train(**settings | {"recipe": "transliteration", "tokenization": None, "eval_steps": 3})
    assert (result["kept_step"], result["validation"]["cer"]) == (6, 2)
    assert "д" in json.loads((settings["output_dir"] / "tokenizer.json").read_text())["model"]["vocab"]


def test_dropout_rises_with_the_epochs(settings, monkeypatch):
    real, seen = RNNSearchTrainer.training_step, []

    def step(self, model, *args):
        seen.extend([model.encoder.dropout.p, model.decoder.dropout.p])
        return real(self, model, *args)

    monkeypatch.setattr(RNNSearchTrainer, "training_step", step)
    train(**settings | {"dropout": 0.4, "dropout_warmup_epochs": 1.25})
    assert seen == pytest.approx([min(0.4, 0.04 * step) * (step >= 8) for step in range(12) for _ in range(2)])
    assert RNNSearchConfig.from_pretrained(settings["output_dir"]).dropout == 0.4


@pytest.mark.parametrize("shape", [(5, 12), (12, 5)])
def test_orthogonalising_nears_the_polar_factor(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    middle = left.T @ orthogonalise(1e-4 * matrix) @ right.T
    torch.testing.assert_close(middle, middle.diag().diag(), atol=1e-4, rtol=0)
    assert (middle.diag() - 1).abs().max() < 0.35


@pytest.mark.parametrize(("shape", "rank"), [((200, 600), 200), ((600, 200), 3), ((64, 64), 1), ((8, 9), 0)])
def test_orthogonalising_is_a_polynomial_in_each_singular_value(shape, rank):
    rng = torch.Generator().manual_seed(0)
    matrix = torch.randn(shape[0], rank, generator=rng) @ torch.randn(rank, shape[1], generator=rng)
    left, values, right = torch.linalg.svd(matrix.double(), full_matrices=False)
    values /= values.norm() + 1e-12
    for _ in range(4):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    torch.testing.assert_close(orthogonalise(matrix), (left * values @ right).float(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muon_in_blocks_steps_as_it_would_on_each_block_alone(shape, tmp_path):
    args = Seq2SeqTrainingArguments(tmp_path, learning_rate=0.1, weight_decay=0.2, use_cpu=True)
    torch.manual_seed(0)
    side, whole = shape.index(8), torch.nn.ParameterList([torch.randn(shape)])
    blocks = torch.nn.ParameterList(block.clone() for block in whole[0].detach().chunk(2, side))
    whole[0].grad = torch.randn(shape)
    for block, gradient in zip(blocks, whole[0].grad.chunk(2, side), strict=True):
        block.grad = gradient.clone()
    optimizer_for(whole, "muon", args, block_size=5).step()
    optimizer_for(blocks, "muon", args).step()
    torch.testing.assert_close(whole[0], torch.cat(list(blocks), side))


def test_muon_follows_torchs_muon_and_adamw(tmp_path):
    ours, theirs = random_model(dtype=torch.float32), random_model(dtype=torch.float32)
    args = Seq2SeqTrainingArguments(tmp_path, learning_rate=0.1, weight_decay=0.2, use_cpu=True)
    named = dict(theirs.named_parameters())
    biases = [named.pop(name) for name in list(named) if "bias" in name]
    tables = [named.pop(name) for name in list(named) if re.search("embedding|lm_head|energy", name)]
    optimizers = [
        optimizer_for(ours, "muon", args),
        torch.optim.AdamW([{"params": tables}, {"params": biases, "weight_decay": 0}], 0.1, weight_decay=0.2),
        torch.optim.Muon(named.values(), 0.025, 0.8, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
    ]
    torch.manual_seed(0)
    for _ in range(3):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=2e-3, rtol=0)  # torch's is in bf16
