import random
import re
from dataclasses import replace

import pytest

from hf_rnnsearch import InputError, Translator, bundled_model, read_corpus
from hf_rnnsearch.data.corpus import as_corpus
from hf_rnnsearch.text.marks import SLOTS
from hf_rnnsearch.text.spans import find_spans
from hf_rnnsearch.text.tags import Tags
from hf_rnnsearch.text.terms import Glossary, Memory
from hf_rnnsearch.training.prepare.terms import teach_terms
from hf_rnnsearch.translation.references import read_glossary
from tests.text.engines import NO_SLOTS, RULES, Babbling, Scripted, layer_for, translate

TERMS = {
    "dog": "toutou",
    "red dog": "setter",
    "dog garden gate": "portail",
    "N95 mask": "FFP2",
    "犬": "clebs",
    "Qt": "",
    "can": "x",
    "Qt.io": "site",
}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A DOG, dogs and a hotdog", ["toutou"]),
        ("the dog-house, a sea‑dog, a dog_2, the dog - here", ["toutou"]),
        ("the Red  Dog", ["setter"]),
        ("red dog garden gate", ["portail"]),
        ("an n95 mask for QT", ["FFP2", "QT"]),
        ("red\n\nDog can't use Qt.io", ["toutou", "site"]),
        ("我的犬很好", ["clebs"]),
        ("http://a.org/dog {dog} <dog> `a dog` dog_id", []),
    ],
)
def test_terms_are_whole_words_and_the_longest_wins(line, expected):
    spans = Glossary(TERMS.items()).among(line, find_spans(line))
    assert [span.written for span in spans if span.kind == "term"] == expected


def test_a_spelling_of_its_own_comes_first():
    glossary = Glossary([("US", "USA"), ("us", "nous"), ("us", "on")])
    assert [span.written for span in glossary.among("US us Us", [])] == ["USA", "nous", "nous"]
    assert glossary.ambiguous == ["us"]


def test_a_term_gets_a_slot_only_if_the_network_disobeys():
    layer = layer_for()
    layer.glossary = Glossary([("dog", "chien"), ("door", "issue")])
    engine = Scripted(layer, lambda text: [text.replace("dog", "chien")])
    assert translate(layer, engine, "Door is the dog.").text == "Issue is the chien."
    assert engine.given == ["Door is the dog.", f"{SLOTS['vowel'][0]} is the dog."]


@pytest.mark.parametrize("rules", [RULES, NO_SLOTS, replace(RULES, slots={"word": 2}), RULES.unprotected()])
def test_every_term_comes_out_whatever_the_network_writes(rules):
    layer, rng = layer_for(rules), random.Random(0)
    layer.glossary, engine = Glossary(TERMS.items()), Babbling(layer, 0)
    parts = ["dog", "N95 mask", "犬", "Qt", "the", "is", "here.", "12", "<b>dog</b>", "(dog)", "%s"]
    for _ in range(200):
        line = " ".join(rng.choices(parts, k=rng.randint(1, 8)))
        text = translate(layer, engine, line).text.lower()
        for term in ("dog", "N95 mask", "犬", "Qt"):
            assert text.count((TERMS[term] or term).lower()) >= line.count(term), (line, text)


def test_the_memory_answers_lines_and_sentences_before_the_network():
    layer = layer_for()
    layer.memory = Memory(
        [("Yes.", "Si."), ("Yes.", "Oui."), ("Yes.", "Oui."), ("Yes.", "Ouais."), ("A. B 1.", "2\n%s")]
    )
    engine = Scripted(layer)
    assert translate(layer, engine, " A. B 1.\t").text == " 2 %s\t"
    assert translate(layer, engine, "Yes. Open the door. yes.").text == "Oui. Open the door. oui."
    assert "Yes." not in engine.given


@pytest.mark.parametrize(
    ("language", "source", "target", "text", "expected"),
    [
        ("fr", "Open file", "Ouvrir le fichier", "Open File...", "Ouvrir le fichier..."),
        ("fr", "Open file", "Ouvrir le fichier", "open file?", "ouvrir le fichier\u00a0?"),
        ("fr", "Name:", "Nom\u202f:", "NAME", "NOM"),
        ("fr", "DELETE ALL", "TOUT SUPPRIMER", "Delete all", "Tout supprimer"),
        ("fr", "Open {name}", "Ouvrir {name}", "OPEN {name}", "OUVRIR {name}"),
        ("fr", "Save _As…", "Enregistrer so_us…", "Save as", "Enregistrer sous"),
        ("fr", "_Quit", "_Quitter", "Qui&t", "Qui&tter"),
        ("fr", "_Quit", "Qu_itter", "_Quit...", "Qu_itter..."),
        ("fr", "Set max_size", "Régler max_size", "Set max_size.", "Régler max_size."),
        ("ja", "&Open", "開く(&O)", "Open:", "開く："),
        ("es", "Ready?", "¿Listo?", "Ready!", "¡Listo!"),
        ("de", "File", "Datei", "file", "Datei"),
        ("fr", "URL list", "URL listées", "url list", "URL listées"),
        ("fr", "Open {name}", "Ouvrir {name}", "Open {Name}", None),
        ("fr", "Open %s", "Ouvrir %s", "Open %S", None),
        ("fr", "Open", "Ouvrir", "Opens", None),
        ("fr", "...", "…", "!", None),
    ],
)
def test_the_memory_matches_despite_case_accelerators_and_final_punctuation(language, source, target, text, expected):
    assert Memory([(source, target)], language).answer(text) == expected


def test_the_command_and_the_translator_take_any_corpus(command, tmp_path, caplog):
    (terms := tmp_path / "terms.csv").write_text("fr,en\ntacot,car\n,garden\n")
    (memory := tmp_path / "memory.tsv").write_text("Good night.\tDors bien.\n")
    lines, expected = (
        ["Our car is in their garden.", "Good night."],
        ["Notre tacot est dans leur garden.", "Dors bien."],
    )
    assert command("translate", "--glossary", terms, "--memory", memory, *lines)[1].splitlines() == expected
    for glossary in (terms, read_corpus(terms, "en", "fr"), {"car": "tacot", "garden": ""}):
        assert (
            Translator.from_pretrained(bundled_model(), glossary=glossary, memory=memory).translate(lines) == expected
        )
    memory.write_text("en\tfr\nGood night.\t\n")
    with pytest.raises(InputError, match=r"memory\.tsv has no pair"):
        Translator.from_pretrained(bundled_model(), memory=memory)


@pytest.mark.parametrize("header", ["Term,Translation", "Word,French", "Phrase,Target", "Terms,fr", "Terme,Traduction"])
def test_a_header_is_no_term(tmp_path, header):
    (tmp_path / "terms.csv").write_text(f"{header}\nterm,terme\nword,mot\n")
    glossary = read_glossary(tmp_path / "terms.csv", ("en", "fr"))
    assert [span.written for span in glossary.among("term word phrase terms terme", [])] == ["terme", "mot"]


def test_teaching_masks_a_word_and_its_own_translation():
    rng = random.Random(0)
    words = sorted({"".join(rng.choices("abcdefghij", k=5)) for _ in range(700)})
    sentences = [rng.sample(words, 6) for _ in range(3000)]
    pairs = [(" ".join(each), " ".join(word[::-1] for word in each)) for each in sentences]
    corpus, rules = teach_terms(as_corpus(pairs), NO_SLOTS, Tags(), 3000, 18000)
    copies = list(corpus)[3000:]
    assert len(copies) == 300
    assert set(rules.slots) == {"term", "vowel"}
    assert all(re.search("[^a-j ]", source) for source, _ in copies)
    assert sum(target.split() == [word[::-1] for word in source.split()] for source, target in copies) > 290


def test_teaching_makes_no_term_of_a_tag():
    rng = random.Random(0)
    words = sorted({"".join(rng.choices("abcdefghij", k=5)) for _ in range(700)})
    sentences = [rng.sample(words, 4) for _ in range(1500)]
    pairs = [(f"[{first}] {' '.join(rest)}", " ".join([first, *rest])) for first, *rest in sentences]
    corpus, _ = teach_terms(as_corpus(pairs), NO_SLOTS, Tags(f"[{word}]" for word in words), 1500, 6000)
    copies = list(corpus)[1500:]
    assert copies and all(re.match(r"\[[a-j]{5}\] ", source) for source, _ in copies)
