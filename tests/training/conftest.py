import pytest

from tests.helpers import TINY_RUN, number_pairs, write_tsv


@pytest.fixture
def settings(tmp_path):
    """Twelve steps with dropout, eight to an epoch."""
    return TINY_RUN | {
        "train_file": write_tsv(tmp_path / "train.tsv", number_pairs(57)),
        "validation_file": write_tsv(tmp_path / "valid.tsv", number_pairs(7, seed=1)),
        "output_dir": tmp_path / "run",
        "per_device_train_batch_size": 8,
        "max_steps": 12,
        "eval_steps": 6,
        "save_steps": 4,
        "dropout": 0.2,
    }
