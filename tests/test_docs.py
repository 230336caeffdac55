import inspect
import re
import shutil

import pytest

import hf_rnnsearch
from hf_rnnsearch.cli.main import _COMMANDS
from tests.helpers import ROOT, number_pairs, write_tsv

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "model_cards" / "general-en-fr.md"]


def snippets(page):
    return re.findall(r"(?s)```python\n(.*?)```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", list(filter(snippets, PAGES)), ids=lambda page: page.name)
def test_python_snippets_run(page, trained, tmp_path, monkeypatch, capsys):
    shutil.copytree(trained, tmp_path / "runs" / "en-fr")
    write_tsv(tmp_path / "pairs.tsv", number_pairs(5))
    monkeypatch.chdir(tmp_path)
    for snippet in snippets(page):
        exec(snippet, {})
        assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!https:)([^#)"]*)#?([^)"]*)', page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor


@pytest.mark.parametrize("name", _COMMANDS)
def test_the_command_reference_has_every_flag(command, name):
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    sections = dict(re.findall(r"(?ms)^## ([^\n]+)\n(.*?)(?=^## |\Z)", page))
    section = sections[name]
    section += "".join(text for title, text in sections.items() if f"(#{title.lower().replace(' ', '-')})" in section)
    flags = set(re.findall(r"(?m)^  (--\w+)", command(name, "--help")[1]))
    assert flags
    assert flags <= set(re.findall(r"--\w+", section))
    assert set(re.findall(r"--\w+", "".join(re.findall(r"(?m)^\|[^|]*", section)))) <= flags


def arguments(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values() if p.name != "self"]


@pytest.mark.parametrize("name", hf_rnnsearch.__all__)
def test_the_python_reference_has_every_public_name_and_its_arguments(name):
    page, thing = (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), getattr(hf_rnnsearch, name)
    written = re.search(rf"(?m)^\| `{name}(?:\((.*?)\))?`", page)
    assert written
    if inspect.isfunction(thing) or written[1]:
        assert arguments(eval(f"lambda {written[1]}: None")) == arguments(thing)


def test_the_python_reference_has_the_arguments_of_each_method():
    rows = re.findall(r"(?m)^\| `(\w+)\.(\w+)\((.*?)\)`", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"))
    assert rows
    for owner, method, written in rows:
        real = getattr(getattr(hf_rnnsearch, owner[0].upper() + owner[1:]), method)
        assert arguments(eval(f"lambda {written}: None")) == arguments(real)
