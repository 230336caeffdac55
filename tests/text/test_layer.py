"""What the network is shown, and what comes back, with engines whose outputs are known."""

import pickle
import random
import re
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from hf_rnnsearch import Notice, Translation, train_tokenizer
from hf_rnnsearch.text import Tally, TextLayer, splitting
from hf_rnnsearch.text.examples import mask_pair
from hf_rnnsearch.text.marks import ALL_SLOTS, SLOTS, readable
from hf_rnnsearch.text.spans import find_spans
from tests.helpers import ROOT
from tests.text.engines import NO_SLOTS, RULES, TEXT, Babbling, Scripted, layer_for, translate

(WORD_1, WORD_2, *_), (NUMBER_1, *_), (OPEN_1, OPEN_2, *_), (CLOSE_1, CLOSE_2, *_) = (
    SLOTS[role] for role in ("word", "number", "open", "close")
)
LAYER = layer_for()


def run(text, outputs=None, layer=LAYER):
    engine = Scripted(layer, outputs and (lambda _: outputs))
    translation = translate(layer, engine, text)
    return translation.text, [notice.kind for notice in translation.notices], list(map(readable, engine.given))


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("number", ["1,234.50", "$19.99", "7:45", "08/11", "-5", "+33 1 23 45", "1\u202f000", "½", "٣٤"]),
        ("url", ["https://a.org/b_(c)?d=1#e", "www.a.net/b-c", "a.example.com/b", "ftp://a/b", "HTTP://A.ORG"]),
        ("email", ["a.b+c@example.co.uk", "zoë@a.fr"]),
        ("placeholder", ["%s", "%-5.2f", "%lld", "%2$s", "%(a)s", "%@", "%1$@", "%#@n@", "%1", "%L2", "%n", "%NAME"]),
        ("placeholder", ["{}", "{0:>4}", "{a.b}", "{{a}}", "${a}", "%{a}", "$(A1)", "{n, plural, one {a} other {b}}"]),
        ("placeholder", ["%'d", "%I64d", "%2$*1$d", "%(user name)s", "%username", "{ $count }"]),
        ("number", ["70kg", "1.5km", "5pm", "20°C", "90km/h"]),
        ("number", ["5€", "5\u00a0€"]),
        ("tag", ["<b>", "</b>", "<br />", '<a href="a>b" c>', "<0>", "<!-- a -->", '<g id="1">']),
        ("entity", ["&amp;", "&#8212;", "&#x1F44D;"]),
        ("emoji", ["👍🏽", "👩‍👩‍👧", "🇫🇷", "1️⃣", "❤️"]),
        ("code", ["--all", "-v", "/usr/bin", "a_b", "notes.txt", "iPhone", "MP3", "`a b`", "@tom"]),
    ],
)
def test_a_span_is_found_whole(kind, texts):
    for text in texts:
        assert [(span.kind, span.text) for span in find_spans(f"See ({text}), or {text}.")] == [(kind, text)] * 2


def test_ordinary_text_has_no_spans():
    assert find_spans("Wait - it's a b, e.g. R&D and/or the U.S. at a.m.; well-known... % of it") == []
    assert find_spans("I don`t know what you can`t do") == []
    assert [span.text for span in find_spans("the { key and the } key")] == ["{", "}"]
    assert [span.text for span in find_spans("请访问www.a.com了解更多 in 2020 15 came")] == ["www.a.com", "2020", "15"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("WHERE IS THE STATION?", ["Where is the station?"]),
        ("I SAW TOM'S DOG ON MONDAY.", ["I saw Tom's dog on Monday."]),
        ("The Dog Is in the Garden", ["The dog is in the garden"]),
        ("The gar\u00adden\u00a0is\u202f Tom’s, “yes”.", ['The garden is Tom\'s, "yes".']),
        ("Sarah saw Nairobi at 7:45 on 3 days.", ["<word1> saw <word2> at <time1> on <number1> days."]),
        ("I saw Barack Obama.", ["I saw <word1>."]),
        ("I saw <b>the</b> 👍 dog.", ["I saw <open1> the<close1> dog."]),
        ('"I saw it. It is red. Open it."', ["I saw it.", "It is red.", "Open it."]),
        ("(I saw Mr. Tom. It is here.) Yes", ["I saw Mr. Tom.", "It is here.", "Yes"]),
        ('I saw, "Open it. Close it" here.', ["I saw,", "Open it.", "Close it", "here."]),
        ('"Open it!" is here.', ['"Open it!" is here.']),
        ("  - 1. <b>Open it.</b> 👍 Yes.\tRed\n\ndog", ["Open it.", "Yes.", "Red", "dog"]),
        ("<p>Red</p><p>dog<br>cat</p>", ["Red", "dog", "cat"]),
        (r"Red\ndog.\n\nOpen it", ["Red", "dog.", "Open it"]),
        ("We saw plan B\u00a0.", ["We saw plan <word1> ."]),
    ],
)
def test_the_network_sees_ordinary_sentences(text, shown):
    assert run(text)[2] == shown


@pytest.mark.parametrize("text", ["17", " 08/11 ", "www.example.net/red-car", "---", "\u200b", "%s: %d", "Kenya", "👍"])
def test_a_line_with_no_words_is_copied(text):
    assert run(text) == (text, [], [])


@pytest.mark.parametrize(
    "text",
    [
        "    - Close the door.\t\tOpen it.  Yes. ",
        "“The door is red.”\n\n(Open it.) 🍲",
        "I SAW %s AND https://a.org/b.",
        "I saw the VERY red dog.",
        '3) <a href="x">Open</a> the file, <i>Zed</i>!',
    ],
)
def test_layout_and_capitals_come_back(text):
    assert run(text)[:2] == (text, [])


def test_without_sentencex_titles_and_initials_still_end_no_sentence(monkeypatch):
    monkeypatch.setattr(splitting, "segment", None)
    assert run("I saw Mr. Tom. It is e.g. red! Yes.")[2] == ["I saw Mr. Tom.", "It is e.g. red!", "Yes."]


@pytest.mark.parametrize("split", [False, True])
def test_splitting_loses_nothing(split):
    layer, rng = layer_for(NO_SLOTS, "char", longest=5, split=split), random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("ab c.  !?,\n\u2028", k=rng.randint(1, 60)))
        assert "".join(run(text, layer=layer)[0].split()) == "".join(text.split())


def test_a_lone_space_between_sentences_follows_the_targets_script():
    assert splitting.is_unspaced("他说：“好。”") and not splitting.is_unspaced("你 好 。")
    assert run("red 中。dog")[0].endswith("。dog")


def test_a_phrase_gets_no_full_stop():
    assert run("the red dog", ["a dog."])[0] == "a dog"
    assert run("the red dog:", ["a dog."])[0] == "a dog:"
    assert [run("the dog...", [output])[0] for output in ("a dog.", "a dog", "a dog...")] == ["a dog..."] * 3
    assert run("the red dog.", ["a dog."])[0] == "a dog."
    assert run("the red dog", ["a dog."], layer_for(replace(RULES, stop="."))) == ("a dog", [], ["the red dog."])


@pytest.mark.parametrize(
    ("text", "outputs", "expected"),
    [
        ("I saw 12 dogs.", ["I saw dogs.", f"We saw {NUMBER_1} dogs."], "We saw 12 dogs."),
        ("I saw 12 dogs.", ["I saw dogs."], "I saw 12 dogs."),
        ("I saw 12 dogs.", [f"I saw {NUMBER_1} dogs {NUMBER_1}."], "I saw 12 dogs."),
        ("I saw 12 dogs.", [f"I saw {NUMBER_1} 7 dogs."], "I saw 12 dogs."),
        ("I saw dogs.", ["I saw 7 dogs."], "I saw dogs."),
        ("I gave %s to %@.", [f"I gave {WORD_2} to {WORD_1}."], "I gave %s to %@."),
        (
            "I <b>saw <i>it</i></b> here.",
            [f"I {OPEN_1} saw {OPEN_2} it{CLOSE_1}{CLOSE_2} here."],
            "I <b>saw <i>it</i></b> here.",
        ),
        ("I saw the <b>red</b> dog.", [f"I saw the {OPEN_1} red dog."], "I saw the <b>red</b> dog."),
        ("I saw it.", [f"I saw {WORD_1}.", "We saw it."], "We saw it."),
        ("I saw Zork here.", [f"I saw {WORD_1} Zork here."], "I saw Zork here."),
        ("I saw <b>12</b> dogs.", [f"I saw {NUMBER_1} {OPEN_1} dogs{CLOSE_1}."], "I saw <b>12</b> dogs."),
        ("I saw it (again) here.", ["I saw it (again here."], "I saw it (again) here."),
    ],
)
def test_a_broken_span_is_mended_with_a_notice(text, outputs, expected):
    assert run(text, outputs)[:2] == (expected, ["repaired"])


def test_an_opening_tag_does_not_join_two_words():
    assert (
        run("I <b>saw</b> <i>it</i>.", [f"I{OPEN_1} saw{CLOSE_1}{OPEN_2} it{CLOSE_2}."])[0] == "I <b>saw</b> <i>it</i>."
    )


def test_numbered_placeholders_and_whole_pairs_may_change_places():
    assert run("I gave %1$s to %2$s.", [f"{WORD_2} have {WORD_1}."])[:2] == ("%2$s have %1$s.", [])
    swapped = f"a {OPEN_2} dog{CLOSE_2} {OPEN_1} red{CLOSE_1}."
    assert run("a <b>red</b> <i>dog</i>.", [swapped])[:2] == ("a <i>dog</i> <b>red</b>.", [])


@pytest.mark.parametrize(
    ("output", "expected", "notices"),
    [
        ("It is 1,5 here.", "It is 1,5 here.", []),
        ("It is 1,5 or 7.", "It is 1,5 or 7.", ["added"]),
        *(
            (f"It is {wrong} here.", "It is 1.5 here.", ["repaired"])
            for wrong in ("15", "1,05", "1-5", "-1.5", "1.5 000")
        ),
    ],
)
def test_a_model_without_slots_may_localise_a_number_but_not_change_it(output, expected, notices):
    assert run("It is 1.5 here.", [output], layer_for(None))[:2] == (expected, notices)


def test_a_span_that_cannot_be_copied_is_hidden_on_a_second_try():
    layer = layer_for(None)
    engine = Scripted(layer, lambda text: [text.replace("%s", "yes yes")])
    assert translate(layer, engine, "We gave %s to the dog.").text == "We gave %s to the dog."
    assert engine.given == ["We gave %s to the dog.", "We gave to the dog."]


def test_a_model_of_format_1_that_reads_mostly_numbers_may_rewrite_them():
    side = train_tokenizer(["1 2 3 4 to"], ["1 2 3 4 to"], "word").backend_tokenizer
    assert run("1 2 3", ["3 2 1"], TextLayer(side, side, None, None))[:2] == ("3 2 1", [])


def test_without_protection_the_network_sees_the_spans():
    assert run("I saw 12 dogs.", ["I saw 7."], layer_for(protect=False)) == ("I saw 7.", [], ["I saw 12 dogs."])


def test_candidates_that_read_the_same_pool_their_probability():
    outputs = [("a cat?", -1.0), ("a dog ?", -1.2), ("a dog?", -1.3)]
    assert run("the dog?", outputs)[0] == "a dog ?"
    assert run("the dog?", outputs, layer_for(None))[0] == "a cat?"  # format 1 ranks as it always has


def test_the_search_has_the_last_word_unless_the_rules_rerank():
    text = "I saw the red dog in the garden, and the cat is here."
    assert run(text, [("I saw the dog.", -0.5), (text, -5.7)])[0] == "I saw the dog."


def test_an_empty_candidate_gives_way_to_any_words():
    assert run("I saw it.", [("", -0.5), ("I saw.", -5.7)])[0] == "I saw."


@pytest.mark.parametrize(
    ("text", "output", "notices"),
    [
        ("I saw the dog.", "I saw the the the dog.", ["repeated"]),
        ("I saw the dog.", "I saw the dog I saw the dog.", ["repeated"]),
        ("I saw it.", "", ["omitted"]),
        ("I SAW ZORK.", f"I saw {WORD_1}.", ["untranslated"]),
        ("I saw {n, plural, one {a dog}}.", f"I saw {WORD_1}.", ["untranslated"]),
        ("yes yes yes.", "yes yes yes.", []),
        ("I saw the red dog in the garden, and the cat is here.", "I saw the dog.", ["omitted"]),
        ("I saw Łódź here.", f"I saw {WORD_1} here.", ["unknown"]),
    ],
)
def test_a_doubtful_translation_has_a_notice(text, output, notices):
    assert run(text, [output])[1] == notices


def test_links_pass_through_spans_and_layout():
    engine = Scripted(LAYER, lambda _: [f"{WORD_1} saw I."])
    links = translate(LAYER, engine, "- I saw %s. 👍").links
    assert {(0, 0), (3, 1), (4, 4)} <= set(links) and sorted(j for _, j in links) == [0, 1, 2, 3, 4]


def test_notices_are_counted_by_kind_and_line():
    tally = Tally()
    for line in range(1, 13):
        tally.add(line, [Notice("cut", f"a{line}"), Notice("cut", "b")])
    tally.add(5, [Notice("unknown", "c")])
    assert list(tally.take()) == [
        "Lines with a word or character that the model never saw: 1 (line 5). Line 5: c",
        "Translations cut at the length limit: 12 (lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 2 more). Line 1: a1",
    ]
    assert list(tally.take()) == []


def test_a_translation_still_unpacks_as_three_values():
    translation = pickle.loads(pickle.dumps(Translation("a", -1.0, [(0, 0)], [Notice("cut", "b")])))
    assert translation == ("a", -1.0, [(0, 0)])
    assert translation.notices == [("cut", "b")]


def test_the_layer_imports_neither_torch_nor_transformers():
    program = "import sys, text; print({'torch', 'transformers'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT / "hf_rnnsearch", capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr


def test_a_repaired_output_is_no_alternative_to_a_whole_one():
    line = LAYER.read("I saw 5 dogs.")
    shown = line.sentences[0].source.text
    outputs = [shown, "I saw the dogs.", shown.replace("saw", "gave")]
    LAYER.search([line], Scripted(LAYER, lambda _: outputs), 3)
    assert [each.text for each in LAYER.write_best(line, 3)] == ["I saw 5 dogs.", "I gave 5 dogs."]


@pytest.mark.parametrize(
    ("tokenization", "case_marks"), [("bpe", True), ("bpe", False), ("word", False), ("char", False)]
)
def test_remembered_words_give_the_tokenizers_own_ids(tokenization, case_marks):
    source, rng = layer_for(tokenization=tokenization, case_marks=case_marks).source, random.Random(0)
    for _ in range(500):
        text = "".join(
            rng.choices(["the", "Dog", "I", "AB", " ", " ", ",", "'", "\u0301", "\u00a0", "▁", "</s>", WORD_1], k=8)
        )
        assert source.encode(text).ids == source.tokenizer.encode(text).ids, text


def test_choosing_the_best_alone_agrees_with_ranking_them_all():
    rng, texts = random.Random(0), ["a dog?", "a dog ?", "a dog  ?", "a cat?", "a cat ?", "a 7 cat?", "a god?", "yes"]
    for _ in range(300):
        outputs = sorted(((text, -3 * rng.random()) for text in rng.sample(texts, 5)), key=lambda each: -each[1])
        lines = [LAYER.read("Where is the red dog in the garden?") for _ in range(2)]
        for line, returned in zip(lines, (1, 5), strict=True):
            LAYER.search([line], Scripted(LAYER, lambda _, outputs=outputs: outputs), returned)
        assert LAYER.write(lines[0]).text == LAYER.write(lines[1]).text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("I saw the U.S. dog in a T-shirt.", "I saw the U.S. dog in a T-shirt."),
        ("I saw George W. Bush here.", "I saw <word1> here."),
        ("I saw &lt;b&gt;the&lt;/b> dog.", "I saw <open1> the<close1> dog."),
    ],
)
def test_training_and_translating_show_the_network_the_same(text, shown):
    assert run(text) == (text, [], [shown])
    assert readable(mask_pair(LAYER.masker, text, text.replace("U.S.", "yes").replace("T-", ""))[0]) == shown


def test_no_pair_of_tags_loses_all_of_its_words():
    lines = ["I <b>saw</b>, <i>the</i> <u>dog</u> here.", "<b>I <i>saw</i></b> <u>the <s>red</s></u> (dog)."]
    for seed in range(400):
        output = translate(LAYER, Babbling(LAYER, seed), lines[seed % 2]).text
        tags = list(ElementTree.fromstring(f"<p>{re.sub('&|<(?!/?[bius]>)', '', output)}</p>").iter())[1:]
        assert len(tags) == 3 + seed % 2 and all(re.search(r"\w", "".join(tag.itertext())) for tag in tags), output


def test_a_pair_may_hold_words_of_a_script_without_spaces():
    texts = [f"{TEXT} {' '.join(ALL_SLOTS)} 我看红狗"] * 10
    side = train_tokenizer(texts, texts).backend_tokenizer
    output = run("I saw <b>red</b> dog.", [f"我看{OPEN_1}红{CLOSE_1}狗."], TextLayer(side, side, RULES, "en"))
    assert output[:2] == ("我看<b>红</b>狗.", [])


@pytest.mark.parametrize(
    ("text", "shown", "output", "wanted"),
    [
        ("_Open the file", "Open the file", "Close it on Monday", "Close it _on Monday"),
        ("Close the d&oor", "Close the door", "A cat", "&A cat"),
    ],
)
def test_a_menus_accelerator_is_moved_to_the_translation(text, shown, output, wanted):
    translation, _, given = run(text, [output])
    assert (translation, given) == (wanted, [shown])


def test_an_identifier_is_no_accelerator_though_its_parts_make_a_word():
    layer = layer_for(replace(RULES, words=(*RULES.words, "catdoor")))
    assert run("Open the cat_door", layer=layer)[::2] == ("Open the cat_door", [readable(f"Open the {WORD_1}")])
