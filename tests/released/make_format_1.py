"""Makes the folder `format_1`. It must run on the code of commit 8597d9e, so never run it to make a test pass.

git archive 8597d9e | tar -x -C OLD && PYTHONPATH=OLD python tests/released/make_format_1.py
"""

import json
import os
import random
import shutil
import signal
from contextlib import suppress
from pathlib import Path
from unittest import mock

from transformers import pipeline

from hf_rnnsearch import Aligner, Translator, score_pairs, train, train_aligner
from hf_rnnsearch.training import aligning, callbacks

WORDS = {"red": "rouge", "cat": "chat", "dog": "chien", "big": "grand", "sees": "voit", "Tom": "Tom", "7": "7"}
SIZES = {"embedding_size": 12, "encoder_hidden_size": 12, "hidden_size": 24, "attention_size": 12}
RUN = SIZES | {"source_lang": "en", "target_lang": "fr", "train_file": "pairs.tsv", "max_tokens": 300}
RUN |= {"bf16": False, "use_cpu": True, "disable_tqdm": True, "eval_steps": 0.5, "save_steps": 0.5}
PLAIN = ["Red cat.", "Tom sees big dog.", "Dog sees 7 cat.", "Big red dog sees Tom."]
AWKWARD = ["RED CAT.", "Tom sees %d dog. Cat sees Zoë.", "  - (big cat) 👍", "12", ""]


def pairs(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        words = rng.choices(list(WORDS), k=rng.randint(2, 5))
        sides = " ".join(words), " ".join(WORDS[word] for word in words)
        yield tuple(f"{side[0].upper()}{side[1:]}." for side in sides)


def outputs(folder):
    translator = Translator.from_pretrained(folder)
    return {
        "translator": dict(zip(PLAIN, translator.translate(PLAIN), strict=True)),
        "pipeline": {text: pipeline("translation", model=folder)(text)[0] for text in PLAIN + AWKWARD},
        "scores": [[*pair, next(score_pairs(translator, [pair]))] for pair in pairs(3, seed=1)],
    }


def stop_at_step_10(self, args, state, control, **_):
    if state.global_step == 9:
        signal.raise_signal(signal.SIGINT)


def remove(*patterns):
    for path in [path for pattern in patterns for path in Path().glob(pattern)]:
        if path.exists():
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def make():
    Path("pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs(400)), encoding="utf-8")
    models = {
        "lstm_word": {"cell": "lstm", "tokenization": "word"},
        "maxout_char": {"readout": "maxout", "cell": "paper_gru", "tokenization": "char"},
        "own_code": {},
    }
    for name, options in models.items():
        train(output_dir=name, max_steps=400, dropout=0.0, **RUN | options)
    expected = {"models": {name: outputs(name) for name in models}}

    short = RUN | {"max_steps": 20, "dropout": 0.2}
    train(output_dir="finished", **short)
    expected["finished"] = outputs("finished")["scores"]
    shutil.copy("finished/recipe.yaml", "recipe.yaml")
    with mock.patch.object(callbacks.Progress, "on_step_begin", stop_at_step_10), suppress(KeyboardInterrupt):
        train(output_dir="mid_run", **short)
    expected["mid_run"] = short

    with mock.patch.dict(aligning._LEARNING, SIZES):
        train_aligner(list(pairs(400)), "aligner", max_minutes=5)
    examples = list(pairs(6, seed=2))
    links = Aligner.from_pretrained("aligner/forward", "aligner/reverse").align(examples)
    expected["aligner"] = [[*pair, found] for pair, found in zip(examples, links, strict=True)]

    Path("expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    remove("finished", "**/*.png", "**/attention", "**/.lock", "**/README.md", "aligner/*/checkpoint-*")
    remove(*(f"{name}/checkpoint-*" for name in models), *(f"{name}/trainer_state.json" for name in models))
    remove("aligner/*/trainer_state.json", "[!o]*/**/*.py")  # one copy of the code is enough


if __name__ == "__main__":
    folder = Path(__file__).with_name("format_1")
    folder.mkdir()
    os.chdir(folder)
    make()
