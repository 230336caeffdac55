"""A model trained on text with spans and capitals, by every way in."""

import json
import random
import shutil

import lxml.html
import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from hf_rnnsearch import InputError, Translator, evaluate_model, explain, score_pairs, train
from tests.helpers import TINY_RUN, WITHOUT_PACKAGE, run_python, write_tsv

WORDS = {"cat": "chat", "dog": "chien", "sees": "voit", "big": "grand", "red": "rouge"}
LINES = {
    "Cat sees 147.35 dog.": "Chat voit 147,35 chien.",
    "RED DOG SEES {name}.": "ROUGE CHIEN VOIT {name}.",
    '  - "Big dog sees Dorset.  Red cat." 👍': '  - "Grand chien voit Dorset.  Rouge chat." 👍',
    "08/11": "08/11",
}


def pairs(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        words = rng.choices(list(WORDS), k=rng.randint(2, 4))
        if rng.random() < 0.5:
            words.insert(rng.randint(1, len(words)), rng.choice(["%s", str(rng.randrange(10))]))
        yield tuple(f"{' '.join(side).capitalize()}." for side in (words, [WORDS.get(w, w) for w in words]))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    files = {"train_file": pairs(2000), "validation_file": pairs(100, seed=1)}
    files = {name: write_tsv(folder / f"{name}.tsv", rows) for name, rows in files.items()}
    settings = TINY_RUN | {"tokenization": "bpe", "target_lang": "fr", "dropout": 0.0, "eval_steps": 400}
    result = train(**files, **settings, output_dir=folder / "model", max_steps=400, max_tokens=300, learning_rate=0.02)
    assert result["pairs"] == 2000 and "length_penalty" in result
    return folder / "model"


def test_the_translator_the_command_and_the_pipeline_agree(model, command):
    found = list(Translator.from_pretrained(model).details(LINES))
    assert [(one.text, one.notices) for one in found] == [(text, []) for text in LINES.values()]
    assert command("translate", "--model", model, text="\r\n".join(LINES))[1].splitlines() == list(LINES.values())
    piped = pipeline("translation", model=model)(list(LINES), return_notices=True, batch_size=3)
    assert piped == [{"translation_text": text, "notices": []} for text in LINES.values()]


def test_the_pipeline_does_it_all_with_transformers_alone(model):
    program = """sys.modules["sentencex"] = None
import json, transformers
translate = transformers.pipeline("translation", model=sys.argv[1], trust_remote_code=True)
print(json.dumps([one["translation_text"] for one in translate(json.load(sys.stdin))]))"""
    found = run_python("-c", WITHOUT_PACKAGE + program, model, text=json.dumps(list(LINES)).encode())
    assert json.loads(found) == list(LINES.values())


def test_generate_alone_gives_natural_text(model):
    tokenizer = AutoTokenizer.from_pretrained(model)
    ids = AutoModelForSeq2SeqLM.from_pretrained(model).generate(**tokenizer("Dog sees 7 cat.", return_tensors="pt"))
    assert tokenizer.decode(ids[0], skip_special_tokens=True) == "Chien voit 7 chat."


def test_the_command_counts_notices_once_and_can_leave_spans_unprotected(model, command):
    text = "Cat sees Łóź.\nRed cat.\n" * 20
    _, out, err = command("translate", "--model", model, "--batch_size", 1, text=text)
    assert out.count("Chat voit Łóź.") == 20
    assert err.count("Warning") == 1 and "never saw: 20 (lines 1, 3, 5," in err
    assert "Łóź" not in command("translate", "--model", model, "--no_protect", text=text)[1]


def test_explain_shows_what_the_network_saw(model):
    explanation = explain(Translator.from_pretrained(model), "CAT SEES 147.35 DOG.", "Chat voit 147,35 chien.")
    assert explanation.translation == "CHAT VOIT 147,35 CHIEN."
    assert explanation.source_tokens == ["cat", "<Cap>", "sees", "147.35 <number1>", "dog", ".", "</s>"]
    page = lxml.html.fromstring(explanation.html())
    assert "Cat sees <number1> dog." in page.get_element_by_id("masked").text_content()
    assert "never leaves" in " ".join(page.get_element_by_id("departure").text_content().split())


@pytest.mark.parametrize(("beams", "prefix"), [(5, ""), (1, "Red ")])
def test_raw_output_is_that_of_generate_by_every_way_in(model, command, tmp_path, beams, prefix):
    lines = [*LINES, "Cat sees dog. Dog sees cat.", "Żółw sees 7 cat", " big  cat ", ""]
    network, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(model), AutoTokenizer.from_pretrained(model)
    outputs = (network.generate(**tokenizer(prefix + line, return_tensors="pt"), num_beams=beams) for line in lines)
    expected = [tokenizer.decode(ids[0], skip_special_tokens=True) for ids in outputs]
    options, flags = {"num_beams": beams, "prefix": prefix}, ["--raw", "--num_beams", str(beams), "--prefix", prefix]
    assert Translator.from_pretrained(model, **options).translate(lines) != expected
    assert [each.text for each in Translator.from_pretrained(model, raw=True, **options).details(lines)] == expected
    assert Translator(network, tokenizer, raw=True, **options).translate(lines) == expected
    assert command("translate", "--model", model, *flags, *lines)[1].splitlines() == expected
    assert [x["translation_text"] for x in pipeline("translation", model=model)(lines, raw=True, **options)] == expected
    test = write_tsv(tmp_path / "test.tsv", list(zip(lines, expected, strict=True))[:2])
    assert json.loads(command("evaluate", "--model", model, "--test_file", test, "--json", *flags)[1])["ser"] == 0


@pytest.mark.parametrize("option", [{"keep": "x"}, {"glossary": {"a": "b"}}, {"max_source_length": 9}])
def test_raw_refuses_what_it_would_ignore(model, option):
    with pytest.raises(InputError, match="Leave one out"):
        Translator.from_pretrained(model, raw=True, **option)


def test_pairs_are_scored_as_they_were_learned(model):
    translator = Translator.from_pretrained(model)
    source, target = next(iter(LINES.items()))
    right, wrong = score_pairs(translator, [(source, target), (source, target.replace("147", "741"))])
    assert right == pytest.approx(next(translator.details([source])).score, abs=1e-4) and wrong < right - 5
    assert evaluate_model(translator, LINES.items())["ser"] == 0


def test_a_folder_without_its_rules_is_refused(model, tmp_path):
    (shutil.copytree(model, tmp_path / "model") / "text_rules.json").unlink()
    with pytest.raises(InputError, match=r"text_rules\.json is missing"):
        Translator.from_pretrained(tmp_path / "model")
