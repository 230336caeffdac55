"""Makes the folder `format_2`. It must run on the code of commit 7eba5b0, so never run it to make a test pass.

git archive 7eba5b0 | tar -x -C OLD && OMP_NUM_THREADS=1 PYTHONPATH=OLD python tests/released/make_format_2.py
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

from hf_rnnsearch import Aligner, CountAligner, Translator, score_pairs, train, train_aligner
from hf_rnnsearch.training import aligning, callbacks, shortlisting

WORDS = {"red": "rouge", "cat": "chat", "dog": "chien", "big": "grand", "sees": "voit", "eats": "mange"}
NEW_WORDS = {"fox": "renard", "owl": "hibou", "cat": "chat", "sees": "voit"}
SIZES = {"embedding_size": 16, "encoder_hidden_size": 16, "hidden_size": 24, "attention_size": 12}
COMPILED = SIZES | dict.fromkeys(["encoder_hidden_size", "hidden_size", "attention_size"], 32)
RUN = {"source_lang": "en", "target_lang": "fr", "train_file": "pairs.tsv", "max_tokens": 300, "dropout": 0.0}
RUN |= {"bf16": False, "use_cpu": True, "disable_tqdm": True, "eval_steps": 0.5, "save_steps": 0.5}
LINES = ["Red cat.", "Dog sees 17 cat.", "Cat sees Zoltan.", "BIG DOG.", "Dog eats %d cat. Red dog!", "12", ""]


def pairs(count, seed=0, words=WORDS):
    rng = random.Random(seed)
    for _ in range(count):
        chosen = rng.choices(list(words), k=rng.randint(2, 5))
        name = "".join(rng.choices("bdgklmaeiou", k=6)).title()
        chosen[1:1] = rng.choice([[], [], [str(rng.randrange(100))], [name]])
        sides = " ".join(chosen), " ".join(words.get(word, word) for word in chosen)
        yield tuple(f"{side[0].upper()}{side[1:]}." for side in sides)


def write(name, rows):
    Path(name).write_text("".join(f"{source}\t{target}\n" for source, target in rows), encoding="utf-8")


def scores(folder):
    translator = Translator.from_pretrained(folder)
    return [[*pair, next(score_pairs(translator, [pair]))] for pair in pairs(3, seed=1)]


def outputs(folder, lines):
    found = {"pipeline": [pipeline("translation", model=folder)(line)[0]["translation_text"] for line in lines]}
    for precision in ("fp32", "int8"):
        found[precision] = Translator.from_pretrained(folder, precision=precision).translate(lines)
    return {"lines": lines, **found, "scores": scores(folder)}


def stop_at_step_10(self, args, state, control, **_):
    if state.global_step == 9:
        signal.raise_signal(signal.SIGINT)


def remove(*patterns):
    for path in [path for pattern in patterns for path in Path().glob(pattern)]:
        if path.exists():
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def make():
    write("pairs.tsv", pairs(400))
    write("valid.tsv", pairs(120, seed=3))
    write("new.tsv", pairs(200, seed=4, words=NEW_WORDS))
    rng = random.Random(0)
    spellings = ["".join(rng.choices("abdeikmo", k=rng.randint(3, 6))) for _ in range(300)]
    write("words.tsv", ((word, " ".join(word.upper())) for word in spellings))

    with mock.patch.multiple(shortlisting, _FEWEST_WORDS=0, _LARGEST_SHARE=1, _SIZES=[(4, 3)], _REST_ROWS=2):
        train(output_dir="own_code", max_steps=400, validation_file="valid.tsv", **RUN | COMPILED)
    train(output_dir="letters", max_steps=300, **RUN | SIZES | {"train_file": "words.tsv", "cell": "lstm"})
    expected = {"models": {"own_code": outputs("own_code", LINES), "letters": outputs("letters", spellings[:4])}}

    runs = {
        "mid_run": RUN | COMPILED | {"train_file": [["pairs.tsv"], ["new.tsv"]], "corpus_weights": [1, 2]},
        "mid_adapting": RUN | {"model_name_or_path": "own_code", "train_file": "new.tsv"},
    }
    expected["runs"] = {}
    for name, settings in runs.items():
        train(output_dir="finished", max_steps=20, **settings)
        expected["runs"][name] = {"settings": settings | {"max_steps": 20}, "scores": scores("finished")}
        shutil.copy("finished/recipe.yaml", f"{name}.yaml")
        remove("finished")
        with mock.patch.object(callbacks.Progress, "on_step_begin", stop_at_step_10), suppress(KeyboardInterrupt):
            train(output_dir=name, max_steps=20, **settings)

    with mock.patch.dict(aligning._LEARNING, SIZES):
        train_aligner(list(pairs(400)), "aligner", max_minutes=5)
    CountAligner.learn(list(pairs(400))).save("counts.safetensors")
    examples = expected["aligned"] = list(pairs(6, seed=2))
    expected["aligner"] = list(Aligner.from_pretrained("aligner/forward", "aligner/reverse").align(examples))
    expected["counts"] = list(CountAligner.load("counts.safetensors").align(examples))

    Path("expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    remove("**/*.png", "**/attention", "**/.lock", "**/README.md", "words.tsv", "valid.tsv")
    remove(*(f"{name}/{part}" for name in ("[ol]*", "aligner/*") for part in ("checkpoint-*", "trainer_state.json")))
    remove("[!o]*/**/*.py")  # one copy of the code is enough


if __name__ == "__main__":
    folder = Path(__file__).with_name("format_2")
    folder.mkdir()
    os.chdir(folder)
    make()
