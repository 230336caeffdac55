import re
import shutil

import pytest

from tests.helpers import ROOT, number_pairs, write_tsv

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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
    for path, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor
