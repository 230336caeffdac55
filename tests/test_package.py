import ast
import inspect
import re
import shutil
import sys
import zipfile
from importlib.util import resolve_name

import pytest
from transformers.utils import import_utils

import hf_rnnsearch
from tests.helpers import ROOT, run_python

PACKAGE = ROOT / "hf_rnnsearch"
# A part may import only from itself and from those of a lower level. A new part must be given one.
LEVELS = {
    "text": -1,
    "model": 0,
    "runtime": 0,
    **dict.fromkeys(["bundled", "fast_paths", "hardware", "origins", "started"], 1),
    **dict.fromkeys(["compiling", "data", "engines"], 2),
    "translation": 3,
    **dict.fromkeys(["alignment", "documents", "evaluation"], 4),
    **dict.fromkeys(["curation", "server", "views"], 5),
    "publishing": 6,
    "training": 7,
    **dict.fromkeys(["cli", "registration"], 8),
    **dict.fromkeys(["__init__", "__main__"], 9),
}
# What the parts that are saved with a model may import. `sentencex` is used only where it is installed.
LIBRARIES = {"model": {"torch", "transformers", "tokenizers"}, "text": {"numpy", "regex", "tokenizers", "sentencex"}}
# What an exported folder's `requirements.txt` installs.
EXPORTED = {*re.findall(r"(?m)^\w+", (PACKAGE / "publishing" / "exported" / "requirements.txt").read_text())}


def wrong_imports(path, code):
    """`path` is within the package."""
    part, package = path.removesuffix(".py").split("/")[0], ".".join(["hf_rnnsearch", *path.split("/")[:-1]])
    for node in (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Import | ast.ImportFrom)):
        relative = getattr(node, "level", 0)
        base = f"{resolve_name('.' * relative + (node.module or ''), package)}." if hasattr(node, "module") else ""
        for name in (base + alias.name for alias in node.names):
            top, other, *_ = [*name.split("."), "__init__"]
            if top != "hf_rnnsearch":
                libraries = (LIBRARIES | {"runtime": EXPORTED}).get(part)
                allowed = libraries is None or top in {*libraries, *sys.stdlib_module_names}
            elif part in LIBRARIES:  # the one form that Transformers follows when it copies the code
                allowed = (relative == 1 and node.module) or (path, other) == ("model/text_layer.py", "text")
            else:
                allowed = other == part or LEVELS.get(other, LEVELS["__init__"]) < LEVELS[part]
            if not allowed:
                yield f"{path}, line {node.lineno}: {name}"


def test_imports_point_one_way():
    files = {path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    assert {path.removesuffix(".py").split("/")[0] for path in files} == set(LEVELS)
    assert [wrong for path, code in files.items() for wrong in wrong_imports(path, code)] == []


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("data/a.py", "from ..engines.loading import load_model"),
        ("views/a.py", "def f():\n  from .. import training"),
        ("views/a.py", "from .. import train"),
        ("views/a.py", "import os, hf_rnnsearch.cli.main"),
        ("views/a.py", "import hf_rnnsearch"),
        ("views/more/a.py", "from ...cli import main"),
        ("runtime/a.py", "from ..data.corpus import read_corpus"),
        ("runtime/a.py", "import safetensors"),
        ("model/a.py", "from ..runtime.errors import InputError"),
        ("model/a.py", "from hf_rnnsearch.model.cells import CELLS"),
        ("model/a.py", "import torch, numpy"),
        ("model/a.py", "from ..text import TextLayer"),
        ("text/a.py", "import torch"),
    ],
)
def test_every_form_of_wrong_import_is_found(path, code):
    assert len(list(wrong_imports(path, code))) == 1


def test_no_part_uses_a_private_member_of_another():
    trees = [(path.relative_to(PACKAGE).parts[0], ast.parse(path.read_bytes())) for path in PACKAGE.rglob("*.py")]
    defined, used = set(), set()
    for part, node in ((part, node) for part, tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add((part, node.name))
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            defined.add((part, getattr(node, "attr", None) or node.id))
        elif isinstance(node, ast.Attribute | ast.alias):
            used.add((part, getattr(node, "attr", None) or node.name))
    private = {name for _, name in defined if re.fullmatch(r"_[^_]\w*", name)} - {"_fields"}  # a named tuple has it
    assert {(part, name) for part, name in used - defined if name in private} == set()


def test_the_saved_parts_fit_in_one_folder():
    model, text = ({path.name for path in (PACKAGE / part).glob("*.py")} for part in LIBRARIES)
    assert model & text == {"__init__.py"}
    assert not {name.removesuffix(".py") for name in model | text} & sys.stdlib_module_names


def test_no_saved_file_hides_a_library_that_transformers_looks_for():
    """A program that runs in a model's folder has that folder on its path."""
    sought = re.findall(r'_is_package_available\(\s*"(\w+)"', inspect.getsource(import_utils))
    assert "kernels" in sought
    assert not {path.stem for part in LIBRARIES for path in (PACKAGE / part).glob("*.py")} & set(sought)


def test_a_wheel_holds_every_file_of_the_package(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    files = {path.relative_to(tmp_path).as_posix() for path in copy.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    run_python("-c", "from setuptools.build_meta import build_wheel; build_wheel('dist')", cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files


def test_every_public_name_exists():
    assert set(hf_rnnsearch.__all__) <= set(dir(hf_rnnsearch))
    assert [getattr(hf_rnnsearch, name).__name__ for name in hf_rnnsearch.__all__] == hf_rnnsearch.__all__


def test_importing_changes_no_numeric_setting():
    probe = "print(torch.get_num_threads(), (torch.tensor(1e-40) * 1).item() > 0, torch.rand(1).item())"
    program = f"import torch; torch.manual_seed(0); {probe}; torch.manual_seed(0); from hf_rnnsearch import *; {probe}"
    before, after = run_python("-c", program).splitlines()
    assert before == after
