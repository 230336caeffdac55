import pytest
import torch

from tests.helpers import EVERY_OPTION, option_id, random_ids, random_model

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.parametrize("options", EVERY_OPTION, ids=option_id),
]
IDS, LABELS = random_ids([5, 2, 3]), random_ids([2, 6, 4], pad=-100)


@pytest.mark.parametrize("loss_only", [False, True])
def test_loss_and_gradients_equal_the_processors(options, loss_only):
    results = []
    for device in ("cpu", "cuda"):
        model = random_model(**options).to(device)
        loss = model(IDS.to(device), labels=LABELS.to(device), loss_only=loss_only).loss
        results.append([loss, *torch.autograd.grad(loss, list(model.parameters()))])
    torch.testing.assert_close(*results, check_device=False)


@pytest.mark.parametrize("beams", [1, 4])
def test_search_equals_the_processors(options, beams):
    cpu, gpu = (random_model(**options).to(d).generate(IDS.to(d), num_beams=beams) for d in ("cpu", "cuda"))
    assert cpu.tolist() == gpu.tolist()
