"""This package on the matched workload."""

import json
import time
from pathlib import Path
from typing import Any

import sacrebleu
import torch
from transformers import Seq2SeqTrainingArguments, TrainerCallback, set_seed

from hf_rnnsearch import (
    RNNSearchConfig,
    RNNSearchForConditionalGeneration,
    RNNSearchTokenizer,
    Translator,
    train_tokenizer,
)
from hf_rnnsearch.data.corpus import Corpus
from hf_rnnsearch.data.encoding import encode_corpus, lengths_of, open_encoded
from hf_rnnsearch.engines.in_memory import engine_for, weights_of
from hf_rnnsearch.hardware import tune_process
from hf_rnnsearch.training.finish.partners import SampledLinks
from hf_rnnsearch.training.finish.shortlist import fit_shortlist
from hf_rnnsearch.training.loop.budget import Budget
from hf_rnnsearch.training.loop.trainer import RNNSearchTrainer
from hf_rnnsearch.training.settings.table import RunSettings

from . import workload
from .turns import Clock, serve

_MIN_STEPS, _CHECKED_STEPS = 600, 40


def matched_config(source_words: int = workload.VOCABULARY, words: int = workload.VOCABULARY) -> RNNSearchConfig:
    sizes = dict.fromkeys(["hidden_size", "attention_size", "readout_size"], workload.HIDDEN)
    sizes |= {"embedding_size": workload.EMBEDDING, "encoder_hidden_size": workload.ENCODER}
    return RNNSearchConfig(source_vocab_size=source_words, vocab_size=words, dropout=workload.DROPOUT, **sizes)


def prepare(corpus: Corpus, test: Corpus, folder: Path) -> float:
    """Write the same tokens for both toolkits. Returns the operations that training needs per target token."""
    sides = (source for source, _ in corpus), (target for _, target in corpus)
    tokenizer = train_tokenizer(*sides, "word", source_vocab_size=workload.VOCABULARY, vocab_size=workload.VOCABULARY)
    tokenizer.save_pretrained(folder / "tokenizer")
    encode_corpus(corpus, tokenizer, folder / "train.arrow", (1024, 1024))
    for index, (name, side) in enumerate((("src", tokenizer.source), ("tgt", tokenizer))):
        words = side.convert_ids_to_tokens(range(4, len(side)))
        (folder / f"vocab.{name}").write_text("".join(f"{word}\t1\n" for word in words), encoding="utf-8")
        backend = side.backend_tokenizer
        for role, pairs in (("train", corpus), ("test", test)):
            cut = (backend.pre_tokenizer.pre_tokenize_str(backend.normalizer.normalize_str(p[index])) for p in pairs)
            lines = (" ".join(token for token, _ in tokens) + "\n" for tokens in cut)
            (folder / f"{role}.{name}").write_text("".join(lines), encoding="utf-8")

    with torch.device("meta"):
        model = RNNSearchForConditionalGeneration(matched_config(len(tokenizer.source), len(tokenizer)))
    sources, targets = (int(lengths.sum()) for lengths in lengths_of(open_encoded(folder / "train.arrow")))
    uses = {"encoder": sources, "attention.key": sources, "first_state": 0}
    products = sum(
        layer.weight.numel() * next((count for part, count in uses.items() if part in name), targets)
        for name, layer in model.named_modules()
        if isinstance(layer, torch.nn.Linear)
    )
    return 6 * products / targets  # a multiplication and an addition, once forward and twice backward


def untokenize(tokens: str) -> str:
    """A line of the files that `prepare` writes, as it was before it was cut into tokens."""
    return tokens.replace("<unk>", "▁<unk>").replace(" ", "").replace("▁", " ").strip()


def train(folder: str, device: str, tuned: bool = True, bf16: bool = False, bleu: float | None = None) -> None:
    """Report laps, or else train until the decoded sentences have this `bleu`, and save the model."""
    tokenizer, clock, tokens = RNNSearchTokenizer.from_pretrained(f"{folder}/tokenizer"), Clock(), []
    set_seed(1)
    model = RNNSearchForConditionalGeneration(matched_config(len(tokenizer.source), len(tokenizer)))

    model.config.max_length_ratio = 1.25  # OpenNMT-py's default

    class CountingTrainer(RNNSearchTrainer):
        def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
            tokens.append(int(num_items_in_batch))
            return super().training_step(model, inputs, num_items_in_batch)

    class Laps(TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if bleu is None and len(tokens) == workload.STEPS_PER_LAP:
                clock.lap(sum(tokens))
                tokens.clear()
            elif bleu and state.global_step >= _MIN_STEPS and state.global_step % _CHECKED_STEPS == 0:
                control.should_training_stop = _bleu(model, tokenizer, Path(folder)) >= bleu

    arguments = Seq2SeqTrainingArguments(
        f"{folder}/trainer",
        per_device_train_batch_size=workload.PAIRS,
        learning_rate=workload.LEARNING_RATE,
        lr_scheduler_type="constant",
        max_steps=10**6,
        save_strategy="no",
        use_cpu=device == "cpu",
        bf16=bf16,
    )
    dataset, budget = open_encoded(Path(folder, "train.arrow")), Budget(None, time.monotonic())
    CountingTrainer(
        model=model,
        args=arguments,
        train_dataset=dataset,
        budget=budget,
        settings=RunSettings(tuned=tuned),
        corpus_rows=[len(dataset)],
        callbacks=[Laps()],
    ).train()
    _save(model.cpu(), tokenizer, dataset, Path(folder))
    clock.lap()


def _bleu(model: Any, tokenizer: Any, folder: Path) -> float:
    sources, targets = (
        Path(folder, f"test.{side}").read_text(encoding="utf-8").splitlines() for side in ("src", "tgt")
    )
    translator = Translator(model, tokenizer, num_beams=5, split=False, precision="int8")
    outputs = translator.translate(map(untokenize, sources))
    return sacrebleu.corpus_bleu(outputs, [list(map(untokenize, targets))], tokenize="none", force=True).score


def _save(model: Any, tokenizer: Any, dataset: Any, folder: Path) -> None:
    """The model, once with a shortlist and once without, and what the Transformer is matched to."""
    for name in ("model", "unlisted"):
        tokenizer.save_pretrained(folder / name)
        model.save_pretrained(folder / name)
    train, test = (Path(folder, f"{role}.src").read_text(encoding="utf-8").splitlines() for role in ("train", "test"))
    links = SampledLinks(dataset, (model.config.source_vocab_size, model.config.vocab_size))
    if shortlist := fit_shortlist(model, tokenizer, links, list(map(untokenize, train[-1000:]))):
        shortlist.save(folder / "model", weights_of(model))
    sources = tokenizer(list(map(untokenize, test)))["input_ids"]
    outputs = engine_for(model.eval(), {"num_beams": 5}, "fp32").search(sources, every_beam=False)
    lengths = {line: len(best.ids) for line, (best,) in zip(test, outputs, strict=True)}
    facts = {"parameters": model.num_parameters(), "lengths": lengths}
    Path(folder, workload.FACTS).write_text(json.dumps(facts), encoding="utf-8")


def decode(folder: str, device: str, model: str = "model", **options: Any) -> None:
    def translator(beam: int, batch: int) -> Any:
        search = {"num_beams": beam, "batch_size": batch, "split": False}
        loaded = Translator.from_pretrained(
            f"{folder}/{model}", device=device, **{"precision": "fp32", **search, **options}
        )

        def translate(lines: list[str]) -> list[str]:
            return loaded.translate(map(untokenize, lines))

        return workload.in_turn(translate) if batch == 1 else translate

    workload.time_decoding(folder, translator)


def multiply(device: str, bf16: bool) -> None:
    """Laps of large square matrix products: the most that this machine can do."""
    clock, matrix = Clock(), torch.randn(2048, 2048, device=device, dtype=torch.bfloat16 if bf16 else torch.float32)
    while True:
        for _ in range(5):
            float((matrix @ matrix)[0, 0])
        clock.lap(5 * 2 * 2048**3)


if __name__ == "__main__":
    tune_process()
    serve(train, decode, multiply)
