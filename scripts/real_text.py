"""Measure how a model treats real text: BLEU, the spans that it keeps, and what capitals cost it."""

import argparse
import json
import re
from collections import Counter
from typing import Any

import sacrebleu

from hf_rnnsearch import Translator, read_corpus

# Plainer than the text layer's own patterns, so that this is a check on them.
SPANS = {
    "placeholders": r"%(?:\d+\$|\(\w+\))?[-+#0]*\d*(?:\.\d+)?(?:ll|[hlz])?[sdiufgxXc@]|%L?\d+(?![\d.$a-z])|\{\w*\}",
    "tags": r"</?[a-z]+(?: \w+=[^<>]*)?/?>",
    "addresses": r"(?:https?://|www\.)[^\s<>\"')]*\w|[\w.+-]+@\w+\.[\w.]*\w",
    "digits": r"\d+",
}
_UNCASED = re.compile(f"({'|'.join(SPANS.values())}|&\\w+;)")


def in_capitals(text: str) -> str:
    """As a person would shout it: placeholders, tags and addresses stay as they are."""
    return "".join(part if index % 2 else part.upper() for index, part in enumerate(_UNCASED.split(text)))


def measure(translator: Translator, pairs: list[tuple[str, str]]) -> dict[str, Any]:
    sources, references = map(list, zip(*pairs, strict=True))
    outputs, shouted = translator.translate(sources), translator.translate(map(in_capitals, sources))
    chrf = sacrebleu.CHRF(lowercase=True)
    scores = {"bleu": sacrebleu.corpus_bleu(outputs, [references]), "chrf": chrf.corpus_score(outputs, [references])}
    scores["chrf_in_capitals"] = chrf.corpus_score(shouted, [references])
    result: dict[str, Any] = {name: round(score.score, 2) for name, score in scores.items()}
    for kind, pattern in SPANS.items():
        kept = wanted = 0
        for texts in zip(sources, references, outputs, strict=True):
            source, reference, output = (Counter(re.findall(pattern, text)) for text in texts)
            kept, wanted = kept + (source & reference & output).total(), wanted + (source & reference).total()
        result[kind] = f"{kept} of {wanted}"
    return {"pairs": len(pairs)} | result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpora", nargs="+", help="files of pairs")
    arguments = parser.parse_args()
    translator = Translator.from_pretrained(arguments.model)
    for path in arguments.corpora:
        pairs = list(read_corpus(path, *translator.languages))
        print(json.dumps({"corpus": path} | measure(translator, pairs)), flush=True)
