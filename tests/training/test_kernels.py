"""The kernels that serve any model, and how they are chosen. `test_compiled.py` has the compiled loops."""

import random

import pytest
import torch
from peft import LoraConfig, get_peft_model
from torch.utils._python_dispatch import TorchDispatchMode

from hf_rnnsearch.engines.in_memory import choose_engine
from hf_rnnsearch.model.decoder import AdditiveAttention
from hf_rnnsearch.training.kernels import choosing, deferred, matmul, output_loss
from hf_rnnsearch.training.kernels.choosing import kernels_for
from hf_rnnsearch.training.kernels.dropout import SeededDropout
from tests.helpers import COMPILED, EVERY_COMBINATION, option_id, random_ids, random_model

IDS, LABELS = random_ids([5, 2, 3]), random_ids([2, 6, 4], pad=-100)


def loss_and_gradients(model, ids, labels, **options):
    loss = model(input_ids=ids, labels=labels, **options).loss
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    return [loss, *torch.autograd.grad(3 * loss, weights)]


def assert_tuned_equals_plain(model, ids, labels, **options):
    found = loss_and_gradients(model, ids, labels, loss_only=True, **options)
    assert "OutputLoss" in found[0].grad_fn.next_functions[0][0].name()
    torch.testing.assert_close(found, loss_and_gradients(model, ids, labels, **options), rtol=0, atol=1e-11)


@pytest.fixture
def as_if_wide(monkeypatch):
    monkeypatch.setattr(choosing, "_MAX_WIDTH", 0)
    monkeypatch.setattr(deferred, "_MIN_WEIGHTS", 0)


@pytest.mark.parametrize("options", EVERY_COMBINATION, ids=option_id)
def test_loss_and_every_gradient_equal_the_plain_ones(options, as_if_wide):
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
        model = random_model(seed, **options)
        assert_tuned_equals_plain(model, ids, labels, attention_mask=mask, smoothing=smoothing)
        assert all(kernels_for(model))


def test_several_chunks_of_logits(monkeypatch):
    monkeypatch.setattr(output_loss, "_CHUNK", 100)
    assert_tuned_equals_plain(random_model(), random_ids([4] * 50), random_ids([9] * 50), smoothing=0.1)


@pytest.mark.parametrize("onednn", [False, matmul._HAS_MKL])
def test_fp32_through_either_library(onednn, monkeypatch):
    monkeypatch.setattr(matmul, "_PREFERS_ONEDNN", onednn)
    monkeypatch.setattr(matmul, "_ONEDNN_WORK", 0)
    model = random_model(dtype=torch.float32, scale=0.15, **COMPILED)
    torch.testing.assert_close(*(loss_and_gradients(model, IDS, LABELS, loss_only=only) for only in (True, False)))


def test_a_batch_with_no_labels_has_zero_gradients():
    assert_tuned_equals_plain(random_model(), IDS, torch.full_like(LABELS, -100), smoothing=0.1)


def test_frozen_weights(as_if_wide):
    model = random_model()
    model.encoder.requires_grad_(False)
    assert_tuned_equals_plain(model, IDS, LABELS)


def dropout(x, layer):
    with SeededDropout(None):
        return layer(x)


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


def test_bf16_products_stay_close_and_leave_fp32_gradients(as_if_wide):
    model = random_model(dtype=torch.float32, scale=0.5)
    exact = loss_and_gradients(model, IDS, LABELS)
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(IDS, labels=LABELS, loss_only=True).loss
    assert all(kernels_for(model)) and loss != exact[0]
    for found, expected in zip(torch.autograd.grad(3 * loss, list(model.parameters())), exact[1:], strict=True):
        assert found.dtype == torch.float32 and (found - expected).norm() < 0.05 * expected.norm()


def with_lora(model):
    torch.manual_seed(0)
    config = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["recurrent", "query"], init_lora_weights=False)
    return get_peft_model(model, config).eval()


def with_hook(model):
    model.decoder.readout.register_forward_hook(lambda _, __, output: -output)
    return model


def with_another_readout(model):
    model.decoder.activate = torch.sin
    return model


def with_weight_norm(model):
    torch.nn.utils.parametrizations.weight_norm(model.decoder.cell.input)
    return model


class Sharper(AdditiveAttention):
    def forward(self, state, source):
        return super().forward(state, source._replace(keys=2 * source.keys))


class OnlyWhenVeryLong(AdditiveAttention):
    def forward(self, state, source):
        return super().forward(state, source._replace(mask=source.mask & (source.mask.cumsum(-1) < 500)))


class WithDropout(AdditiveAttention):
    def forward(self, state, source):
        step = super().forward(state, source)
        return step._replace(context=self.dropout(step.context))


class WithGate(AdditiveAttention):
    def forward(self, state, source):
        step = super().forward(state, source)
        return step._replace(context=step.context * (1 + self.gate))


def with_attention(kind):
    def change(model):
        model.decoder.attention = attention = kind(model.config)
        attention.dropout = torch.nn.Dropout(0.0)
        if kind is WithGate:  # which changes no output until it has been trained
            attention.gate = torch.nn.Parameter(torch.zeros(()))
        return model

    return change


def with_a_query_of_another_size(model):
    model.decoder.attention.query = torch.nn.Linear(32, 1, bias=False)
    return model


# Each change, and whether the encoder's scan, the decoder's loop and the output loss still have their kernels.
CHANGES = {
    with_lora: (False, False, True),
    with_hook: (False, False, False),
    with_another_readout: (True, True, True),
    with_weight_norm: (True, True, True),
    with_a_query_of_another_size: (True, False, True),
    **dict.fromkeys(map(with_attention, (Sharper, OnlyWhenVeryLong, WithDropout, WithGate)), (True, False, True)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_model_keeps_just_the_kernels_that_still_compute_it(change, caplog):
    caplog.set_level("INFO")
    model = random_model(dtype=torch.float32, scale=0.15, **COMPILED)
    assert all(kernels_for(model))
    changed, before = change(model), torch.get_rng_state()
    found = loss_and_gradients(changed, IDS, LABELS, loss_only=True)
    torch.testing.assert_close(found, loss_and_gradients(changed, IDS, LABELS), rtol=1e-4, atol=1e-5)
    assert tuple(map(bool, kernels_for(model))) == CHANGES[change]
    assert ("is not used, since" in caplog.text) != all(CHANGES[change])
    assert torch.get_rng_state().equal(before)


@pytest.mark.parametrize("edit", ["window", "dropout"])
def test_an_edit_to_the_stock_attention_is_found_by_its_numbers(edit, monkeypatch):
    real = AdditiveAttention.forward

    def forward(self, state, source):
        if edit == "window":
            return real(self, state, source._replace(mask=source.mask & (source.mask.cumsum(-1) < 50)))
        return real(self, (torch.nn.functional.dropout(state[0], 0.1, self.training),), source)._replace(state=state)

    monkeypatch.setattr(AdditiveAttention, "forward", forward)
    model = random_model(dtype=torch.float32, scale=0.3, **COMPILED)
    assert tuple(map(bool, kernels_for(model))) == (True, False, True)
    assert choose_engine(model, {}, "auto", "fp32", 8, None).name == ("torch" if edit == "window" else "onnx")


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_model_is_never_searched_as_the_stock_one(change):
    model = change(random_model(dtype=torch.float32, **COMPILED))
    for weight in (weight for weight in model.parameters() if not weight.any()):
        weight.data.fill_(0.5)
    engine = choose_engine(model.eval(), {"num_beams": 2}, "auto", "fp32", 8, None)
    assert engine.name == "torch"
    expected = model.generate(input_ids=IDS[:1], num_beams=2)[0, 1:].tolist()
    assert engine.search(IDS[:1].tolist(), False)[0][0].ids == expected


class HostReads(TorchDispatchMode):
    """Counts the operations that would make the host wait for a GPU."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.count += any(name in str(function) for name in ("_local_scalar_dense", "nonzero", "masked_select"))
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("loss_only", [False, True])
def test_the_time_loops_never_wait_for_the_device(loss_only):
    model, counts = random_model(), []
    kernels_for(model)
    for length in (3, 12):
        with HostReads() as reads:
            loss_and_gradients(model, random_ids([length, 2]), random_ids([2, length], pad=-100), loss_only=loss_only)
        counts.append(reads.count)
    assert counts[0] == counts[1] > 0
