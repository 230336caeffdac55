import json
import random
import re
import shutil
import unicodedata

import pytest
import torch
from safetensors.torch import load_file, save_file

from hf_rnnsearch import (
    Aligner,
    InputError,
    RNNSearchTokenizer,
    evaluate_alignment,
    read_corpus,
    train_aligner,
    train_tokenizer,
)
from hf_rnnsearch.alignment import aligner as aligning
from hf_rnnsearch.model.links import best_links, word_weights
from hf_rnnsearch.text import TokenizedText
from hf_rnnsearch.training import aligning as training
from tests.alignment.task import known_links, parse, write_task
from tests.helpers import model_for


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """A folder with `pairs.txt`, `gold`, and an aligner trained on them in `run`."""
    folder = tmp_path_factory.mktemp("task")
    pairs, _ = write_task(folder, known_links(600))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_MIN_STEPS", 10)
        patch.setattr(training, "_WORDS_A_STEP", 10**6)
        train_aligner(read_corpus(pairs), folder / "run")
    return folder


def both(task):
    return "--model", task / "run/forward", "--reverse_model", task / "run/reverse"


def test_the_command_trains_and_finds_known_links(command, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_MIN_STEPS", 10)
    monkeypatch.setattr(training, "_WORDS_A_STEP", 10**6)
    rows = known_links(600)
    pairs, gold = write_task(tmp_path, rows)
    arguments = "align", "--input", pairs, "--gold", gold
    status, out, err = command(*arguments, "--output_dir", tmp_path / "run")
    assert status == 0, err
    found, wanted = (
        {(line, link) for line, links in enumerate(lines) for link in links}
        for lines in (parse(out), [links for *_, links in rows])
    )
    precision, recall = len(found & wanted) / len(found), len(found & wanted) / len(wanted)
    assert precision > 0.97 and recall > 0.85
    assert f"precision {100 * precision:.2f}, recall {100 * recall:.2f}" in err

    status, again, err = command(*arguments, "--output_dir", tmp_path / "run")
    assert (status, again) == (0, out) and "already been trained" in err
    assert command(*arguments, *both(tmp_path))[1] == out
    assert command(*arguments, *both(tmp_path), "--attention_only")[1] != out
    status, _, err = command(*arguments, "--output_dir", tmp_path / "run", "--max_minutes", 3)
    assert status == 1 and "--max_minutes was 10" in err


def test_the_two_models_have_the_same_vocabularies_exchanged(task):
    forward, reverse = (RNNSearchTokenizer.from_pretrained(task / "run" / name) for name in ("forward", "reverse"))
    assert forward.get_vocab() == reverse.source.get_vocab() != reverse.get_vocab() == forward.source.get_vocab()


@pytest.mark.parametrize("joined", [False, True])
def test_new_pairs_are_aligned_whatever_their_case_spacing_and_company(task, joined):
    aligner = Aligner.from_pretrained(task / "run/forward", task / "run/reverse" if joined else None)
    rows = known_links(30, seed=5)
    found = list(aligner.align(row[:2] for row in rows))
    for links, (source, target, _) in zip(found, rows, strict=True):
        assert list(aligner.align([(f" {source.upper()}", target.replace(" ", "\t \u00a0"))])) == [links]
    assert evaluate_alignment(found, [row[2] for row in rows])["aer"] < 10


def test_links_stay_inside_any_pair(task):
    rng = random.Random(0)
    atoms = ["<pad>", "</s>", "▁", "İ", "e\u0301", "\u0301", "\u200b", "\x1c", "\u2028", " ", " ", "abc", "中", "😀"]
    pairs = [tuple("".join(rng.choices(atoms, k=rng.randrange(9))) for _ in "st") for _ in range(200)]
    for reverse in (None, task / "run/reverse"):
        for only in (False, True):
            found = Aligner.from_pretrained(task / "run/forward", reverse, attention_only=only).align(pairs)
            for (source, target), links in zip(pairs, found, strict=True):
                assert all(i < len(source.split()) and j < len(target.split()) for i, j in links)


def test_output_stays_in_step_with_blank_and_overlong_pairs(command, task, tmp_path, monkeypatch):
    monkeypatch.setattr(aligning, "MAX_ALIGNED", 40)
    monkeypatch.setattr(aligning, "_CHUNK", 3)
    source, target, _ = known_links(1)[0]
    lines = [f"{source} ||| {target}", "", f"{source} |||", f" ||| {target}", f"{'x ' * 50}||| y", "|||"]
    (tmp_path / "in").write_text("\n".join([*lines, lines[0]]), encoding="utf-8")
    status, out, err = command("align", "--input", tmp_path / "in", *both(task))
    found = parse(out)
    assert status == 0 and found[0] and found == [found[0], [], [], [], [], [], found[0]]
    assert "Pair 5 has over 40 tokens" in err and "no target: 1 (line 3)" in err


def test_links_count_words_and_never_pieces():
    tokenizer = train_tokenizer(["un believ able story"] * 9, ["x y"] * 9)
    source = TokenizedText(
        "an unbelievable story", [4, 5, 6, 7, 8, 2], [(0, 2), (2, 5), (5, 11), (11, 15), (15, 21), (0, 0)]
    )
    target = TokenizedText.encode(tokenizer, "x y", target=True)
    # The three pieces together outweigh "story", and the end token outweighs all.
    weights = torch.tensor([[0, 0.1, 0.1, 0.1, 0.2, 0.5], [0, 0, 0, 0, 0.1, 0.9], [1, 0, 0, 0, 0, 0]])
    assert best_links(word_weights(weights, source, target)) == [(1, 0), (2, 1)]


def test_links_count_words_with_a_real_tokenizer(tmp_path):
    tokenizer = train_tokenizer(["abc d"], ["xy z"], "char")
    model = model_for(tokenizer)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    alpha = model(**tokenizer("abc d", text_target="xy z", return_tensors="pt"), output_attentions=True)
    alpha = alpha.cross_attentions[0][0, 0]  # a b c ␣ d </s> across, and x y ␣ z </s> down
    words = [[alpha[rows, columns].sum() for columns in (slice(3), slice(3, 5))] for rows in (slice(2), slice(2, 4))]
    wanted = sorted((int(second > first), index) for index, (first, second) in enumerate(words))
    assert list(Aligner.from_pretrained(tmp_path).align([("abc d", "xy z")])) == [wanted]


@pytest.mark.parametrize("attention_only", [False, True])
def test_attention_tells_repeated_words_apart(task, monkeypatch, attention_only):
    source, target, links = known_links(1)[0]
    word, translation = source.split()[links[0][0]], target.split()[links[0][1]]
    aligner = Aligner.from_pretrained(task / "run/forward", task / "run/reverse", attention_only=attention_only)
    monkeypatch.setattr(aligning, "_ATTENTION_FLOOR", 1e-12)  # so that it can overrule the HMM's word order
    for order in ([0, 1, 2], [1, 0, 2]):
        monkeypatch.setattr(aligning, "attention", lambda *_, order=order: torch.eye(3)[None, order])
        found = aligner.align([(f"{word} {word}", f"{translation} {translation}")])
        assert list(found) == [[(0, order[0]), (1, order[1])]]


@pytest.mark.parametrize("text", ["un café", "한국 말", "Việt Nam ệ"])
@pytest.mark.parametrize("kind", ["word", "char"])
def test_tokens_of_decomposed_text_cover_all_of_it(text, kind):
    sentence = TokenizedText.encode(train_tokenizer([text], ["x"], kind), unicodedata.normalize("NFD", text))
    assert "".join(sentence.text[start:end] for start, end in sentence.spans) == sentence.text


def test_languages_that_contradict_the_model_are_refused(command, task, tmp_path):
    tokenizer = train_tokenizer(["a"], ["b"], "char")
    for name in ("en-fr", "de-en", "fr-en"):
        model = model_for(tokenizer)
        model.config.source_lang, model.config.target_lang = name.split("-")
        for part in (model, tokenizer):
            part.save_pretrained(tmp_path / name)
    (tmp_path / "in.csv").write_text("source_lang,target_lang,source,target\nen,fr,a,b\n")
    arguments = "align", "--input", tmp_path / "in.csv", "--model", tmp_path / "en-fr"
    assert "translates en to fr" in command(*arguments, "--source_lang", "fr")[2]
    assert "from fr to en" in command(*arguments, "--reverse_model", tmp_path / "de-en")[2]
    status, _, err = command(*arguments, "--reverse_model", tmp_path / "fr-en", "--source_lang", "en-GB")
    assert status == 0 and "raw attention" in err
    status, _, err = command(*arguments[:3], *both(task))  # these were given no languages
    assert status == 0 and "dropped" not in err and err.count("does not know") == 1
    assert "sides exchanged" in command(*arguments[:3], "--model", task / "run/reverse")[2]


def test_scores_follow_och_and_ney():
    links, sure = [[(0, 0), (1, 1)], [(2, 2)]], [[(0, 0), (2, 2)], []]  # 2-2 is found, but in the wrong pair
    wanted = {"aer": 100 * (1 - (1 + 2) / (3 + 2)), "precision": 200 / 3, "recall": 50}
    for possible in ([[(1, 1)], []], [[(0, 0), (1, 1), (2, 2)], []]):
        assert evaluate_alignment(links, sure, possible) == pytest.approx(wanted)
        assert evaluate_alignment(iter(links), iter(sure), iter(possible)) == pytest.approx(wanted)
    with pytest.raises(InputError, match="the same pairs"):
        evaluate_alignment(links, sure[:1])


@pytest.mark.parametrize(
    ("pairs", "gold", "message"),
    [
        ("a ||| b\nc d\n", "0-0\n\n", "line 2: expected source"),
        ("a ||| b\nc ||| d ||| e\n", "0-0\n\n", "line 2: .* 2 times"),
        ("a ||| b\n", "1-1\n", "line 1: 1-1 lies outside"),
        ("a ||| b\n", "0:0\n", "line 1: '0:0' is not a link"),
        ("a ||| b\nc ||| d\n", "0-0\n", "ends at line 1"),
        ("a ||| b\n", "0-0\n0?0\n", "line 2: the input has only 1"),
        ("a ||| \n", "\n", "No pairs found"),
    ],
)
def test_bad_files_are_refused_before_training(command, tmp_path, pairs, gold, message):
    (tmp_path / "in").write_text(pairs)
    (tmp_path / "gold").write_text(gold)
    run = tmp_path / "run"
    status, out, err = command("align", "--input", tmp_path / "in", "--gold", tmp_path / "gold", "--output_dir", run)
    assert (status, out) == (1, "") and re.search(message, err) and not run.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--max_minutes 3", "--max_minutes needs --output_dir"),
        ("--attention_only", "needs --model or --output_dir"),
        ("--counts gold --train_file pairs.txt", "--train_file cannot be used with --counts"),
        ("--output_dir new --save_counts c", "--save_counts cannot be used with --output_dir"),
        ("--model run/forward --counts gold", "--counts cannot be used with --model"),
        ("--model run/forward --symmetrize union", "needs both directions"),
        ("--counts gold", "Cannot load gold"),
        ("--counts run/forward/alignment.safetensors", "that --save_counts wrote"),
        ("--lexicon pairs.txt", "--lexicon would overwrite the input"),
        ("--lexicon a --output ./a", "different files"),
        ("--reverse_model run/reverse", "needs --model"),
        ("--model run/forward --max_minutes 3", "--max_minutes is for training"),
        ("--model run/forward --reverse_model run/forward", "Give a reverse model from tgt to src"),
        ("--model run/forward --output pairs.txt", "would overwrite"),
        ("--model run/forward --gold missing", "missing"),
        ("--model run", "run/forward"),
        ("--output_dir new --max_minutes 0", "above zero"),
        ("--output_dir run/forward", "a different run"),
    ],
)
def test_bad_flags_are_refused(command, task, monkeypatch, arguments, message):
    monkeypatch.chdir(task)
    status, out, err = command("align", "--input", "pairs.txt", *arguments.split())
    assert (status, out) == (1, "") and message in err


@pytest.mark.parametrize("fault", ["cut", "newer", "foreign"])
def test_a_bad_table_is_named(command, task, tmp_path, fault):
    table = shutil.copytree(task / "run/forward", tmp_path / "model") / "alignment.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(table).items()}
    if fault == "cut":
        table.write_bytes(table.read_bytes()[:-9])
    elif fault == "newer":
        save_file(tensors, table, {"format_version": "2"})
    else:
        save_file(tensors | {"unlinked": torch.ones(3)}, table, {"format_version": "1"})
    status, _, err = command("align", "--input", task / "pairs.txt", "--model", table.parent)
    assert status == 1 and table.name in err and ("Upgrade" in err) == (fault == "newer")


def test_a_run_stopped_before_its_counts_resumes(task, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_MIN_STEPS", 10)
    monkeypatch.setattr(training, "_WORDS_A_STEP", 10**6)
    run = shutil.copytree(task / "run", tmp_path / "run")
    record = json.loads((run / "run.json").read_text())
    del record["result"]
    (run / "run.json").write_text(json.dumps(record))
    (run / "reverse/alignment.safetensors").unlink()
    trained_at = (run / "reverse/model.safetensors").stat().st_mtime_ns
    with pytest.raises(InputError, match="--max_minutes was 10"):
        train_aligner(read_corpus(task / "pairs.txt"), run, max_minutes=20)
    train_aligner(read_corpus(task / "pairs.txt"), run)
    assert (run / "reverse/model.safetensors").stat().st_mtime_ns == trained_at
    again, first = (load_file(each / "reverse/alignment.safetensors") for each in (run, task / "run"))
    assert again.keys() == first.keys()
    for name in first:  # with AVX-512, the last bit of a count can differ from run to run
        assert again[name].tolist() == pytest.approx(first[name].tolist(), rel=1e-6, abs=1e-5)


def test_models_with_other_vocabularies_each_get_their_own_counts(task, tmp_path):
    run, pairs = shutil.copytree(task / "run", tmp_path / "run"), list(read_corpus(task / "pairs.txt"))
    tokenizer = train_tokenizer(*list(zip(*pairs, strict=True))[::-1], "word", lowercase=True)
    for part in (model_for(tokenizer, scale=0.01), tokenizer):
        part.save_pretrained(run / "reverse")
    folder = training.RunFolder(run)
    training._count(training._write_sides(pairs, folder.prepared)[0], folder, 99)
    found = Aligner.from_pretrained(run / "forward", run / "reverse").align(pairs)
    assert evaluate_alignment(found, [row[2] for row in known_links(600)])["aer"] < 10


def test_fast_align_files_are_read_back_unchanged(tmp_path):
    rng, atoms = random.Random(0), ["a", "en", "fr", '"', ",", "a|||b", "||", "é", "#", "NA", "1\t2"]
    for _ in range(50):
        pairs = [tuple(" ".join(rng.choices(atoms, k=rng.randint(1, 3))) for _ in "st") for _ in range(5)]
        (tmp_path / "text.en-fr").write_text("".join(f"{s} ||| {t}\n" for s, t in pairs), encoding="utf-8")
        assert list(read_corpus(tmp_path / "text.en-fr", "en", "fr")) == pairs
