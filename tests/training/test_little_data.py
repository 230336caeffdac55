"""Several corpora, continuing with a new vocabulary, and the settings that a corpus chooses."""

import random
from collections import Counter

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from hf_rnnsearch import InputError, Translator, train, train_tokenizer
from hf_rnnsearch.data.batches import LengthBatches, MixedBatches
from hf_rnnsearch.data.corpus import as_corpus
from hf_rnnsearch.data.growing import grown
from hf_rnnsearch.engines.loading import load_model
from hf_rnnsearch.publishing.privacy import for_readers
from hf_rnnsearch.training.loop.trainer import RNNSearchTrainer
from hf_rnnsearch.training.prepare.adapting import fit_vocabularies
from hf_rnnsearch.training.prepare.corpora import Part, Summary, survey
from hf_rnnsearch.training.prepare.fitting import for_size, tokenizations
from hf_rnnsearch.training.settings.recipes import read_recipe
from hf_rnnsearch.training.settings.resolving import Settings
from tests.helpers import TINY_RUN, flags, model_for, number_pairs, write_tsv


def mixed(sizes, weights, size=4, rank=0, ranks=1):
    lengths = [np.random.default_rng(count).integers(1, 9, count) for count in sizes]
    return MixedBatches([LengthBatches((own, own), size, False, 0, rank, ranks) for own in lengths], weights)


def epoch(batches, number):
    batches.epoch = number
    return list(batches)


@pytest.mark.parametrize("weights", [(1, 1, 1), (5, 1, 0.1), (0.2, 0.3, 7)])
def test_weights_are_shares_of_the_batches_and_no_pair_is_favoured(weights):
    sizes, batches = (12, 40, 200), mixed((12, 40, 200), weights)
    epochs = [epoch(batches, number) for number in range(200)]
    assert {len(own) for own in epochs} == {len(batches)}
    uses = Counter(pair for own in epochs for batch in own for pair in batch)
    for first, size, weight in zip((0, 12, 52), sizes, weights, strict=True):
        own = [uses[pair] for pair in range(first, first + size)]
        assert sum(own) / uses.total() == pytest.approx(weight / sum(weights), abs=0.003)
        assert max(own) - min(own) <= 1
    assert epoch(mixed(sizes, weights), 77) == epochs[77]
    halves = [epoch(mixed(sizes, weights, 2, rank, 2), 77) for rank in (0, 1)]
    assert [sorted(a + b) for a, b in zip(*halves, strict=True)] == list(map(sorted, epochs[77]))


def test_several_corpora_are_scored_by_name_and_resume_exactly(command, tmp_path, monkeypatch):
    first = write_tsv(tmp_path / "a.tsv", number_pairs(60))
    second = [tmp_path / "b.en", tmp_path / "b.ru"]
    for side, path in enumerate(second):
        path.write_text("".join(f"{pair[side]}\n" for pair in number_pairs(200, seed=1)))
    corpora = [part for flag in ("--train_file", "--validation_file") for part in (flag, first, flag, *second)]
    run = [
        "train",
        *corpora,
        "--corpus_weights",
        3,
        1,
        *flags(TINY_RUN | {"max_steps": 24, "max_tokens": 60, "eval_steps": 0.3}),
    ]
    status, _, log = command(*run, "--output_dir", tmp_path / "whole")
    assert (status, "  a.tsv: BLEU" in log, "  b.en: BLEU" in log) == (0, True, True)
    card = (tmp_path / "whole" / "README.md").read_text()
    assert "--train_file a.tsv --train_file b.en b.ru" in card
    assert "validation: b.en" in card
    assert read_recipe(tmp_path / "whole")["train_file"] == [[str(first)], list(map(str, second))]

    step = RNNSearchTrainer.training_step

    def stopping(self, *arguments):
        self.supervisor.signals += [2] * (self.state.global_step == 12)
        return step(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(RNNSearchTrainer, "training_step", stopping)
        assert command(*run, "--output_dir", tmp_path / "stopped")[0] == 130
    assert command(*run, "--output_dir", tmp_path / "stopped")[0] == 0
    whole, resumed = (
        load_file(tmp_path / name / "checkpoint-24" / "model.safetensors") for name in ("whole", "stopped")
    )
    torch.testing.assert_close(whole, resumed, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"corpus_weights": [1]}, "one for each --train_file, so 2"),
        ({"corpus_weights": [1, 0]}, "above zero"),
        ({"train_file": [["a.tsv"], ["a.tsv"]]}, "given twice"),
    ],
)
def test_corpora_and_weights_that_do_not_fit_are_refused(settings, error, tmp_path):
    with pytest.raises(InputError, match=error):
        train(**TINY_RUN | {"train_file": ["a.tsv", "b.tsv"], "output_dir": tmp_path} | settings)


@pytest.mark.parametrize("kind", ["bpe", "word", "char"])
def test_a_grown_vocabulary_spells_the_new_text_and_keeps_its_ids(kind):
    old = train_tokenizer(*zip(*number_pairs(99), strict=True), kind).source.backend_tokenizer
    new = grown(old, ["tweet {user}@tweet żółw"] * 30, 2000)
    assert old.get_vocab().items() <= new.get_vocab().items()
    assert new.decode((encoded := new.encode("tweet {user}@tweet żółw")).ids).endswith("{user}@tweet żółw")
    assert new.encode("two six").ids == old.encode("two six").ids
    assert kind == "char" or "▁żółw" in encoded.tokens


@pytest.mark.parametrize(("most", "gained"), [(0, []), (1, ["▁ż"]), (2, ["▁ż", "▁ł"]), (9, ["▁ż", "▁ł"])])
def test_a_vocabulary_gains_the_commonest_subwords_however_long_the_text(most, gained):
    old = train_tokenizer(*zip(*number_pairs(99), strict=True)).source.backend_tokenizer
    new = grown(old, ["two six " * 1000] * 1000 + ["ł"] * 20 + ["ż"] * 21 + ["ó"] * 19, most)
    tokens = map(new.id_to_token, range(old.get_vocab_size(), new.get_vocab_size()))
    assert [token for token in tokens if len(token) > 1] == gained


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("replaced", [False, True])
def test_old_tokens_keep_their_rows_and_new_ones_start_near_their_pieces(tied, replaced):
    old = train_tokenizer(*zip(*number_pairs(99), strict=True))
    model = model_for(old, tie_word_embeddings=tied, embedding_size=64)
    tables = [weight.detach().clone() for weight in (model.decoder.embedding.weight, model.lm_head.weight)]
    new = fit_vocabularies(model, old, as_corpus([("one", "два одинж")] * 30), [False, replaced], 2000)
    assert (model.config.vocab_size, "▁шесть" in new.get_vocab()) == (len(new), not replaced)
    for before, after in zip(tables, (model.decoder.embedding.weight, model.lm_head.weight), strict=True):
        assert torch.equal(after[new.get_vocab()["▁два"]], before[old.get_vocab()["▁два"]])
        pieces = before[old(text_target="один")["input_ids"][:-1]].mean(0)
        assert torch.cosine_similarity(after[new.get_vocab()["▁одинж"]], pieces, 0) > 0.7


def test_a_continued_model_learns_new_words_and_reports_what_it_forgot(trained, tmp_path, caplog):
    new = write_tsv(tmp_path / "new.tsv", [(source + " §", "§ zwei") for source, _ in number_pairs(200)])
    old = write_tsv(tmp_path / "old.tsv", number_pairs(50))
    run = {"model_name_or_path": trained, "train_file": new, "validation_file": [new, old], "max_tokens": 200}
    result = train(
        **run, max_steps=40, learning_rate=0.02, eval_steps=40, output_dir=tmp_path / "out", use_cpu=True, bf16=False
    )
    assert Translator.from_pretrained(tmp_path / "out").translate(["one §"]) == ["§ zwei"]
    assert result["before"]["old.tsv"]["chrf"] > 90 < result["after"]["new.tsv"]["chrf"]
    assert "has got worse on old.tsv" in caplog.text
    train(**run, max_steps=1, output_dir=tmp_path / "de", target_lang="de", use_cpu=True, bf16=False)
    assert "▁один" not in load_model(tmp_path / "de")[1].get_vocab()


def spellings(count):
    rng, phones = random.Random(0), {"a": "aː", "c": "t͡ʃ", "é": "e", "k": "kʰ", "가": "k a"}
    words = ("".join(rng.choices(list(phones), k=rng.randint(3, 6))) for _ in range(count))
    return [(word, " ".join(map(phones.get, word))) for word in words]


@pytest.mark.parametrize(
    ("pairs", "kinds"),
    [
        (spellings(99), ["letter", "symbol"]),
        ([(f"{word} {word}", phones) for word, phones in spellings(300)], ["letter", "symbol"]),
        ([pair[::-1] for pair in spellings(99)], ["symbol", "letter"]),
        ([(word, word[::-1]) for word, _ in spellings(99)], ["letter"]),
        ([("I am in it.", "我在里面。")] * 99, ["bpe"]),
        ([("我在里面。", "中にいます。")] * 99, ["bpe"]),
    ],
)
def test_the_corpus_chooses_its_tokens(pairs, kinds):
    assert list(tokenizations(Summary.of({"train": [Part.of("a", as_corpus(pairs))]}), "bpe").values()) == kinds


def test_weights_end_an_adaptation_early_but_not_a_new_models_run():
    parts = Summary.of({"train": [Part.of("a", as_corpus([("a b " * 50, "c")] * count)) for count in (10, 10_000)]})
    assert for_size(parts, None, spelled=False) == for_size(parts, [1, 1], spelled=False)
    assert "max_epochs" not in for_size(parts, None, spelled=False)
    assert "max_epochs" in for_size(parts, [1, 1], spelled=False, is_new=False)


def test_corpora_of_one_name_keep_a_folder_and_hold_out_no_shared_source(tmp_path):
    files = [tmp_path / name / "train.tsv" for name in "ab"]
    for path, count in zip(files, (300, 200), strict=True):
        path.parent.mkdir()
        write_tsv(path, [(f"word {n}", "x") for n in range(count)] + [(f"{path} {n}", "x") for n in range(30)])
    settings = Settings.of(TINY_RUN | {"train_file": files, "output_dir": tmp_path / "out"})
    found = survey(settings)
    assert [part.name for part in found["validation"]] == ["a/train.tsv", "b/train.tsv"]
    assert for_readers(settings.as_recipe())["train_file"] == [["a/train.tsv"], ["b/train.tsv"]]
    assert [part.report.overlap([each.report for each in found["train"]]) for part in found["validation"]] == [0, 0]


def test_a_small_corpus_ends_early_with_whole_phones_and_yields_to_flags(tmp_path):
    corpus = write_tsv(tmp_path / "a.tsv", spellings(100))
    sizes = {"embedding_size": 32, "encoder_hidden_size": 32, "hidden_size": 32, "eval_steps": 0.5}
    result = train(
        train_file=corpus, source_lang="x", target_lang="y", output_dir=tmp_path / "out", bf16=False, **sizes
    )
    recipe, (model, tokenizer) = read_recipe(tmp_path / "out"), load_model(tmp_path / "out")
    assert (result["epochs"], recipe["max_minutes"], model.config.hidden_size) == (recipe["max_epochs"], 10, 32)
    assert tokenizer.convert_ids_to_tokens(tokenizer(text_target="t͡ʃ aː")["input_ids"]) == ["▁t͡ʃ", "▁aː", "</s>"]
    assert Settings.of({"recipe": tmp_path / "out", "output_dir": "a"}).run.tokenization == "letter"
    other = Settings.of({"recipe": tmp_path / "out", "train_file": "b.tsv", "output_dir": "a"})
    assert (other.run.tokenization, other.run.max_epochs, other.model["hidden_size"]) == ("bpe", None, 32)
    assert len(tokenizer.tokenize("가é")) == 4
    assert Translator(model, tokenizer).translate(["ca가k"]) == ["t͡ʃ aː k a kʰ"]


@pytest.mark.parametrize("budget", [{"max_steps": 3}, {"max_minutes": 1e-4}], ids=str)
def test_fine_tuning_never_ends_worse_than_it_began(budget, trained, tmp_path, caplog):
    files = {
        f"{role}_file": write_tsv(tmp_path / f"{role}.tsv", number_pairs(60, seed=4))
        for role in ("train", "validation")
    }
    run = (
        {"model_name_or_path": trained, "learning_rate": 3.0, "warmup_steps": 0, "adam_epsilon": 1e-8} | files | budget
    )
    result = train(output_dir=tmp_path / "run", num_beams=2, **run)
    assert (result["kept_step"], result["validation"]["chrf"] > 90) == (0, True)
    assert Translator.from_pretrained(tmp_path / "run").num_beams == 2
    assert (tmp_path / "run" / "model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()
    assert "saved as it began" in caplog.text and ("Time was short" in caplog.text) == ("max_minutes" in budget)
