"""What a large corpus is given: a sampled softmax, a cache, and a batch that suits the machine."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from hf_rnnsearch import train
from hf_rnnsearch.runtime import cores
from hf_rnnsearch.training.kernels.loss import approximating
from hf_rnnsearch.training.kernels.sampling import SampledSoftmax
from hf_rnnsearch.training.prepare import cache, fitting
from hf_rnnsearch.training.prepare.corpora import Summary
from hf_rnnsearch.training.settings.resolving import Settings
from tests.helpers import COMPILED, ROOT, TINY_RUN, environment, number_pairs, random_ids, random_model, write_tsv

IDS, LABELS = random_ids([5, 2, 3]), random_ids([2, 3, 2], words=200, pad=-100)


def test_a_sampled_loss_and_its_gradients_are_those_of_a_softmax_over_the_sample():
    model, sampler = random_model(vocab_size=200), SampledSoftmax(np.arange(200), 30, torch.device("cpu"))
    torch.manual_seed(0)
    with approximating(sample := sampler.draw()):
        found, exact = model(IDS, labels=LABELS, loss_only=True).loss, model(IDS, labels=LABELS)
    sample = sample.double().index_fill(0, LABELS[LABELS >= 0], 1)
    assert 20 < sample.count_nonzero() < 60
    logits = (exact.logits - sample.log()).masked_fill(sample == 0, -torch.inf)
    expected = cross_entropy(logits.transpose(1, 2), LABELS)
    losses = [[loss, *torch.autograd.grad(loss, list(model.parameters()))] for loss in (found, expected)]
    torch.testing.assert_close(*losses, atol=1e-6, rtol=1e-6)
    torch.testing.assert_close(exact.loss, model(IDS, labels=LABELS, loss_only=True).loss)


def test_the_sampled_normaliser_is_right_on_average():
    torch.manual_seed(0)
    values, sampler = torch.rand(200), SampledSoftmax(np.arange(200) ** 2, 50, torch.device("cpu"))
    estimates = [(values / sample)[sample > 0].sum() for sample in (sampler.draw() for _ in range(2000))]
    assert float(np.mean(estimates)) == pytest.approx(float(values.sum()), rel=0.02)


@pytest.fixture
def large(tmp_path, monkeypatch):
    """Settings for a small corpus that counts as a large one."""
    monkeypatch.setattr(cache, "_MIN_WORDS", 0)
    monkeypatch.setattr(fitting, "_MANY_WORDS", 0)
    run = {"train_file": write_tsv(tmp_path / "a.tsv", number_pairs(200)), "cache_dir": tmp_path / "cache"}
    return TINY_RUN | COMPILED | run | {"fit_to_corpus": True, "max_steps": 4, "eval_steps": 4, "sampled_softmax": 2}


def test_a_run_that_repeats_or_resumes_reads_no_corpus_and_ends_alike(large, tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO")
    train(output_dir=tmp_path / "first", **large | {"hidden_size": 64})
    train(output_dir=tmp_path / "uncached", **large, cache_corpus=False)
    caplog.clear()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "survey", None)
        for _ in range(2):
            train(output_dir=tmp_path / "second", **large)
    assert "200 pairs kept" in caplog.text
    for name in ("model.safetensors", "config.json", "tokenizer.json", "text_rules.json"):
        assert (tmp_path / "second" / name).read_bytes() == (tmp_path / "uncached" / name).read_bytes()


@pytest.mark.parametrize(
    "change", [{"max_source_length": 2}, {"seed": 1}, {"guided_alignment": 0.0}, {"tags": ["one"]}, "file"], ids=str
)
def test_a_cached_corpus_is_not_used_for_other_pairs_or_settings(change, large, tmp_path, caplog):
    caplog.set_level("INFO")
    train(output_dir=tmp_path / "first", **large)
    if change == "file":
        write_tsv(large["train_file"], number_pairs(200, seed=1))
    train(output_dir=tmp_path / "second", **large | ({} if change == "file" else change))
    assert "Cached in" in caplog.text and "that are cached" not in caplog.text


@pytest.mark.parametrize("name", ["summary.json", "train.arrow"])
def test_a_cache_that_has_lost_a_file_is_made_again(large, tmp_path, name):
    train(output_dir=tmp_path / "first", **large)
    (path,) = large["cache_dir"].rglob(name)
    path.unlink()
    assert train(output_dir=tmp_path / "second", **large)["steps"] == 4 and path.exists()


def test_a_cache_that_cannot_be_written_stops_no_run(large, tmp_path):
    large["cache_dir"].touch()
    assert train(output_dir=tmp_path / "run", **large)["steps"] == 4


@pytest.mark.parametrize(("workers", "tokens"), [(2, 1200), (6, 3600), (64, 9600)])
def test_a_timed_runs_batch_grows_with_the_workers(workers, tokens, large, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "workers", lambda: workers)
    train(output_dir=tmp_path / "run", **large | {"max_steps": 1, "max_minutes": 5})
    assert json.loads((tmp_path / "run" / "run.json").read_text())["settings"]["max_tokens"] == tokens


@pytest.mark.parametrize(
    ("minutes", "words", "recipe", "sizes"),
    [
        (10, 10**8, "quick", (8000, 128, 1)),
        (60, 10**8, "quick", (12_000, 192, 1)),
        (300, 10**8, "quick", (12_000, 256, 1)),
        (300, 2 * 10**6, "quick", (8000, 128, 1)),
        (300, 10**8, "best", (8000, 256, 1)),
    ],
)
def test_a_large_corpus_gets_sizes_by_its_budget(minutes, words, recipe, sizes, monkeypatch):
    monkeypatch.setattr(fitting, "workers", lambda: 2)
    needed = {"train_file": "a", "output_dir": "b", "source_lang": "en", "target_lang": "fr", "use_cpu": True}
    settings = Settings.of(needed | {"max_minutes": minutes, "recipe": recipe})
    summary = Summary({}, [[words // 20, words, words]], [["It is red.", "C'est rouge."]], [], [])
    model = settings.over(fitting.fitted_recipe(settings, summary, None)).model
    assert (model["vocab_size"], model["embedding_size"], model["encoder_layers"]) == sizes


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
    ],
)
def test_a_containers_quota_limits_the_workers(files, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(cores, "quota", cores.quota.__wrapped__)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert cores.workers() == expected


@pytest.mark.parametrize(
    ("given", "flags", "expected"),
    [(None, [], "8"), ("3", [], "3"), (None, ["--num_cpu_threads_per_process", "1"], "1")],
)
def test_the_launcher_leaves_all_cores_unless_the_user_limits_them(given, flags, expected, tmp_path):
    (script := tmp_path / "threads.py").write_text(
        "import os, sys; from hf_rnnsearch.cli import launcher, main, train; launcher.available_cores = lambda: 8\n"
        "train.add_arguments = lambda _: sys.exit(print(os.environ['OMP_NUM_THREADS']))  # which may import torch\n"
        "main.main()"
    )
    variables = {
        name: x for name, x in environment(OMP_NUM_THREADS=given, PYTHONPATH=str(ROOT)).items() if x is not None
    }
    launch = [sys.executable, "-m", "accelerate.commands.launch", *flags, script, "train"]
    assert subprocess.run(launch, env=variables, capture_output=True, text=True).stdout.strip() == expected
