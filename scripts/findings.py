"""Repeat the paper's comparisons at a small size. Run the same command again to resume.

Each corpus is given as its training, validation and test set: three files of pairs, or three pairs of parallel files.
"""

import argparse
import json
import logging
import math
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hf_rnnsearch import (
    InputError,
    Translator,
    compare_models,
    inspect_corpus,
    plot_by_length,
    read_corpus,
    train,
)
from hf_rnnsearch.cli.main import set_up_process
from hf_rnnsearch.evaluation.significance import paired_bootstrap
from hf_rnnsearch.views.tables import as_text, band_name, table, with_interval

logger = logging.getLogger("hf_rnnsearch.findings")

Splits = list[list[Path]]  # training, validation, test
Results = dict[str, dict[str, Any]]


@dataclass
class Study:
    """Models that differ in one thing. `fastest` is trained for the budget, and the others for as many updates."""

    title: str
    target_lang: str
    tokenize: str
    # In each group, the first model is the baseline. `words` limits the length of the training pairs.
    groups: list[dict[str, dict[str, Any]]]
    fastest: str
    budgets: int = 1
    shared: dict[str, Any] = field(default_factory=dict)
    paper: dict[str, float] = field(default_factory=dict)  # its table 1, on WMT14

    @property
    def models(self) -> dict[str, dict[str, Any]]:
        return {name: settings for group in self.groups for name, settings in group.items()}


_ENCDEC = {"attention": "none", "bidirectional": False}
STUDIES = {
    "europarl": Study(
        "RNNsearch against RNNencdec",
        "fr",
        "13a",
        [{f"RNNencdec-{n}": {"words": n, **_ENCDEC}, f"RNNsearch-{n}": {"words": n}} for n in (30, 50)],
        fastest="RNNencdec-30",
        budgets=3,
        shared={"encoder_hidden_size": 256, "hidden_size": 256},  # as wide as each other, as in the paper
        paper={"RNNencdec-30": 13.93, "RNNsearch-30": 21.50, "RNNencdec-50": 17.82, "RNNsearch-50": 26.75},
    ),
    "multi30k": Study(
        "Encoders, cells, step orders and attentions",
        "fr",
        "none",
        [
            {
                "baseline": {},
                "left-to-right": {"bidirectional": False},
                "paper_gru": {"cell": "paper_gru"},
                "lstm": {"cell": "lstm"},
                "attend_first": {"step_order": "attend_first"},
                "dot": {"attention": "dot"},
            }
        ],
        fastest="left-to-right",
    ),
    "tatoeba": Study("English to Chinese from raw text", "zh", "zh", [{"quick": {}}], fastest="quick"),
}


def short_pairs(study: Study, files: list[Path], words: int, path: Path) -> Path:
    """Write the pairs that have at most so many words on each side."""
    with path.open("w", encoding="utf-8") as stream:
        for pair in read_corpus(files, "en", study.target_lang):
            if all(len(side.split()) <= words for side in pair):
                print(json.dumps(dict(zip(("en", study.target_lang), pair, strict=True))), file=stream)
    return path


def train_one(study: Study, name: str, splits: Splits, folder: Path, budget: dict[str, Any]) -> dict[str, Any]:
    logger.info(f"{study.title}: {name}")
    settings, corpus = study.shared | study.models[name], splits[0]
    if words := settings.pop("words", None):
        corpus = [short_pairs(study, corpus, words, folder / f"{name}.jsonl")]
    return train(
        train_file=corpus,
        validation_file=splits[1],
        source_lang="en",
        target_lang=study.target_lang,
        tokenize=study.tokenize,
        output_dir=folder / name,
        eval_steps=0.25,
        # The studies are of the network alone.
        protect=False,
        case_marks=False,
        fit_length_penalty=False,
        fit_to_corpus=False,
        save_total_limit=1,
        load_best_model_at_end=False,  # so that every model has had the same updates
        **settings | budget,
    )


def run_study(study: Study, splits: Splits, folder: Path, minutes: float) -> str:
    """Train, score, and return the report in Markdown."""
    folder.mkdir(parents=True, exist_ok=True)
    runs = {study.fastest: train_one(study, study.fastest, splits, folder, {"max_minutes": minutes * study.budgets})}
    for name in (name for name in study.models if name != study.fastest):
        runs[name] = train_one(study, name, splits, folder, {"max_steps": runs[study.fastest]["steps"]})

    # Whole sentences, however long: splitting them would hide what figure 2 shows.
    whole: dict[str, Any] = {"split": False, "max_source_length": 10_000}
    translators = {name: Translator.from_pretrained(folder / name, **whole) for name in study.models}
    test, extras = read_corpus(splits[2], "en", study.target_lang), []
    if len(translators) > 1:
        results: Results = {}
        for group in study.groups:
            compared = {name: translators[name] for name in group}
            results |= compare_models(compared, test, tokenize=study.tokenize, by_length=10 if study.paper else None)
        extras.append("Each p-value is against the nearest model above that has none.")
    else:
        sources, references = zip(*test, strict=True)
        outputs = translators[study.fastest].translate(sources)
        results = {study.fastest: paired_bootstrap([outputs], references, study.tokenize)[0]}
        samples = list(zip(sources, outputs, references, strict=True))[:: len(sources) // 8 + 1]
        extras.append(
            table(
                ["Source", "Output", "Reference"],
                [[as_text(" ".join(cell.split())) for cell in row] for row in samples],
            )
        )
    if study.paper:
        plot_by_length(results, folder / "by-length.png")
        extras += [by_length(results), "![BLEU by source length](by-length.png)"]
    for name, scores in results.items():
        scores |= {"run": runs[name], "parameters": translators[name].model.num_parameters()}
    (folder / "results.json").write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")
    signature = results[study.fastest]["signature"]
    return (
        "\n\n".join(
            [f"## {study.title}", summary(study, results), f"± is the 95% interval. BLEU is `{signature}`.", *extras]
        )
        + "\n"
    )


def summary(study: Study, results: Results) -> str:
    headers = ["Model", "Parameters", "Pairs", "Updates", "Minutes", "BLEU", "chrF"]
    rows = [
        [
            name,
            *(f"{count:,}" for count in (scores["parameters"], scores["run"]["pairs"], scores["run"]["steps"])),
            f"{scores['run']['minutes']:.0f}",
            *(with_interval(scores, metric) for metric in ("bleu", "chrf")),
            *([f"{study.paper[name]:.2f}"] if study.paper else []),
        ]
        for name, scores in results.items()
    ]
    return table(headers + ["The paper's BLEU"] * bool(study.paper), rows)


def by_length(results: Results) -> str:
    rows = [
        [band_name(bands[0]), bands[0]["pairs"], *(with_interval(band, "bleu") for band in bands)]
        for bands in zip(*(scores["by_length"] for scores in results.values()), strict=True)
    ]
    return table(["Source words", "Pairs", *results], rows)


def read_splits(name: str, files: list[Path]) -> Splits:
    if len(files) not in (3, 6):
        raise InputError(f"--{name} takes the training, validation and test set, as 3 or 6 files; got {len(files)}.")
    size = len(files) // 3
    splits = [files[start : start + size] for start in range(0, len(files), size)]
    for split in splits:
        inspect_corpus(read_corpus(split, "en", STUDIES[name].target_lang)).require_pairs()
    return splits


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, study in STUDIES.items():
        parser.add_argument(f"--{name}", nargs="+", type=Path, metavar="FILE", help=study.title)
    parser.add_argument("--minutes", type=float, default=10, help="for each model, times 3 on Europarl (default: 10)")
    parser.add_argument("--output_dir", type=Path, default=Path("runs/findings"))
    arguments = parser.parse_args(argv)
    if not (chosen := {name: files for name in STUDIES if (files := getattr(arguments, name))}):
        parser.error(f"give at least one of --{', --'.join(STUDIES)}")
    if not 0 < arguments.minutes < math.inf:
        parser.error(f"--minutes must be above zero; got {arguments.minutes}")
    set_up_process()
    try:
        corpora = {name: read_splits(name, files) for name, files in chosen.items()}
        for name, splits in corpora.items():
            report = run_study(STUDIES[name], splits, arguments.output_dir / name, arguments.minutes)
            (arguments.output_dir / name / "report.md").write_text(report, encoding="utf-8")
            print(report, flush=True)
    except (InputError, OSError) as error:
        print(f"findings: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print(f"Interrupted. {stop}".strip(), file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
