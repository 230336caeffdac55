"""Bahdanau's attention translator as a Transformers model. Importing this registers it with the Auto classes."""

from . import started  # noqa: F401

# isort: split
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from .runtime.errors import InputError

if TYPE_CHECKING:
    from .alignment.aligner import Aligner
    from .alignment.count_aligner import CountAligner
    from .alignment.lexicon import Lexicon
    from .alignment.pharaoh import evaluate_alignment
    from .bundled import bundled_model
    from .curation.cleaning import clean_corpus
    from .curation.synthesis import synthesize
    from .data.corpus import Corpus, read_corpus
    from .data.report import CorpusReport, inspect_corpus
    from .data.vocabulary import train_tokenizer
    from .documents.translating import translate_document, translate_file
    from .evaluation.scoring import compare_groups, compare_models, evaluate_model
    from .model.configuration_rnnsearch import RNNSearchConfig
    from .model.modeling_rnnsearch import RNNSearchForConditionalGeneration
    from .model.pipeline import RNNSearchTranslationPipeline
    from .model.tokenization_rnnsearch import RNNSearchTokenizer
    from .publishing.averaging import average_models
    from .publishing.export import export_model
    from .publishing.hub import push_model
    from .server import build_app
    from .text.notices import Notice, Translation
    from .training.aligning import train_aligner
    from .training.run import train
    from .translation.likelihood import score_pairs
    from .translation.translator import Translator
    from .views.demo import build_demo, launch_demo
    from .views.explanation import Explanation, explain
    from .views.plots import plot_by_length

__all__ = [
    "Aligner",
    "Corpus",
    "CorpusReport",
    "CountAligner",
    "Explanation",
    "InputError",
    "Lexicon",
    "Notice",
    "RNNSearchConfig",
    "RNNSearchForConditionalGeneration",
    "RNNSearchTokenizer",
    "RNNSearchTranslationPipeline",
    "Translation",
    "Translator",
    "average_models",
    "build_app",
    "build_demo",
    "bundled_model",
    "clean_corpus",
    "compare_groups",
    "compare_models",
    "evaluate_alignment",
    "evaluate_model",
    "explain",
    "export_model",
    "inspect_corpus",
    "launch_demo",
    "plot_by_length",
    "push_model",
    "read_corpus",
    "score_pairs",
    "synthesize",
    "train",
    "train_aligner",
    "train_tokenizer",
    "translate_document",
    "translate_file",
]

# Imported on first use, so that translating does not wait for torch, nor loading a model for the Trainer.
_LAZY = {
    "Aligner": ".alignment.aligner",
    "Corpus": ".data.corpus",
    "CorpusReport": ".data.report",
    "CountAligner": ".alignment.count_aligner",
    "Explanation": ".views.explanation",
    "Lexicon": ".alignment.lexicon",
    "Notice": ".text.notices",
    "RNNSearchConfig": ".model.configuration_rnnsearch",
    "RNNSearchForConditionalGeneration": ".model.modeling_rnnsearch",
    "RNNSearchTokenizer": ".model.tokenization_rnnsearch",
    "RNNSearchTranslationPipeline": ".model.pipeline",
    "Translation": ".text.notices",
    "Translator": ".translation.translator",
    "average_models": ".publishing.averaging",
    "build_app": ".server",
    "build_demo": ".views.demo",
    "bundled_model": ".bundled",
    "clean_corpus": ".curation.cleaning",
    "compare_groups": ".evaluation.scoring",
    "compare_models": ".evaluation.scoring",
    "evaluate_alignment": ".alignment.pharaoh",
    "evaluate_model": ".evaluation.scoring",
    "explain": ".views.explanation",
    "export_model": ".publishing.export",
    "inspect_corpus": ".data.report",
    "launch_demo": ".views.demo",
    "plot_by_length": ".views.plots",
    "push_model": ".publishing.hub",
    "read_corpus": ".data.corpus",
    "score_pairs": ".translation.likelihood",
    "synthesize": ".curation.synthesis",
    "train": ".training.run",
    "train_aligner": ".training.aligning",
    "train_tokenizer": ".data.vocabulary",
    "translate_document": ".documents.translating",
    "translate_file": ".documents.translating",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# The Hub's client would describe this machine in its requests, and report on its transfers. The hook is for a program
# that imported the client first. `runtime` does the same for ONNX Runtime.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
register_post_import_hook(lambda hub: setattr(hub, "HF_HUB_DISABLE_TELEMETRY", True), "huggingface_hub.constants")

# At once if Transformers has been imported, and otherwise when it is.
register_post_import_hook(lambda _: import_module(".registration", __name__), "transformers")
