import random

import pytest
import torch
from peft import LoraConfig, get_peft_model
from torch.utils._python_dispatch import TorchDispatchMode

from hf_rnnsearch.training.tuned import loss as tuned_loss
from hf_rnnsearch.training.tuned import matrix as tuned_matrix
from hf_rnnsearch.training.tuned.dropout import dropout
from tests.helpers import EVERY_COMBINATION, option_id, random_ids, random_model

IDS, LABELS = random_ids([5, 2, 3]), random_ids([2, 6, 4], pad=-100)


def loss_and_gradients(model, ids, labels, **options):
    loss = model(input_ids=ids, labels=labels, **options).loss
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    return [loss, *torch.autograd.grad(3 * loss, weights)]


def took_tuned_path(loss):
    return "OutputLoss" in loss.grad_fn.next_functions[0][0].name()


def assert_tuned_equals_plain(model, ids, labels, tuned=True, **options):
    found = loss_and_gradients(model, ids, labels, loss_only=True, **options)
    assert took_tuned_path(found[0]) == tuned
    torch.testing.assert_close(found, loss_and_gradients(model, ids, labels, **options), rtol=0, atol=1e-11)


@pytest.mark.parametrize("options", EVERY_COMBINATION, ids=option_id)
def test_loss_and_every_gradient_equal_the_plain_ones(options):
    rng = random.Random(option_id(options))
    for seed in range(3):
        count = rng.randint(1, 6)
        ids = random_ids([rng.randint(1, 8) for _ in range(count)], seed=seed, left=rng.random() < 0.5)
        labels = random_ids([rng.randint(1, 8) for _ in range(count)], pad=-100, seed=seed)
        mask = ids != 0
        if seed == 2:  # holes in the source and in the labels, and a row that counts for nothing
            mask &= ids % 3 != 0
            labels[:, 1:][labels[:, 1:] % 3 == 0] = -100
            labels[1:2] = -100
        smoothing = rng.choice([0.0, 0.2])
        assert_tuned_equals_plain(random_model(seed, **options), ids, labels, attention_mask=mask, smoothing=smoothing)


def test_several_chunks_of_logits(monkeypatch):
    monkeypatch.setattr(tuned_loss, "_CHUNK", 100)
    assert_tuned_equals_plain(random_model(), random_ids([4] * 50), random_ids([9] * 50), smoothing=0.1)


@pytest.mark.parametrize("cell", ["gru", "paper_gru", "lstm"])
@pytest.mark.parametrize("onednn", [False, tuned_matrix._HAS_MKL])
def test_fp32_through_either_library(cell, onednn, monkeypatch):
    monkeypatch.setattr(tuned_matrix, "_PREFERS_ONEDNN", onednn)
    monkeypatch.setattr(tuned_matrix, "_ONEDNN_WORK", 0)
    model = random_model(dtype=torch.float32, cell=cell)
    torch.testing.assert_close(*(loss_and_gradients(model, IDS, LABELS, loss_only=only) for only in (True, False)))


def test_a_batch_with_no_labels_has_zero_gradients():
    assert_tuned_equals_plain(random_model(), IDS, torch.full_like(LABELS, -100), smoothing=0.1)


def test_frozen_weights():
    model = random_model()
    model.encoder.requires_grad_(False)
    assert_tuned_equals_plain(model, IDS, LABELS)


def test_dropout_is_applied_in_the_same_places(monkeypatch):
    """With masks that depend only on the feature, the two paths' layouts no longer matter."""

    def by_feature(x, layer, generator=None):
        return x * torch.linspace(0.5, 1.5, x.shape[-1], dtype=x.dtype)

    monkeypatch.setattr(torch.nn.Dropout, "forward", lambda layer, x: by_feature(x, layer))
    for module in ("loss", "encoder"):
        monkeypatch.setattr(f"hf_rnnsearch.training.tuned.{module}.dropout", by_feature)
    assert_tuned_equals_plain(random_model(dropout=0.3).train(), IDS, LABELS)


@pytest.mark.parametrize("rate", [0.001, 0.3, 0.9])
def test_dropout_is_unbiased_independent_and_seeded(rate):
    layer, ones = torch.nn.Dropout(rate), torch.ones(1001, 403)
    torch.manual_seed(0)
    first, second = dropout(ones, layer), dropout(ones, layer)
    torch.manual_seed(0)
    assert torch.equal(first, dropout(ones, layer))
    assert first.max().item() == pytest.approx(1 / (1 - rate), rel=1e-3) and len(first.unique()) == 2
    draws = (first == 0).flatten().double()
    for lane in range(4):  # each quarter of the random numbers
        assert draws[lane::4].mean().item() == pytest.approx(rate, abs=4 * (rate * (1 - rate) / 1e5) ** 0.5)
    for other in (draws.roll(1), draws.roll(4), draws.roll(403), (second == 0).flatten().double()):
        assert torch.stack([draws, other]).corrcoef()[0, 1].abs() < 0.01
    assert dropout(ones, layer.eval()) is ones


def test_bf16_products_stay_close_and_leave_fp32_gradients():
    model = random_model(dtype=torch.float32, scale=0.3)
    exact = loss_and_gradients(model, IDS, LABELS)
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(IDS, labels=LABELS, loss_only=True).loss
    assert took_tuned_path(loss) and loss != exact[0]
    for found, expected in zip(torch.autograd.grad(3 * loss, list(model.parameters())), exact[1:], strict=True):
        assert found.dtype == torch.float32 and (found - expected).norm() < 0.05 * expected.norm()


def with_lora(model):
    torch.manual_seed(0)
    config = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["recurrent", "query"], init_lora_weights=False)
    return get_peft_model(model, config).eval()


def with_hook(model):
    model.decoder.readout.register_forward_hook(lambda _, __, output: -output)
    return model


def with_patched_method(model):
    model.decoder.activate = torch.sin
    return model


def with_weight_norm(model):
    torch.nn.utils.parametrizations.weight_norm(model.decoder.cell.input)
    return model


CHANGES = [with_lora, with_hook, with_patched_method, with_weight_norm]


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_model_takes_the_plain_path(change):
    assert_tuned_equals_plain(change(random_model()), IDS, LABELS, tuned=False)


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_model_takes_the_stock_search(change):
    model = change(random_model(dtype=torch.float32))
    search, expected = model.tuned_search(), model.generate(input_ids=IDS[:1], num_beams=2)[0, 1:].tolist()
    assert search(IDS[:1], num_beams=2)[0][0].tokens == expected
    assert search._last is None


class HostReads(TorchDispatchMode):
    """Counts the operations that would make the host wait for a GPU."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.count += any(name in str(function) for name in ("_local_scalar_dense", "nonzero", "masked_select"))
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("loss_only", [False, True])
def test_the_time_loops_never_wait_for_the_device(loss_only):
    model, counts = random_model(), []
    for length in (3, 12):
        with HostReads() as reads:
            loss_and_gradients(model, random_ids([length, 2]), random_ids([2, length], pad=-100), loss_only=loss_only)
        counts.append(reads.count)
    assert counts[0] == counts[1] > 0
