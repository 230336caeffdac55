"""Random documents, judged by other parsers: copying changes nothing, and scrambling changes only the text."""

import random
import re
import shutil
import subprocess
from collections import Counter
from itertools import groupby

import cmarkgfm
import html5lib
import polib
import pytest
import webvtt
from lxml import etree

from hf_rnnsearch import translate_document
from hf_rnnsearch.text.marks import INLINE_TAG
from tests.documents.test_formats import FRENCH, XLIFF_1, XLIFF_2
from tests.documents.translators import rewriting, translator_with, without_notes

FORMATS = ["html", "markdown", "srt", "vtt", "wrapped", "xliff 1", "xliff 2", "po"]
WORDS = ["the", "red", "dog", "is", "here.", "Tom", "12", "é", "(again)", "open,", "yes!"]
HOSTILE = [*"<>&\"'\\*_`[]|#%{}$~!-+=:\n\r\t\x0b\u2028", "<b>", "</p>", "&amp;", "]]>", "-->", "{{ a }}", "<!--", "1."]
HOSTILE += ["\n\n", "```", "---", "[a](b)", "%s", "\\N", "<00:01.500>", "{\\an8}", "$$", "    "]
PAIRS = {
    "html": [
        ("<b>", "</b>"),
        ("<span title='the dog'>", "</span>"),
        ("<a href=x><i>", "</i></a>"),
        ("<x-y>", "</x-y>"),
    ],
    "xliff 1": [("<g id='1'>", "</g>"), ("<bpt id='2'>&lt;b></bpt>", "<ept id='2'>&lt;/b></ept>")],
    "xliff 2": [("<pc id='1'>", "</pc>"), ("<sc id='2'/>", "<ec startRef='2'/>")],
    "markdown": [("**", "**"), ("_", "_"), ("[", "](a_b.md)"), ("~~", "~~")],
    "srt": [("<i>", "</i>")],
    "vtt": [("<c.red>", "</c>")],
}
LONE = {
    "html": ["<br>", "<code>a</code>", "&lt;i&gt;", "&amp;", "<img src=a alt='a dog'>", "{{ n }}", "{% if n %}"],
    "xliff 1": ["<x id='3'/>", "&lt;", "&amp;"],
    "xliff 2": ["<ph id='3'/>", "&lt;", "<cp hex='0001'/>"],
    "markdown": ["`a`", "```b```", "\\*", "![the dog](a.png)", "&lt;b>", "http://a.org/b_c", "<br>", "{{ n }}"],
    "po": ["%s", "%d", "%%", "\\n", '\\"'],
    "srt": ["\\N"],
    "vtt": ["&amp;", "<00:00:01.200>"],
}
BLOCKS = {
    "html": ["<p>{}\n{}</p>", "<ul><li>{}<li>{}</ul>", "<table><tr><td>{}<td>{}</table>", "<h1>{}</h1><!-- {} -->"],
    "xliff 1": ["<trans-unit id='{2}'><source>{0}</source><note>a</note></trans-unit>"],
    "xliff 2": ["<segment><source>{}</source></segment><ignorable><source/></ignorable>"],
    "markdown": ["{}\n{}", "# {}", "> - {}\n>   {}", "|{}|\n|-|\n|{}|", "{}\n===", "1. {}\n2. {}", "~~~\n{}\n~~~"],
    "srt": ["{2}\n00:00:0{2},000 --> 00:00:0{2},900\n{0}\n{1}"],
    "vtt": ["00:00:0{2}.000 --> 00:00:0{2}.900 line:0\n{0}\n{1}", "00:00:0{2}.000 --> 00:00:0{2}.900\n<v Tom>{0}"],
    "po": ['#, c-format\nmsgctxt "{2}"\nmsgid "{0}"\nmsgstr ""'],
    "wrapped": ["  {}\n  {}", "- {}\n  {}", "> {}\n> {}", "    dog = {2}\n    cat(dog)"],
}
FRAMES = {
    "xliff 1": XLIFF_1,
    "xliff 2": XLIFF_2.format(' trgLang="fr"', "{}"),
    "po": FRENCH + "{}",
    "vtt": "WEBVTT\n\n{}",
}


def sentence(rng, format, pairs):
    parts = [rng.choice(WORDS[:4])]
    for _ in range(rng.randrange(6)):
        if pairs and rng.random() < 0.3:
            pair = rng.choice(pairs)
            parts.append(sentence(rng, format, [other for other in pairs if other != pair]).join(pair))
        else:
            parts.append(rng.choice(WORDS + LONE.get(format, [])))
    return " ".join([*parts, rng.choice(WORDS[:5])])


def documents(format, count):
    rng = random.Random(format)
    for _ in range(count):
        texts = ([sentence(rng, format, PAIRS.get(format, [])) for _ in range(2)] for _ in range(6))
        blocks = (rng.choice(BLOCKS[format]).format(*two, number) + "\n\n" for number, two in enumerate(texts, 1))
        yield FRAMES.get(format, "{}").format("".join(blocks))


def scrambling(seed):
    """Shuffles the words, now and then the tags with them, and adds characters that mean something in some format."""
    rng = random.Random(seed)

    def scrambled(text):
        parts = [match[0] for match in re.finditer(r"<[^<>]*\ufdec[^<>]*>|%.|[^\s<]+", text)]
        moves_tags = rng.random() < 0.2
        places = [n for n, part in enumerate(parts) if moves_tags or not (INLINE_TAG.match(part) or "%" in part)]
        for place, part in zip(places, rng.sample([parts[n] for n in places], len(places)), strict=True):
            parts[place] = part
        for _ in range(rng.randrange(3)):
            parts.insert(rng.choice([0, len(parts), rng.randrange(len(parts))]), rng.choice(HOSTILE))
        return "".join(part + rng.choice(["", " ", " "]) for part in parts).strip(" ")

    return rewriting(scrambled)


def shape(element):
    """Its name, addresses and code, whether it has content, and the same of its children. Inline ones may move."""
    inline = {"a", "b", "br", "code", "del", "s", "em", "i", "img", "span", "strong", "x-y"}
    children = []
    for is_inline, run in groupby(element, lambda child: child.tag in inline):
        shapes = list(map(shape, run))
        children += sorted(shapes) if is_inline else shapes
    text = element.text if element.tag == "code" else bool("".join(element.itertext()).strip())
    name = "s" if element.tag == "del" else element.tag
    return f"({name} {element.get('href')} {element.get('src')} {text} {' '.join(children)})"


def structure(text, format):
    if format in ("srt", "vtt"):
        cues = webvtt.from_string(text) if format == "vtt" else webvtt.srt.parse(text.splitlines())
        assert all(cue.raw_text.count("<i>") == cue.raw_text.count("</i>") for cue in cues)
        kept = r"<v Tom>|<[\d:.]+>|\\N|\{\\"
        return [(cue.start, cue.end, bool(cue.text.strip()), re.findall(kept, cue.raw_text)) for cue in cues]
    if format == "wrapped":
        return [
            re.findall(r"(?m)\A *(?:> )?(?:- )?|^- |^    .*", block.replace("\n>", "\n"))
            for block in text.split("\n\n")
        ]
    if format == "po":
        return [(entry.msgctxt, entry.msgid) for entry in polib.pofile(text.replace("\u2028", "").replace("\x0b", ""))]
    if format.startswith("xliff"):
        root = etree.fromstring(text)
        for target in list(root.iter("target")):
            sides = target, target.getprevious()
            first, second = (Counter((e.tag, *e.values()) for e in side.iterdescendants()) for side in sides)
            assert first == second
            target.getparent().remove(target)
        return [(element.tag, element.get("id"), element.text) for element in root.iter()]
    templates = Counter(re.findall(r"\{[{%] [^{}]* [%}]\}", text.replace("\\{{ a", "")))
    if format == "markdown":
        unsafe = cmarkgfm.Options.CMARK_OPT_UNSAFE
        text = cmarkgfm.markdown_to_html_with_extensions(text, unsafe, ["table", "strikethrough"])
    return shape(html5lib.parse(text, namespaceHTMLElements=False)), templates


@pytest.mark.parametrize("format", FORMATS)
def test_copying_gives_the_same_document(format):
    translator = translator_with(None)
    for text in documents(format, 10):
        written = without_notes(translate_document(translator, text, format.split()[0]))
        if format.startswith("xliff"):
            written, copies = re.subn(r"(<source>(.*?)</source>)<target[^>]*>\2</target>", r"\1", written)
            written = re.sub("<segment [^>]*>", "<segment>", written)
            assert copies == 6
        elif format == "po":
            assert all(entry.fuzzy and entry.msgstr == entry.msgid for entry in polib.pofile(written))
            written = re.sub(r'(?m)^(msgid ".+"\nmsgstr )(".*"\n)+', r'\1""\n', written.replace("fuzzy, ", ""))
        assert written == text


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("translator", "count"), [(scrambling, 40), (lambda seed: translator_with(seed=seed), 8)])
def test_no_translation_changes_the_structure(format, translator, count):
    changed = 0
    for seed, text in enumerate(documents(format, count)):
        written = translate_document(translator(seed), text, format.split()[0])
        changed += written != text
        assert structure(without_notes(written), format) == structure(text, format), (text, written)
        if format == "po" and shutil.which("msgfmt"):
            command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
            done = subprocess.run(command, input=written.encode(), capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
    assert changed > count / 2
