"""Tags and prefixes in the text layer."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest
from tokenizers import Tokenizer

from hf_rnnsearch.text import TextLayer, tag_token
from hf_rnnsearch.text.examples import mask_pair
from hf_rnnsearch.text.terms import Memory
from tests.text.engines import RULES, Scripted, layer_for, translate

TAGS = ["<2fr>", "<2de>", "[PL]", "PST"]
LINES = [
    "I saw the dog. Where is the cat?",
    "- I SAW 12 DOGS",
    "1. Open The File",
    "  <b>Open</b> the file at https://a.example/2fr, Okonkwo.",
    '"We gave it to Tom (again)."',
    "12345",
    "I saw the red dog in the garden on Monday, and the cat is here.",
]


def tagged_layer(tokenization="bpe", case_marks=False, rules=RULES, **options):
    target = layer_for(rules, tokenization, case_marks).target.tokenizer
    source = Tokenizer.from_str(target.to_str())
    source.add_tokens(list(map(tag_token, TAGS)))
    return TextLayer(source, target, rules, "en", None, **options)


def seen(layer, text):
    return [sentence.source.text for sentence in layer.read(text).sentences]


def copying(layer):
    """An engine that writes its source without the tags."""
    engine = Scripted(layer)
    tags = set(map(layer.source.tokenizer.token_to_id, TAGS))

    def search(sources, every_beam):
        found = Scripted.search(engine, [[id for id in ids if id not in tags] for ids in sources], every_beam)
        return [[with_tag_columns(each, ids) for each in beam] for beam, ids in zip(found, sources, strict=True)]

    def with_tag_columns(candidate, ids):
        """Most of its attention goes to the tags."""
        columns = iter(candidate.weights.T)
        weights = [candidate.weights.sum(1) * 2 if id in tags else next(columns) for id in ids]
        return candidate._replace(weights=np.array(weights).T)

    engine.search = search
    return engine


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("<2fr> I saw it. It is red.", ["<2fr> I saw it.", "<2fr> It is red."]),
        ("<2fr> [PL] I saw it. It is red.", ["<2fr> [PL] I saw it.", "<2fr> [PL] It is red."]),
        ("<2fr> I saw it. <2de> It is red. Yes.", ["<2fr> I saw it.", "<2de> It is red.", "<2de> Yes."]),
        ("I saw it. It is red. <2fr>", ["I saw it. <2fr>", "It is red. <2fr>"]),
        ("I saw it <2fr> 😀", ["I saw it<2fr> "]),
        ("I saw PST it. It is red.", ["I saw PST it.", "It is red."]),
        ("<2fr> - I SAW THE DOG.", ["<2fr> I saw the dog."]),
        ("<2fr>", []),
    ],
)
def test_the_network_sees_the_tags_that_hold_for_each_sentence(text, sentences):
    assert seen(tagged_layer(), text) == sentences


@pytest.mark.parametrize(
    ("tokenization", "case_marks"), [("bpe", False), ("bpe", True), ("word", False), ("char", False), ("symbol", False)]
)
def test_tags_change_nothing_else(tokenization, case_marks):
    layer, rng = tagged_layer(tokenization, case_marks), random.Random(0)
    for text in LINES:
        plain = translate(layer, copying(layer), text)
        tags = " ".join(rng.sample(TAGS, count := rng.randint(1, 3)))
        indent, words = re.match(r"(\s*)(.*)", text).groups()
        before, after = (
            translate(layer, copying(layer), each) for each in (f"{indent}{tags} {words}", f"{text} {tags}")
        )
        prefixed = tagged_layer(tokenization, case_marks, prefix=tags)
        assert before.links == [(source + count, target) for source, target in plain.links]
        assert after.links == translate(prefixed, copying(prefixed), text).links == plain.links
        assert (before.text, before.notices) == (after.text, after.notices) == (plain.text, plain.notices)
        assert seen(prefixed, text) == seen(layer, f"{tags} {words}")


@pytest.mark.parametrize("text", ["See https://a.org/PST/b now.", "Open /usr/PST", "PST/b is x[PL] and y[PL]"])
def test_a_tag_within_other_text_is_text(text):
    assert tagged_layer().masker.tags.take_out(f"<2fr> {text}") == (text, {0: "<2fr> "})


def test_tags_do_not_make_an_output_seem_short():
    layer = tagged_layer()
    engine = Scripted(layer, lambda _: ["I saw the red dog here."])
    assert not translate(layer, engine, "<2fr> " * 20 + "I saw the red dog here.").notices
    assert translate(layer, engine, "<2fr> I saw the red dog" + ", and the cat in the garden" * 4).notices


def test_each_part_of_a_long_sentence_has_the_tags():
    parts = seen(tagged_layer(longest=8, prefix="<2fr>"), f"[PL] {LINES[-1]}")
    assert len(parts) > 1
    assert parts == [f"<2fr> [PL] {part}" for part in seen(tagged_layer(longest=8), LINES[-1])]


def test_a_full_stop_is_added_before_the_last_tags():
    assert seen(tagged_layer(rules=replace(RULES, stop=".")), "I saw it <2fr>") == ["I saw it. <2fr>"]


def test_training_masks_a_tagged_pair_as_translating_does():
    layer, text = tagged_layer(), "<2fr> I saw 12 [PL] dogs with Okonkwo. PST"
    source, _ = mask_pair(layer.masker, text, "J'ai vu 12 chiens avec Okonkwo.")
    assert [source] == seen(layer, text)
    assert re.fullmatch(r"<2fr> I saw . \[PL\] dogs with .\. PST", source)


def test_a_tag_that_the_model_lacks_is_named():
    with pytest.raises(ValueError, match=r"no tag '<2es>'.*'<2de>', '<2fr>'"):
        tagged_layer(prefix="[PL] <2es>")
    layer = tagged_layer()
    assert "no tag '<2es>'" in layer.read("<2es> I saw it.").notices[0].message
    assert not layer.read("<b>I saw it.</b>").notices


def test_a_memory_answers_by_the_tag_if_it_has_one():
    layer = tagged_layer()
    layer.memory = Memory([("<2fr> Yes.", "Oui.", None), ("<2de> Yes.", "Ja.", None), ("Tom.", "Tom!", None)])
    assert translate(layer, Scripted(layer), "<2de> Yes. Tom. <2fr> Yes.").text == "Ja. Tom! Oui."


def test_an_added_word_or_piece_of_markup_is_no_tag():
    side = layer_for().source.tokenizer
    side.add_tokens(["COVID", "<br>", "<hl>", "</hl>", "<2fr>", ">>de<<"])
    assert TextLayer(side, side, RULES, "en").source.tags.names == [">>de<<", "<2fr>"]
