"""Random documents, judged by other parsers: a copying engine changes nothing, and a babbling one only text."""

import random
import re
import shutil
import subprocess
from collections import Counter

import pytest
from lxml import etree, html
from markdown_it import MarkdownIt

from hf_rnnsearch import translate_document
from tests.documents.test_formats import FRENCH, XLIFF_1
from tests.documents.translators import translator_with

WORDS = ["the", "red", "dog", "is", "here.", "Tom", "12", "é", "(again)", "open,", "yes!"]
PAIRS = {
    "html": [("<b>", "</b>"), ("<span title='the dog'>", "</span>")],
    "xliff": [("<g id='1'>", "</g>"), ("<bpt id='2'>&lt;b></bpt>", "<ept id='2'>&lt;/b></ept>")],
    "markdown": [("**", "**"), ("_", "_"), ("[", "](a_b.md)")],
    "srt": [("<i>", "</i>")],
}
LONE = {
    "html": ["<br>", "<code>a</code>", "&lt;i&gt;", "&amp;", "<img src=a>"],
    "xliff": ["<x id='3'/>", "&lt;", "&amp;"],
    "markdown": ["`a`", "\\*", "![the dog](a.png)", "&lt;b>", "http://a.org/b_c"],
    "po": ["%s", "%d", "%%", "\\n", '\\"'],
}


def sentence(rng, format, pairs=None):
    pairs, parts = PAIRS.get(format, []) if pairs is None else pairs, [rng.choice(WORDS[:4])]
    for _ in range(rng.randrange(6)):
        if pairs and rng.random() < 0.3:
            pair = rng.choice(pairs)
            parts.append(sentence(rng, format, [other for other in pairs if other != pair]).join(pair))
        else:
            parts.append(rng.choice(WORDS + LONE.get(format, [])))
    return " ".join([*parts, rng.choice(WORDS[:5])])


def document(seed, format):
    rng = random.Random(seed)
    blocks = {
        "html": ["<p>{}\n{}</p>", "<ul><li>{}<li>{}</ul>"],
        "xliff": ["<trans-unit><source>{}</source><note>{}</note></trans-unit>"],
        "markdown": ["{}\n{}", "# {}", "> - {}\n>   {}", "|{}|\n|-|\n|{}|"],
        "srt": ["1\n00:00:01,000 --> 00:00:02,000\n{}\n{}"],
        "po": ['#, c-format\nmsgctxt "{2}"\nmsgid "{0}"\nmsgstr ""'],
        "wrapped": ["  {}\n  {}", "- {}\n  {}"],
    }[format]
    text = "".join(
        rng.choice(blocks).format(sentence(rng, format), sentence(rng, format), n) + "\n\n" for n in range(6)
    )
    return {"xliff": XLIFF_1.format(text), "po": FRENCH + text}.get(format, text)


def elements(root):
    return Counter((each.tag, each.get("href"), each.get("src"), each.get("id")) for each in root.iter())


def structure(text, format):
    if format == "srt":
        assert text.count("<i>") == text.count("</i>")
        return [block.split("\n")[:2] for block in text.strip().split("\n\n") if block.split("\n")[2].strip()]
    return elements(html.fromstring(MarkdownIt().enable("table").render(text) if format == "markdown" else text))


@pytest.mark.parametrize("format", ["html", "markdown", "srt", "wrapped", "xliff", "po"])
def test_a_copying_engine_gives_an_equivalent_document(format):
    translator = translator_with(None)
    for text in (document(seed, format) for seed in range(15)):
        written = translate_document(translator, text, format)
        if format == "xliff":
            written, copies = re.subn(r"(<source>(.*)</source>)<target [^>]*>\2</target>", r"\1", written)
            assert copies == 6
        elif format == "po":
            written = re.sub(r'"\n"(?!.*: )', "", written.replace("fuzzy, ", ""))
            written, copies = re.subn(r'(?m)^(msgid (".+"))\nmsgstr \2', r'\1\nmsgstr ""', written)
            assert copies == 6
        assert written == text


@pytest.mark.parametrize("format", ["html", "markdown", "srt", "xliff"])
def test_no_output_of_the_network_changes_the_structure(format):
    translator = translator_with(seed=1)
    for text in (document(seed, format) for seed in range(30)):
        written = translate_document(translator, text, format)
        assert written != text
        if format != "xliff":
            assert structure(written, format) == structure(text, format)
            continue
        for target in etree.fromstring(written).iter("target"):
            assert [*(elements(target) - elements(target.getprevious()))] == [("target", None, None, None)]
            assert len(elements(target.getprevious()) - elements(target)) == 1


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
def test_msgfmt_accepts_whatever_the_network_writes():
    translator = translator_with(seed=2)
    for text in (document(seed, "po") for seed in range(20)):
        written = translate_document(translator, text, "po")
        assert "fuzzy" in written
        done = subprocess.run(
            ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"], input=written.encode(), capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
