"""What a corpus teaches the text layer, and how its pairs are masked."""

import random
from dataclasses import replace

import pytest

from hf_rnnsearch.data.conventions import learn_rules
from hf_rnnsearch.data.corpus import as_corpus
from hf_rnnsearch.data.masked import mask_corpus
from hf_rnnsearch.text import TextRules
from hf_rnnsearch.text.examples import mask_pair
from hf_rnnsearch.text.marks import readable
from hf_rnnsearch.text.masking import Masker
from scripts.tour import date_pairs
from tests.text.engines import RULES, layer_for

RNG = random.Random(0)
NAMES = ["".join(RNG.choices("abcdefghik", k=6)).capitalize() for _ in range(200)]
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SENTENCES = [(f"The man saw {name} and {n} dogs.", f"Il a vu {name} et {n} chiens.") for n, name in enumerate(NAMES)]


def rules_of(pairs, before=None):
    return learn_rules(pairs, len(pairs), before)


@pytest.mark.parametrize(
    ("pairs", "rewritten"),
    [
        (SENTENCES, set()),
        (date_pairs(300), {"number"}),
        ([(str(n), " ".join(DIGITS[int(digit)] for digit in str(n))) for n in range(300)], {"number", "name"}),
        ([(name, name.upper().replace("A", "А")) for name in NAMES], {"name"}),
        ([(f"He saw {name} there.", "他看见了某人。") for name in NAMES], {"name"}),
        ([(name.upper(), " ".join(name.lower())) for name in NAMES], {"name", "capitals"}),
        ([(f"he saw {name.lower()}", f"He saw {name}.") for name in NAMES], {"no_stop"}),
        ([("".join(RNG.choices(".-", k=5)), "sos") for _ in range(50)], {"symbols", "name"}),
    ],
    ids=["translation", "dates", "numbers to words", "names", "Chinese", "sounds", "punctuating", "Morse"],
)
def test_a_kind_is_protected_unless_the_corpus_rewrites_it(pairs, rewritten):
    assert {"number", "name", "capitals", "no_stop", "symbols", "url", "placeholder"} - rules_of(
        pairs
    ).kept == rewritten


def test_a_word_that_the_corpus_once_stresses_is_not_taken_for_an_acronym():
    pairs = 500 * [("Do not get us who he is.", "Non."), ("We can not get us who we like.", "Non.")]
    pairs += 2 * [("Do NOT go.", "N'y allez PAS.")] + 4 * [("Send a GET request.", "Envoyez une requête GET.")]
    pairs += 12 * [("In the US now.", "Aux États-Unis.")]
    masker = Masker(rules_of(pairs))
    seen = [mask_pair(masker, f"Do {word} go.", "Non.")[0] for word in ("NOT", "GET", "US")]
    assert seen == ["Do not go.", "Do GET go.", "Do US go."]


def test_the_separators_of_numbers_and_the_place_of_a_currency_are_learned():
    pairs = [
        (f"It is {n},500, {n}.5% or ${n}.5 million.", f"Es sind {n}'500, {n}.5% oder {n}.5 Millionen Dollar.")
        for n in range(1, 50)
    ]
    rules = rules_of(pairs + SENTENCES)
    assert (rules.separators["target_thousands"], rules.separators["target_decimal"]) == ("'", ".")
    assert (
        readable(mask_pair(Masker(replace(rules, slots={"number": 2})), *pairs[0])[0])
        == "It is <number1>, <number2>% or $<number1> million."
    )


def test_a_large_corpus_is_searched_for_what_its_sample_would_miss():
    pairs = [("It is here.", "C'est ici.")] * 30_000
    for n in range(50):  # between the pairs of the sample
        pairs[600 * n + 1] = f"It is the {n + 4}th, on Saturn.", f"C'est le {n + 4}e, sur Saturne."
    rules = learn_rules(pairs, len(pairs), words=10**8)
    assert rules.slots == {"ordinal": 1} and "Saturn" in rules.words


def test_only_slots_that_have_enough_pairs_are_used():
    assert rules_of(SENTENCES).slots == {"word": 1, "number": 1}
    assert rules_of(SENTENCES[:20]).slots == {}


def test_quotations_teach_tags():
    pairs = [
        ('He saw a "red" car.', "Il a vu l'auto « rouge »."),
        ('He said, "Yes" to it.', "Il a dit : « Oui »."),
    ] * 50
    masked = mask_corpus(as_corpus(pairs), Masker(rules_of(pairs)))
    tagged = {tuple(map(readable, pair)) for pair in masked} - set(pairs)
    assert tagged == {("He saw a <open1> red<close1> car.", "Il a vu l'auto <open1> rouge<close1>.")}


def test_common_names_are_known_words_and_rare_ones_are_not():
    words = rules_of(SENTENCES + [("We met Tom here.", "On a vu Tom ici.")] * 40).words
    assert {"Tom", "man"} <= set(words) and not set(NAMES) & set(words)


def test_further_training_keeps_the_slots_and_adds_words():
    before = rules_of(SENTENCES)
    after = rules_of([("open a file", "ouvrir un fichier")] * 8, before)
    assert (after.slots, after.kept) == (before.slots, before.kept) and {"man", "file"} <= set(after.words)


@pytest.mark.parametrize(
    "pairs",
    [[(name, name.upper()) for name in NAMES], date_pairs(300), [(f"see {name}", "Voir cela.") for name in NAMES]],
)
def test_fine_tuning_turns_off_no_protection(pairs):
    before = rules_of(SENTENCES)
    assert rules_of(pairs).kept < before.kept == rules_of(pairs, before).kept


def test_in_a_tiny_corpus_a_first_word_that_is_too_rare_to_list_is_no_name():
    masker = Masker(rules_of([(f"{name[::-1].title()} the man saw {name}.", f"Il a vu {name}.") for name in NAMES]))
    assert [span.text for span in masker.read("Hello to Zoltan.", []).spans] == ["Zoltan"]


def test_rules_are_saved_whole_and_a_later_format_is_refused(tmp_path):
    rules, path = rules_of(SENTENCES), tmp_path / "rules.json"
    rules.save(path, layer_for().source.tokenizer)
    assert TextRules.load(path) == rules
    path.write_text(path.read_text().replace('"format_version": 3', '"format_version": 4'))
    with pytest.raises(ValueError, match="upgrade"):
        TextRules.load(path)


@pytest.mark.parametrize(
    ("pair", "masked"),
    [
        (("I gave %1$s to %2$s.", "%2$s a %1$s."), ("I gave <word1> to <word2>.", "<word2> a <word1>.")),
        (("It is 1,500.5 or 7.", "C'est 1 500,5 ou sept."), ("It is <number1> or 7.", "C'est <number1> ou sept.")),
        (
            ("It is $5 or 5%.", "C'est 5 $ ou 5 %."),
            ("It is <number1> or <number2>%.", "C'est <number1> ou <number2> %."),
        ),
        (("It is $5.", "C'est 5 dollars."), ("It is $5.", "C'est 5 dollars.")),
        (("It is .5kg.", "C'est 0,5 kg."), ("It is <number1>.", "C'est <number1>.")),
        (("the 2nd of 2", "le 2ème sur 2"), ("the <ordinal1> of <number1>", "le <ordinal1> sur <number1>")),
        (("on March 2nd", "le 2 March"), ("on <word1> <number1>", "le <number1> <word1>")),
        (("at 3 pm or 7:45", "à 15 h ou 7 h 45"), ("at <time1> or <time2>", "à <time1> ou <time2>")),
        (("at 5 a.m. here", "à 5 heures du matin ici"), ("at <time1> here", "à <time1> ici")),
        (("open --all", "ouvrir l'option --all"), ("open <word1>", "ouvrir l'option <word1>")),
        (("I saw Ann and Bo.", "Anne et Bo."), ("I saw Ann and <word1>.", "Anne et <word1>.")),
        (("a <b>dog</b>", "un <b>chien</b>"), ("a <open1> dog<close1>", "un <open1> chien<close1>")),
        (("Open The File", "Ouvrir le fichier"), ("Open the file", "Ouvrir le fichier")),
    ],
)
def test_a_span_is_masked_where_both_sides_have_it(pair, masked):
    assert tuple(map(readable, mask_pair(Masker(RULES), *pair))) == masked


@pytest.mark.parametrize(("copied", "is_protected"), [(20, True), (3, False)])
def test_names_are_protected_though_most_rare_capitalised_words_are_translated(copied, is_protected):
    words = [f"Z{first}{second}" for first in "aeiou" for second in "bdfgklmnprst"]
    pairs = [
        (f"We saw {word} there.", f"On a vu {word if n < copied else 'cela'} ici.") for n, word in enumerate(words)
    ]
    assert ("name" in learn_rules(pairs, len(pairs)).kept) == is_protected
