"""What is imported and what pyproject.toml declares agree, and no required library is under the GPL."""

import ast
import re
import sys
import tomllib
from importlib.metadata import distribution, packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.helpers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def imported(folder):
    """The distributions whose modules the folder's code imports."""
    modules, owners = set(), packages_distributions()
    for path in (path for path in (ROOT / folder).rglob("*.py") if "released" not in path.relative_to(ROOT).parts):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.split(".")[0])
    modules -= {*sys.stdlib_module_names, "hf_rnnsearch", "scripts", "tests"}
    return {canonicalize_name(owners.get(module, [module])[0]) for module in modules}


def test_imports_and_declared_dependencies_agree():
    extras = {extra: names(lines) for extra, lines in PROJECT["optional-dependencies"].items()}
    required, development, used = names(PROJECT["dependencies"]), extras.pop("dev"), imported("hf_rnnsearch")
    assert used - required.union(*extras.values()) == set(), "imported, and not declared"
    assert required - used == set(), "required, and never imported"
    assert imported("tests") - required - development == set(), "imported by the tests, and not declared"


def test_nothing_that_an_install_brings_is_under_the_gpl():
    waiting, licences = list(map(Requirement, PROJECT["dependencies"])), {}
    while waiting:
        wanted = waiting.pop()
        if (key := (canonicalize_name(wanted.name), *sorted(wanted.extras))) in licences:
            continue
        found = distribution(wanted.name)
        stated = [found.metadata.get(name, "")[:100] for name in ("License-Expression", "License")]
        licences[key] = " ".join([*stated, *found.metadata.get_all("Classifier", [])])
        for needed in map(Requirement, found.requires or ()):
            if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras)):
                waiting.append(needed)
    assert ("certifi",) in licences  # which is required only through others
    assert [key for key, text in licences.items() if re.search("GPL|General Public", text)] == []
