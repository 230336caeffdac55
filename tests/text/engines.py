"""Engines with no network, whose outputs a test decides."""

import random
from dataclasses import replace

import numpy as np

from hf_rnnsearch import train_tokenizer
from hf_rnnsearch.text import Candidate, Scored, TextLayer, TextRules, TokenizedText, score
from hf_rnnsearch.text.marks import ALL_SLOTS, SLOT_ROLES
from hf_rnnsearch.text.rules import FORM_KINDS, small_words_among
from hf_rnnsearch.text.spans import PROTECTED_KINDS
from tests.helpers import END

TEXT = (
    "I saw the red dog in the garden on Monday, and Tom's cat is here. We gave it to Mr. Smith! Where is the station? "
    'You have new messages: open the file, close the door; (again) "yes" - 0 1 2 3 4 5 6 7 8 9 % / < > { } $ '
    "a b c d e f g h i j k l m n o p q r s t u v w x y z A B C D E F G H I J K L M N O P Q R S T U V W X Y Z"
)
WORDS = "the I is a to in on and of red dog cat garden Monday Tom s saw where station here we gave it you have new"
WORDS += " messages open file close door again yes Mr very"
RULES = TextRules(
    PROTECTED_KINDS | FORM_KINDS,
    dict.fromkeys(SLOT_ROLES, 2),
    adds_numbers=False,
    ratio=1.0,
    words=(*WORDS.split(),),
    small_words=small_words_among(WORDS.split()),
    from_training=True,
)
NO_SLOTS = replace(RULES, slots={})


def layer_for(rules=RULES, tokenization="bpe", case_marks=False, languages=("en", None), **options):
    """Both sides have one vocabulary, so that an engine can copy."""
    texts = [f"{TEXT} {' '.join(ALL_SLOTS)} {ALL_SLOTS}"] * 10
    side = train_tokenizer(texts, texts, tokenization, case_marks=case_marks, joiners=True).backend_tokenizer
    return TextLayer(side, side, rules, *languages, **options)


def translate(layer, engine, text):
    line = layer.read(text)
    layer.search([line], engine)
    score([sentence.hypotheses[0] for sentence in line.sentences], engine)
    return layer.write(line, linked=True)


def diagonal(source, target):
    return np.eye(len(source))[np.arange(len(target)) * len(source) // len(target)]


class Scripted:
    """Writes what `outputs` gives for the text that it reads: by default, that text. It attends along the diagonal."""

    def __init__(self, layer, outputs=None):
        self.layer, self.outputs, self.given = layer, outputs or (lambda text: [text]), []

    def search(self, sources, every_beam):
        found = []
        for ids in sources:
            self.given.append(text := TokenizedText.spell(ids, self.layer.source.texts(ids)).text)
            outputs = [
                (one, -1.0 - rank) if isinstance(one, str) else one for rank, one in enumerate(self.outputs(text))
            ]
            encoded = [(self.layer.target.encode(one).ids, score) for one, score in outputs]
            found.append([Candidate(output, score, weights=diagonal(ids, output)) for output, score in encoded])
        return found

    def score(self, pairs):
        return [Scored(-1.0, diagonal(*pair)) for pair in pairs]


class Babbling:
    """Writes any tokens, many of them the source's, and attends anywhere."""

    def __init__(self, layer, seed, attention=True):
        self.size, self.rng, self.attention = layer.target.tokenizer.get_vocab_size(), random.Random(seed), attention

    def search(self, sources, every_beam):
        rng = self.rng

        def output(source, rank):
            copied = rng.random()
            ids = [
                rng.choice(source) if rng.random() < copied else rng.randrange(self.size)
                for _ in range(rng.randrange(25))
            ]
            ids = [id for id in ids if id != END] + [rng.choice([END, END, END, 9])]
            weights = np.random.default_rng(rng.randrange(999)).dirichlet([0.3] * len(source), len(ids))
            return Candidate(ids, -1.0 - rank, weights=weights if self.attention else None, is_exact=True)

        return [[output(source, rank) for rank in range(1 + 2 * every_beam)] for source in sources]

    def score(self, pairs):
        assert not pairs
        return []
