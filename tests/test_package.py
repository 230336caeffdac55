import ast
import sys

import pytest

import hf_rnnsearch
from tests.helpers import ROOT, run_python

# A folder may import only from those of a lower level, and `model` only from itself.
LEVELS = {"model": 0, "data": 1, "translation": 1, "alignment": 2, "evaluation": 2, "views": 3, "training": 4, "cli": 5}


@pytest.mark.parametrize("folder", LEVELS)
def test_imports_point_one_way(folder):
    for path in (ROOT / "hf_rnnsearch" / folder).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == 2:
                assert folder != "model" and LEVELS.get(node.module.split(".")[0], -1) < LEVELS[folder], path
            elif folder == "model" and isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                name = (node.module if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")[0]
                assert name in {"torch", "transformers", "tokenizers", *sys.stdlib_module_names}, path


def test_every_public_name_exists():
    assert [getattr(hf_rnnsearch, name).__name__ for name in hf_rnnsearch.__all__] == hf_rnnsearch.__all__


def test_importing_changes_no_numeric_setting():
    probe = "print(torch.get_num_threads(), (torch.tensor(1e-40) * 1).item() > 0, torch.rand(1).item())"
    program = f"import torch; torch.manual_seed(0); {probe}; torch.manual_seed(0); from hf_rnnsearch import *; {probe}"
    before, after = run_python("-c", program).splitlines()
    assert before == after
