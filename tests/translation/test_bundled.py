import html
import re
import shutil
import sys
from pathlib import Path

import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from hf_rnnsearch import Translator, average_models, bundled_model, train
from hf_rnnsearch.bundled import CREDIT
from hf_rnnsearch.views import demo
from tests.helpers import ROOT, WITHOUT_PACKAGE, run_python, write_tsv

FOLDER = Path(bundled_model())
PAIRS = {"Where is your cat?": "Où est votre chat ?", "I like my cat.": "J'aime mon chat."}
NOTICE = "using the bundled English to French model"


def plain(text):
    return " ".join(text.split())  # French has several kinds of space before "?"


@pytest.mark.parametrize("trust", [{}, {"trust_remote_code": True}])
def test_it_translates_through_the_auto_classes_and_the_pipeline(trust):
    model = AutoModelForSeq2SeqLM.from_pretrained(bundled_model(), **trust)
    tokenizer = AutoTokenizer.from_pretrained(bundled_model(), **trust)
    ids = model.generate(**tokenizer(list(PAIRS), padding=True, return_tensors="pt"))
    assert list(map(plain, tokenizer.batch_decode(ids, skip_special_tokens=True))) == list(PAIRS.values())
    piped = pipeline("translation_en_to_fr", model=bundled_model(), **trust)(list(PAIRS))
    assert [plain(one["translation_text"]) for one in piped] == list(PAIRS.values())


def test_saving_it_gives_a_model_with_its_own_code(tmp_path):
    for kind in (AutoModelForSeq2SeqLM, AutoTokenizer):
        kind.from_pretrained(bundled_model()).save_pretrained(tmp_path)
    program = """from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
model, tokenizer = (K.from_pretrained(".", trust_remote_code=True) for K in (AutoModelForSeq2SeqLM, AutoTokenizer))
print(tokenizer.decode(model.generate(**tokenizer(input(), return_tensors="pt"))[0], skip_special_tokens=True))"""
    source, target = next(iter(PAIRS.items()))
    assert plain(run_python("-c", WITHOUT_PACKAGE + program, cwd=tmp_path, text=source.encode())) == target


def test_commands_fall_back_on_it_and_say_so(command, trained, tmp_path, monkeypatch):
    source, target = next(iter(PAIRS.items()))
    for arguments in (["translate", source], ["explain", source, "--output", tmp_path / "page.html"]):
        status, out, err = command(*arguments)
        assert (status, plain(out)) == (0, target) and NOTICE in err
    assert "chat" in (tmp_path / "page.html").read_text(encoding="utf-8")

    corpus = write_tsv(tmp_path / "a.tsv", [(source, other) for other in PAIRS.values()])
    _, out, err = command("score", "--input", corpus)
    right, wrong = map(float, out.split())
    assert right > wrong + 10 and NOTICE in err and "Warning" not in err
    assert "translates en to fr" in command("score", "--input", corpus, "--target_lang", "de")[2]

    served = []
    monkeypatch.setattr(demo, "require_gradio", lambda: None)
    monkeypatch.setattr(demo, "launch_demo", lambda translator, **_: served.extend(translator.translate([source])))
    assert NOTICE in command("demo")[2] and plain(served[0]) == target
    assert NOTICE not in command("translate", "--model", trained, "one")[2]


def test_it_never_stands_in_for_a_model_that_was_meant(command, trained, tmp_path):
    corpus = write_tsv(tmp_path / "a.tsv", PAIRS.items())
    for name, failure in (("evaluate", 2), ("compare", 1)):
        status, _, err = command(name, "--test_file", corpus)
        assert status == failure and "--model" in err
    status, _, err = command("explain", "a", "--model", "", "--output", tmp_path / "page.html")
    assert status == 1 and NOTICE not in err
    assert "give it as --model" in command("translate", trained, "one")[2]


def test_a_missing_extra_names_the_install_command(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    status, _, err = command("demo")
    assert status == 1 and "pip install '.[demo]'" in err and err.count("\n") == 1


def test_its_card_shows_its_real_outputs_and_credits_its_data():
    card = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert card == (ROOT / "model_cards" / f"{FOLDER.name}.md").read_text(encoding="utf-8")
    assert CREDIT in card and "Tatoeba's contributors" in card
    lines = re.findall(r"(?m)^\|.*", card[card.index("## Limits") : card.index("## Training")])[2:]
    sources, outputs = zip(
        *([html.unescape(cell.strip()) for cell in line.split("|")[2:4]] for line in lines), strict=True
    )
    assert len(sources) > 3 and Translator.from_pretrained(FOLDER, precision="fp32").translate(sources) == list(outputs)
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) <= 40_000_000


def test_it_can_be_trained_further_and_passes_on_its_credit(tmp_path):
    corpus = write_tsv(tmp_path / "a.tsv", [("I like my cat.", "Mon chien dort.")] * 4)
    run = {"train_file": corpus, "max_steps": 20, "eval_strategy": "no", "disable_tqdm": True, "bf16": False}
    before = shutil.copytree(FOLDER, tmp_path / "before")
    train(model_name_or_path=FOLDER, recipe=FOLDER, output_dir=tmp_path / "tuned", **run)
    assert Translator.from_pretrained(tmp_path / "tuned").translate(["I like my cat."]) == ["Mon chien dort."]
    average_models([tmp_path / "tuned" / "checkpoint-20"] * 2, tmp_path / "mean")
    for made in ("tuned", "mean"):
        assert CREDIT in (card := (tmp_path / made / "README.md").read_text(encoding="utf-8"))
        assert "license: cc-by-sa-4.0" in card
    assert {p.name: p.read_bytes() for p in FOLDER.iterdir()} == {p.name: p.read_bytes() for p in before.iterdir()}
