"""Time this checkout beside another, each with its own bundled model and the command's default precision."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import workload
from benchmarks.turns import Worker, rate, take_turns

from hf_rnnsearch import read_corpus
from hf_rnnsearch.views.tables import table

COMMANDS = (["translate", "Where is the station?"], ["--help"])
ENTRANCES = ("The command's settings", "`Translator.from_pretrained`", "The pipeline")


def compare(other: Path, sentences: list[str], folder: Path, log: Path) -> str:
    checkouts, rounds = {"this": Path(__file__).parents[1], "other": other}, workload.DECODING_ROUNDS

    def laps(count: int, **options: Any) -> list[list[dict[str, Any]]]:
        workers = {name: Worker("bundled", log, checkout=path, **options) for name, path in checkouts.items()}
        return list(take_turns(workers, count).values())

    rows = []
    for arguments in COMMANDS:
        new, old = map(rate, laps(5, job="command", arguments=arguments))
        rows.append([f"`rnnsearch {arguments[0]}`, seconds", f"{1 / old:.2f}", f"{1 / new:.2f}", f"{new / old:.1f}×"])
    Path(folder, "test.src").write_text("".join(f"{line}\n" for line in sentences), encoding="utf-8")
    entered = laps(2 * len(ENTRANCES), job="entrances", folder=folder)
    for index, name in enumerate(ENTRANCES):
        new, old = (rate(each[index :: len(ENTRANCES)]) for each in entered)
        rows.append([f"{name}, sentences/s", f"{old:,.0f}", f"{new:,.0f}", f"{new / old:.1f}×"])
    # Each round then takes every sentence.
    Path(folder, "test.src").write_text("".join(f"{line}\n" * rounds for line in sentences), encoding="utf-8")
    decoded = laps(rounds * len(workload.DECODING), job="decode", folder=folder)
    for index, name in enumerate(workload.DECODING):
        new, old = (rate(each[index * rounds :][:rounds]) for each in decoded)
        rows.append([f"{name}, sentences/s", f"{old:,.0f}", f"{new:,.0f}", f"{new / old:.1f}×"])
    return table(["", "The other", "This", "Faster"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the folder of another commit")
    parser.add_argument("corpus", nargs="+", help="English to French pairs")
    parser.add_argument("--log", type=Path, default=Path("runs/benchmark-bundled.log"), help="of the workers")
    options = parser.parse_args()
    if not (options.other / "hf_rnnsearch").is_dir():
        parser.error(f"{options.other} has no hf_rnnsearch folder; give a checkout")
    options.log.parent.mkdir(parents=True, exist_ok=True)
    sources = [" ".join(source.split()) for source, _ in read_corpus(options.corpus, "en", "fr")]
    with tempfile.TemporaryDirectory() as scratch:
        print(compare(options.other.resolve(), sources, Path(scratch), options.log))
