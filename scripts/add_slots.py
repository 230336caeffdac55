"""Give a model of format 1 the slots and the rules of a corpus, so that it can learn them by training further on it."""

import argparse
import json
from pathlib import Path
from typing import Literal

import torch
from tokenizers import Tokenizer

from hf_rnnsearch import RNNSearchTokenizer, inspect_corpus, read_corpus
from hf_rnnsearch.data.conventions import learn_rules
from hf_rnnsearch.engines.loading import load_model
from hf_rnnsearch.model.configuration_rnnsearch import FORMAT_VERSION
from hf_rnnsearch.text.marks import SLOTS
from hf_rnnsearch.text.tokens import SPACE

# Each slot starts from tokens that play its part: in English, and in French.
_LIKE = {
    "word": ("Tom", "Tom"),
    "number": ("three", "trois"),
    "time": ("noon", "midi"),
    "open": ('"', "«"),
    "close": ('"', "»"),
}


def _grown(tokenizer: Tokenizer, slots: dict[str, int], side: int) -> tuple[Tokenizer, list[int]]:
    """With each slot as a token, alone and after a space, and the old token that each new one is like."""
    description, like = json.loads(tokenizer.to_str()), []
    vocabulary = description["model"]["vocab"]
    for role, count in slots.items():
        for slot in SLOTS[role][:count]:
            vocabulary |= {slot: len(vocabulary), SPACE + slot: len(vocabulary) + 1}
            description["model"]["merges"].append([SPACE, slot])
            like += [tokenizer.encode(_LIKE[role][side]).ids[-2]] * 2
    return Tokenizer.from_str(json.dumps(description)), like


@torch.no_grad()
def add_slots(model: Path, corpus: Path, output_dir: Path) -> None:
    network, old = load_model(model)
    pairs = read_corpus(corpus, "en", "fr")
    rules, sides = learn_rules(pairs, inspect_corpus(pairs).pairs), []
    torch.manual_seed(0)
    for index, own in enumerate([old.source, old]):
        side: Literal["source", "target"] = "target" if index else "source"
        grown, like = _grown(own.backend_tokenizer, rules.slots, index)
        weight = network.resize_token_embeddings(grown.get_vocab_size(), mean_resizing=False, side=side).weight
        # A slot's two tokens share the noise that tells it from the other slots.
        noise = torch.randn(len(like) // 2, weight.shape[1]).repeat_interleave(2, 0)
        weight[-len(like) :] = 0.7 * weight[like] + 0.5 * weight[like].std() * noise
        sides.append(grown)
    network.lm_head.bias[-len(like) :] = network.lm_head.bias[like] - 2
    network.config.format_version = FORMAT_VERSION
    tokenizer = RNNSearchTokenizer(
        source_tokenizer_object=sides[0], tokenizer_object=sides[1], model_max_length=old.model_max_length
    )
    tokenizer.text_rules = rules
    network.save_pretrained(output_dir)
    tokenizer.save_pretrained(output_dir)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an English to French model of subwords")
    parser.add_argument("corpus", type=Path, help="what scripts/derive.py wrote")
    parser.add_argument("output_dir", type=Path)
    add_slots(**vars(parser.parse_args()))
