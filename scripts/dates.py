"""Train a small model to turn written dates into ISO 8601, and show what it makes of new ones."""

import argparse
import tempfile
from pathlib import Path

from hf_rnnsearch import Translator
from hf_rnnsearch.cli.main import main
from hf_rnnsearch.data.dates import date_pairs


def run(output_dir: str, steps: int) -> int:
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
        if status := main(["train", "--train_file", str(corpus), "--output_dir", output_dir, *flags.split()]):
            return status

    outputs = Translator.from_pretrained(output_dir).translate(source for source, _ in unseen)
    for (source, _), output in list(zip(unseen, outputs, strict=True))[:8]:
        print(f"{source:>34}  ->  {output}")
    right = sum(output == target for (_, target), output in zip(unseen, outputs, strict=True))
    print(f"{right} of {len(unseen)} unseen dates are right. The model is in {output_dir}.")
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output_dir", default="runs/dates")
    parser.add_argument("--steps", type=int, default=800)
    raise SystemExit(run(**vars(parser.parse_args())))
