"""What starts without torch, and what still gets registered."""

import json
import select
import subprocess
import sys

import pytest

from hf_rnnsearch.cli import train
from hf_rnnsearch.cli.main import _COMMANDS
from hf_rnnsearch.cli.parser import Parser
from hf_rnnsearch.training.arguments import add_flags
from tests.helpers import ROOT, environment, number_pairs, run_python, write_tsv

PROGRAM = """import json, sys
from hf_rnnsearch.cli.main import main
for status, *words in json.loads(sys.argv[1]):
    try:
        found = main(words)
    except SystemExit as stop:
        found = stop.code
    assert found == status and not {"torch", "transformers"} & sys.modules.keys(), words
print("light")"""


def test_these_import_neither_torch_nor_transformers(trained, tmp_path):
    corpus, old = str(write_tsv(tmp_path / "a.tsv", number_pairs(5))), ROOT / "tests" / "released" / "format_1"
    runs = [
        [0, "translate", "Where is your cat?", "--scores", "--links", "--n_best", "2"],
        *([0, "translate", "six", "--model", str(path.parent)] for path in [trained / "a", *old.glob("*/config.json")]),
        [0, "inspect", corpus],
        [0, "score", "--model", str(trained), "--input", corpus],
        [0, "export", "--output_dir", str(tmp_path / "out")],
        [0, "--help"],
        *([0, name, "--help"] for name in _COMMANDS),
        *([2, name, "--no_such_flag"] for name in _COMMANDS),
        [2, "train", "--cell", "rnn"],
        [2, "train", "--max_steps", "many"],
        [1, "train"],
        [1, "train", "--max_minutes", "-1"],
        [1, "translate", "a", "--num_beams", "0"],
        [1, "translate", "a", "--model", "absent"],
        [1, "translate", "a", "--n_best", "9"],
        [1, "explain", "a", "--output", "page.doc"],
        [1, "demo", "--port", "0"],
        [0, "align", "--input", corpus],
        [1, "align", "--input", corpus, "--attention_only"],
        [1, "evaluate", "--test_file", corpus, "--model", "absent"],
    ]
    assert run_python("-c", PROGRAM, json.dumps(runs)).endswith("light\n")


@pytest.mark.parametrize(
    "imports",
    [
        "hf_rnnsearch, transformers",
        "transformers, hf_rnnsearch",
        "hf_rnnsearch.model.decoder, transformers",
        "hf_rnnsearch, peft, transformers",
    ],
)
def test_the_model_is_registered_whatever_is_imported_first(imports):
    program = f"""import {imports}
print(transformers.pipeline("translation", model=hf_rnnsearch.bundled_model())("cat")[0]["translation_text"])"""
    assert "chat" in run_python("-c", program)


def test_the_quick_parser_of_train_takes_every_flag_that_the_real_one_does():
    quick, real = Parser(), Parser()
    train.add_arguments(quick)
    add_flags(real)
    del real._option_string_actions["--fsdp"]  # refused, with or without a value
    for flag, action in real._option_string_actions.items():
        own = quick._option_string_actions[flag]
        assert own.nargs == action.nargs or (own.nargs in ("+", "?") and action.nargs is None), flag
        assert own.type in (None, action.type), flag
        assert own.choices is None or list(own.choices) == list(action.choices), flag


def test_a_program_that_waits_for_each_answer_gets_it(trained):
    arguments = [sys.executable, "-m", "hf_rnnsearch", "translate", "--model", trained]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(arguments, cwd=ROOT, env=environment(), **pipes) as process:
        for sent, expected in (("six\none", "шесть\n"), (" two\n", "два один\n"), ("\n", "\n")):
            process.stdin.write(sent.encode())
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline().decode() == expected
        process.stdout.close()
        process.stdin.write(b"six\n")
        assert process.wait(60) == 141  # though its input is still open


def test_n_best_lists_different_translations_with_the_usual_one_first(command):
    lines = "Where is your cat?", "", "I am tired. Go home."
    rows = [row.split("\t") for row in command("translate", *lines, "--n_best", 3, "--num_beams", 12)[1].splitlines()]
    for number, best in enumerate(command("translate", *lines, "--scores", "--num_beams", 12)[1].splitlines(), 1):
        found = [row[1:] for row in rows if row[0] == str(number)]
        assert found[0] == best.split("\t")
        assert len({text for text, _ in found}) == len(found) == (1 if number == 2 else 3)
