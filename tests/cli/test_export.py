import re
import shutil
import subprocess

import pytest

from hf_rnnsearch import Translator, bundled_model, export_model
from tests.helpers import ROOT, run_python

TEXT = '  - "Hello, {name}. It costs $19.99." 👍\n\nWHERE IS <b>THE STATION</b>?\nMr. Okonkwo lives in Łódź.\n'
# Runs translate.py where nothing can be imported but the standard library, the folder and its requirements.
ALONE = """import runpy, sys
allowed = {*sys.stdlib_module_names, "rnnsearch_runtime", *(line.split(">")[0] for line in open("requirements.txt"))}
class Only:
    def find_spec(name, *_):
        if name.split(".")[0] not in allowed and not name.startswith("_"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Only)
runpy.run_path("translate.py", run_name="__main__")"""


@pytest.mark.parametrize("flags", [[], ["--precision", "fp32", "--num_beams", 1, "--no_protect", "--no_split"]])
def test_the_folder_gives_the_commands_output_by_itself(command, tmp_path, flags):
    assert command("export", "--output_dir", tmp_path / "out", *flags)[:2] == (0, "")
    status, expected, _ = command("translate", *flags, text=TEXT)
    assert (status, expected.count("\n")) == (0, 4)
    assert run_python("-c", ALONE, cwd=tmp_path / "out", text=TEXT.encode()) == expected
    assert "CC BY" in (tmp_path / "out" / "MODEL_CARD.md").read_text(encoding="utf-8")


def test_each_requirement_has_an_upper_bound_and_the_packages_lower_one(trained, tmp_path):
    export_model(trained, tmp_path)
    ours = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    for line in (tmp_path / "requirements.txt").read_text().splitlines():
        name, lowest = re.fullmatch(r"(\w+)(>=[\d.]+),<[\d.]+", line).groups()
        assert re.search(rf"\b{name}\S*{lowest}\b", ours), line


def test_it_overwrites_nothing_and_leaves_nothing_when_it_refuses(command, trained, tmp_path):
    (tmp_path / "notes.txt").touch()
    assert "not an empty folder" in command("export", "--model", trained, "--output_dir", tmp_path)[2]
    assert "no model folder" in command("export", "--model", "absent", "--output_dir", tmp_path / "out")[2]
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_node_finds_the_same_tokens(tmp_path, precision):
    example = ROOT / "examples" / "node"
    if not shutil.which("node") or not (example / "node_modules").exists():
        pytest.skip("needs Node, and `npm install` in examples/node")
    export_model(bundled_model(), tmp_path, precision=precision)
    translator = Translator.from_pretrained(bundled_model(), precision=precision)
    texts = "Where is your cat?", "I bought a red car yesterday.", "She never drinks coffee in the morning."
    sources = [translator.text_layer.source.encode(text).ids for text in texts]
    lines = "".join(" ".join(map(str, ids)) + "\n" for ids in sources)
    done = subprocess.run(["node", example / "search.mjs", tmp_path], input=lines, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    found = [list(map(int, line.split())) for line in done.stdout.splitlines()]
    assert found == [best.ids for (best,) in translator.backend.search(sources, False)]
