"""The corpora of the general model."""

import importlib
import json
import lzma
import random

import pytest

from hf_rnnsearch import InputError, Translator, bundled_model
from hf_rnnsearch.runtime.text_files import open_file
from scripts.general import phrases, teaching
from scripts.general.mixing import in_one_style, mix_taught, read_pairs, usual_senses, with_vous, write_pairs
from tests.helpers import ROOT


@pytest.mark.parametrize(
    ("french", "styled"),
    [
        ("L’ami dit:\u00a0“Viens!”", "L'ami dit : « Viens ! »"),
        ('"Quoi?!", dit-il; à 12:30, sur https://a.fr/?b', "« Quoi ?! », dit-il ; à 12:30, sur https://a.fr/?b"),
        ("«Le coeur» de l' homme coexiste", "« Le cœur » de l'homme coexiste"),
        ('Un écran de 15" et un de 17"', 'Un écran de 15" et un de 17"'),
        ("La lettre 's' est dans '%s' ou encoding=\"x\"", "La lettre 's' est dans '%s' ou encoding=\"x\""),
        ("Oeuvre indoeuropéenne", "Œuvre indoeuropéenne"),
        ("Restez connecté·e·s", "Restez connectés"),
    ],
)
def test_french_is_given_one_style(french, styled):
    assert in_one_style("It’s", french) == ("It's", styled)
    assert in_one_style("", styled)[1] == styled


def test_a_translation_begins_with_a_capital_if_its_source_does():
    pairs = {"Monday": "lundi", "The day": "l'été", "monday": "lundi", "Use pip": "pip sert", "The os.path": "os.path"}
    assert [in_one_style(*pair)[1] for pair in pairs.items()] == ["Lundi", "L'été", "lundi", "pip sert", "os.path"]


def test_instructions_and_headings_are_cut_from_running_text():
    texts = [
        "I want to peel it, and we will hope for the best. They can hop. We had to store it.",
        "She was peeling his potatoes with a knife while hoping for a break and hopping.",
        "We peeled the pears. It is stored in a jar, for storing. The peel in the bin.",
        "The side effects are mild. Ask about the side effects. Ask about the main dose.",
    ]
    found = {line.replace("do not ", "") for line in phrases.instructions(texts)}
    orders = ["peel it", "peel your potatoes with a knife", "peel the pears", "store it"]
    assert found == {f"You {order}." for order in [*orders, "hope for the best", "hope for a break"]}
    assert list(phrases.headings(texts)) == ["We see the side effects."]


@pytest.mark.parametrize(
    ("framed", "unframed"),
    [
        (("You peel the pear.", "Vous épluchez la poire."), ("Peel the pear.", "Épluchez la poire.")),
        (("You peel it.", "Vous l’épluchez."), None),
        (("You pull it out.", "Vous la tirez dehors."), ("Pull it out.", "Tirez-la dehors.")),
        (("You do not peel it.", "Vous ne l’épluchez pas."), None),
        (("You do not pull it.", "Vous ne la tirez pas."), ("Do not pull it.", "Ne la tirez pas.")),
        (("You do not peel the pear.", "Vous épluchez la poire."), None),
        (("You peel the pear.", "Vous n’épluchez pas la poire."), None),
        (("You peel the pear.", "Vous avez la poire."), None),
        (("You pull the pear.", "Vous tirerez la poire."), None),
        (("You pull the pear.", "Vous verrez la poire."), None),
        (("You peel the pear.", "Vous allez éplucher la poire."), None),
        (("You peel the pear.", "Vous peelez la poire."), None),
        (("We see the outer shell.", "Nous voyons l’écorce externe."), ("Outer shell", "Écorce externe")),
        (("We see the outer shell.", "Nous tirez dehors."), None),
    ],
)
def test_a_frame_is_taken_off_only_where_the_teacher_kept_it(framed, unframed):
    french = ["Ne pas éplucher ni tirer la poire dehors : vous avez l'écorce externe, et tirerez, n'est-ce pas, nous ?"]
    french += ["Allez voir, vous verrez."]
    assert list(phrases.without_frames([framed], french)) == [unframed] * bool(unframed)


def test_some_instructions_are_given_in_twos():
    found = set(phrases.without_frames(50 * [("You say yes.", "Vous dites oui.")], ["Dites oui."]))
    assert found == {("Say yes.", "Dites oui."), ("Say yes and say yes.", "Dites oui et dites oui.")}


def test_tu_goes_from_instructions_and_where_there_is_a_vous():
    kept = [(f"Close the {thing}.", "Fermez ça.") for thing in ("door", "box", "shop")]
    kept += [("You win.", "Vous gagnez."), ("I love you.", "Je t'aime."), ("Enough.", "Assez."), ("Close?", "Proche ?")]
    kept += [
        ("Close friends help.", "Les amis aident."),
        ("Dogs bark.", "Les chiens jappent."),
        ("Kids.", "Les petits."),
    ]
    dropped = [("Close it.", "Ferme-le."), ("You win.", "Tu gagnes."), ("Wash your hands.", "Lave-toi les mains.")]
    assert with_vous(kept + dropped) == kept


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


@pytest.mark.parametrize(("teacher", "repeats"), [(teaching.SMALL, False), (teaching.BASE, True)])
def test_only_another_teacher_is_asked_the_same_again(teacher, repeats, tmp_path, monkeypatch):
    (folder := tmp_path / "general" / "english").mkdir(parents=True)
    (folder / "wikipedia-current-events.txt.xz").write_bytes(lzma.compress("One.\nTwo.\nŁódź.\n".encode()))
    write_pairs(old := tmp_path / "old.jsonl", [("One.", "Un.")])
    monkeypatch.setattr("hf_rnnsearch.curation.synthesis.open_teacher", lambda *_: lambda texts, seed: texts)
    lesson = teaching.Lesson("news", 9)
    teaching.teach(tmp_path, [], lesson._replace(teacher=teacher), {old: lesson}, new := tmp_path / "new.jsonl")
    assert sorted(dict(read_pairs(new))) == ["One."] * repeats + ["Two."]


ADJECTIVES = {"small": "petit", "big": "grand", "old": "vieux", "young": "jeune", "nice": "gentil"}
NOUNS = {"dog": "chien", "cat": "chat", "horse": "cheval", "boy": "garçon", "doctor": "médecin", "wolf": "loup"}


def sentence(rng):
    (a, b), (n, m) = (rng.sample(list(words), 2) for words in (ADJECTIVES, NOUNS))
    return f"The {a} {n} sees the {b} {m}.", f"Le {ADJECTIVES[a]} {NOUNS[n]} voit le {ADJECTIVES[b]} {NOUNS[m]}."


@pytest.fixture
def script(tmp_path, monkeypatch):
    """The command's module, with two tiny stages, and a folder of corpora in `tmp_path / "corpora"`."""
    monkeypatch.syspath_prepend(ROOT / "scripts")
    script, stages, rng = (
        importlib.import_module("general_model"),
        importlib.import_module("general.stages"),
        random.Random(0),
    )
    tables = [*(pattern for each in script.KINDS.values() for pattern in each), *script.VALIDATION.values()]
    texts = [f"general/english/{name}.txt.xz" for names in script.SUBJECTS.values() for name in names]
    for name in tables + texts:
        (path := tmp_path / "corpora" / name.replace("*", "a")).parent.mkdir(parents=True, exist_ok=True)
        with open_file(path, "wt", encoding="utf-8") as lines:
            lines.writelines("\t".join(sentence(rng)[: 1 + (name in tables)]) + "\n" for _ in range(20))
    sizes = dict.fromkeys(
        ["embedding_size", "encoder_hidden_size", "hidden_size", "attention_size", "readout_size"], 32
    )
    run = {"max_steps": 2, "eval_steps": 2, "disable_tqdm": True}
    tiny = {
        "human": stages.Stage((0, 20), [], {"parliament": 2, "everyday": 1, "labels": 1}, run | sizes),
        "taught": stages.Stage(
            (20, 40),
            [stages.Lesson(subject, 9, bundled_model()) for subject in ("talk", "headings")],
            {"taught": 1, "parliament": 1, "phrases": 1},
            run,
        ),
    }
    for module in (script, stages):
        monkeypatch.setattr(module, "STAGES", tiny)
    monkeypatch.setattr("general.mixing._HELD_OUT", 5)
    return script


def test_the_command_builds_a_model_and_goes_on_with_an_added_stage(script, tmp_path):
    last = script.STAGES.pop("taught")
    script.build(tmp_path / "corpora", work := tmp_path / "work")
    first = (work / "human" / "model.safetensors").stat().st_mtime_ns
    work = work.rename(tmp_path / "moved")
    script.STAGES["taught"] = last
    script.build(tmp_path / "corpora", work)
    assert (work / "human" / "model.safetensors").stat().st_mtime_ns == first
    assert len(list(read_pairs(work / "lessons" / "taught-talk.jsonl"))) == 9
    headings = dict(read_pairs(work / "mixed" / "phrases-taught.jsonl"))
    assert headings and all(len(english.split()) == 2 for english in headings)
    assert not any("We see" in english for english, _ in read_pairs(work / "mixed" / "taught-taught.jsonl"))
    assert json.loads((work / "taught" / "run.json").read_text())["identity"]["model_name_or_path"].endswith("human")
    whole, halved = (Translator.from_pretrained(work / name, precision="fp32") for name in ("taught", "bundled"))
    for weight, rounded in zip(whole.model.parameters(), halved.model.parameters(), strict=True):
        assert weight.half().float().equal(rounded)


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("general/europarl/a.tsv.xz", lzma.compress(b"a\tb\n\nc\n"), "a.tsv.xz, line 3: give English, one tab"),
        ("general/english/medquad.txt.xz", lzma.compress(b"Some text.\n")[:-9], "Cannot read .*medquad"),
    ],
)
def test_a_bad_file_is_named_before_any_training(script, tmp_path, name, content, problem):
    (tmp_path / "corpora" / name).write_bytes(content)
    with pytest.raises(InputError, match=problem):
        script.build(tmp_path / "corpora", tmp_path / "work")
    assert not (tmp_path / "work" / "human").exists()


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"parliament": (900, 999)}, "no parliamentary pairs"),
        ({"lessons": 2 * [teaching.Lesson("news", 1)]}, "two lessons"),
    ],
)
def test_a_stage_that_would_lose_its_pairs_is_refused(script, tmp_path, change, problem):
    script.STAGES["human"] = script.STAGES["human"]._replace(**change)
    with pytest.raises(InputError, match=problem):
        script.build(tmp_path / "corpora", tmp_path / "work")


def test_every_missing_file_is_named(script, tmp_path):
    for name in ("pairs/books.tsv.xz", "english/factbook.txt.xz"):
        (tmp_path / "corpora" / "general" / name).unlink()
    with pytest.raises(InputError, match=r"lacks general/english/factbook.txt.xz, general/pairs/books.tsv.xz\."):
        script.build(tmp_path / "corpora", tmp_path / "work")
