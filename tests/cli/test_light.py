"""What starts without torch, and what still gets registered."""

import json
import select
import subprocess
import sys

import pytest
from transformers import HfArgumentParser, Seq2SeqTrainingArguments

from hf_rnnsearch import RNNSearchConfig
from hf_rnnsearch.cli import train
from hf_rnnsearch.cli.main import _COMMANDS
from hf_rnnsearch.cli.parser import Parser
from hf_rnnsearch.training.settings.table import TABLE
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
        *([2, name, "--no_such_flag"] for name in _COMMANDS if name != "train"),  # which looks it up
        [1, "train", "--tokenization", "none"],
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


def test_translating_lines_imports_no_reader():
    program = "import sys; from hf_rnnsearch.cli.main import main; main(['translate', 'cat']); print(*sys.modules)"
    assert not {"babel", "langcodes", "lxml", "pyarrow"} & set(run_python("-c", program).split())


def test_train_takes_each_flag_of_the_trainer_as_transformers_does():
    words = "--neftune-noise-alpha 0.5 --eval_on_start --save_strategy epoch --label_names a b --run_name 7 --fp16 no"
    words += " --dataloader_num_workers=2 --no_remove_unused_columns --lr_scheduler_kwargs {} --report_to none"
    parser = Parser()
    parser.set_defaults(argv=(argv := words.split()))
    train.add_arguments(parser)
    found, expected = vars(parser.parse_args(argv)), vars(HfArgumentParser(Seq2SeqTrainingArguments).parse_args(argv))
    assert len(found) == 11 and found == {name: expected.get(name, argv) for name in found}


def test_every_field_of_the_config_is_in_the_help_of_train():
    options = RNNSearchConfig.architecture_fields()
    assert {"cell", "hidden_size"} <= set(options) <= {name for name, row in TABLE.items() if row.help}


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
        assert found[0] == best.split("\t")[:2]
        assert len({text for text, _ in found}) == len(found) == (1 if number == 2 else 3)
