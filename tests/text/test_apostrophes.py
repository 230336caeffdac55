"""Apostrophes that are curly, escaped, or due before a name."""

import json
import re

import pytest
import torch

from hf_rnnsearch import Translator, bundled_model, score_pairs, train_tokenizer
from hf_rnnsearch.data.corpus import as_corpus
from hf_rnnsearch.text.marks import JOINER, SLOTS
from hf_rnnsearch.training.prepare.adapting import fit_vocabularies
from tests.helpers import UNKNOWN, model_for
from tests.text.engines import Scripted, layer_for, translate

PLAIN, CURLY = "I can't say \"l'eau\".", "I can’t say “l’eau”."
NAME = SLOTS["word"][0]


def tokenizer_of(text, kind="bpe"):
    return train_tokenizer([text] * 20, [text] * 20, kind, case_marks=True, joiners=True)


@pytest.mark.parametrize("kind", ["bpe", "word", "char"])
def test_a_sign_that_the_vocabulary_lacks_is_read_as_its_like(kind):
    tokenizer = tokenizer_of(PLAIN, kind)
    for form in (str, lambda text: [text, "say"], lambda text: [(text, text)]):
        plain, curly = (tokenizer(form(text), text_target=form(text)) for text in (PLAIN, CURLY))
        assert plain == curly
    assert UNKNOWN not in tokenizer.encode(CURLY)
    tokenizer.add_tokens(["l’eau"])
    assert len(tokenizer.source) - 1 in tokenizer.encode(CURLY)
    both = tokenizer_of(f"{PLAIN} {CURLY}", kind)
    assert both.decode(both(text_target=CURLY).input_ids, skip_special_tokens=True) == CURLY


def test_a_sign_within_a_symbol_stays():
    tokenizer = train_tokenizer(*2 * [["k’ a t’ a", "' a b"]], "symbol")
    assert tokenizer.tokenize("k’ a") == ["▁k’", "▁a"]


def test_a_translation_scores_the_same_with_either_apostrophe():
    pairs = [(f"IT ISN{sign}T COLD.", f"CE N{sign}EST PAS FROID.") for sign in "'’"]
    plain, curly = score_pairs(Translator.from_pretrained(bundled_model(), precision="fp32"), pairs)
    assert curly == pytest.approx(plain, abs=1e-4)


def test_a_new_apostrophe_starts_from_the_old_one_however_rare_it_is():
    old = tokenizer_of(PLAIN)
    model = model_for(old, embedding_size=64)
    new = fit_vocabularies(model, old, as_corpus([("say", CURLY)]), [False, False], 0)
    plain, curly = (new(text_target=text).input_ids for text in (PLAIN, CURLY))
    assert new.decode(curly, skip_special_tokens=True) == CURLY and new.get_vocab()[f"’{JOINER}"] in curly
    rows = model.decoder.embedding.weight
    assert torch.cosine_similarity(rows[plain], rows[curly]).min() > 0.8


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Tom&#39;s cat is here.", "Tom's cat is here."),
        ("I saw Tom&rsquo;s cat &amp; dog.", "I saw Tom's cat &amp; dog."),
        ("Tom &amp; the messages&#x27; file is here.", "Tom &amp; the messages' file is here."),
        ("open &#39;new messages&#39; again.", None),
        ("I saw &#39;Tom. Open the messages&#39; again.", None),
        ("the red&nbsp;dog is here.", None),
    ],
)
def test_an_escaped_apostrophe_is_part_of_its_word(text, wanted):
    layer = layer_for()
    assert translate(layer, Scripted(layer), text).text == (wanted or text)


@pytest.mark.parametrize(
    ("name", "output", "wanted"),
    [
        ("Okonkwo", "le chat de {}", "le chat d'{}"),
        ("Okonkwo", "Lorsque {} dort", "Lorsqu'{} dort"),
        ("Uganda", "dans le {}", "dans l'{}"),
        ("Mbeki", "le chat d'{}", "le chat de {}"),
        ("Mbeki", "je dis qu'{} dort", "je dis que {} dort"),
        ("Okonkwo", "je regarde {}", None),
        ("Okonkwo", "donne-le {}", None),
        ("Haruto", "le chat d'{}", None),
        ("Haruto", "le chat de {}", None),
        ("Mbeki", "dans l'{}", None),
    ],
)
def test_french_elides_to_suit_a_name(name, output, wanted):
    for language, expected in (("fr", wanted or output), ("es", output)):
        layer = layer_for(languages=("en", language))
        found = translate(layer, Scripted(layer, lambda _: [output.format(NAME)]), f"I saw {name}")
        assert (
            found.text == expected.format(name)
            and (2, len(found.text.rpartition(name)[0].split(" ")) - 1) in found.links
        )


@pytest.mark.parametrize("name", ["Ana de Armas", "Victor d'Souza"])
def test_a_name_keeps_its_own_particle(name):
    layer = layer_for(languages=("en", "fr"))
    assert translate(layer, Scripted(layer), f"I saw {name}.").text == f"I saw {name}."


def test_an_entity_between_chinese_characters_is_a_quotation_mark():
    layer = layer_for()
    assert translate(layer, Scripted(layer), "I saw 他说&#39;你好&#39;然后.").text.count("&#39;") == 2


def test_an_icu_message_may_lose_an_escaped_apostrophe(command, tmp_path):
    (tmp_path / "en.json").write_text('{"a": "Don&#39;t call {name}."}')
    assert command("translate", "--input", tmp_path / "en.json", "--output", tmp_path / "fr.json")[0] == 0
    assert re.fullmatch(r"N[^&]+ pas \{name\}\.", json.loads((tmp_path / "fr.json").read_bytes())["a"])
