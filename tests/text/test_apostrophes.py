"""Apostrophes that are curly, escaped, or due before a name."""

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


def test_a_translation_scores_the_same_with_either_apostrophe():
    pairs = [("The water is cold.", f"L{sign}eau est froide.") for sign in "'’"]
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
        ("the messages&#x27; file is here.", "the messages' file is here."),
        ("open &#39;new messages&#39; again.", None),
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
