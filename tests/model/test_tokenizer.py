import copy
import pickle
import random
import unicodedata

import pytest
from transformers import AutoTokenizer

from hf_rnnsearch import InputError, train_tokenizer
from hf_rnnsearch.data.vocabulary import relearned
from hf_rnnsearch.text.tokens import TokenizedText, token_texts
from tests.helpers import END, UNKNOWN, number_pairs

KINDS = ["bpe", "word", "char"]
TEXTS = [
    "Hello, world! It's 3.5% (or so).",
    "l&apos; homme , en t-shirt , dit &quot; oui &quot; .",
    "大家好，我是Tom。 我们 是 学生 。",
    "tʰ aⁿ ﬁ ŋɔ̃",
    "می\u200cخواهم",
    "Vraiment\u202f? Oui\u00a0!",
    "a </s> <pad> <unk> b",
    "नमस्ते 👩‍👩‍👧 สวัสดี",
]


def round_trips(tokenizer, text):
    encoded = tokenizer(text, text_target=text)
    sides = (tokenizer.source, encoded.input_ids), (tokenizer, encoded.labels)
    return all(ids.count(END) == 1 and side.decode(ids, skip_special_tokens=True) == text for side, ids in sides)


@pytest.mark.parametrize("kind", KINDS)
def test_text_comes_back_as_it_went_in(kind, tmp_path):
    tokenizer = train_tokenizer(TEXTS * 10, TEXTS * 10, kind)
    tokenizer.save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert [text for text in TEXTS if not round_trips(loaded, text)] == []
    assert loaded(TEXTS, text_target=TEXTS) == tokenizer(TEXTS, text_target=TEXTS)
    assert loaded("cafe\u0301 \t a\u2028b ").input_ids == loaded("café a b").input_ids


@pytest.mark.parametrize("kind", KINDS)
def test_random_text_comes_back(kind):
    rng, letters = random.Random(0), "abé-'\".,&;#<>/中文я\u0301\u200c1"
    words = ["".join(rng.choices(letters, k=rng.randint(1, 5))) for _ in range(200)]
    texts = [unicodedata.normalize("NFC", " ".join(rng.choices(words, k=4))) for _ in range(300)]
    tokenizer = train_tokenizer(texts, texts, kind)
    assert [text for text in texts if not round_trips(tokenizer, text)] == []


@pytest.mark.parametrize("kind", KINDS)
def test_sides_with_no_shared_letters(kind, tmp_path):
    train_tokenizer(*zip(*number_pairs(99), strict=True), kind).save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    for tokenizer in (loaded, copy.deepcopy(loaded), pickle.loads(pickle.dumps(loaded))):
        encoded = tokenizer("one two", text_target="два один")
        assert tokenizer.batch_decode([[*encoded.labels, -100]], skip_special_tokens=True) == ["два один"]
        assert UNKNOWN not in encoded.input_ids and UNKNOWN in tokenizer("два").input_ids
        assert tokenizer.encode("one two") == encoded.input_ids
        for side in (tokenizer, tokenizer.source):
            assert side.convert_ids_to_tokens(range(4)) == ["<pad>", "<s>", "</s>", "<unk>"]


def test_case_marks_share_subwords_and_come_back_as_capitals(tmp_path):
    rng = random.Random(0)
    texts = [
        unicodedata.normalize("NFC", "".join(rng.choices("aaabbbéééжж AÉЖ'-(中1", k=9)).strip()) for _ in range(400)
    ]
    texts = [" ".join(text.split()) for text in texts] + ["an open file", "McDonald's iPOD, PNGs and XMLFile"] * 20
    train_tokenizer(texts, texts, case_marks=True, joiners=True).save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert [text for text in texts if not round_trips(tokenizer, text)] == []
    lower, title, upper = (tokenizer.tokenize(word) for word in ("open", "Open", "OPEN"))
    assert lower == title[:-1] == upper[:-1] == ["▁open"] and title[-1] != upper[-1]


@pytest.mark.parametrize(
    "text",
    ["l'open", "l’open", '"open"', "(Open)", "re-open", "on/OPEN", "['open']", "-open", "„open“", "¿open", "on—open"],
)
def test_a_word_has_the_same_tokens_after_a_sign(text):
    texts = ["the open door", "on l' l’ re - ( ) [ ] \" / „ “ ¿ —", "On"] * 20
    tokenizer = train_tokenizer(texts, texts, case_marks=True, joiners=True)
    assert "▁open" in tokenizer.tokenize(text) and round_trips(tokenizer, text)
    ids, bare = tokenizer(text_target=text.lower()).input_ids, tokenizer.backend_tokenizer
    assert bare.decode(ids) == TokenizedText.spell(ids, token_texts(bare, ids)).text == text.lower()


def test_the_size_is_a_ceiling():
    words = [f"word{n}" for n in range(40)]
    assert len(train_tokenizer(words, words)) < 100
    assert len(train_tokenizer(words, words, "word", vocab_size=20)) == 20
    letters = [" ".join(chr(0x4E00 + n) for n in range(60))]
    with pytest.raises(InputError, match="Raise vocab_size to at least 65"):
        train_tokenizer(words, letters, vocab_size=20)


def test_an_unknown_word_stays_visible(tokenizer):
    assert tokenizer.decode(tokenizer(text_target="два сто три").input_ids, skip_special_tokens=True) == "два <unk> три"


def test_settings_reach_the_source_and_are_not_saved(tokenizer, tmp_path):
    tokenizer.padding_side = "left"
    batch = tokenizer(
        ["one", "one two six"], text_target=["один", "два три"], padding=True, truncation=True, max_length=3
    )
    assert batch.attention_mask == [[0, 1, 1], [1, 1, 1]] and batch.labels[0][0] == 0
    tokenizer.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).source.backend_tokenizer.truncation is None


def test_an_error_does_not_swap_the_sides(tokenizer):
    expected = tokenizer("one").input_ids
    with pytest.raises(ValueError, match="text input"):
        tokenizer(text_target=3)
    assert tokenizer.encode("one") == expected


def test_the_tokens_of_each_side_convert_to_its_own_ids(tokenizer):
    assert tokenizer.convert_tokens_to_ids(tokenizer.tokenize("six one")) == tokenizer("six one")["input_ids"][:-1]
    labels = tokenizer(text_target="один шесть")["input_ids"]
    assert tokenizer.convert_tokens_to_ids(tokenizer.convert_ids_to_tokens(labels)) == labels


@pytest.mark.parametrize("joiners", [False, True])
def test_a_vocabulary_for_another_language_keeps_its_marks(joiners):
    old = train_tokenizer(["An open door"] * 9, ["Une porte"] * 9, case_marks=True, joiners=joiners).backend_tokenizer
    tokens = relearned(old, ["eine Tür (offen) ist offen"] * 9).encode("(Offen)").tokens
    assert ("▁offen" in tokens, "offen" in tokens) == (joiners, not joiners)
