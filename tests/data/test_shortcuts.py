"""What makes preparation quick gives what the long way does."""

import random
from collections import Counter

import pytest

from hf_rnnsearch import Corpus, RNNSearchTokenizer, bundled_model, train_tokenizer
from hf_rnnsearch.data import corpus as corpora
from hf_rnnsearch.data import encoding, vocabulary
from hf_rnnsearch.data.conventions import learn_rules
from hf_rnnsearch.data.layout import Row
from hf_rnnsearch.data.masked import Shortcut
from hf_rnnsearch.text.examples import mask_pair
from hf_rnnsearch.text.masking import Masker

ATOMS = [
    *"  ,.'’-\t\u00a0\u202f\u3000▁\u0301\u200dΣİ中😀\r",
    "cat",
    "Cat",
    "CAT",
    "iPod",
    "&apos;",
    "l'",
    "(",
    "</s>",
    "12",
    " a ",
]


def texts(count, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(ATOMS, k=rng.randrange(10))) for _ in range(count)]


@pytest.mark.parametrize("kind", ["bpe", "word", "char"])
@pytest.mark.parametrize("case", [{}, {"lowercase": True}, {"case_marks": True}, {"case_marks": True, "joiners": True}])
def test_encoding_by_words_gives_the_tokenizers_own_ids(kind, case, monkeypatch, tmp_path):
    monkeypatch.setattr(encoding, "_REMEMBERED_WORDS", 500)
    known = ["the black cat " * 99, *texts(300)]
    train_tokenizer(known, known, kind, min_frequency=2, **case).save_pretrained(tmp_path)
    tokenizer = RNNSearchTokenizer.from_pretrained(tmp_path).backend_tokenizer
    tokenizer.encode_special_tokens = True
    encode = encoding.WordEncoder(tokenizer)
    assert vocabulary.is_by_words(tokenizer) == (kind != "char")
    for seed in range(3):
        assert encode(texts(1500, seed)) == [one.ids for one in tokenizer.encode_batch(texts(1500, seed))]
    tokenizer.add_tokens(["black cat"])
    assert encoding.WordEncoder(tokenizer)(["a black cat"]) == [tokenizer.encode("a black cat").ids]


def test_a_thinned_corpus_keeps_its_common_words_and_every_character(monkeypatch):
    monkeypatch.setattr(vocabulary, "_WORDS_A_TOKEN", 1)
    sentences = ["the black cat sleeps"] * 9000 + [f"Ж{chr(0x4E00 + number)}" for number in range(50)]
    tokenizer = train_tokenizer(sentences, sentences, case_marks=True)
    assert tokenizer.tokenize(sentences[0]) == ["▁the", "▁black", "▁cat", "▁sleeps"]
    assert tokenizer.unk_token_id not in tokenizer(" ".join(sentences[8999:]))["input_ids"]


def test_a_source_that_the_shortcut_passes_is_one_that_masking_leaves_alone():
    rng, passed = random.Random(0), Counter()
    words = [
        "the",
        "The",
        "THE",
        "cat",
        "Cat",
        "house",
        "House",
        "Tom",
        "I",
        "a",
        "A",
        "B",
        "-",
        "'",
        "it's",
        "(it)",
        '"so"',
        "Okonkwo",
        "12",
        "%s",
        "a.b",
        "end.",
        "Dr.",
        "é",
        "’",
        "<b>",
        ":)",
        "x-y",
    ]
    words += ["garden", "sleeps", "", "\u00ad", "a\tb"] * 4
    corpus = [("I saw the cat in the garden of Tom.", "J'ai vu le chat de Tom."), ("The house sleeps - a", "b")] * 50
    rules = RNNSearchTokenizer.from_pretrained(bundled_model()).text_rules, learn_rules(corpus, len(corpus))
    for masker in (Masker(own, language="en") for own in rules):
        shortcut = Shortcut(masker)
        for _ in range(5000):
            source = " ".join(rng.choices(words, k=rng.randint(1, 5))).strip() or "a"
            passed[unchanged := shortcut.is_unchanged(source)] += 1
            assert not unchanged or mask_pair(masker, source, source) == (source, source)
    assert min(passed.values()) > 300


def test_a_spooled_corpus_is_read_once_and_serves_readers_that_take_turns():
    rows, calls = [Row(line, "a", "b" * (line % 3), context=str(line)) for line in range(999)], []
    expected = list(Corpus("name", lambda: iter(rows)).rows())
    spooled = corpora.Spooled(Corpus("name", lambda: calls.append(1) or iter(rows)))
    assert list(zip(spooled.rows(), spooled.rows(), strict=True)) == list(zip(expected, expected, strict=True))
    assert len(list(spooled)) == 666 and len(calls) == 1
