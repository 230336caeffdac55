"""The model against a NumPy transcription of the nine stages, which shares no code with it."""

import numpy as np
import pytest
import torch

from hf_rnnsearch import RNNSearchConfig, RNNSearchForConditionalGeneration
from tests.helpers import END, EVERY_COMBINATION, EVERY_OPTION, START, option_id, random_ids, random_model, through_end


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


class Reference:
    def __init__(self, model):
        self.c, self.p = model.config, {name: value.numpy() for name, value in model.state_dict().items()}

    def f(self, name, x, s, m):
        W, b, U = (self.p[f"{name}.{part}"] for part in ("input.weight", "input.bias", "recurrent.weight"))
        if self.c.cell == "lstm":
            i, f, g, o = np.split(W @ x + U @ s + b, 4)
            m = sigmoid(f) * m + sigmoid(i) * np.tanh(g)
            return sigmoid(o) * np.tanh(m), m
        xr, xz, xn = np.split(W @ x + b, 3)
        if self.c.cell == "gru":
            sr, sz, sn = np.split(U @ s + self.p[f"{name}.recurrent.bias"], 3)
            z = sigmoid(xz + sz)
            return z * s + (1 - z) * np.tanh(xn + sigmoid(xr + sr) * sn), m
        sr, sz = np.split(U @ s, 2)
        z = sigmoid(xz + sz)
        return (1 - z) * s + z * np.tanh(xn + self.p[f"{name}.recurrent_proposal.weight"] @ (sigmoid(xr + sr) * s)), m

    def read(self, name, inputs):
        s = m = np.zeros(self.c.encoder_hidden_size)
        for x in inputs:
            s, m = self.f(name, x, s, m)
            yield s

    def layer(self, name, inputs):
        forward = np.array(list(self.read(f"{name}.forward_cell", inputs)))
        if not self.c.bidirectional:
            return forward
        return np.hstack([forward, np.array(list(self.read(f"{name}.backward_cell", inputs[::-1])))[::-1]])

    def run(self, source, steps, reference=None):
        """h, and each step's α and p(y). With no reference, the model's own last word is fed back."""
        c, p = self.c, self.p
        layers = [self.layer("encoder", p[f"{'de' if c.shared_vocabulary else 'en'}coder.embedding.weight"][source])]
        for n in range(c.encoder_layers - 1):
            layers.append(self.layer(f"encoder.layers.{n}", np.mean(layers, 0)))
        h = np.mean(layers, 0)
        forward, backward = np.split(h, [c.encoder_hidden_size], 1)
        seed = backward[0] if c.bidirectional else forward[-1]

        def attend(s):
            if c.attention == "none":
                return None, forward[-1]
            if c.attention == "dot":
                alpha = softmax(np.array([s @ p["decoder.attention.key.weight"] @ hj for hj in h]))
            else:
                Wa, Ua, va = (p[f"decoder.attention.{name}.weight"] for name in ("query", "key", "energy"))
                alpha = softmax(np.array([va[0] @ np.tanh(Wa @ s + Ua @ hj) for hj in h]))
            return alpha, sum(a * hj for a, hj in zip(alpha, h, strict=True))

        s = np.tanh(p["decoder.first_state.weight"] @ seed)
        m, context, y, alphas, probabilities = 0 * s, 0 * attend(s)[1], START, [], []
        for i in range(steps):
            Ey = p["decoder.embedding.weight"][y]
            if c.step_order == "attend_first":
                alpha, context = attend(s)
            s, m = self.f("decoder.cell", np.concatenate([Ey, context]), s, m)
            if c.step_order == "update_first":
                alpha, context = attend(s)
            t = p["decoder.readout.weight"] @ np.concatenate([Ey, s, context]) + p["decoder.readout.bias"]
            t = np.tanh(t) if c.readout == "tanh" else np.maximum(t[0::2], t[1::2])
            Wo = p["decoder.embedding.weight" if c.tie_word_embeddings else "lm_head.weight"]
            alphas.append(alpha)
            probabilities.append(softmax(Wo @ t + p["lm_head.bias"]))
            y = reference[i] if reference else probabilities[-1].argmax()
        return h, alphas, np.array(probabilities)


@pytest.mark.parametrize("options", EVERY_COMBINATION, ids=option_id)
@torch.no_grad()
def test_all_nine_stages(options):
    model, sizes = random_model(**options), [(8, 2), (1, 10), (3, 4)]
    ids, labels = random_ids([s for s, _ in sizes]), random_ids([t for _, t in sizes], pad=-100, seed=1)
    output = model(ids, labels=labels, output_attentions=True)
    generated, losses = model.generate(ids, max_new_tokens=6), []
    for row, (S, T) in enumerate(sizes):
        source, target = ids[row, :S].tolist(), labels[row, :T].tolist()
        h, alphas, p = Reference(model).run(source, T, target)
        np.testing.assert_allclose(output.encoder_last_hidden_state[row, :S], h, atol=1e-12)
        np.testing.assert_allclose(output.logits[row, :T].softmax(-1), p, atol=1e-12)
        losses += list(-np.log(p[range(T), target]))
        if options["attention"] == "none":
            assert output.cross_attentions is None
        else:
            assert output.cross_attentions[0].shape == (3, 1, 10, 8)
            np.testing.assert_allclose(output.cross_attentions[0][row, 0, :T, :S], alphas, atol=1e-12)
            assert not output.cross_attentions[0][row, 0, :, S:].any()
        predicted = Reference(model).run(source, 6)[2].argmax(1).tolist()
        assert through_end(generated[row]) == (predicted[: predicted.index(END) + 1] if END in predicted else predicted)
    assert output.loss.item() == pytest.approx(np.mean(losses), abs=1e-12)


@pytest.mark.parametrize("loss_only", [False, True])
@pytest.mark.parametrize("options", EVERY_OPTION, ids=option_id)
def test_gradcheck(options, loss_only):
    model, ids, labels = random_model(**options), random_ids([3, 2]), random_ids([2, 3], pad=-100)
    # `gradcheck` nudges its inputs in place, and they are the model's own weights.
    assert torch.autograd.gradcheck(
        lambda *_: model(ids, labels=labels, loss_only=loss_only).loss, tuple(model.parameters()), fast_mode=True
    )


@pytest.mark.parametrize(("cell", "stock"), [("gru", torch.nn.GRU), ("lstm", torch.nn.LSTM)])
@torch.no_grad()
def test_encoder_is_torchs_own_rnn(cell, stock):
    encoder, rnn = random_model(cell=cell).encoder, stock(6, 4, batch_first=True, bidirectional=True).double()
    for ours, suffix in ((encoder.forward_cell, "l0"), (encoder.backward_cell, "l0_reverse")):
        for layer, kind in ((ours.input, "ih"), (ours.recurrent, "hh")):
            getattr(rnn, f"weight_{kind}_{suffix}").copy_(layer.weight)
            getattr(rnn, f"bias_{kind}_{suffix}").copy_(0 if layer.bias is None else layer.bias)
    ids = random_ids([5, 5])
    torch.testing.assert_close(encoder(ids).last_hidden_state, rnn(encoder.embedding(ids))[0])


def test_the_papers_initialization():
    sizes = dict.fromkeys(["embedding_size", "encoder_hidden_size", "hidden_size", "attention_size"], 80)
    config = RNNSearchConfig(source_vocab_size=50, vocab_size=60, cell="paper_gru", initialization="paper", **sizes)
    for name, weight in RNNSearchForConditionalGeneration(config).state_dict().items():
        if "bias" in name or "energy" in name:
            assert not weight.any(), name
        elif "recurrent" in name:
            for gate in weight.split(80):
                torch.testing.assert_close(gate @ gate.T, torch.eye(80))
        else:
            assert weight.std().item() == pytest.approx(0.001 if "attention" in name else 0.01, rel=0.1), name


def test_defaults_are_the_papers():
    c = RNNSearchConfig()
    assert (c.source_vocab_size, c.vocab_size, c.embedding_size, c.readout_size) == (30000, 30000, 620, 500)
    assert (c.encoder_hidden_size, c.hidden_size, c.attention_size) == (1000, 1000, 1000)
    assert (c.cell, c.readout, c.attention, c.step_order) == ("gru", "tanh", "additive", "attend_first")
    assert c.bidirectional and not c.tie_word_embeddings
