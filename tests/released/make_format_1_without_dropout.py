"""Resumes the run of `format_1`, and repeats its recipe, with no unit dropped. It must run on the code of 8597d9e.

git archive 8597d9e | tar -x -C OLD && PYTHONPATH=OLD python tests/released/make_format_1_without_dropout.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from hf_rnnsearch.training.callbacks import DropoutWarmup
from make_format_1 import outputs

from hf_rnnsearch import train


def drop_nothing(self, args, state, control, model, **_):
    model.encoder.dropout.p = model.decoder.dropout.p = 0.0


if __name__ == "__main__":
    here, DropoutWarmup.on_step_begin = Path(__file__).resolve().parent, drop_nothing
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(here / "format_1", Path(scratch, "copy")))
        train(output_dir="mid_run", **json.loads(Path("expected.json").read_text(encoding="utf-8"))["mid_run"])
        train(recipe="recipe.yaml", output_dir="again")
        scores = {"resumed": outputs("mid_run")["scores"], "repeated": outputs("again")["scores"]}
    (here / "format_1_without_dropout.json").write_text(json.dumps(scores, indent=1) + "\n", encoding="utf-8")
