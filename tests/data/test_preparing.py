import random

import datasets
import numpy as np
import pytest

from hf_rnnsearch import InputError, inspect_corpus, read_corpus
from hf_rnnsearch.data.batches import LengthBatches
from hf_rnnsearch.data.encoding import encode_corpus, open_encoded
from hf_rnnsearch.data.hub import read_dataset
from hf_rnnsearch.data.layout import Layout
from hf_rnnsearch.data.splits import hold_out
from tests.helpers import number_pairs, write_tsv


def test_duplicates_and_overlap_are_counted_and_kept(tmp_path):
    train = inspect_corpus(
        read_corpus(write_tsv(tmp_path / "a.tsv", [("a b", "x"), ("a b", "x"), ("a b", "y"), ("c", "z")]))
    )
    valid = inspect_corpus(read_corpus(write_tsv(tmp_path / "b.tsv", [("A  b", "q"), ("d", "z")])))
    assert (train.pairs, train.duplicates, valid.overlap(train)) == (4, 1, 1)
    assert train.source_words == {2: 3, 1: 1}


@pytest.mark.parametrize("count", [2, 30, 900])
def test_the_held_out_pairs_share_no_source_with_training(tmp_path, count):
    pairs = number_pairs(count)
    pairs += [(source.upper(), "другое") for source, _ in pairs]
    corpus = read_corpus(write_tsv(tmp_path / "a.tsv", pairs))
    report = inspect_corpus(corpus)
    train, held = map(list, hold_out(corpus, report, seed=1))
    assert sorted(train + held) == sorted(pairs) and 0 < len(held) <= max(2, len(pairs) // 10)
    assert not {source.lower() for source, _ in train} & {source.lower() for source, _ in held}
    assert list(hold_out(corpus, report, seed=1)[1]) == held
    assert count < 900 or list(hold_out(corpus, report, seed=2)[1]) != held


def test_encoding_equals_the_tokenizer_and_lists_long_pairs(tmp_path, tokenizer):
    pairs = [("one </s>", "один"), ("two " * 9, "два"), ("six ten", "шесть три")]
    seen = encode_corpus(read_corpus(write_tsv(tmp_path / "a.tsv", pairs)), tokenizer, tmp_path / "a.arrow", (8, 8))
    stored, expected = (
        open_encoded(tmp_path / "a.arrow")[:],
        tokenizer([pairs[0][0], pairs[2][0]], text_target=["один", "шесть три"]),
    )
    assert (stored["input_ids"], stored["labels"]) == (expected.input_ids, expected.labels)
    assert seen.too_long == [[2]] and seen.unknown_rates() == [5 / 7, 0]


@pytest.mark.parametrize("seed", range(10))
def test_batches_hold_every_pair_once_within_the_budget(seed):
    rng, by_tokens = random.Random(seed), seed % 2
    lengths = tuple(np.random.default_rng(seed).integers(1, 60, (2, rng.randint(100, 400)), dtype=np.int32))
    size = rng.randint(20, 90) if by_tokens else rng.randint(1, 9)
    whole, *shares = (
        LengthBatches(lengths, size * 2, by_tokens, seed),
        *(LengthBatches(lengths, size, by_tokens, seed, r, 2) for r in (0, 1)),
    )
    first = list(whole)
    assert [sorted(a + b) for a, b in zip(*shares, strict=True)] == [sorted(batch) for batch in first]
    whole.epoch = 1
    assert list(whole) != first
    for batches in (first, list(whole)):
        assert len(batches) == len(whole) and sorted(i for b in batches for i in b) == list(range(len(lengths[0])))
        for batch in batches:
            assert len(batch) == 1 or len(batch) * (np.maximum(*lengths)[batch].max() if by_tokens else 1) <= 2 * size
        assert sum(np.ptp(lengths[1][batch]) for batch in batches) < 60


def test_data_set_folders(tmp_path):
    pairs, layout = [("NA", "007"), ("null", "1")], Layout(source_lang="en", target_lang="ru")
    split = datasets.Dataset.from_list([{"translation": {"ru": t, "en": s}} for s, t in pairs])
    datasets.DatasetDict(train=split, validation=split.select([1])).save_to_disk(tmp_path / "saved")
    split.to_parquet(tmp_path / "parquet" / "train.parquet")
    (tmp_path / "tables").mkdir()
    write_tsv(tmp_path / "tables" / "train.tsv", [("en", "ru"), *pairs])
    found = {name: read_dataset(str(tmp_path / name), None, layout, None) for name in ("saved", "parquet", "tables")}
    assert all(list(corpora["train"]) == pairs for corpora in found.values())
    assert list(found["saved"]["validation"]) == pairs[1:] and "validation" not in found["parquet"]
    split.to_json(tmp_path / "tables" / "Dev.jsonl")
    assert list(read_dataset(str(tmp_path / "tables"), None, layout, None)["validation"]) == pairs
    split.info.builder_name = "csv"
    split.save_to_disk(tmp_path / "once-csv")
    assert list(read_dataset(str(tmp_path / "once-csv"), None, layout, None)["train"]) == pairs
    write_tsv(tmp_path / "tables" / "train_2.tsv", pairs)
    with pytest.raises(InputError, match="holds both"):
        read_dataset(str(tmp_path / "tables"), None, layout, None)
    with pytest.raises(InputError, match="Cannot load the data set"):
        read_dataset(str(tmp_path / "absent"), None, layout, None)
