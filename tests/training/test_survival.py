import errno
import os
import signal
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from hf_rnnsearch import InputError, Translator, train
from hf_rnnsearch.training.finish import finishing
from hf_rnnsearch.training.folder import RunFolder
from hf_rnnsearch.training.loop.trainer import RNNSearchTrainer
from tests.helpers import COMPILED, ROOT, environment, flags, history, number_pairs, write_tsv


def assert_resumes_exactly(settings, tmp_path):
    train(**settings)
    train(**settings | {"output_dir": tmp_path / "whole"})
    assert history(settings["output_dir"], "eval_loss") == history(tmp_path / "whole", "eval_loss")
    for name in ("model.safetensors", "checkpoint-12/model.safetensors"):
        torch.testing.assert_close(
            load_file(settings["output_dir"] / name), load_file(tmp_path / "whole" / name), rtol=0, atol=0
        )


def during_step(monkeypatch, step, action):
    real = RNNSearchTrainer.training_step

    def training_step(self, *args):
        if self.state.global_step + 1 == step:
            action(self)
        return real(self, *args)

    monkeypatch.setattr(RNNSearchTrainer, "training_step", training_step)


@pytest.mark.parametrize(
    ("number", "step", "changes"),
    [
        (signal.SIGINT, 5, {}),
        (signal.SIGTERM, 8, {}),
        (signal.SIGINT, 6, COMPILED),
        (signal.SIGTERM, 12, {}),
        (signal.SIGINT, 9, {"per_device_train_batch_size": None, "max_tokens": 30, "gradient_accumulation_steps": 2}),
        (signal.SIGINT, 8, {"eval_strategy": "epoch", "save_strategy": "epoch"}),
    ],
)
def test_a_signal_saves_and_the_run_resumes_exactly(settings, tmp_path, monkeypatch, number, step, changes):
    settings, before = settings | changes, signal.getsignal(number)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match=f"Saved step {step}"):
        during_step(patch, step, lambda _: os.kill(os.getpid(), number))
        train(**settings)
    assert signal.getsignal(number) == before
    assert_resumes_exactly(settings, tmp_path)


_KILLED_WHILE_SAVING = """
import os, sys, torch
from hf_rnnsearch.cli.main import main
real = torch.save
def save(content, path):
    real(content, path)
    if str(path).endswith("checkpoint-8/optimizer.pt"):
        os.truncate(path, 100)
        os.kill(os.getpid(), 9)
torch.save = save
main()
"""


def test_kill_in_the_middle_of_a_save(settings, tmp_path):
    command = [sys.executable, "-c", _KILLED_WHILE_SAVING, "train", *flags(settings)]
    assert subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True).returncode == -9
    assert RunFolder(settings["output_dir"]).checkpoints()[-1].name == "checkpoint-6"
    assert_resumes_exactly(settings, tmp_path)


@pytest.mark.parametrize("name", ["optimizer.pt", "source_tokenizer.json", "trainer_state.json"])
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk(settings, tmp_path, monkeypatch, name):
    def fill(_):
        (settings["output_dir"] / "checkpoint-8").mkdir()
        (settings["output_dir"] / "checkpoint-8" / name).symlink_to("/dev/full")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="disk full"):
        during_step(patch, 8, fill)
        patch.setattr(
            RunFolder,
            "checkpoints",
            lambda self: sorted(self.path.glob("checkpoint-[46]")),
        )
        train(**settings)
    assert_resumes_exactly(settings, tmp_path)


def test_a_failure_while_writing_the_final_model(settings, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(finishing, "model_card", full)
        train(**settings)
    assert not (settings["output_dir"] / "config.json").exists()
    assert_resumes_exactly(settings, tmp_path)


def poison_loss(trainer):
    trainer.model.lm_head.bias.data[0] = torch.nan


def poison_gradient(trainer):
    trainer.model.lm_head.bias.register_hook(lambda gradient: gradient * torch.nan)


@pytest.mark.parametrize(("poison", "step"), [(poison_loss, 7), (poison_gradient, 8)])
def test_a_non_finite_step_stops_the_run(settings, monkeypatch, poison, step):
    during_step(monkeypatch, step, poison)
    with pytest.raises(InputError, match=f"finite at step {step}"):
        train(**settings)
    last = RunFolder(settings["output_dir"]).checkpoints()[-1]
    assert last.name == "checkpoint-6" and len(Translator.from_pretrained(last).translate(["one"])) == 1


def test_a_finished_run_is_left_alone_and_a_different_one_refused(settings):
    result, model = train(**settings), settings["output_dir"] / "model.safetensors"
    written = model.stat().st_mtime_ns
    assert train(**settings | {"logging_steps": 3}) == result
    with pytest.raises(InputError, match=r"different run \(--dropout was 0.2\)"):
        train(**settings | {"dropout": 0.1})
    write_tsv(settings["train_file"], number_pairs(57, seed=3))
    with pytest.raises(InputError, match="train corpus changed"):
        train(**settings)
    assert model.stat().st_mtime_ns == written


def test_a_folder_with_other_work_or_in_use_is_refused(settings, tmp_path):
    random_folder = tmp_path / "other"
    random_folder.mkdir()
    (random_folder / "README.md").write_text("mine")
    with pytest.raises(InputError, match="already holds README"):
        train(**settings | {"output_dir": random_folder})
    with RunFolder(settings["output_dir"]).locked(), pytest.raises(InputError, match="Another run"):
        train(**settings)


def test_a_run_that_failed_before_any_work_can_be_corrected(settings):
    with pytest.raises(InputError, match="Raise vocab_size"):
        train(**settings | {"tokenization": "char", "vocab_size": 6})
    assert train(**settings)["steps"] == 12


@pytest.mark.parametrize("name", ["optimizer.pt", "scheduler.pt", "rng_state.pth", "model.safetensors", "budget.json"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(settings, tmp_path, monkeypatch, caplog, name):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        during_step(patch, 9, lambda _: os.kill(os.getpid(), signal.SIGINT))
        train(**settings)
    os.truncate(settings["output_dir"] / "checkpoint-9" / name, 9)
    assert_resumes_exactly(settings, tmp_path)
    assert "checkpoint-9 does not open" in caplog.text
    assert (settings["output_dir"] / "damaged-checkpoint-9" / name).exists()
