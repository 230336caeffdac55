"""Translate a sentence with the bundled model and explain it, then train a new model that rewrites dates."""

import argparse
import datetime
import random
import tempfile
from pathlib import Path

from hf_rnnsearch import Translator
from hf_rnnsearch.cli.main import main

SENTENCE = "She bought a red car yesterday."

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_FORMS = (
    "{day} {month} {year}",
    "{month} {day}, {year}",
    "{weekday}, {day} {month} {year}",
    "{weekday}, {month} {ordinal}, {year}",
    "the {ordinal} of {month} {year}",
    "{day} {month:.3} {year}",
    "{weekday:.3} {month:.3} {day} {year}",
)


def date_pairs(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """Pairs such as ("the 3rd of May 1979", "1979-05-03"), from the years 1900 to 2099."""
    rng, pairs = random.Random(seed), []
    for _ in range(count):
        date = datetime.date(1900, 1, 1) + datetime.timedelta(rng.randrange(73049))
        suffix = "th" if date.day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(date.day % 10, "th")
        names = {"month": _MONTHS.split()[date.month - 1], "weekday": _WEEKDAYS.split()[date.weekday()]}
        written = rng.choice(_FORMS).format(day=date.day, ordinal=f"{date.day}{suffix}", year=date.year, **names)
        pairs.append((written, date.isoformat()))
    return pairs


def show_attention(page: Path) -> int:
    print(SENTENCE, flush=True)
    return main(["explain", SENTENCE, "--output", str(page)])


def learn_dates(output_dir: Path, steps: int) -> int:
    print("Now a new model learns to rewrite dates, such as 'the 3rd of May 1979' as '1979-05-03'.", flush=True)
    training = date_pairs(30_000)
    seen = {target for _, target in training}
    unseen = [pair for pair in date_pairs(1000, seed=1) if pair[1] not in seen][:500]
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "dates.tsv")
        corpus.write_text("".join(f"{source}\t{target}\n" for source, target in training), encoding="utf-8")
        flags = "--source_lang written --target_lang iso8601 --tokenization char --embedding_size 32 --dropout 0"
        flags += (
            f" --encoder_hidden_size 64 --hidden_size 128 --attention_size 64 --max_steps {steps} --eval_steps 0.25"
        )
        if status := main(["train", "--train_file", str(corpus), "--output_dir", str(output_dir), *flags.split()]):
            return status

    outputs = Translator.from_pretrained(output_dir).translate(source for source, _ in unseen)
    for (source, _), output in list(zip(unseen, outputs, strict=True))[:8]:
        print(f"{source:>34}  ->  {output}")
    right = sum(output == target for (_, target), output in zip(unseen, outputs, strict=True))
    print(f"{right} of {len(unseen)} unseen dates are right. The model is in {output_dir}.")
    return 0


def run(output_dir: Path, steps: int) -> int:
    output_dir.mkdir(parents=True, exist_ok=True)
    page = output_dir / "attention.html"
    status = show_attention(page) or learn_dates(output_dir / "dates", steps)
    if not status:
        print(f"To see each step of the French translation, open {page} in a browser.")
    return status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output_dir", type=Path, default="runs/tour")
    parser.add_argument("--steps", type=int, default=400)
    raise SystemExit(run(**vars(parser.parse_args())))
