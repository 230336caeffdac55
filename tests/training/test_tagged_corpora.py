"""Tags from the corpus to the saved model, and tokens that are added through Transformers."""

import json

import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from hf_rnnsearch import InputError, Translator, export_model, read_corpus, train, train_tokenizer
from hf_rnnsearch.data.corpus_tags import find_tags
from hf_rnnsearch.runtime.exported import open_exported
from hf_rnnsearch.text.tags import Tags
from hf_rnnsearch.training.settings.recipes import read_recipe
from tests.helpers import TINY_RUN, WORDS, model_for, write_tsv


def tagged_pairs(count):
    """`<2ru>` asks for Russian, and `SAME` for the same English words."""
    pairs = [(f"{source}.", f"{target}.") for source, target in WORDS.items()] * count
    return [pair for source, target in pairs for pair in ((f"<2ru> {source}", target), (f"SAME {source}", source))]


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    """Only one of its two tags is given."""
    folder = tmp_path_factory.mktemp("tagged")
    corpus = write_tsv(folder / "pairs.tsv", tagged_pairs(10))
    run = {"max_steps": 100, "max_tokens": 200, "dropout": 0.0, "eval_strategy": "no", "learning_rate": 0.02}
    train(train_file=corpus, output_dir=folder / "model", tags="SAME", **TINY_RUN | run)
    return folder / "model"


def tags_of(folder):
    return sorted(Tags.of(AutoTokenizer.from_pretrained(folder).source.backend_tokenizer).names)


def test_a_tag_chooses_the_language_of_every_sentence(tagged, command, tmp_path):
    assert tags_of(tagged) == ["<2ru>", "SAME"]
    status, output, notices = command("translate", "--model", tagged, "<2ru> one.\ttwo.", "SAME one.\ttwo.")
    assert (status, output) == (0, "один.\tдва.\none.\ttwo.\n") and "Warning" not in notices
    translate = pipeline("translation", tagged)
    assert [translate("six.", prefix=tag)[0]["translation_text"] for tag in ("<2ru>", "SAME")] == ["шесть.", "six."]
    export_model(tagged, tmp_path / "exported", prefix="<2ru>")
    assert open_exported(tmp_path / "exported").translate(["one.\ttwo."]) == ["один.\tдва."]
    test = write_tsv(tmp_path / "test.tsv", [(f"{word}.", f"{other}.") for word, other in WORDS.items()])
    assert (
        json.loads(command("evaluate", "--model", tagged, "--test_file", test, "--prefix", "<2ru>", "--json")[1])["ser"]
        == 0
    )
    status, _, error = command("translate", "--model", tagged, "--prefix", "<2fr>", "one.")
    assert status and "no tag '<2fr>'" in error


@pytest.mark.parametrize("grow", [False, True])
def test_fine_tuning_keeps_the_tags_and_adds_new_ones(tagged, settings, grow):
    write_tsv(settings["train_file"], [(f"[formal] {source}", target) for source, target in tagged_pairs(2)])
    run = {name: settings[name] for name in ("train_file", "output_dir")} | {"max_steps": 1, "eval_strategy": "no"}
    train(model_name_or_path=tagged, tags=["A+1"], grow_vocabulary=grow, learning_rate=1e-6, **run)
    assert tags_of(run["output_dir"]) == ["<2ru>", "A+1", "SAME", "[formal]"]
    assert Translator.from_pretrained(run["output_dir"]).translate(["<2ru> one."]) == ["один."]
    with pytest.raises(InputError, match="--tags was"):
        train(model_name_or_path=tagged, tags=["B"], grow_vocabulary=grow, learning_rate=1e-6, **run)


def test_a_shared_vocabulary_has_the_tags_on_both_sides(settings):
    train(**settings | {"tags": [">>ru<<", "[PL]"], "shared_vocabulary": True, "max_steps": 1, "eval_strategy": "no"})
    tokenizer = AutoTokenizer.from_pretrained(settings["output_dir"])
    assert tokenizer.get_vocab() == tokenizer.source.get_vocab() and "[PL]" in tokenizer.get_vocab()
    assert read_recipe(settings["output_dir"])["tags"] == [">>ru<<", "[PL]"]


@pytest.mark.parametrize("tag", ["", "two words", "</s>"])
def test_an_unusable_tag_is_refused(settings, tag):
    with pytest.raises(InputError, match="--tags must be words without spaces"):
        train(**settings, tags=["<2fr>", tag])


@pytest.mark.parametrize(
    ("source", "target", "tags"),
    [
        ("<2fr> <formal>Go.", "Allez.", {"<2fr>", "<formal>"}),
        (">>fr<< <b>Go</b>", "<b>Va</b>", {">>fr<<"}),
        ("<2fr> <b>Go</b>", "Va", {"<2fr>"}),
        ("fra_Latn __x__ Go.", "Va.", {"fra_Latn", "__x__"}),
        ("<tr> Go.", "Git.", {"<tr>"}),
        ("<br> Go.", "<br> Va.", set()),
        ("<file> is gone.", "Le <fichier> manque.", set()),
        ("[laughs] Go.", "[il rit] Va.", set()),
        ("[Music]", "♪", set()),
    ],
)
def test_tags_are_told_from_markup(source, target, tags):
    assert find_tags([(source, target), ("Yes.", "Oui.")] * 30) == tags


def test_a_rare_tag_is_found_only_among_its_like():
    rare = [("<2br> Go.", "Kae."), ("[1] Go.", "Va."), ("<p> Go.", "Va.")]
    assert find_tags([("<2fr> Go.", "Va.")] * 99 + rare) == {"<2fr>", "<2br>"}
    assert not find_tags([("Go.", "Va.")] * 99 + rare)
    assert not find_tags([(f"[ticket-{number}] Go.", "Va.") for number in range(99)])


def test_a_shared_vocabulary_has_one_kind_of_token():
    with pytest.raises(InputError, match="got letter and symbol"):
        train_tokenizer(["cat"], ["k a t"], "letter", target_tokenization="symbol", shared_vocabulary=True)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("kind", ["bpe", "word", "char", "symbol"])
def test_tokens_that_transformers_adds_work_after_reloading(kind, shared, tmp_path):
    texts = ["A cat runs .", "A dog runs ."] * 9
    tokenizer = train_tokenizer(texts, texts, kind, case_marks=True, shared_vocabulary=shared)
    model = model_for(tokenizer, shared_vocabulary=shared)
    tokenizer.add_tokens(["<2fr>", "gnu"])
    tokenizer.add_special_tokens({"extra_special_tokens": ["Polite1"], "sep_token": "<sep>"})
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    assert model.config.source_vocab_size == len(tokenizer.source)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    model, loaded = AutoModelForSeq2SeqLM.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    text = "<2fr> Polite1 A gnu <sep> runs ."
    encoded = loaded(text, text_target=text)
    assert encoded == tokenizer(text, text_target=text)
    for side, ids in ((loaded.source, encoded["input_ids"]), (loaded, encoded["labels"])):
        assert {side.get_vocab()[token] for token in ("<2fr>", "gnu", "Polite1", "<sep>")} <= set(ids)
    assert loaded("a </s> b")["input_ids"].count(loaded.eos_token_id) == 1
    assert "Polite1" not in loaded.decode(encoded["labels"], skip_special_tokens=True)
    options = {"num_beams": 1, "max_new_tokens": 5}
    expected = model.generate(**loaded(text, return_tensors="pt"), **options)[0, 1:].tolist()
    translator = Translator.from_pretrained(tmp_path, engine="onnx", precision="fp32", **options)
    translator.text_layer.search([line := translator.text_layer.read(text)], translator.backend)
    assert line.text == "A gnu runs ." and line.sentences[0].source.ids == encoded["input_ids"]
    assert line.sentences[0].hypotheses[0].candidate.ids == expected


VERBS = [("pousser", "pousse", "V;PRS;1"), ("aller", "irons", "V;FUT;1;PL"), ("", "va", "V;PRS;3")]
JOINED = [("[V] [PRS] [1] pousser", "pousse"), ("[V] [FUT] [1] [PL] aller", "irons")]


def table(rows, order=(0, 1, 2)):
    return "".join("\t".join(row[index] for index in order) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("fra", table(VERBS), {}),
        ("a.tsv", table(VERBS, (0, 2, 1)), {}),
        ("a.tsv", table(VERBS, (2, 0, 1)).replace(";", " "), {"tag_column": 1}),
        ("a.tsv", table([("source", "target", "msd"), *VERBS]).replace(";", "|"), {"tag_column": "MSD"}),
        (
            "a.json",
            json.dumps([dict(zip(("source", "target", "msd"), row, strict=True)) for row in VERBS]),
            {"tag_column": "msd"},
        ),
    ],
)
def test_a_column_of_features_joins_the_source(tmp_path, name, content, options):
    (tmp_path / name).write_text(content)
    assert list(read_corpus(tmp_path / name, **options)) == JOINED


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.tsv", table(VERBS), {"source_column": 1, "target_column": 2}),
        ("a.tsv", "a\tb\tformal\n" * 4, {}),
        ("a.tsv", "source\ttarget\tstyle\na\tb\tformal\n", {}),
        ("a.jsonl", '{"source": "a", "target": "b", "style": "formal"}', {}),
    ],
)
def test_a_column_that_is_not_read_is_named(tmp_path, caplog, name, content, options):
    (tmp_path / name).write_text(content)
    assert "[" not in next(iter(read_corpus(tmp_path / name, **options)))[0]
    assert "not read: 3 (" in caplog.text
    for column in ("tense", 4, 1):
        with pytest.raises(InputError, match="--tag_column"):
            list(read_corpus(tmp_path / name, source_column=1, target_column=2, tag_column=column))
