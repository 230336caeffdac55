"""What would happen on other hardware, as far as a CPU can show it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import Seq2SeqTrainingArguments

from hf_rnnsearch import train
from hf_rnnsearch.training.loop.optimizers import optimizer_for
from hf_rnnsearch.training.loop.processes import training_arguments
from hf_rnnsearch.training.settings.resolving import Settings
from tests.helpers import ROOT, environment, random_ids, random_model


def test_several_visible_gpus_do_not_bring_data_parallel(settings, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.nn, "DataParallel", None)
    assert Seq2SeqTrainingArguments(settings["output_dir"]).n_gpu == 2
    assert training_arguments(Settings.of(settings | {"use_cpu": False})).n_gpu == 1
    assert "Using one of 2 GPUs" in caplog.text


def test_a_replica_of_data_parallel_gives_the_loss(monkeypatch):
    module = sys.modules["torch.nn.parallel.replicate"]
    monkeypatch.setattr(module, "_get_device_index", lambda device, _: device)
    copies = lambda tensors, devices, detach=False: [[each.clone() for each in tensors] for _ in devices]  # noqa: E731
    monkeypatch.setattr(module, "_broadcast_coalesced_reshape", copies)
    model, batch = random_model(), {"input_ids": random_ids([3, 2]), "labels": random_ids([2, 4])}
    replica = module.replicate(model, [0, 1])[1]
    assert not list(replica.parameters())
    torch.testing.assert_close(replica(**batch, loss_only=True).loss, model(**batch).loss)


def test_fp16_from_the_launcher_skips_an_overflow(settings, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    monkeypatch.setattr("hf_rnnsearch.training.settings.resolving.has_fast_bf16", lambda: True)
    model, args = random_model(dtype=torch.float32), training_arguments(Settings.of(settings | {"bf16": None}))
    optimizer, scaler = optimizer_for(model, "muon", args), torch.amp.GradScaler("cpu")
    before = [weight.clone() for weight in model.parameters()]
    scaler.scale(model(input_ids=random_ids([3]), labels=random_ids([3])).loss * torch.inf).backward()
    scaler.step(optimizer)
    torch.testing.assert_close(list(model.parameters()), before)


@pytest.mark.parametrize(("kind", "use_cpu"), [("mps", True), ("cuda", False)])
def test_apple_silicon_trains_on_its_cpu(settings, monkeypatch, kind, use_cpu):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device(kind))
    assert Settings.of(settings | {"use_cpu": None}).trainer["use_cpu"] is use_cpu


_TIMEOUT = """
import torch
from hf_rnnsearch.training.loop.processes import training_arguments
from hf_rnnsearch.training.settings.resolving import Settings
flags = dict(train_file="a", source_lang="en", target_lang="fr", output_dir="out", use_cpu=True, ddp_timeout=4321)
assert training_arguments(Settings.of(flags)).world_size == 2
print(torch.distributed.group.WORLD._get_backend(torch.device("cpu")).options._timeout.total_seconds())
torch.distributed.barrier()
torch.distributed.destroy_process_group()
"""


def test_processes_on_a_cpu_wait_as_long_as_they_are_told(tmp_path):
    (script := tmp_path / "timeout.py").write_text(_TIMEOUT)
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    done = subprocess.run([*launch, script], env=environment(PYTHONPATH=str(ROOT)), capture_output=True, text=True)
    assert done.stdout.count("4321.0") == 2, done.stderr


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="needs Linux's list of mapped files")
def test_the_corpus_is_unmapped_before_it_is_deleted(settings, monkeypatch):
    real, mapped = shutil.rmtree, []

    def rmtree(path, **options):
        if Path(path, "train.arrow").exists():
            mapped.append(str(path) in Path("/proc/self/maps").read_text())
        real(path, **options)

    monkeypatch.setattr(shutil, "rmtree", rmtree)
    train(**settings)
    assert mapped == [False]
