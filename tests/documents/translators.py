"""Translators whose engine a test decides."""

import re
from copy import copy
from functools import cache
from types import SimpleNamespace

from hf_rnnsearch import Translation, Translator
from tests.text.engines import Babbling, Scripted, layer_for

WORDS = {"dog": "chien", "cat": "chat", "red": "rouge", "door": "porte", "open": "ouvre", "file": "fichier"}
_layer = cache(layer_for)


def word_for_word(text):
    def word(match):
        new = WORDS.get(match[0].lower(), match[0])
        return new.capitalize() if match[0].istitle() else new

    return [re.sub("[A-Za-z]+", word, text)]


def translator_with(outputs=word_for_word, seed=None, languages=("en", "fr"), **options):
    """With a `seed`, it babbles. With None for `outputs`, it copies."""
    translator, layer = Translator.__new__(Translator), copy(_layer(**options))
    translator.text_layer, translator.backend = (
        layer,
        Scripted(layer, outputs) if seed is None else Babbling(layer, seed),
    )
    translator.languages, translator.num_beams, translator.batch_size = languages, 3, 8
    translator.choices = SimpleNamespace(raw=False)
    return translator


def rewriting(rewrite):
    """Has no text layer to mend its outputs: `rewrite` gets each segment with its tags, and gives the translation."""
    translator = translator_with()
    translator.translations = lambda lines, *_: [[Translation(rewrite(line[:-2]), 0, [])] for line in lines]
    return translator


def without_notes(text):
    """A file, less the notes on its drafts."""
    notes = r'(<note \w+="rnnsearch">[^<]*</note>)'
    return re.sub(
        rf"(#|<!--|/\*|<translatorcomment>) ?rnnsearch draft.*\n *|<notes>{notes}+</notes>\s*|\s*{notes}", "", text
    )
