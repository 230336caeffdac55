"""Small models and corpora. Every axis has a size of its own, so that a swapped pair of axes cannot pass."""

import itertools
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import torch

from hf_rnnsearch import RNNSearchConfig, RNNSearchForConditionalGeneration

ROOT = Path(__file__).parents[1]
PAD, START, END, UNKNOWN = range(4)

SIZES = {
    "source_vocab_size": 17,
    "vocab_size": 19,
    "embedding_size": 6,
    "encoder_hidden_size": 4,
    "hidden_size": 7,
    "attention_size": 9,
    "readout_size": 5,
}
STRUCTURE = {name: each for name, each in RNNSearchConfig.choices().items() if name != "initialization"}
STRUCTURE["bidirectional"] = (True, False)
# These act outside the time loops, so each combination of the others takes them at random.
OUTSIDE_LOOPS = {"tie_word_embeddings": [False, True], "shared_vocabulary": [False, True], "encoder_layers": [1, 2, 3]}
EVERY_COMBINATION = [
    dict(zip(STRUCTURE, values, strict=True))
    | {name: random.Random(f"{values}{name}").choice(choices) for name, choices in OUTSIDE_LOOPS.items()}
    for values in itertools.product(*STRUCTURE.values())
]
EVERY_OPTION = [{}, *({name: x} for name, values in (STRUCTURE | OUTSIDE_LOOPS).items() for x in values[1:])]


def option_id(options):
    return "-".join(map(str, options.values())) or "default"


def random_model(seed=0, dtype=torch.float64, scale=0.7, **options):
    """Weights, biases included, large enough that every term matters."""
    if options.get("tie_word_embeddings"):
        options["readout_size"] = options.get("embedding_size", SIZES["embedding_size"])
    if options.get("shared_vocabulary"):
        options["source_vocab_size"] = options.get("vocab_size", SIZES["vocab_size"])
    model = RNNSearchForConditionalGeneration(RNNSearchConfig(**SIZES | options)).to(dtype).eval()
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for weight in model.parameters():
            weight.normal_(std=scale, generator=generator)
    return model


def model_for(tokenizer, **options):
    sizes = {"source_vocab_size": len(tokenizer.source), "vocab_size": len(tokenizer)}
    return random_model(dtype=torch.float32, **sizes | options)


def random_ids(lengths, words=17, pad=PAD, seed=0, left=False):
    rng, width = random.Random(seed), max(lengths)
    rows = [[rng.randrange(4, words) for _ in range(length - 1)] + [END] for length in lengths]
    return torch.tensor([[pad] * (width - len(r)) + r if left else r + [pad] * (width - len(r)) for r in rows])


def through_end(row, ends=(END,)):
    """A row of `generate()` without its start token and padding."""
    tokens = row.tolist()[1:]
    return next((tokens[: place + 1] for place, token in enumerate(tokens) if token in ends), tokens)


WORDS = {"one": "один", "two": "два", "three": "три", "four": "четыре", "five": "пять", "six": "шесть"}


def number_pairs(count, seed=0):
    """Latin to Cyrillic, word for word, in reverse order."""
    rng = random.Random(seed)
    sentences = (rng.choices(list(WORDS), k=rng.randint(1, 5)) for _ in range(count))
    return [(" ".join(words), " ".join(WORDS[word] for word in reversed(words))) for words in sentences]


def write_tsv(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    return path


TINY_RUN = {
    "source_lang": "en",
    "target_lang": "ru",
    "tokenization": "word",
    "fit_to_corpus": False,
    "embedding_size": 16,
    "encoder_hidden_size": 16,
    "hidden_size": 32,
    "attention_size": 16,
    "disable_tqdm": True,
    "use_cpu": True,
    "bf16": False,
}
COMPILED = dict.fromkeys(["encoder_hidden_size", "hidden_size", "attention_size"], 32)  # sizes for the compiled loops


def history(folder, key):
    entries = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    return [entry[key] for entry in entries if key in entry]


def flags(settings):
    return [str(part) for name, value in settings.items() for part in (f"--{name}", value)]


def environment(**extra):
    return os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"} | extra


def run_python(*arguments, cwd=ROOT, text=None, **extra):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment(**extra), input=text, capture_output=True, timeout=240)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


# The first lines of a program that cannot import this package.
WITHOUT_PACKAGE = "import sys; sys.modules['hf_rnnsearch'] = None\n"
