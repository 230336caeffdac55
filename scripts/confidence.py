"""Print how well a model's confidence sorts its translations of a corpus, and how well it is calibrated."""

import argparse

import numpy as np
import sacrebleu

from hf_rnnsearch import Translator, read_corpus
from hf_rnnsearch.training.finish.tuning import CLOSE


def area(values: np.ndarray, chrf: np.ndarray) -> float:
    """The chance that a line of the best third by chrF has a higher value than one of the worst third."""
    worst, _, best = np.array_split(values[np.argsort(chrf, kind="stable")], 3)
    return (1 + np.sign(best[:, None] - worst).mean()) / 2


def report(translator: Translator, name: str) -> str:
    sources, references = zip(*read_corpus(name, *translator.languages), strict=True)
    found = list(translator.details(sources))
    chrf = np.array([sacrebleu.sentence_chrf(one.text, [r]).score for one, r in zip(found, references, strict=True)])
    confidence = np.array([one.confidence for one in found])
    for_a_word = np.array([one.score / max(1, len(one.text.split())) for one in found])
    bands = [chrf[np.minimum(5 * confidence // 1, 4) == band] >= CLOSE for band in range(5)]
    cells = [f"{band.mean():.0%} of {len(band):,}" if len(band) else "" for band in bands]
    return f"| {name} | {area(confidence, chrf):.2f} | {area(for_a_word, chrf):.2f} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpora", nargs="+")
    arguments = parser.parse_args()
    opened = Translator.from_pretrained(arguments.model)
    print("| Corpus | Area | Of the log-probability | 0 to 0.2 | to 0.4 | to 0.6 | to 0.8 | to 1 |")
    for corpus in arguments.corpora:
        print(report(opened, corpus))
