"""Words such as `l'`, after which a network may write a space."""

from dataclasses import replace

import pytest

from hf_rnnsearch.data.conventions import learn_rules
from hf_rnnsearch.text.marks import SLOTS
from tests.text.engines import RULES, Scripted, layer_for, translate

FRENCH = 30 * ["L'eau de l'île.", "Il parle d'amour au St James' Park.", "Pas d'histoires !"] + 5 * ["Secret'acte"]
LEARNED = {"d'": "ah", "l'": "ei"}


def learned(texts, before=None):
    before = before and replace(RULES, elisions=before)
    return learn_rules([("Some text.", text) for text in texts], len(texts), before).elisions


def test_a_corpus_shows_which_words_join_the_next_and_before_which_letters():
    assert learned(FRENCH) == LEARNED


def test_tokenised_text_has_none():
    tokenised = [text.replace("'", "' ") for text in FRENCH]
    assert learned(tokenised) == learned(tokenised, LEARNED) == {}


def test_fine_tuning_keeps_them_and_adds_letters():
    assert learned(3 * ["Voici l'outil."], LEARNED) == {"d'": "ah", "l'": "eio"}


@pytest.mark.parametrize("case_marks", [False, True])
@pytest.mark.parametrize(
    ("text", "outputs", "wanted"),
    [
        ("the dog", ["L' eau et d' autres", "autre"], "L'eau et d'autres"),
        ("the dog", ["l' facture", "la facture"], "la facture"),
        ("the dog", ["l' facture"], "l' facture"),
        ("the dog", ["James' Inn", "autre"], "James' Inn"),
        ("the dog", ["la lettre 'l' est"], "la lettre 'l' est"),
        ("the dog of Amsterdam", [f"le chien d' {SLOTS['word'][0]}"], "le chien d'Amsterdam"),
    ],
)
def test_a_space_after_one_is_closed_or_another_candidate_is_taken(text, outputs, wanted, case_marks):
    layer = layer_for(replace(RULES, elisions=LEARNED), case_marks=case_marks)
    translation = translate(layer, Scripted(layer, lambda _: outputs), text)
    assert (translation.text, translation.notices) == (wanted, [])


def test_a_model_without_them_keeps_its_spaces():
    layer = layer_for()
    assert translate(layer, Scripted(layer, lambda _: ["l' eau"]), "the dog").text == "l' eau"
