"""What a run fits when it ends: the ranking of candidates, the tokens' partners and the confidence."""

import random
from dataclasses import replace

import numpy as np
import pytest
from transformers import AutoTokenizer, pipeline

from hf_rnnsearch import Translator, train
from hf_rnnsearch.training.finish.tuning import best_ranking, fit_confidence
from tests.helpers import TINY_RUN, write_tsv
from tests.text.engines import RULES, Scripted, layer_for, translate

NOUNS = ["dog", "cat", "garden", "station", "door", "file"]
PARTNERS = {f"▁{word}": f"0.95 ▁{word}" for word in NOUNS}
LINKED = replace(RULES, source_partners=PARTNERS, target_partners=PARTNERS)


def searched(layer, outputs, texts):
    layer.search(lines := list(map(layer.read, texts)), Scripted(layer, outputs))
    return lines


@pytest.mark.parametrize(
    ("reference", "is_low"), [("I saw the dog.", True), ("I saw the red dog in the garden.", False)]
)
def test_the_length_penalty_is_the_one_that_picks_the_references(reference, is_low):
    # With log-probabilities of -4 and -5, a penalty of 0 picks the shorter, and one of 1 the longer.
    outputs = [("I saw the dog.", -4.0), ("I saw the red dog in the garden.", -5.0)]
    lines = searched(layer := layer_for(), lambda _: outputs, ["I saw it."])
    penalty, reranking = best_ranking(layer, lines, [reference], "bleu", "13a")
    assert (penalty < 1 if is_low else penalty == 1) and reranking == 0


@pytest.mark.parametrize("right", ["I saw the dog here.", "I saw the cat here."])
def test_reranking_is_chosen_only_where_it_finds_the_references(right):
    text, outputs = "I saw the dog here.", [("I saw the cat here.", -1.0), ("I saw the dog here.", -2.0)]
    lines = searched(layer := layer_for(LINKED), lambda _: outputs, [text])
    reranking = best_ranking(layer, lines, [right], "bleu", "13a")[1]
    assert bool(reranking) == (right == text)
    layer = layer_for(replace(LINKED, reranking=reranking))
    assert translate(layer, Scripted(layer, lambda _: outputs), text).text == right


def test_choosing_the_best_alone_agrees_with_ranking_them_all():
    rng, layer = random.Random(0), layer_for(replace(LINKED, reranking=0.3))
    for _ in range(100):
        texts = [f"the {' '.join(rng.choices(NOUNS, k=rng.randint(1, 3)))}." for _ in range(5)]
        outputs = [(text, -3 * rng.random()) for text in texts[1:]]
        (sentence,) = searched(layer, lambda _, outputs=outputs: outputs, texts[:1])[0].sentences
        best = sentence.hypotheses[0]
        layer.rank(sentence)
        assert sentence.hypotheses[0] is best


def test_the_fitted_confidence_is_the_share_of_close_translations():
    """Nine in ten of the likely outputs are right, and two in ten of the unlikely ones."""
    kinds = [("I saw the dog.", -0.5, 90), ("I saw the cat.", -9.0, 20)]
    texts = [text for text, _, _ in kinds for _ in range(100)]
    references = [text if n < right else "Where is it?" for text, _, right in kinds for n in range(100)]
    outputs = {text: [(text, score)] for text, score, _ in kinds}
    weights = fit_confidence(layer := layer_for(), searched(layer, outputs.get, texts), references)
    layer = layer_for(replace(RULES, confidence=weights))
    found = [translate(layer, Scripted(layer, outputs.get), text).confidence for text in outputs]
    assert found == pytest.approx([0.9, 0.2], abs=0.03)


def test_a_word_that_is_neither_read_nor_matched_is_named_and_lowers_the_confidence():
    class Skipping(Scripted):
        def search(self, sources, every_beam):
            ((candidate,),) = super().search(sources, every_beam)
            return [[candidate._replace(weights=np.eye(len(sources[0]))[[0, 1, 3, 4]])]]

    def found(rules, small_words=("the",)):
        layer = layer_for(replace(rules, small_words=small_words))
        return translate(layer, Skipping(layer, lambda _: ["the red."]), "the red dog.")

    assert found(LINKED).notices == [("omitted", "the output may leave out 'dog'.")]
    assert not found(LINKED, ("dog",)).notices
    assert not found(RULES).notices and found(LINKED).confidence < found(RULES).confidence


def test_words_that_were_only_copied_are_doubtful_and_numbers_are_not():
    layer = layer_for()
    copied, number = (translate(layer, Scripted(layer), text).confidence for text in ("Łódź", "12"))
    assert copied < 0.2 and number == 1 == translate(layer, Scripted(layer), "{{name}} https://a.org").confidence


def test_a_run_saves_its_fits_and_fine_tuning_keeps_them(tmp_path, command):
    def corpus(name, words, count):
        rng = random.Random(name)
        rows = ([rng.choice(list(words.items())) for _ in range(3)] for _ in range(count))
        return write_tsv(
            tmp_path / f"{name}.tsv", ([f"{' '.join(side)}." for side in zip(*row, strict=True)] for row in rows)
        )

    words = {"cat": "chat", "dog": "chien", "sees": "voit", "big": "grand", "red": "rouge"}
    files = {"train_file": corpus("train", words, 400), "validation_file": corpus("valid", words, 100)}
    settings = TINY_RUN | {"tokenization": "bpe", "max_steps": 2, "load_best_model_at_end": False}
    train(**files, **settings, output_dir=(first := tmp_path / "first"))
    rules = AutoTokenizer.from_pretrained(first).text_rules
    for source, target in words.items():
        assert rules.source_partners[f"▁{source}"].split()[:2] == ["0.98", f"▁{target}"]
        assert rules.target_partners[f"▁{target}"].split()[1] == f"▁{source}"

    (found,) = Translator.from_pretrained(first).details(["big dog sees."])
    assert rules.confidence and found.confidence < 0.1  # two steps teach nothing
    (piped,) = pipeline("translation", model=first)("big dog sees.", return_scores=True)
    assert piped["confidence"] == pytest.approx(found.confidence)
    row = command("translate", "--model", first, "--scores", "--links", "big dog sees.")[1].rstrip("\n").split("\t")
    assert (row[1], row[3]) == (f"{found.score:.4f}", f"{found.confidence:.3f}")

    others = {"cat": "rouge", "big": "grand"}
    files = {"train_file": corpus("more", others, 100), "validation_file": corpus("few", others, 5)}
    train(**files, model_name_or_path=first, max_steps=1, load_best_model_at_end=False, output_dir=tmp_path / "second")
    after = AutoTokenizer.from_pretrained(tmp_path / "second").text_rules
    assert after.confidence == rules.confidence and after.source_partners["▁dog"] == rules.source_partners["▁dog"]
    assert {"▁chat", "▁rouge"} <= set(after.source_partners["▁cat"].split())

    changes = {"target_lang": "fi", "protect": False, "max_steps": 1}
    train(**files, **changes, model_name_or_path=first, output_dir=tmp_path / "third")
    other = AutoTokenizer.from_pretrained(tmp_path / "third").text_rules
    assert not other.source_partners and not other.confidence
