"""Numbers keep their value, in the target language's convention."""

import random
import re
from dataclasses import replace
from decimal import Decimal

import pytest
from babel import Locale, numbers

from hf_rnnsearch.curation.suspects import NUMBERS, find_suspects
from hf_rnnsearch.data.corpus import as_corpus
from hf_rnnsearch.text.examples import mask_pair
from hf_rnnsearch.text.localising import SEPARATORS
from hf_rnnsearch.text.marks import SLOTS, readable
from tests.text.engines import NO_SLOTS, RULES, Babbling, Scripted, layer_for, translate

FRENCH = layer_for(languages=("en", "fr"))


def copied(text, layer=FRENCH):
    """By a network that changes nothing, with plain spaces."""
    return re.sub("[\u00a0\u202f]", " ", translate(layer, Scripted(layer), text).text)


@pytest.mark.parametrize(
    ("number", "french"),
    [
        *(("1,500", "1 500"), ("-1,234,567.89", "-1 234 567,89"), (".5", "0,5"), ("0.125", "0,125"), ("2.5%", "2,5%")),
        *(("1.5-2.5", "1,5-2,5"), ("1.5GB", "1,5GB"), ("$19.99", "19,99 $"), ("US$1,500", "US$1 500")),
        *(("2nd", "2e"), ("1st", "1er"), ("21st", "21e"), ("May 2nd", "May 2"), ("1st of May", "1er of May")),
        *(("3 pm", "15 h"), ("3:30 p.m.", "15 h 30"), ("12am", "0 h"), ("12 PM", "12 h"), ("11-1 pm", "11 h-13 h")),
        *(("3 to 5 pm", "15 to 17 h"), ("1.5, 2.5, 3.5, 4", "1,5, 2,5, 3,5, 4")),
        *(("Mary 2nd", "Mary 2e"), ("4,000th", "4 000e"), ("9am-5pm", "9 h-17 h"), ("1st-3rd", "1er-3e")),
        *(("1,500m²", "1 500m²"), ("1,500EUR", "1 500EUR"), ("$US1,500", "$US1 500"), ("p = 0.05", "p = 0,05")),
        *(("page 3 or 5 pm", "page 3 or 17 h"), ("Monday 3 to 5 pm", "Monday 15 to 17 h")),
    ],
)
def test_a_number_is_written_in_french(number, french):
    assert copied(f"it is {number} here.") == f"it is {french} here."


@pytest.mark.parametrize(
    "text",
    [
        *("version 2.5", "Python 3.11", "section 3.2", "v1.5", "1.2.3", "192.168.1.100", "7:45", "at 7.45", "2026"),
        *("room 1e", "1e-5", "from 9.30 to 11.00"),
        *("10000", "555-0199", "08/11", "1,2,3", "007", "$1", "a1.5", "www.a.org/1,500", "#1.5", "the update to 2.10"),
    ],
)
def test_what_is_no_quantity_stays(text):
    assert copied(f"it is {text} here.") == f"it is {text} here."


def test_a_number_alone_is_rewritten_only_if_it_could_be_misread():
    assert copied("1,500\t3.11\t(2,000.5)\t17") == "1 500\t3.11\t(2 000,5)\t17"


def test_the_table_of_separators_is_that_of_babel():
    for code, separators in SEPARATORS.items():
        locale = Locale.parse(code, sep="-")
        assert separators == numbers.get_decimal_symbol(locale) + numbers.get_group_symbol(locale).replace("’", "'")


@pytest.mark.parametrize(
    ("source", "target"), [("en", "fr"), ("fr", "en"), ("de", "ru"), ("en", "pt_BR"), ("ru", "de")]
)
@pytest.mark.parametrize("rules", [RULES, NO_SLOTS, None])
def test_the_value_survives_any_output(source, target, rules):
    layer, rng = layer_for(rules, languages=(source, target)), random.Random(0)
    for seed in range(40):
        value = Decimal(rng.randrange(10 ** rng.randint(1, 10))) / 10 ** rng.randrange(4)
        line = f"it is {numbers.format_decimal(value, locale=source)} here."
        assert numbers.format_decimal(value, locale=target) in translate(layer, Babbling(layer, seed), line).text


@pytest.mark.parametrize(
    ("languages", "text", "expected"),
    [
        (("en", "de"), "the 2nd is 3 pm, on May 2nd", "the 2. is 15:00 Uhr, on May 2."),
        (("fr", "en"), "the 1er, the 12e and the 22e", "the 1st, the 12th and the 22nd"),
        (("en", "sw"), "the 2nd is 3 pm or 1,500", "the 2nd is 3 pm or 1,500"),
        ((None, "fr"), "it is 1,500", "it is 1,500"),
        (("de", "en"), "it is 192.168.100.200 or 1.500", "it is 192.168.100.200 or 1,500"),
        (("fr", "en"), "it is 1.500,25", "it is 1,500.25"),
        (("de", "fr"), "it is 3 am garden", "it is 3 am garden"),
    ],
)
def test_other_languages(languages, text, expected):
    assert copied(text, layer_for(languages=languages)) == expected


def test_the_corpus_overrules_the_language():
    rules = replace(RULES, separators={"target_decimal": ".", "source_thousands": "\u00a0"})
    assert copied("it is 1,500.5 here.", layer_for(rules, languages=("en", "fr"))) == "it is 1 500.5 here."


def test_a_model_with_no_slot_for_ordinals_reads_a_word_in_their_place():
    layer = layer_for(
        replace(RULES, slots={"number": 2}, words=(*RULES.words, "third")), "char", languages=("en", "fr")
    )
    engine = Scripted(layer)
    assert "22e" in translate(layer, engine, "the 22nd dog").text
    assert engine.given == ["the third dog"]


@pytest.mark.parametrize("count", [3, 4, 8, 30])
def test_a_list_stays_in_order(count):
    items = [str(number) for number in range(1, count + 1)]
    for seed in range(50):
        output = translate(FRENCH, Babbling(FRENCH, seed), f"I saw {', '.join(items[:-1])} and {count} dogs.").text
        assert re.findall(r"\d+", output) == items


def test_a_number_in_words_may_become_digits():
    assert translate(FRENCH, Scripted(FRENCH, lambda _: ["25 dogs"]), "twenty-five dogs").text == "25 dogs"


def test_cleaning_knows_both_clocks():
    targets = ["On se voit à 15 h.", "On se voit à 3 heures.", "On se voit à 16 h."]
    reasons = find_suspects(as_corpus([("We meet at 3 pm.", target) for target in targets]))
    assert reasons.tolist() == [0, 0, NUMBERS]


@pytest.mark.parametrize(
    ("outputs", "expected", "notices"),
    [
        (["{} millions de dollars."], "2,5 millions de dollars.", []),
        (["{} millions d'euros.", "{} millions de dollars."], "2,5 millions de dollars.", ["repaired"]),
        (["ces {} millions."], "ces $2,5 millions.", ["repaired"]),
    ],
)
def test_a_currency_that_is_left_to_the_network_is_never_lost(outputs, expected, notices):
    layer = layer_for(replace(RULES, kept=RULES.kept - {"currency"}), languages=("en", "fr"))
    engine = Scripted(layer, lambda _: [output.format(SLOTS["number"][0]) for output in outputs])
    translation = translate(layer, engine, "it is $2.5 million.")
    assert (translation.text, [notice.kind for notice in translation.notices]) == (expected, notices)
    assert readable(engine.given[0]) == "it is $<number1> million."


def test_a_day_is_shown_as_corpora_teach_it_with_or_without_its_suffix():
    layer = layer_for(replace(RULES, words=(*RULES.words, "March")), languages=("en", "fr"))
    taught = mask_pair(layer.masker, "on March 5 at 4 pm", "le 5 mars a 16 heures")
    engine = Scripted(layer, lambda text: [dict([taught])[text]])
    assert translate(layer, engine, "on March 2nd at 3 pm").text == "le 2 mars a 15\u00a0h"
    assert translate(layer, engine, "on March 1 at 9:30 a.m").text == "le 1er mars a 9\u00a0h\u00a030"
