"""A changed network is trained and run as it is written, or else refused. No fast path passes over the change."""

import json
import re
import shlex
import shutil

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM

from hf_rnnsearch import InputError, Translator
from hf_rnnsearch.model.decoder import AdditiveAttention
from hf_rnnsearch.training.settings.recipes import read_recipe
from tests.helpers import COMPILED, ROOT, TINY_RUN, flags, model_for, number_pairs, run_python, write_tsv

ENERGIES = "self.energy(torch.tanh(self.query(state[0]).unsqueeze(-2) + source.keys)).squeeze(-1)"
LINES = ["one two three four", "six five", "two two six one five"]


@pytest.fixture
def edit(tmp_path):
    """Edits a copy of the package, which a program in `tmp_path` then imports."""
    package = shutil.copytree(ROOT / "hf_rnnsearch", tmp_path / "hf_rnnsearch")

    def replace(name, old, new):
        text = (path := package / "model" / name).read_text(encoding="utf-8")
        assert old in text
        path.write_text(text.replace(old, new, 1), encoding="utf-8")

    return replace


def run(program, folder, *arguments):
    return json.loads(run_python("-c", program, *arguments, cwd=folder).splitlines()[-1])


TRANSLATE = f"""import json, sys
from hf_rnnsearch import Translator
fast = Translator.from_pretrained(sys.argv[1], precision="fp32")
is_light, plain = "torch" not in sys.modules, Translator.from_pretrained(sys.argv[1], engine="torch")
print(json.dumps([fast.engine, is_light, fast.translate({LINES}), plain.translate({LINES})]))"""


def test_an_edited_equation_is_what_translates(edit, trained, tmp_path):
    edit("decoder.py", ENERGIES, f"-{ENERGIES}")
    engine, _, found, plain = run(TRANSLATE, tmp_path, trained)
    assert engine == "torch" and found == plain != Translator.from_pretrained(trained).translate(LINES)


def test_a_third_attention_is_trained_by_its_own_equation_and_a_new_field_costs_no_speed(edit, trained, tmp_path):
    edit("configuration_rnnsearch.py", '"additive", ', '"additive", "negated", ')
    edit("configuration_rnnsearch.py", "    dropout: float", "    note: int = 0\n    dropout: float")
    edit(
        "decoder.py",
        "        self.query =",
        '        self.sign = -1 if config.attention == "negated" else 1\n        self.query =',
    )
    edit("decoder.py", ENERGIES, f"self.sign * {ENERGIES}")
    settings = TINY_RUN | COMPILED | {"train_file": str(write_tsv(tmp_path / "a.tsv", number_pairs(200)))}
    program = f"""import json, sys
from hf_rnnsearch import RNNSearchConfig, RNNSearchForConditionalGeneration, Translator, train
from hf_rnnsearch.training.kernels.choosing import kernels_for
settings = {settings} | dict(attention="negated", note=3, max_steps=3, eval_steps=3, dropout=0.0)
losses = [train(**settings, tuned=tuned, output_dir=str(tuned))["validation"]["loss"] for tuned in (True, False)]
stock = RNNSearchForConditionalGeneration(RNNSearchConfig(source_vocab_size=9, vocab_size=9, **{COMPILED}))
print(json.dumps([losses, all(kernels_for(stock)), Translator.from_pretrained(sys.argv[1]).engine]))"""
    (fast, plain), has_kernels, engine = run(program, tmp_path, trained)
    assert fast == pytest.approx(plain, abs=1e-3) and has_kernels and engine == "onnx"


def test_a_config_with_more_or_fewer_fields_keeps_the_quick_start(trained, tmp_path):
    config = json.loads((path := shutil.copytree(trained, tmp_path / "model") / "config.json").read_text())
    path.write_text(json.dumps({name: config[name] for name in config.keys() - {"cell", "readout"}} | {"note": 1}))
    engine, is_light, found, plain = run(TRANSLATE, ROOT, path.parent)
    assert (engine, is_light, found) == ("onnx", True, plain)


def test_a_model_that_an_edited_network_saved_is_refused_by_the_stock_one(tokenizer, tmp_path, monkeypatch, caplog):
    real = AdditiveAttention.forward
    with monkeypatch.context() as patch:
        patch.setattr(AdditiveAttention, "forward", lambda *a: real(*a[:2], a[2]._replace(keys=-a[2].keys)))
        model_for(tokenizer).save_pretrained(tmp_path)
        tokenizer.save_pretrained(tmp_path)
        assert Translator.from_pretrained(tmp_path).engine == "torch"
    for is_imported in (False, True):
        monkeypatch.setattr("hf_rnnsearch.translation.translator.may_be_edited", lambda: is_imported)  # noqa: B023
        with pytest.raises(InputError, match="saved by another network"):
            Translator.from_pretrained(tmp_path)
    caplog.clear()
    AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    assert "gives other outputs than when it was saved" in caplog.text


def test_saving_changes_neither_the_mode_nor_the_random_numbers(tokenizer, tmp_path):
    model = model_for(tokenizer, dropout=0.5).train()
    model.encoder.eval()
    before = torch.get_rng_state()
    model.save_pretrained(tmp_path)
    assert (model.decoder.training, model.encoder.training) == (True, False) and torch.get_rng_state().equal(before)


def test_the_manuals_example(tmp_path, caplog):
    section = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").partition("## Changing the network")[2]
    (tmp_path / "deeper.py").write_text(re.search(r"(?s)```py\n(.*?)```", section)[1], encoding="utf-8")
    write_tsv(tmp_path / "pairs.tsv", number_pairs(500))
    lines = re.search(r"(?s)```sh\n(.*?)```", section)[1].replace("\\\n", "").splitlines()
    train, translate = (shlex.split(line)[1:] for line in lines)
    small = flags(TINY_RUN | COMPILED | {"max_steps": 150, "max_tokens": 200, "eval_steps": 150, "dropout": 0})
    program = """import json, sys
from hf_rnnsearch.cli.main import main
assert main(sys.argv[1:]) == 0
from hf_rnnsearch.training.kernels.choosing import kernels_for
from transformers import AutoModelForSeq2SeqLM
model = AutoModelForSeq2SeqLM.from_pretrained("runs/deeper")
print(json.dumps([type(model).__name__, model.config.extra_size, all(kernels_for(model))]))"""
    assert run(program, tmp_path, *train, *small) == ["Deeper", 64, True]
    assert run_python("-m", "hf_rnnsearch", *translate[:-1], "six one", cwd=tmp_path) == "один шесть\n"

    folder = tmp_path / "runs" / "deeper"
    for load in (AutoModelForSeq2SeqLM.from_pretrained, Translator.from_pretrained):
        with pytest.raises(ValueError, match="saved by the class Deeper"):
            load(folder)
    assert type(AutoModelForSeq2SeqLM.from_pretrained(folder, trust_remote_code=True)).__name__ == "Deeper"
    with pytest.raises(InputError, match="Give --model_class deeper:Deeper"):
        read_recipe(folder)
