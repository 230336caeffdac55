"""Draw a glossary from each test pair's own reference with the aligner, and measure what obeying it gains."""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

import regex
from sacrebleu import corpus_bleu

from hf_rnnsearch import CountAligner, Translator, read_corpus
from hf_rnnsearch.text.spans import blanked, find_spans
from hf_rnnsearch.text.terms import UNIT, pattern_of

_COMMONEST, _SHORTEST, _STEADY = 100, 4, 0.9  # words that are no terms; letters; the share of uses with one translation


def drawn(train: list[tuple[str, str]], test: list[tuple[str, str]]) -> dict[str, str]:
    """The words that the test's references nearly always translate by one and the same word."""
    spaced = [
        (" ".join(UNIT.findall(source.lower())), " ".join(UNIT.findall(target.lower())))
        for source, target in test + train
    ]
    common = {word for word, _ in Counter(w for source, _ in spaced for w in source.split()).most_common(_COMMONEST)}
    uses, linked = Counter[str](), Counter[tuple[str, str]]()
    for (source, target), links in zip(spaced, CountAligner.learn(spaced).align(spaced[: len(test)]), strict=False):
        sources, targets, fertility = source.split(), target.split(), Counter(j for j, _ in links)
        uses.update(sources)
        linked.update((sources[j], targets[i]) for j, i in links if fertility[j] == 1)
    words = (pair for pair in linked if all(word.isalpha() and len(word) >= _SHORTEST for word in pair))
    return dict(pair for pair in words if linked[pair] >= _STEADY * uses[pair[0]] and pair[0] not in common)


def main(model: str, train_file: Path, test_file: Path) -> None:
    languages = Translator.from_pretrained(model).languages
    train, test = (list(read_corpus(path, *languages)) for path in (train_file, test_file))
    glossary, (sources, references), rng = drawn(train, test), zip(*test, strict=True), random.Random(0)
    # Counted apart from the product's own matching, but likewise not within placeholders, addresses and code.
    words = [regex.findall(r"\w+", blanked(source, find_spans(source)).lower()) for source in sources]
    wanted = [[glossary[word] for word in own if word in glossary] for own in words]
    padding = {"".join(rng.choices("bcdfghjklm", k=9)) + " word" * (n % 3): "x" for n in range(50_000 - len(glossary))}
    print(f"{len(glossary):,} terms, used {sum(map(len, wanted)):,} times")
    for name, terms in (
        ("no glossary", None),
        ("the glossary", glossary),
        ("padded to 50,000 terms", glossary | padding),
    ):
        started = time.perf_counter()
        translator = Translator.from_pretrained(model, precision="auto", glossary=terms)
        loaded, outputs = time.perf_counter(), translator.translate(sources)
        seconds = time.perf_counter() - loaded
        obeyed = sum(
            min(count, len(regex.findall(pattern_of(term), output, regex.V1)))
            for own, output in zip(wanted, outputs, strict=True)
            for term, count in Counter(own).items()
        )
        bleu = corpus_bleu(outputs, [references]).score
        print(f"{name}: {obeyed:,} obeyed, BLEU {bleu:.2f}, {loaded - started:.2f} s to load, {seconds:.1f} s to run")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("train_file", type=Path, help="for the aligner to learn from")
    parser.add_argument("test_file", type=Path)
    main(**vars(parser.parse_args()))
