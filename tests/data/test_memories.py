"""TMX, XLIFF and PO as translation tools write them."""

import gettext
import shutil
import subprocess

import pytest

from hf_rnnsearch import InputError, inspect_corpus
from hf_rnnsearch.data.markup import elements

NAMESPACES = (
    'xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff"'
)


def xliff_1(*units, header="", languages='source-language="en" target-language="fr"'):
    return (
        f"<xliff {NAMESPACES}><file {languages}><header>{header}</header><body>{''.join(units)}</body></file></xliff>"
    )


def xliff_2(unit):
    frame = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="fr"><file>%s</file></xliff>'
    return frame % f"<unit>{unit}</unit>"


def tmx(source, target, notes=""):
    sides = f'<tuv xml:lang="en"><seg>{source}</seg></tuv><tuv xml:lang="fr"><seg>{target}</seg></tuv>'
    return f"<tmx><body><tu>{notes}{sides}</tu></body></tmx>"


def unit(source, target, attributes="", state="", more=""):
    return f"<trans-unit {attributes}><source>{source}</source>{more}<target {state}>{target}</target></trans-unit>"


def segments(**texts):
    return " ".join(f'<mrk mtype="seg" mid="{name}">{text}</mrk>' for name, text in texts.items())


def dropped(corpus):
    return {why: len(lines) for why, lines in inspect_corpus(corpus).dropped.items()}


def test_each_segment_is_a_pair_with_its_own_state(read):
    states = '<sdl:seg id="a" conf="Translated"/><sdl:seg id="b" conf="ApprovedSignOff"/><sdl:seg id="c"/>'
    states += '<sdl:seg id="d" conf="Draft"/><sdl:seg id="e" conf="RejectedTranslation"/><sdl:seg id="f"/>'
    source = segments(a="One.", b="Two.", c="Three.", d="Four.", e="Five.", f="Six.")
    target = f"<g>{segments(b='Deux.', a='Un.')}</g>{segments(c='', d='Quart.', e='Sept.', f='Six.')}"
    more = f"<seg-source>{source}</seg-source><sdl:seg-defs>{states}</sdl:seg-defs>"
    corpus = read("a.sdlxliff", xliff_1(unit("All of it.", target, more=more)))
    assert list(corpus) == [("One.", "Un."), ("Two.", "Deux.")]
    assert dropped(corpus) == {"untranslated": 2, "fuzzy": 1, "rejected": 1}


def test_segments_that_only_one_side_names_or_has(read):
    more, target = f"<seg-source>{segments(a='One.', b='Two.')}</seg-source>", segments(x="Un.", y="Deux.")
    assert list(read("a.xlf", xliff_1(unit("", target, more=more)))) == [("One.", "Un."), ("Two.", "Deux.")]
    assert dropped(read("a.xlf", xliff_1(unit("One. Two.", segments(a="Un.", b=""))))) == {"partly translated": 1}


def test_a_target_with_no_segments_is_paired_whole(read):
    more = f"<seg-source>{segments(a='One.', b='Two.')}</seg-source>"
    assert list(read("a.xlf", xliff_1(unit("One. Two.", "Un, deux.", more=more)))) == [("One. Two.", "Un, deux.")]


@pytest.mark.parametrize(
    ("gone", "new"),
    [
        ('mtype="x-sdl-deleted"', 'mtype="x-sdl-added"'),
        ('mtype="x-sdl-feedback-deleted"', 'mtype="x-sdl-feedback-added"'),
        ('mtype="x-mq-tc" mq:tctype="del"', 'mtype="x-mq-tc" mq:tctype="ins"'),
    ],
)
def test_tracked_changes_are_accepted(read, gone, new):
    target = f"Un <mrk {gone}><g>chien</g></mrk><mrk {new}>chat</mrk> noir"
    assert list(read("a.xlf", xliff_1(unit("A black cat", target)))) == [("A black cat", "Un chat noir")]


@pytest.mark.parametrize(
    ("attributes", "state", "why"),
    [
        ("", 'state="translated" state-qualifier="rejected-spelling"', "rejected"),
        ("", 'state="x-rejected"', "rejected"),
        ("", 'state-qualifier="mt-suggestion"', "fuzzy"),
        ('mq:status="NotStarted"', "", "untranslated"),
        ('mq:status="MachineTranslated"', "", "fuzzy"),
        ('mq:status="Rejected"', "", "rejected"),
        ('restype="x-gettext-domain-header" approved="yes"', "", "a header"),
        ("", 'equiv-trans="no"', "marked as no translation of its source"),
        ("", 'xml:lang="de"', "in other languages"),
    ],
)
def test_a_unit_that_is_no_finished_pair_is_listed(read, attributes, state, why):
    good = unit("cat", "chat", 'mq:status="ManuallyConfirmed"', 'xml:lang="fr-CA"')
    corpus = read("a.xlf", xliff_1(unit("a", "b", attributes, state), good))
    assert (list(corpus), dropped(corpus)) == ([("cat", "chat")], {why: 1})


def test_the_language_of_a_target_is_refused_by_name(read):
    units = unit("cat", "Katze", state='xml:lang="de"'), "<trans-unit><source>dog</source></trans-unit>"
    with pytest.raises(InputError, match="holds en to de, not en to fr"):
        list(read("a.xlf", xliff_1(*units, languages='source-language="en"')))


@pytest.mark.parametrize(
    ("code", "between"),
    [
        ('<x ctype="lb"/>', " "),
        ('<x equiv-text="&#10;"/>', " "),
        ('<x equiv-text="&lt;br/>"/><x ctype="pb"/>', " "),
        ('<x ctype="lb"/> ', " "),
        ('<ph>&lt;mq:ch val="&#9;" /></ph>', " "),
        ("<ph>&lt;w:br/></ph>", " "),
        ('<x id="7"/>', " "),
        ('<x id="8"/>', ""),
        ('<x equiv-text="-"/>', "-"),
        ('<ph equiv="LINE_BREAK"/>', " "),
        ('<ph equiv="INTERPOLATION"/><x equiv-text="{{ a }}"/>', ""),
        ('<ph>&lt;mq:ch val="&amp;amp;" /></ph>', "&"),
        ('<g ctype="x-html-li">and</g>', " and "),
        ('<x equiv-text="&lt;b>"/>', ""),
        ("<bpt>&lt;b></bpt><ept>&lt;/b></ept>", ""),
    ],
)
def test_a_code_parts_words_only_if_its_original_does(read, code, between):
    tags = '<tag id="7"><ph>&lt;br/></ph></tag><tag id="8"><ph>&lt;bookmark/></ph></tag>'
    content = xliff_1(unit(f"up{code}down", "x"), header=f"<sdl:tag-defs>{tags}</sdl:tag-defs>")
    assert list(read("a.xlf", content)) == [(f"up{between}down", "x")]


def test_breaks_in_tmx_and_xliff_2(read):
    assert list(read("a.tmx", tmx('a<ph type="lb"/>b', r"c<ut>\line </ut>d"))) == [("a b", "c d")]
    sides = '<source>a<ph subType="xlf:lb"/>b<cp hex="0009"/>c</source><target>d<ph dataRef="n"/>e</target>'
    content = xliff_2(f'<originalData><data id="n">&lt;br></data></originalData><segment>{sides}</segment>')
    assert list(read("a.xlf", content)) == [("a b\tc", "d e")]
    with pytest.raises(InputError, match="line 1: hex='zz'"):
        list(read("a.xlf", content.replace("0009", "zz")))


def test_order_moves_a_target_and_does_not_pair_it_anew(read):
    parts = [("One.", 2, "Un."), ("Two.", 1, "Deux.")]
    content = "".join(f'<segment><source>{s}</source><target order="{n}">{t}</target></segment>' for s, n, t in parts)
    assert list(read("a.xlf", xliff_2(content))) == [("One.", "Un."), ("Two.", "Deux.")]


def test_a_large_embedded_original_is_passed_over(read):
    content = xliff_1(unit("a", "b"), header=f"<internal-file>{'A' * 11_000_000}</internal-file>")
    assert list(read("a.sdlxliff", content)) == [("a", "b")]


def test_units_and_the_groups_around_them_are_freed(tmp_path):
    (tmp_path / "a.xlf").write_text(f"<xliff><file>{'<group><unit><segment/></unit></group>' * 9000}</file></xliff>")
    for element in elements(tmp_path / "a.xlf", "unit"):
        root = element.getroottree().getroot()
    assert len(list(root.iter())) < 9


@pytest.mark.parametrize("tag", ["fr-FR-1694acad", "fr-CA-x-legal", "fr-1990", "fr-Latn-CH-u-co-trad"])
def test_a_variant_of_a_language_is_that_language(read, tag):
    assert list(read("a.tmx", tmx("a", "b").replace('"fr"', f'"{tag}"'))) == [("a", "b")]


def test_drafts_and_further_wordings_in_tmx_are_listed(read):
    assert dropped(read("a.tmx", tmx("a", "b", '<prop type="x-ConfirmationLevel">Draft</prop>'))) == {"fuzzy": 1}
    twice = tmx("a", "b", '<tuv xml:lang="fr"><seg>c</seg></tuv>')
    assert dropped(read("a.tmx", twice)) == {"a further wording in one unit": 1}


@pytest.mark.parametrize(
    ("content_type", "written"),
    [
        ("text/plain; charset=UTF-8", rb'"\303\251t\303" "\251\x21"'.replace(b'" "', b'"\n"')),
        ("text/plain;charset=ISO-8859-1", b'"\xe9t\\351!"'),
        ("text/plain;  charset=cp1252", rb'"\xe9t\351\41"'),
    ],
)
def test_po_escapes_are_bytes_of_the_declared_charset(read, tmp_path, content_type, written):
    content = f'msgid ""\nmsgstr "Content-Type: {content_type}\\n"\n\nmsgid "a\\vb\\\\n\\"\\a"\nmsgstr '.encode()
    assert list(read("a.po", content + written + b"\n")) == [('a\vb\\n"\a', "été!")]
    if shutil.which("msgfmt"):
        subprocess.run(["msgfmt", "a.po", "-o", "a.mo"], cwd=tmp_path, check=True)
        with (tmp_path / "a.mo").open("rb") as compiled:
            assert gettext.GNUTranslations(compiled).gettext('a\vb\\n"\a') == "été!"
