"""The bundled model on the kinds of text that people type."""

import re

import pytest

from hf_rnnsearch import Translator, bundled_model


@pytest.fixture(scope="module")
def translate():
    translator = Translator.from_pretrained(bundled_model())
    return lambda text: re.sub("[\u00a0\u202f]", " ", translator.translate([text])[0])


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("The ticket costs 147.35 dollars.", r"Le \w+ coûte 147,35 dollars\."),
        ("It costs 1,500 dollars.", r".* 1 500 dollars\."),
        ("Add .5 liters of milk.", r"\w+ 0,5 .*"),
        ("the 2nd house", "la 2e maison"),
        ("We meet at 3 pm.", r".* 15 h\."),
        ("Hello :name, press Ctrl+S.", r"\w+ :name,.* Ctrl\+S\."),
        ("red\ngreen\nblue\nblack", "rouge\nvert\nbleu\nnoir"),
        ("The train leaves at 7:45.", r"Le train part à 7:45\."),
        ("We meet on March 2nd.", r".* le 2 mars\."),
        ("Thank you! 👍", r"(Merci|Je \w+ remercie) ! 👍"),
        ("The soup is ready. 🍲 Come and eat.", r"La soupe est prête\. 🍲 V[\w ]+mange\w* ?[.!]"),
        (
            "The map is at https://example.org/town/map.",
            r"L\w+ \w+ (est|se trouve) \w+ https://example\.org/town/map\.",
        ),
        (
            "Write to help@example.com today.",
            r"Écri\w+ ((à )?help@example\.com aujourd'hui|aujourd'hui à help@example\.com) ?[.!]",
        ),
        ("You have %d new messages.", r"(Tu as|Vous avez) %d nouveaux messages\."),
        ("Good morning, {name}.", r"Bonjour,? \{name\} ?[.!]"),
        ("bread", "(du )?pain"),
        ("water", "(de l')?eau"),
        ("Monday", "[Ll]undi"),
        ("Hello", "Bonjour|Salut"),
        ("a red car", "une voiture rouge"),
        ("My sister works in Nairobi.", r"Ma sœur travaille \w+ Nairobi\."),
        ("Sarah met David.", r"Sarah (a rencontré|rencontra) David\."),
        ("(I am tired.)", r"\(Je suis fatiguée?\.\)"),
        ("“The door is open.”", r"“La porte est ouverte\.”"),
        ("The door is open (again).", r"La porte est[^()]+\([\w ]+\)[^()]*\."),
        ('"I am tired. I want to sleep. Please go home."', r'"Je suis fatiguée?\. Je veux dormir\. [^"]+"'),
        ("    - Close the door.\tOpen it.\n\nThanks.", r"    - Ferme\w* la porte ?[.!]\tOuvre\S+ ?[.!]\n\nMerci ?[.!]"),
        ("We chose plan B\u00a0.", r"Nous avons choisi [\w ]*plan B ?\."),
        ("What is your name?", r"(Quel est (ton|votre) nom|Comment (t'appelles-tu|vous appelez-vous)) \?"),
    ],
)
def test_it_comes_through(translate, text, pattern):
    assert re.fullmatch(pattern, output := translate(text)), output


@pytest.mark.xfail(strict=True, reason="the bundled model does not know this French")
@pytest.mark.parametrize(
    ("text", "pattern"),
    [("I gave %1$s to %2$s.", r"J'ai donné %1\$s à %2\$s\.")],
)
def test_it_is_good_french(translate, text, pattern):
    assert re.fullmatch(pattern, output := translate(text)), output


@pytest.mark.parametrize(
    ("term", "text", "wanted"),
    [
        pytest.param(
            "bagnole",
            "My car is old.",
            "Ma bagnole est vieille.",
            marks=pytest.mark.xfail(strict=True, reason="a term's slot does not tell its gender"),
        ),
        ("tacot", "My car is in their garden.", "Mon tacot est dans leur jardin."),
    ],
)
def test_words_agree_with_a_term(term, text, wanted):
    assert Translator.from_pretrained(bundled_model(), glossary={"car": term}).translate([text]) == [wanted]


@pytest.mark.parametrize("text", ["17", "08/11", "www.example.net/red-car", "---", "\u200b", "Kenya"])
def test_a_line_with_nothing_to_translate_is_copied(translate, text):
    assert translate(text) == text


def test_case_and_odd_characters_make_no_difference(translate):
    assert translate("WHERE IS THE STATION?") == translate("Where is the station?").upper()
    assert translate("The Dog Is In The Garden") == translate("The dog is in the garden")
    assert translate("The win\u00addow is open.") == translate("The window is open.")
    assert translate("I\u00a0don’t like my cat.") == translate("I don't like my cat.")
