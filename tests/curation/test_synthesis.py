import math
import os
import random
import subprocess
import sys

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, T5Config, T5ForConditionalGeneration

from hf_rnnsearch import InputError, Translator, read_corpus, synthesize
from hf_rnnsearch.curation import synthesis, teachers
from hf_rnnsearch.curation.selection import most_instructive
from tests.helpers import WORDS, number_pairs, write_tsv


@pytest.fixture
def text(tmp_path):
    (path := tmp_path / "text.txt").write_text("".join(f"{source}\n\n" for source, _ in number_pairs(40)))
    return path


def test_each_line_is_paired_with_its_translation(command, trained, text, tmp_path):
    assert command("synthesize", "--model", trained, "--input", text, "--output", tmp_path / "a.tsv")[0] == 0
    sources = [source for source, _ in number_pairs(40)]
    expected = zip(sources, Translator.from_pretrained(trained, precision="auto").translate(sources), strict=True)
    assert list(read_corpus(tmp_path / "a.tsv")) == list(expected)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tsv", "text.txt"]


def test_a_stopped_run_ends_as_a_whole_one_does(trained, text, tmp_path, monkeypatch):
    monkeypatch.setattr(synthesis, "_CHUNK", 8)
    synthesize(trained, text, tmp_path / "whole.jsonl", reverse=True)
    pairs = list(read_corpus(tmp_path / "whole.jsonl"))
    assert {word for _, target in pairs for word in target.split()} == set(WORDS)
    synthesize(trained, text, tmp_path / "other.jsonl", reverse=True, seed=1)
    assert list(read_corpus(tmp_path / "other.jsonl")) != pairs

    add, calls = synthesis._Progress.add, []

    def stopping(self, *arguments):
        calls.append(add(self, *arguments))
        if len(calls) == 2:
            self.pairs.write_bytes(self.pairs.read_bytes() + b"half a ro")
            raise KeyboardInterrupt

    monkeypatch.setattr(synthesis._Progress, "add", stopping)
    with pytest.raises(KeyboardInterrupt, match="resume"):
        synthesize(trained, text, tmp_path / "a.jsonl", reverse=True)
    with pytest.raises(InputError, match="the seed differs"):
        synthesize(trained, text, tmp_path / "a.jsonl", reverse=True, seed=1)
    synthesize(trained, text, tmp_path / "a.jsonl", reverse=True)
    assert (list(read_corpus(tmp_path / "a.jsonl")), len(calls)) == (pairs, 5)


@pytest.mark.parametrize("has_extra", [False, True])
def test_a_teacher_of_transformers_reads_its_prefix(has_extra, tmp_path, caplog, monkeypatch):
    """A T5 that has learned to answer "a" after one prefix, and "b" after another."""
    words = Tokenizer(
        models.WordLevel({word: n for n, word in enumerate(["<pad>", "</s>", "<unk>", *"abxyz"])}, "<unk>")
    )
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="</s>", unk_token="<unk>", model_max_length=9
    ).save_pretrained(tmp_path)
    torch.manual_seed(0)
    tasks = {"translation_en_to_de": {"prefix": "x "}, "translation_en_to_fr": {"prefix": "y "}}
    sizes = {
        "vocab_size": 8,
        "d_model": 16,
        "d_kv": 8,
        "d_ff": 16,
        "num_layers": 1,
        "num_heads": 2,
        "dropout_rate": 0.0,
    }
    model = T5ForConditionalGeneration(T5Config(**sizes, decoder_start_token_id=0, task_specific_params=tasks))
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(60):
        optimizer.zero_grad()
        model(torch.tensor([[5, 7], [6, 7]]), labels=torch.tensor([[3, 1], [4, 1]])).loss.backward()
        optimizer.step()
    model.save_pretrained(tmp_path)

    caplog.set_level("INFO")
    if not has_extra:
        monkeypatch.setattr(teachers, "find_spec", lambda _: None)
    (text := tmp_path / "text.txt").write_text("z\n" + "z " * 20)
    for options, target in (({"prefix": "x "}, "a"), ({"source_lang": "en", "target_lang": "fr"}, "b")):
        assert synthesize(tmp_path, text, tmp_path / "a.tsv", **options) == 1
        assert (tmp_path / "a.tsv").read_text() == f"z\t{target}\n"
    assert "no whole translation: 1 (line 2)" in caplog.text
    assert ("The teacher runs on torch" in caplog.text) != has_extra
    text.write_text("z " * 20)
    with pytest.raises(InputError, match="nothing is written"):
        synthesize(tmp_path, text, tmp_path / "a.tsv", prefix="x ")
    assert (tmp_path / "a.tsv").read_text() == "z\tb\n"
    with pytest.raises(InputError, match="needs a --prefix, such as 'x '"):
        synthesize(tmp_path, text, tmp_path / "a.tsv")


def test_another_teacher_is_given_one_sentence_at_a_time():
    answers = {"Mr. Li left.": "Parti.", "Did he?": "Ah ?", "Go.": "走。", "No.": None, "5\u00a0kg": "5 kg"}
    teacher = teachers._by_sentences(lambda texts, seed: [answers[text] for text in texts], "en")
    lines = ["Mr. Li left.  Did he?", "Did he? No.", "Go. Go.", "5\u00a0kg"]
    assert teacher(lines, 0) == ["Parti. Ah ?", None, "走。走。", "5 kg"]


@pytest.mark.skipif("T5_SMALL" not in os.environ, reason="needs T5_SMALL, the folder of google-t5/t5-small")
def test_t5_small(tmp_path):
    (text := tmp_path / "text.txt").write_text("The house is wonderful.\n")
    flags = "--input", text, "--output", tmp_path / "a.tsv", "--prefix", "translate English to German:"
    subprocess.run(
        [sys.executable, "-m", "hf_rnnsearch", "synthesize", "--model", os.environ["T5_SMALL"], *flags], check=True
    )
    assert (tmp_path / "a.tsv").read_text() == "The house is wonderful.\tDas Haus ist wunderbar.\n"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"reverse": True, "source_lang": "en"}, "must translate any language to en"),
        ({"prefix": "a"}, "takes no --prefix"),
    ],
)
def test_a_teacher_that_does_not_fit_is_refused(options, error, trained, text, tmp_path):
    with pytest.raises(InputError, match=error):
        synthesize(trained, text, tmp_path / "a.tsv", **options)


@pytest.mark.parametrize("seed", range(5))
def test_each_chosen_text_is_the_best_that_is_left(seed):
    rng = random.Random(seed)
    texts, known = ([" ".join(rng.choices("abcdefghijkl", k=rng.randint(1, 5))) for _ in range(n)] for n in (40, 6))

    known += texts[:2]

    def worth(text, seen):
        def having(word, among):
            return sum(word in other.split() for other in among)

        values = (math.log(having(word, set(texts))) / (1 + having(word, seen)) for word in set(text.split()))
        return sum(values) / (len(text.split()) + 8)

    chosen = [texts[index] for index in most_instructive(texts, known, 99)]
    assert sorted(chosen) == sorted(set(texts) - set(known))
    for place, text in enumerate(chosen):
        seen = known + chosen[:place]
        assert worth(text, seen) == pytest.approx(max(worth(other, seen) for other in chosen[place:]))


def test_a_name_is_worth_less_than_a_word():
    texts = ["with Ann Lee", "to Ann Lee", "Frogs jump", "frogs sing"]
    assert most_instructive(texts, [], 1) == [2]


def test_the_lines_with_words_that_the_pairs_lack_are_translated(command, trained, tmp_path):
    (text := tmp_path / "text.txt").write_text("one two\ntwo one\nfive six\nsix five\ntwo one one\n")
    known = write_tsv(tmp_path / "known.tsv", [("one two", "два один")] * 9)
    flags = "--model", trained, "--input", text, "--output", tmp_path / "a.tsv", "--train_file", known
    assert command("synthesize", *flags, "--max_lines", 2)[0] == 0
    assert list(read_corpus(tmp_path / "a.tsv")) == [("five six", "шесть пять"), ("six five", "пять шесть")]
    assert "Give --max_lines too" in command("synthesize", *flags)[2]
