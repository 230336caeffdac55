"""CTranslate2 in int8, with a Transformer of as many parameters as the matched model. Runs in OpenNMT-py's environment.

Its weights are random, so each batch is forced to the mean length of our outputs for those sentences.
"""

import json
import os
import statistics
from pathlib import Path
from typing import Any

from . import workload
from .turns import serve

_WIDTH, _LAYERS, _HEADS = 256, 3, 4


def _save(folder: str, parameters: int) -> None:
    import numpy as np
    from ctranslate2.specs import TransformerSpec

    lines = (Path(folder, f"vocab.{side}").read_text(encoding="utf-8").splitlines() for side in ("src", "tgt"))
    source, target = (["<unk>", "<s>", "</s>", *(line.split("\t")[0] for line in side)] for side in lines)
    others = _WIDTH * (len(source) + 2 * len(target)) + 12 * _LAYERS * _WIDTH**2  # the embeddings, and attention
    inner = round((parameters - others) / (4 * _LAYERS * _WIDTH) / 64) * 64
    spec, random = TransformerSpec.from_config(_LAYERS, _HEADS), np.random.default_rng(0)

    def fill(layer: Any, outputs: int, inputs: int = _WIDTH) -> None:
        layer.weight = random.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32)

    norms = [spec.encoder.layer_norm, spec.decoder.layer_norm]
    for layer in (*spec.encoder.layer, *spec.decoder.layer):
        attentions: list[tuple[Any, tuple[int, ...]]] = [(layer.self_attention, (3, 1))]
        attentions += [(layer.attention, (1, 2, 1))] if layer in spec.decoder.layer else []
        for attention, widths in attentions:
            for linear, width in zip(attention.linear, widths, strict=True):
                fill(linear, width * _WIDTH)
        fill(layer.ffn.linear_0, inner)
        fill(layer.ffn.linear_1, _WIDTH, inner)
        norms += [layer.ffn.layer_norm, *(attention.layer_norm for attention, _ in attentions)]
    for norm in norms:
        norm.gamma, norm.beta = np.ones(_WIDTH, np.float32), np.zeros(_WIDTH, np.float32)
    fill(spec.encoder.embeddings[0], len(source))
    fill(spec.decoder.embeddings, len(target))
    fill(spec.decoder.projection, len(target))
    spec.register_source_vocabulary(source)
    spec.register_target_vocabulary(target)
    spec.validate()
    spec.optimize(quantization="int8")
    Path(folder, "transformer").mkdir(exist_ok=True)
    spec.save(f"{folder}/transformer")


def decode(folder: str, device: str) -> None:
    from ctranslate2 import Translator

    ours, cores = json.loads(Path(folder, workload.FACTS).read_bytes()), os.cpu_count()
    _save(folder, ours["parameters"])

    def translator(beam: int, batch: int) -> Any:
        threads = {"inter_threads": cores, "intra_threads": 1} if batch > 1 else {"intra_threads": cores}
        engine = Translator(f"{folder}/transformer", device, compute_type="int8", **threads)

        def translate(lines: list[str]) -> list[str]:
            lines, results = sorted(lines, key=ours["lengths"].get), []
            for chosen in (lines[start : start + batch] for start in range(0, len(lines), batch)):
                length = round(statistics.mean(map(ours["lengths"].get, chosen)))
                limits = {"min_decoding_length": length, "max_decoding_length": length}
                results += engine.translate_batch(
                    [line.split() for line in chosen], beam_size=beam, asynchronous=True, **limits
                )
            return [" ".join(result.result().hypotheses[0]) for result in results]

        return translate

    workload.time_decoding(folder, translator)


if __name__ == "__main__":
    serve(decode)
