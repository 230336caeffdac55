"""Real processes over gloo, on loopback."""

import json
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from hf_rnnsearch import train
from tests.helpers import COMPILED, ROOT, environment, flags, number_pairs, run_python, write_tsv


@pytest.mark.parametrize("machines", [1, 2])
def test_two_processes_give_the_one_process_weights_and_score(settings, tmp_path, machines):
    # SGD shows a gradient's scale, which Adam would hide. The last batch has one pair, so one process has none.
    settings |= {
        "dropout": 0.0,
        "optim": "sgd",
        "learning_rate": 1.0,
        "max_grad_norm": 0,
        "max_steps": 40,
        "eval_steps": 20,
        "save_steps": 20,
    }
    del settings["per_device_train_batch_size"]
    settings |= COMPILED if machines == 2 else {"members": 2, "generation_num_beams": 3}  # greedy outputs are empty
    name, size = ("per_device_train_batch_size", 4) if machines == 1 else ("max_tokens", 20)
    other = write_tsv(tmp_path / "other.tsv", number_pairs(30, seed=5))
    mixing = ["--train_file", str(other), "--corpus_weights", "2", "1"] * (machines == 2)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        launch = {
            "num_processes": 2,
            "num_machines": machines,
            "main_process_ip": "127.0.0.1",
            "main_process_port": probe.getsockname()[1],
        }
    launchers = [
        subprocess.Popen(
            [
                sys.executable,
                "-m",
                "accelerate.commands.launch",
                "--multi_gpu",
                *flags(launch | {"machine_rank": rank}),
                "scripts/train.py",
                *flags(settings | {name: size}),
                *mixing,
            ],
            cwd=ROOT,
            env=environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(machines)
    ]
    out, err = map("".join, zip(*(launcher.communicate(timeout=240) for launcher in launchers), strict=True))
    assert [launcher.returncode for launcher in launchers] == [0] * machines, err
    settings |= {"train_file": [settings["train_file"], other], "corpus_weights": [2, 1]} if mixing else {}
    two, one = json.loads(out), train(**settings | {name: 2 * size, "output_dir": tmp_path / "one"})
    assert two["hardware"].startswith("2 processes") and err.count("Source vocabulary") == 1
    assert two["validation"]["pairs"] == 7 and (machines == 2 or two["validation"]["chrf"] > 0)
    assert two["validation"] == pytest.approx(one["validation"], abs=1e-4)
    ours, expected = (load_file(folder / "model.safetensors") for folder in (settings["output_dir"], tmp_path / "one"))
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0)


_FAILING = """
import os, sys, torch
from hf_rnnsearch import InputError, train
from hf_rnnsearch.training import run
from hf_rnnsearch.training.loop import processes
processes._FILE_SECONDS = 0
def broken(*_):
    raise ZeroDivisionError("in the first")
for folder in (f"{sys.argv[2]}/apart-{os.environ['RANK']}", f"{sys.argv[2]}/shared"):
    try:
        train(train_file=sys.argv[1], source_lang="en", target_lang="ru", output_dir=folder, use_cpu=True)
    except (InputError, ZeroDivisionError) as error:
        print(os.environ["RANK"], error, flush=True)
    run.load_start = broken
torch.distributed.destroy_process_group()
"""


def test_no_process_is_left_waiting_when_another_cannot_go_on(tmp_path):
    (script := tmp_path / "failing.py").write_text(_FAILING)
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    printed = run_python(
        *launch, script, write_tsv(tmp_path / "a.tsv", number_pairs(50)), tmp_path, PYTHONPATH=str(ROOT)
    )
    assert printed.count("Not every machine can see") == 2
    assert "The first process failed: in the first" in printed
