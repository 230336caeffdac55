"""The compiled loops and the workers, against the plain model."""

import json
import random
import shutil

import numpy as np
import pytest
import torch

from hf_rnnsearch import train
from hf_rnnsearch.training.kernels import functions, workers
from hf_rnnsearch.training.kernels.choosing import is_compiled, kernels_for
from hf_rnnsearch.training.kernels.loss import approximating
from hf_rnnsearch.training.kernels.matmul import GAINS_FROM_INT16, matmul, rounding_to_int16
from hf_rnnsearch.training.kernels.products import add_product, panels
from tests.helpers import (
    COMPILED,
    EVERY_COMBINATION,
    TINY_RUN,
    history,
    number_pairs,
    option_id,
    random_ids,
    random_model,
    run_python,
    write_tsv,
)

WIDE = {"dtype": torch.float32, "scale": 0.15, "encoder_hidden_size": 32, "hidden_size": 96, "attention_size": 128}
SERVED = [each for each in EVERY_COMBINATION if each["cell"] != "paper_gru" and each["attention"] != "none"]


@pytest.fixture
def threads(monkeypatch):
    monkeypatch.setattr("hf_rnnsearch.training.kernels.loss._MIN_TOKENS", 1)
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def batch(rng):
    sources, targets = ([rng.randint(1, 20) for _ in range(count)] for count in [rng.randint(1, 15)] * 2)
    labels = random_ids(targets, pad=-100, seed=1)
    links = torch.tensor([[rng.choice([-100, *range(length)]) for _ in labels[0]] for length in sources])
    ids = random_ids(sources, left=rng.random() < 0.5)
    if rng.random() < 0.3:  # a hole in each side, and a row that counts for nothing
        ids = torch.cat([ids[:, :1], torch.zeros_like(ids[:, :1]), ids[:, 1:]], 1)
        labels[:, 2:3], labels[1:2] = -100, -100
    return {"input_ids": ids, "labels": labels, "links": links.masked_fill(labels < 0, -100), "smoothing": 0.1}


def loss_and_gradients(model, **inputs):
    loss = model(**inputs).loss
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    first = torch.autograd.grad(3 * loss, weights, retain_graph=True)
    torch.testing.assert_close(torch.autograd.grad(3 * loss, weights), first)
    return [loss, *first]


@pytest.mark.parametrize("options", SERVED, ids=option_id)
def test_loss_and_every_gradient_equal_the_plain_ones(options, threads):
    rng, model = random.Random(option_id(options)), random_model(guided_alignment=0.7, **WIDE | options)
    assert is_compiled(kernels_for(model))
    for count in (1, 2, 3):
        inputs = batch(rng)
        model.encoder.requires_grad_(count < 3)
        threads(count)
        with workers.working():
            found = loss_and_gradients(model, loss_only=True, **inputs)
        assert torch.get_num_threads() == count
        shared = count > 1 and len(inputs["labels"]) > 1
        assert ("SharedLoss" in found[0].grad_fn.next_functions[0][0].name()) == shared
        torch.testing.assert_close(found, loss_and_gradients(model, **inputs), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "change", [{"cell": "paper_gru"}, {"attention": "none"}, {"hidden_size": 48}, {"dtype": torch.float64}]
)
def test_any_other_model_is_left_to_torch(change):
    model, inputs = random_model(**WIDE | change), batch(random.Random(0))
    assert not is_compiled(kernels_for(model))
    torch.testing.assert_close(*(loss_and_gradients(model, loss_only=only, **inputs) for only in (True, False)))


def test_workers_multiply_in_bf16_when_asked(threads):
    model, inputs = random_model(**WIDE), batch(random.Random(0))
    threads(2)
    with workers.working(), torch.autocast("cpu", torch.bfloat16):
        loss = model(loss_only=True, **inputs).loss
    exact = loss_and_gradients(model, **inputs)
    assert loss != exact[0]
    for found, expected in zip(torch.autograd.grad(3 * loss, list(model.parameters())), exact[1:], strict=True):
        assert (found - expected).norm() < 0.05 * expected.norm()


def test_a_label_outside_the_vocabulary_is_refused():
    with pytest.raises(IndexError, match="below 19"):
        random_model(**WIDE)(random_ids([3]), labels=torch.tensor([[5, 19]]), loss_only=True)


def test_products_equal_numpy_for_any_number_of_rows():
    rng = np.random.default_rng(0)
    for rows in range(20):
        a, b, c = (rng.standard_normal(shape, np.float32) for shape in ((rows, 7), (7, 96), (rows + 1, 96)))
        expected = c + np.pad(a @ b, ((0, 1), (0, 0)))
        add_product(a, panels(torch.from_numpy(b), torch.float32), c[:rows])
        np.testing.assert_allclose(c, expected, atol=1e-5)


def test_products_in_bf16_equal_numpy_for_numbers_that_it_holds_exactly():
    """On the matrix unit, where the processor has one."""
    rng = np.random.default_rng(0)
    for rows in range(70):
        a, b, c = (rng.integers(-99, 99, shape).astype(np.float32) for shape in ((rows, 64), (96, 64), (rows + 1, 96)))
        expected = c + np.pad(a @ b.T, ((0, 1), (0, 0)))
        add_product(a, panels(torch.from_numpy(b).T, torch.bfloat16), c[:rows])
        np.testing.assert_array_equal(c, expected)


@pytest.mark.skipif(not GAINS_FROM_INT16, reason="needs AVX2 without AVX-512")
def test_products_in_int16_are_close_to_numpy_at_any_shape_and_scale():
    rng = np.random.default_rng(0)
    for _ in range(60):
        rows, depth, columns = (int(2 ** rng.uniform(0, top)) for top in (8, 11, 7))
        a = rng.standard_normal((rows, depth)) * 10 ** rng.uniform(-8, 8, (rows, 1))
        b = rng.standard_normal((depth, columns)) * 10 ** rng.uniform(-8, 8, columns)
        a[0], a[-1], b[:, 0] = 0, 1, 1  # nothing, and the largest sum
        sides = [torch.from_numpy(np.asarray(side, np.float32, order=rng.choice(["C", "F"]))) for side in (a, b)]
        lengths = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=0))
        assert (abs(matmul(*sides, torch.int16).numpy() - a @ b) <= 8e-4 * lengths).all()


@pytest.mark.skipif(not GAINS_FROM_INT16, reason="needs AVX2 without AVX-512")
def test_a_layers_output_in_int16_can_be_changed_in_place():
    layer, x = torch.nn.Linear(9, 5, bias=False), torch.ones(2, 3, 9)
    with rounding_to_int16():
        layer(x).mul_(2).sum().backward()
    torch.testing.assert_close(layer.weight.grad, torch.full((5, 9), 12.0), rtol=1e-3, atol=0)


@pytest.mark.parametrize("options", SERVED[::3], ids=option_id)
def test_gradients_in_int16_are_close_and_only_made_when_allowed(options, threads):
    model, inputs = random_model(**WIDE | options), batch(random.Random(0))
    threads(2)
    with workers.working():
        with approximating(int16=True):
            rounded = loss_and_gradients(model, loss_only=True, **inputs)
        exact = loss_and_gradients(model, loss_only=True, **inputs)
    assert rounded[-1].equal(exact[-1]) != GAINS_FROM_INT16
    for found, expected in zip(rounded, loss_and_gradients(model, **inputs), strict=True):
        assert (found - expected).norm() < 2e-3 * expected.norm()


def test_functions_equal_numpy_and_saturate():
    values = np.concatenate([np.linspace(-30, 30, 2001), [-1e30, -200, 0, 200, 1e30]]).astype(np.float32)
    np.testing.assert_allclose(list(map(functions.tanh, values)), np.tanh(values), atol=5e-7)
    np.testing.assert_allclose(list(map(functions.sigmoid, values)), (np.tanh(values / 2) + 1) / 2, atol=5e-7)
    np.testing.assert_allclose(list(map(functions.exp, values[:-5])), np.exp(values[:-5]), rtol=3e-6)


def test_validation_does_not_advance_the_generator(threads):
    threads(2)
    model, before = random_model(**WIDE), torch.get_rng_state()
    with workers.working():
        model(loss_only=True, **batch(random.Random(0)))
    assert torch.get_rng_state().equal(before)


def test_loops_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "own.py").write_text("from hf_rnnsearch.compiling import compiled\n@compiled\ndef f(x): return x + 1")
    home = str(tmp_path / "own.py")
    assert run_python("-c", "import own; print(own.f(1))", cwd=tmp_path, HOME=home, XDG_CACHE_HOME=home) == "2\n"


def test_a_run_with_workers_resumes_exactly_and_keeps_its_vocabulary(tmp_path, threads, monkeypatch):
    threads(2)
    settings = TINY_RUN | COMPILED | {"train_file": write_tsv(tmp_path / "a.tsv", number_pairs(300)), "max_steps": 20}
    settings |= {"max_tokens": 100, "save_total_limit": 20, "dropout_warmup_epochs": 0, "guided_alignment": 1.0}
    train(output_dir=(run := tmp_path / "run"), **settings)
    whole, losses = (run / "checkpoint-20/model.safetensors").read_bytes(), history(run, "loss")
    record = json.loads((run / "run.json").read_text())
    del record["result"]
    (run / "run.json").write_text(json.dumps(record))
    for step in range(12, 22, 2):
        shutil.rmtree(run / f"checkpoint-{step}")
    monkeypatch.delattr("hf_rnnsearch.training.prepare.building.train_tokenizer")
    train(output_dir=run, **settings)
    assert (run / "checkpoint-20/model.safetensors").read_bytes() == whole
    assert history(run, "loss") == losses
