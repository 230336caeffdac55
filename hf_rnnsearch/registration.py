"""Makes the model known to Transformers, and gives it the fast paths that a saved model does not carry."""

from typing import Any

from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from wrapt import register_post_import_hook

from .model.configuration_rnnsearch import RNNSearchConfig
from .model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from .model.pipeline import RNNSearchTranslationPipeline
from .model.tokenization_rnnsearch import RNNSearchTokenizer


# These import on first use: any module of this package may be the one whose import of Transformers brought us here.
def _fast_loss(*arguments: Any) -> Any:
    from .training.kernels.loss import fast_loss

    return fast_loss(*arguments)


def _fast_engine(pipeline: Any, *arguments: Any) -> Any:
    from .engines.for_pipeline import engine_for_pipeline

    return engine_for_pipeline(pipeline.model, *arguments)


def _name_lora_targets(constants: Any) -> None:
    """Each layer that is called as a module, and that every config has."""
    constants.TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING.setdefault("rnnsearch", ["recurrent", "readout"])


register_post_import_hook(_name_lora_targets, "peft.utils.constants")
AutoConfig.register(RNNSearchConfig.model_type, RNNSearchConfig, exist_ok=True)
AutoModelForSeq2SeqLM.register(RNNSearchConfig, RNNSearchForConditionalGeneration, exist_ok=True)
AutoTokenizer.register(RNNSearchConfig, tokenizer_class=RNNSearchTokenizer, exist_ok=True)
RNNSearchForConditionalGeneration.fast_loss = _fast_loss
RNNSearchTranslationPipeline.fast_engine = _fast_engine
