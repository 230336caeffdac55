"""Every setting of a run, with its type, help, default and limits. It imports no torch, so `--help` comes at once.

A row here is a flag of `rnnsearch train`, a keyword of `train` and a key of a recipe. So is any other field of the
model's config or of `Seq2SeqTrainingArguments`. A default yields to a recipe's value: see `recipes/quick.yaml`.
"""

import re
from dataclasses import dataclass, fields
from typing import Any, Literal

from ...runtime.errors import InputError
from ...text.engine import MAX_BEAMS, MAX_LENGTH
from .setting import Setting, between, matching, positive, refused, setting

Tokenization = Literal["bpe", "word", "char", "letter", "symbol"]
# The validation scores, and whether more is better.
METRICS = {"bleu": True, "chrf": True, "wer": False, "cer": False, "ser": False, "loss": False}
ALIGNER_MINUTES = 10  # an aligner's default budget

_BUDGET = ("max_minutes", "max_steps", "num_train_epochs")
_CORPUS: dict[str, Any] = {"of_corpus": True, "free": True}  # a resumed run compares the pairs, and not their files
_LATER: dict[str, Any] = {"after_preparing": True}
_BEAMS, _TOKENS, _SEED = between(1, MAX_BEAMS), between(1, MAX_LENGTH), between(0, 2**32 - 1)
_FRACTION, _LANGUAGE = between(0, 0.99999), matching(r"\w[\w.@-]*", "a code such as en or pt-BR")
_METRIC = matching(f"(eval_)?({'|'.join(METRICS)})", f"one of {', '.join(METRICS)}")


def _tags(tags: list[str]) -> str | None:
    check = matching(r"(?!(</?s>|<pad>|<unk>)$)\S+", "words without spaces, other than <s>, </s>, <pad> and <unk>")
    return next(filter(None, map(check, tags)), None)


@dataclass(frozen=True)
class RunSettings:
    """recipe, data, vocabulary and budget"""

    recipe: str | None = setting(
        "quick (the default), best, general, paper, transliteration, a YAML file or a model's folder"
    )
    train_file: list[str] | None = setting("one file of pairs, or two parallel files; repeat it for more", **_CORPUS)
    validation_file: list[str] | None = setting("the same (default: pairs held out from training)", **_CORPUS)
    test_file: list[str] | None = setting("a corpus on which to score the final model, for its card", **_CORPUS)
    corpus_weights: list[float] | None = setting(
        "each corpus's share of the batches", None, positive, of_corpus=True, **_LATER
    )
    dataset_name: str | None = setting("a `datasets` name or folder, instead of --train_file", **_CORPUS)
    dataset_config_name: str | None = setting("that data set's configuration", **_CORPUS)
    cache_dir: str | None = setting("for `datasets`, and for large corpora once they are prepared", free=True)
    cache_corpus: bool = setting("keep a large corpus there, prepared, for the next run", True, free=True)
    source_column: str | None = setting("the source's column: a name, or a number from 1", **_CORPUS)
    target_column: str | None = setting("the target's column", **_CORPUS)
    tag_column: str | None = setting("a column, such as V;IND;PRS, to put before the source as tags", **_CORPUS)
    encoding: str = setting("of text files", "utf-8", **_CORPUS)
    delimiter: str | None = setting("of a table, where it cannot be told from the file", **_CORPUS)
    data_notes: str | None = setting("for the card: what the corpus is, whose it is, and its terms", **_CORPUS)
    max_train_samples: int | None = setting("use only the first so many pairs of each corpus", None, positive)
    max_eval_samples: int | None = setting("the same for each validation corpus", None, positive)
    max_source_length: int = setting("leave out, and list, pairs with more source tokens", 1024, _TOKENS)
    max_target_length: int = setting("the same for target tokens", 1024, _TOKENS)

    tokenization: Tokenization = setting("the kind of token", "bpe", fitted=True, of_vocabulary=True)
    target_tokenization: Tokenization | None = setting("the target's, if it differs", fitted=True, of_vocabulary=True)
    min_frequency: int | None = setting("uses that a word (1) or a merge (8) needs", None, positive, of_vocabulary=True)
    lowercase: bool = setting("let the tokenizer lowercase both sides", False, of_vocabulary=True)
    case_marks: bool = setting("lowercase subwords, and mark their capitals", False, since=2, of_vocabulary=True)
    joiners: bool = setting("with those, keep a word's subwords after a sign", False, since=3, of_vocabulary=True)
    tags: list[str] | None = setting("source tokens, such as <2fr>, that nothing splits", None, _tags, of_corpus=True)
    protect: bool = setting("teach the model to keep numbers, placeholders and names", False, since=2)
    min_word_uses: int = setting(
        "list a word as known from so many uses; lower it only for public text", 8, positive, since=3
    )
    teach_terms: bool = setting("teach the model to place a glossary's terms", False, since=2)

    model_name_or_path: str | None = setting("fine-tune this saved model")
    model_class: str | None = setting("MODULE:CLASS, your own subclass of the model", **_LATER)
    grow_vocabulary: bool = setting("give a fine-tuned model the tokens that the new text needs", False, since=2)
    new_subwords: int = setting("the most that each of its vocabularies gains", 2000, between(0, 10**6), since=3)
    fit_to_corpus: bool = setting("let the corpus choose tokens, sizes and when to stop", False, since=2)

    max_minutes: float | None = setting("time for the whole run", None, positive, replaces=_BUDGET, **_LATER)
    max_epochs: float | None = setting(
        "end a timed run early, after so many epochs", None, positive, fitted=True, **_LATER
    )
    max_tokens: int | None = setting(
        "tokens in each process's batch",
        check=positive,
        replaces=("per_device_train_batch_size", "sort_window"),
        fitted=True,
        **_LATER,
    )
    sort_window: int | None = setting("sort pairs by length within so many batches, not all", None, positive, **_LATER)
    summed_loss: bool = setting("take the gradient of the batch's summed loss, not of its mean", False, **_LATER)
    dropout_warmup_epochs: float = setting(
        "raise dropout from zero over so many epochs", 0.0, between(0, 10**6), **_LATER
    )
    sampled_softmax: int = setting(
        "train the output layer on a batch's own tokens and about so many others; 0 for all",
        default=0,
        check=between(0, 10**6),
        since=3,
        fitted=True,
        **_LATER,
    )
    int16: bool = setting(
        "round the factors of training's products to 16 bits, where that is faster",
        default=False,
        since=3,
        fitted=True,
        **_LATER,
    )
    muon_block_size: int = setting(
        "let Muon orthogonalise a matrix in parts of this width, which is faster; 0 for whole",
        default=0,
        check=between(0, 10**6),
        since=3,
        fitted=True,
        **_LATER,
    )
    members: int = setting(
        "train so many networks, and save them as one ensemble", 1, between(1, 16), since=3, fitted=True, **_LATER
    )
    tuned: bool = setting("compute the loss with the fast kernels", True, **_LATER)

    num_beams: int = setting("the beam size that is saved with the model", 5, _BEAMS, **_LATER)
    fit_length_penalty: bool = setting("fit the length penalty when the run ends", False, since=2, **_LATER)
    tokenize: str | None = setting("sacreBLEU's tokenizer (default: 13a, or one that suits the target language)")


@dataclass(frozen=True)
class _ModelSettings:
    """model (docs/model.md has the details)"""

    source_lang: str = setting("the source language's code", None, _LANGUAGE)
    target_lang: str = setting("the target language's code", None, _LANGUAGE)
    source_vocab_size: int = setting("source tokens, at most", fitted=True)
    vocab_size: int = setting("target tokens, at most", fitted=True)
    embedding_size: int = setting("width of both embeddings", fitted=True)
    encoder_hidden_size: int = setting("width of the encoder's state in one direction", fitted=True)
    encoder_layers: int = setting("layers of the encoder, with residual connections", fitted=True)
    hidden_size: int = setting("width of the decoder's state", fitted=True)
    attention_size: int = setting("width of the layer that computes the energies", fitted=True)
    readout_size: int = setting("width of the readout (default: that of the embeddings)")
    cell: str = setting("gru as in torch.nn.GRU, paper_gru or lstm")
    readout: str = setting("tanh, or the paper's maxout")
    attention: str = setting("additive, dot for Luong's bilinear score, or none for the paper's RNNencdec")
    bidirectional: bool = setting("whether the encoder also reads right to left")
    step_order: str = setting("attend_first as the paper is written, or update_first as its authors' code runs")
    initialization: str = setting("default or paper")
    tie_word_embeddings: bool = setting("share the target embedding with the output layer")
    shared_vocabulary: bool = setting("one vocabulary and one embedding for both sides, of --vocab_size tokens")
    dropout: float = setting("rate on both embeddings, the annotations and the readout", fitted=True)
    guided_alignment: float = setting("weight of a loss that draws attention to counted word links", fitted=True)
    max_length_ratio: float = setting("an output's most tokens for each source token (default: by the corpus)")


@dataclass(frozen=True)
class _TrainerSettings:
    """Trainer (any other field of Seq2SeqTrainingArguments is a flag too)"""

    output_dir: str = setting("the run's folder", free=True)
    max_steps: int = setting("train for so many steps, not minutes", None, positive, replaces=_BUDGET)
    num_train_epochs: float = setting("train for so many epochs, not minutes", None, positive, replaces=_BUDGET)
    per_device_train_batch_size: int = setting("pairs in a batch", None, positive, replaces=("max_tokens",))
    gradient_accumulation_steps: int = setting("batches in a step", None, positive)
    optim: str = setting("muon, adadelta, or one of the Trainer's optimisers")
    learning_rate: float = setting("the highest learning rate", None, positive, fitted=True)
    lr_scheduler_type: str = setting("the Trainer's schedule", "linear")
    warmup_steps: float = setting("steps, or below 1 a share of the run")
    weight_decay: float = setting("decoupled, as in AdamW", None, between(0, 10), fitted=True)
    adam_beta1: float = setting("for embeddings and biases", None, _FRACTION)
    adam_beta2: float = setting("for embeddings and biases", None, _FRACTION)
    adam_epsilon: float = setting("for embeddings and biases", None, positive, fitted=True)
    max_grad_norm: float = setting("clip the gradient to this norm", 1.0)
    label_smoothing_factor: float = setting("the share of each label to spread over all tokens", None, _FRACTION)
    seed: int = setting("for the first weights, dropout and the batches", 42, _SEED)
    data_seed: int = setting("for the batches and the held-out pairs (default: --seed)", None, _SEED)
    bf16: bool = setting("multiply in bf16 (default: on a processor that has it)")
    use_cpu: bool = setting("train on the CPU even if there is a GPU")

    eval_strategy: str = setting("steps, epoch or no", "steps")
    eval_steps: float = setting("steps between validations, or below 1 a share of the run", 0.1, positive)
    per_device_eval_batch_size: int = setting("pairs in a batch of validation", 64, positive)
    generation_num_beams: int = setting("validation's beam size", 1, _BEAMS)
    generation_max_length: int = setting("validation's longest output", None, between(2, MAX_LENGTH))
    metric_for_best_model: str = setting(
        f"{', '.join(METRICS)} (default: bleu or chrf)", None, _METRIC, replaces=("greater_is_better",), fitted=True
    )
    greater_is_better: bool = setting("for that metric (default: as suits it)", fitted=True)
    load_best_model_at_end: bool = setting("keep the best checkpoint, and not the last (default: true)")
    save_steps: float = setting("steps between checkpoints, or a share of the run", 0.1, positive)
    save_total_limit: int = setting("checkpoints to keep", 2)
    logging_steps: float = setting("steps between logged losses, or a share of the run", 0.02, positive)
    report_to: str | list[str] = setting("where else to log, such as tensorboard", free=True)
    disable_tqdm: bool = setting("show no progress bar", False, free=True)
    push_to_hub: bool = setting("upload the finished model", free=True)
    hub_model_id: str = setting("its repository (default: the folder's name)")
    hub_private_repo: bool = setting("make a new repository private")

    # Rows with no help are left out of `--help`.
    logging_nan_inf_filter: bool = setting("", False)
    ddp_find_unused_parameters: bool = setting("", False)
    ddp_timeout: int = setting("", 6 * 3600)  # the other processes wait while the first prepares the corpus
    hub_strategy: str = setting("", None, matching("end", "end, since the model is pushed once"))
    hub_always_push: bool = setting("", None, refused("The model is pushed once, at the end."))
    hub_revision: str = setting("", None, refused("Push a branch with `hf upload`."))
    auto_find_batch_size: bool = setting("", None, refused("Set --max_tokens."))
    train_sampling_strategy: str = setting("", None, refused("Batches are always sorted by length."))
    dataloader_drop_last: bool = setting("", None, refused("Every pair is used in every epoch."))
    dataloader_persistent_workers: bool = setting("", None, refused("Only --dataloader_num_workers applies."))
    dataloader_pin_memory: bool = setting("", None, refused("Only --dataloader_num_workers applies."))
    dataloader_prefetch_factor: int = setting("", None, refused("Only --dataloader_num_workers applies."))
    deepspeed: str = setting("", None, refused("These models fit one device."))
    fsdp: str = setting("", None, refused("These models fit one device."))
    gradient_checkpointing: bool = setting("", None, refused("Lower --max_tokens to save memory."))
    activation_checkpointing: bool = setting("", None, refused("Lower --max_tokens to save memory."))
    eval_delay: float = setting("", None, refused("Raise --eval_steps to validate less often."))
    prediction_loss_only: bool = setting("", None, refused("Use --metric_for_best_model loss."))
    generation_config: str = setting("", None, refused("Set --num_beams, or edit generation_config.json afterwards."))
    save_only_model: bool = setting("", None, refused("A checkpoint must be whole for the run to resume."))
    resume_from_checkpoint: str = setting(
        "", None, refused("Run the same command again to resume, or start from one with --model_name_or_path.")
    )


GROUPS: dict[Any, Any] = {"run": RunSettings, "model": _ModelSettings, "trainer": _TrainerSettings}
TABLE = {
    each.name: Setting(each.name, group, each.type, each.default, **each.metadata)
    for group, rows in GROUPS.items()
    for each in fields(rows)
}
RECIPE_FORMAT = max(row.since for row in TABLE.values())
_FREE_IN_TRAINER = re.compile(r"(hub|logging|log|save|dataloader|ddp)_\w+|run_name|local_rank")


def having(trait: str) -> set[str]:
    """The names of the settings with this trait."""
    return {name for name, row in TABLE.items() if getattr(row, trait)}


def is_free(name: str) -> bool:
    return name in having("free") or bool(_FREE_IN_TRAINER.fullmatch(name))


def lacking_in(recipe_format: int) -> dict[str, Any]:
    """The settings that a recipe or a run of an older format did not have, with the values by which it does without."""
    return {name: row.default for name, row in TABLE.items() if row.since > recipe_format}


def check_required(given: dict[str, Any]) -> None:
    languages = () if "model_name_or_path" in given else ("source_lang", "target_lang")
    for name in ("output_dir", *languages):
        if not given.get(name):
            raise InputError(f"--{name} is required.")
    if ("train_file" in given) == ("dataset_name" in given):
        raise InputError("Give either --train_file or --dataset_name.")
