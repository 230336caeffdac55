import gc
import io
import logging
import os
import sys
import tempfile

_HOME = tempfile.TemporaryDirectory()
os.environ.update(HF_HOME=_HOME.name, HF_HUB_OFFLINE="1", HF_HUB_DISABLE_XET="1", TOKENIZERS_PARALLELISM="false")
os.environ.pop("HF_TOKEN", None)

import pytest  # noqa: E402
import torch  # noqa: E402
from accelerate.state import AcceleratorState  # noqa: E402

from hf_rnnsearch import train, train_tokenizer  # noqa: E402
from hf_rnnsearch.cli.main import main  # noqa: E402
from tests.helpers import TINY_RUN, number_pairs, write_tsv  # noqa: E402

torch.set_num_threads(1)


def pytest_collection_finish():
    gc.freeze()  # a run collects garbage three times, and would go through every imported module each time


@pytest.fixture(autouse=True)
def fresh_process_state():
    yield
    AcceleratorState._reset_state(reset_partial_state=True)
    logger = logging.getLogger("hf_rnnsearch")
    logger.handlers = []
    logger.setLevel(logging.NOTSET)


@pytest.fixture
def tokenizer():
    return train_tokenizer(*zip(*number_pairs(50), strict=True), "word")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The folder of a model that has learned `number_pairs`. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("trained")
    corpus = write_tsv(folder / "numbers.tsv", number_pairs(2000))
    train(
        train_file=corpus,
        output_dir=folder / "model",
        max_steps=300,
        max_tokens=200,
        dropout=0.0,
        eval_steps=0.5,
        learning_rate=0.02,
        **TINY_RUN,
    )
    return folder / "model"


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `rnnsearch` in this process, and returns its status, standard output and standard error."""

    def run(*arguments, text=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        capsys.readouterr()
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
