"""The corpora of the general model."""

import lzma

import pytest

from scripts.general import teaching
from scripts.general.mixing import in_one_style, mix_taught, read_pairs, usual_senses, with_vous, write_pairs


@pytest.mark.parametrize(
    ("french", "styled"),
    [
        ("L’ami dit:\u00a0“Viens!”", "L'ami dit : « Viens ! »"),
        ('"Quoi?!", dit-il; à 12:30, sur https://a.fr/?b', "« Quoi ?! », dit-il ; à 12:30, sur https://a.fr/?b"),
        ("«Le coeur» de l' homme coexiste", "« Le cœur » de l'homme coexiste"),
        ('Un écran de 15" et un de 17"', 'Un écran de 15" et un de 17"'),
        ("Restez connecté·e·s", "Restez connectés"),
    ],
)
def test_french_is_given_one_style(french, styled):
    assert in_one_style("It’s", french) == ("It's", styled)
    assert in_one_style("", styled)[1] == styled


def test_tu_goes_from_instructions_and_where_there_is_a_vous():
    kept = [(f"Close the {thing}.", "Fermez ça.") for thing in ("door", "box", "shop")]
    kept += [("You win.", "Vous gagnez."), ("I love you.", "Je t'aime."), ("Enough.", "Assez."), ("Close?", "Proche ?")]
    assert with_vous([*kept, ("Close it.", "Ferme-le."), ("You win.", "Tu gagnes.")]) == kept


def test_a_word_keeps_its_usual_sense():
    tables = [[("bank", "banque")], [("bank", "rive"), ("arm", "arme"), ("arm", "bras")]]
    sentences = [("My arm hurts.", "J'ai mal au bras."), ("A weapon.", "Une arme."), ("The bank.", "La rive.")]
    assert dict(usual_senses(tables, sentences)) == {"bank": "banque", "arm": "bras"}


def test_the_last_whole_translation_is_taught(tmp_path):
    trip = "We left early in the morning, and came back late."
    lessons = {
        tmp_path / "a.jsonl": [("It rains.", "Il pluie."), ("Yes. Is it far?", "Oui. Est-ce loin?")],
        tmp_path / "b.jsonl": [("It rains.", "Il pleut."), ("Yes. Is it far?", "Est-ce loin?"), (trip, "Partis tôt.")],
    }
    for path, pairs in lessons.items():
        write_pairs(path, pairs)
    mix_taught(list(lessons), tmp_path / "c.jsonl")
    assert dict(read_pairs(tmp_path / "c.jsonl")) == {"It rains.": "Il pleut.", "Yes. Is it far?": "Oui. Est-ce loin ?"}


@pytest.mark.parametrize(("teacher", "asked"), [(teaching.SMALL, "Two.\n"), (teaching.BASE, "One.\nTwo.\n")])
def test_only_another_teacher_is_asked_the_same_again(teacher, asked, tmp_path, monkeypatch):
    (folder := tmp_path / "general" / "english").mkdir(parents=True)
    (folder / "wikipedia-current-events.txt.xz").write_bytes(lzma.compress("One.\nTwo.\nŁódź.\n".encode()))
    write_pairs(old := tmp_path / "old.jsonl", [("One.", "Un.")])
    calls = []
    monkeypatch.setattr(teaching, "synthesize", lambda name, text, *_, **__: calls.append((name, text.read_text())))
    lesson = teaching.Lesson("news", 9)
    teaching.teach(tmp_path, tmp_path, lesson._replace(teacher=teacher), {old: lesson}, tmp_path / "new.jsonl")
    assert calls == [(teacher, asked)]
