"""Several networks, trained in one run and saved as one."""

import json
import logging
from functools import partial

import pytest
import torch
from safetensors.torch import load_file

from hf_rnnsearch import InputError, Translator, train
from hf_rnnsearch.model.decoder import Decoder, attend
from hf_rnnsearch.training.finish import finishing
from hf_rnnsearch.training.loop import budget, members
from hf_rnnsearch.training.merging import can_merge, merged
from tests.helpers import EVERY_OPTION, TINY_RUN, number_pairs, option_id, random_ids, random_model, write_tsv


def vote(models, sources, inputs):
    """Each model runs by itself, but for the energies and the logits, which are averaged."""
    decoders, logits = [model.decoder for model in models], []
    encoded = [model.encoder(sources) for model in models]
    read, steps = zip(*(d.start(e.last_hidden_state, e.mask) for d, e in zip(decoders, encoded, strict=True)))  # noqa: B905

    def together(states):
        alone = [d._attend(state, source) for d, state, source in zip(decoders, states, read, strict=True)]
        if alone[0].energies is None:
            return alone
        energies = sum(step.energies for step in alone) / len(alone)
        return [attend(energies, state, source) for state, source in zip(states, read, strict=True)]

    for column in inputs.unbind(1):
        words = [decoder.embedding(column) for decoder in decoders]
        if models[0].config.step_order == "update_first":
            steps = together(list(map(Decoder._update, decoders, words, steps)))
        else:
            steps = together([step.state for step in steps])
            steps = [s._replace(state=d._update(w, s)) for d, w, s in zip(decoders, words, steps, strict=True)]
        each = zip(models, words, steps, strict=True)
        logits.append(sum(m.lm_head(m.decoder.read_out(w, s.state[0], s.context)) for m, w, s in each) / len(models))
    return torch.stack(logits, 1)


@pytest.mark.parametrize("options", EVERY_OPTION, ids=option_id)
def test_merged_members_attend_together_and_vote(options):
    models = [random_model(seed, **options) for seed in range(3)]
    sources, inputs = random_ids([5, 2, 4]), random_ids([4, 4, 4], seed=1)
    torch.testing.assert_close(merged(models)(sources, decoder_input_ids=inputs).logits, vote(models, sources, inputs))
    assert can_merge(models[0])


def test_a_network_whose_units_would_mix_is_not_merged(monkeypatch):
    monkeypatch.setattr(Decoder, "activate", lambda self, units: units.softmax(-1))
    assert not can_merge(random_model())


@pytest.fixture
def run(tmp_path):
    corpus = write_tsv(tmp_path / "pairs.tsv", number_pairs(400))
    common = TINY_RUN | {"train_file": corpus, "max_tokens": 200, "eval_steps": 0.5, "guided_alignment": 1.0}
    return lambda name, **settings: train(output_dir=tmp_path / name, **common | settings)


def test_a_run_saves_its_members_as_one_model_and_resumes_within_any(run, tmp_path, monkeypatch):
    run = partial(run, members=2, max_steps=40, eval_strategy="no", save_steps=20)
    result = run("whole")
    assert result["members"] == 2
    assert json.loads((tmp_path / "whole/config.json").read_text())["hidden_size"] == 2 * TINY_RUN["hidden_size"]
    assert Translator.from_pretrained(tmp_path / "whole").backend.name == "onnx"
    weights = load_file(tmp_path / "whole/model.safetensors")
    assert not torch.allclose(*weights["encoder.embedding.weight"].unflatten(1, (-1, 2)).unbind(2))

    steps, tick = iter(range(40 + 25)), budget.Budget.tick
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(budget.Budget, "tick", lambda self: (next(steps), tick(self))[1])
        run("stopped")
    assert (tmp_path / "stopped/prepared/member-2/checkpoint-20").is_dir()
    run("stopped")
    torch.testing.assert_close(load_file(tmp_path / "stopped/model.safetensors"), weights, atol=0, rtol=0)


@pytest.mark.parametrize("sharpness", [1.3, 0.0])
def test_the_ensemble_is_saved_only_if_it_validates_better(run, monkeypatch, sharpness):
    def stand_in(models):
        """A young model is too unsure of itself, so larger logits lower its loss."""
        model = merged(models[:1])
        for weight in model.lm_head.parameters():
            weight.data *= sharpness
        return model

    monkeypatch.setattr(finishing, "merged", stand_in)
    assert ("members" in run("run", members=2, max_steps=40, label_smoothing_factor=0.5)) == bool(sharpness)


@pytest.mark.parametrize(("settings", "steps"), [({"max_epochs": 2}, 3), ({}, 4)])
def test_members_keep_to_the_minutes(run, monkeypatch, caplog, settings, steps):
    """On a clock that only a step moves."""
    clock, tick, counts, run_loop = [0.0], budget.Budget.tick, [], members.run_loop

    def slow_tick(self):
        clock[0] += 10
        return tick(self)

    monkeypatch.setattr(budget.Budget, "spent", property(lambda self: clock[0]))
    monkeypatch.setattr(budget.Budget, "tick", slow_tick)
    monkeypatch.setattr(members, "run_loop", lambda *a, **k: counts.append(done := run_loop(*a, **k)) or done)
    with caplog.at_level(logging.INFO, "hf_rnnsearch"):
        run("timed", members=4, max_minutes=9, eval_strategy="no", **settings)
    assert len(counts) == steps and clock[0] <= 9 * 60
    assert ("There was time for 3 of 4 members" in caplog.text) == (steps == 3)


def test_members_are_refused_for_a_model_that_is_fine_tuned(trained, tmp_path):
    with pytest.raises(InputError, match="--members joins new networks"):
        train(model_name_or_path=trained, train_file="pairs.tsv", output_dir=tmp_path, members=2)
