import pytest
import torch

from hf_rnnsearch import Aligner, evaluate_alignment, train
from tests.alignment.task import known_links
from tests.helpers import TINY_RUN, flags, random_ids, random_model, write_tsv


@pytest.mark.parametrize("step_order", ["attend_first", "update_first"])
@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_the_loss_gains_the_log_weight_of_each_link(cell, step_order):
    model = random_model(cell=cell, step_order=step_order, guided_alignment=0.5)
    inputs = {"input_ids": random_ids([4, 2], left=True), "labels": random_ids([2, 3], pad=-100)}
    links, plain = torch.tensor([[3, -100, -100], [1, 0, 1]]), model(**inputs, output_attentions=True)
    alpha = plain.cross_attentions[0][:, 0]
    expected = plain.loss - 0.5 * alpha[[0, 1, 1, 1], [0, 0, 1, 2], [3, 3, 2, 3]].log().sum() / 5
    gradients = torch.autograd.grad(expected, list(model.parameters()))
    for only in (False, True):
        loss = model(**inputs, links=links, loss_only=only).loss
        found = loss, *torch.autograd.grad(loss, list(model.parameters()))
        torch.testing.assert_close(found, (expected, *gradients), atol=1e-5, rtol=1e-5)


def test_a_link_past_the_source_is_refused():
    model = random_model(guided_alignment=1.0)
    with pytest.raises(ValueError, match="past the end"):
        model(random_ids([3, 2]), labels=random_ids([1, 1]), links=torch.tensor([[2], [2]]))


def test_guided_attention_aligns_before_unguided_attention_does(tmp_path):
    corpus, rows, rates = write_tsv(tmp_path / "a.tsv", [row[:2] for row in known_links(600)]), known_links(50, 5), []
    for weight in (0.0, 1.0):
        settings = {"max_steps": 150, "max_tokens": 400, "eval_strategy": "no", "save_strategy": "no"}
        settings |= TINY_RUN | {"attention_size": 32, "encoder_hidden_size": 32, "dropout": 0.0}
        train(train_file=corpus, output_dir=tmp_path / str(weight), guided_alignment=weight, **settings)
        found = Aligner.from_pretrained(tmp_path / str(weight)).align(row[:2] for row in rows)
        rates.append(evaluate_alignment(found, [row[2] for row in rows])["aer"])
    assert rates[1] < min(35, rates[0] - 5)


@pytest.mark.parametrize(
    ("more", "message"), [(["-1"], "zero or more"), (["1", "--attention", "none"], "with attention")]
)
def test_guidance_that_cannot_work_is_refused(command, tmp_path, more, message):
    paths = {"train_file": write_tsv(tmp_path / "a.tsv", [("a", "b")]), "output_dir": tmp_path / "run"}
    status, _, err = command("train", *flags(TINY_RUN | paths), "--guided_alignment", *more)
    assert status == 1
    assert message in err
