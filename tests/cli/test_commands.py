import gzip
import json
import os
import select
import subprocess
import sys

import pytest

from tests.helpers import ROOT, TINY_RUN, environment, flags, number_pairs, run_python, write_tsv


def test_one_line_out_for_each_line_in(command, trained):
    status, out, err = command("translate", "--model", trained, text="\ufeffone two\r\n   \nsix\u2028two")
    assert (status, out) == (0, "два один\n\nшесть\u2028два\n") and "fp32" in err
    assert command("translate", "--model", trained, "six", "", "one\ntwo")[1] == "шесть\n\nодин\nдва\n"


def test_files(command, trained, tmp_path):
    source, output = tmp_path / "in.txt", tmp_path / "out.txt.gz"
    source.write_text("six\n", encoding="utf-16")
    files = "translate", "--model", trained, "--input", source, "--output"
    assert command(*files, output, "--encoding", "utf-16")[:2] == (0, "")
    assert "line 1" in command(*files, output)[2]
    assert gzip.decompress(output.read_bytes()).decode() == "шесть\n"
    assert "overwrite the input" in command(*files, source)[2]


def test_a_bad_byte_says_where_the_output_stops(command, trained, tmp_path):
    (tmp_path / "in").write_bytes(b"six" + b" " * 6000 + b"\nsix" + b" " * 6000 + b"\nsix\n\xe9\n")
    status, out, err = command("translate", "--model", trained, "--input", tmp_path / "in")
    assert status == 1 and "line 4:" in err and f"stops after line {len(out.splitlines())}." in err


def test_a_file_name_and_unknown_text_get_a_notice(command, trained):
    _, _, err = command("translate", "--model", trained, "six", "ŋ", trained / "config.json")
    assert "give it as --input" in err
    assert err.count("Line 2: the model never saw 'ŋ'") == 1


def test_a_terminal_is_answered_at_once_in_an_ascii_locale(trained):
    ours, theirs = os.openpty()
    arguments = [sys.executable, "-m", "hf_rnnsearch", "translate", "--model", trained]
    ascii_only = environment(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    with subprocess.Popen(arguments, stdin=theirs, stdout=subprocess.PIPE, cwd=ROOT, env=ascii_only) as process:
        os.write(ours, b"six\n")
        answered = select.select([process.stdout], [], [], 120)[0] and process.stdout.readline().decode()
        os.write(ours, "ŋɔ̃\n\x04".encode())
        assert answered == "шесть\n" and process.wait() == 0


@pytest.mark.parametrize("tokenize", ["13a", "char"])
def test_scores_equal_those_of_the_sacrebleu_command(command, trained, tmp_path, tokenize):
    pairs = [(source, target.replace("два", "две,")) for source, target in number_pairs(60, seed=9)]
    (tmp_path / "ref").write_text("".join(f"{target}\n" for _, target in pairs), encoding="utf-8")
    output = command("translate", "--model", trained, *(source for source, _ in pairs))[1]
    bleu, chrf = json.loads(
        run_python(
            "-m", "sacrebleu", tmp_path / "ref", "-tok", tokenize, "-m", "bleu", "chrf", "-w", 4, text=output.encode()
        )
    )
    evaluate = (
        "evaluate",
        "--model",
        trained,
        "--test_file",
        write_tsv(tmp_path / "a.tsv", pairs),
        "--tokenize",
        tokenize,
    )
    ours = json.loads(command(*evaluate, "--json")[1])
    assert (
        0 < ours["bleu"] < 100 and ours["signature"] == bleu["signature"] and bleu["signature"] in command(*evaluate)[1]
    )
    assert [ours["bleu"], ours["chrf"]] == pytest.approx([bleu["score"], chrf["score"]], abs=1e-4)


def test_inspect(command, tmp_path):
    corpus = write_tsv(tmp_path / "a.tsv", [("a\u2028b", "ŋɔ̃"), *[("c", " ")] * 12])
    status, out, err = command("inspect", corpus, "--dump")
    assert status == 0 and [json.loads(line) for line in out.splitlines()] == [{"source": "a\u2028b", "target": "ŋɔ̃"}]
    assert "no target: 12 (lines 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 and 2 more)" in err
    out = command("inspect", corpus, "--validation_file", corpus, "--all_lines")[1]
    assert "12, 13)" in out and "also in training (kept): 1" in out


def test_train_takes_config_and_trainer_flags(command, tmp_path):
    corpus = write_tsv(tmp_path / "a.tsv", number_pairs(60))
    settings = TINY_RUN | {"train_file": corpus, "output_dir": tmp_path / "m", "cell": "lstm", "bidirectional": False}
    status, out, err = command(
        "train", *flags(settings | {"num_train_epochs": 2, "per_device_train_batch_size": 30, "eval_strategy": "epoch"})
    )
    config = json.loads((tmp_path / "m" / "config.json").read_text())
    assert (
        status == 0 and json.loads(out)["steps"] == 4 and (config["cell"], config["bidirectional"]) == ("lstm", False)
    )
    assert err.index("60 pairs kept") < err.index("training tokens are unknown") < err.index("validation BLEU")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train_file": "absent.tsv"}, "absent.tsv does not exist"),
        ({"validation_file": "absent.tsv"}, "absent.tsv does not exist"),
        ({"max_minutes": -1}, "--max_minutes"),
        ({"max_minutes": "nan"}, "--max_minutes"),
        ({"cell": "rnn"}, "--cell"),
        ({"hidden_size": 0}, "hidden_size"),
        ({"tie_word_embeddings": True, "readout_size": 3}, "readout_size"),
        ({"max_tokens": 9, "per_device_train_batch_size": 9}, "either"),
        ({"source_lang": "<b>"}, "--source_lang"),
        ({"hiden_size": 3}, "--hiden_size"),
        ({"push_to_hub": True}, "hf auth login"),
        ({"model_name_or_path": "absent", "tokenization": None}, "no model folder absent"),
        ({"gradient_checkpointing": True}, "not supported"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(command, tmp_path, changes, message):
    settings = (
        TINY_RUN
        | {"train_file": write_tsv(tmp_path / "a.tsv", number_pairs(9)), "output_dir": tmp_path / "m"}
        | changes
    )
    status, out, err = command("train", *flags({name: value for name, value in settings.items() if value is not None}))
    assert status and not out and message in err and err.count("\n") == 1
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("name", ["train", "translate", "evaluate", "inspect", "push"])
def test_help(command, name):
    status, out, _ = command(name, "--help")
    assert status == 0 and f"rnnsearch {name}" in out
