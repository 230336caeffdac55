"""Opens a saved model, and says what is wrong with one that cannot be opened."""

import json
import os
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import GenerationConfig
from transformers.utils import is_peft_available

from ..fast_paths import Unsupported
from ..model.configuration_rnnsearch import RNNSearchConfig
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.probe import contradicts_probe
from ..model.subclasses import OtherClass, saving_class
from ..model.tokenization_rnnsearch import RNNSearchTokenizer
from ..runtime.errors import InputError, summary
from ..runtime.files import naming_errors
from .ensemble import Ensemble
from .folder import Name, Saved, cannot_load, is_adapter, local_folder
from .in_memory import weights_of
from .proof import reproduces

Loaded = tuple[RNNSearchForConditionalGeneration, RNNSearchTokenizer]


def import_model_class(name: str | None) -> Any:
    """The subclass that `MODULE:CLASS` names, or for None the stock class. The module may lie in the current folder."""
    if name is None:
        return RNNSearchForConditionalGeneration
    if "" not in sys.path:  # as it is for `python -c`, but not for an installed command
        sys.path.append("")
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import --model_class {name}: {summary(error)}. Give MODULE:CLASS.") from error
    if not (isinstance(found, type) and issubclass(found, RNNSearchForConditionalGeneration)):
        raise InputError(f"--model_class {name} is no subclass of RNNSearchForConditionalGeneration.")
    return found


def load_model(name: str | os.PathLike[str]) -> Loaded:
    """Load from a folder or a Hub id, with this package's code: never the folder's, and never a pickle."""
    if is_adapter(folder := local_folder(name)):  # Transformers would take a failed download for an absent file
        return _load_adapted(folder)
    part = "config.json"
    try:
        settings, _ = RNNSearchConfig.get_config_dict(name)
        if settings.get("model_type") != RNNSearchConfig.model_type:
            raise ValueError(f"its model_type is {settings.get('model_type')!r}, not 'rnnsearch'")
        model_class = saving_class(RNNSearchForConditionalGeneration, name, {})
        config = model_class.config_class.from_pretrained(name)
        if (folder / (part := "generation_config.json")).exists():
            GenerationConfig.from_pretrained(name)  # the model would pass over a damaged one in silence
        part = "model.safetensors"
        model, found = model_class.from_pretrained(
            name, config=config, output_loading_info=True, ignore_mismatched_sizes=True
        )
        for kind in ("missing", "unexpected", "mismatched"):
            if found[f"{kind}_keys"]:
                raise ValueError(f"it does not fit config.json ({kind}: {min(found[f'{kind}_keys'])})")
        for token in ("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"):
            if getattr(model.generation_config, token) is None:  # left out of a file that was written by hand
                setattr(model.generation_config, token, getattr(config, token))
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise ValueError("some weights are not finite")
        part = "tokenizer files"
        tokenizer = RNNSearchTokenizer.from_pretrained(name)
        if len(tokenizer) > config.vocab_size or len(tokenizer.source) > config.source_vocab_size:
            raise ValueError("they have more tokens than the model")
    except OtherClass as error:
        raise InputError(f"Cannot load {name}. {error}") from None
    except Exception as error:  # `tokenizers` raises a bare Exception, and a damaged file can cause any other
        raise cannot_load(part, name, error) from error
    is_stock = model_class is RNNSearchForConditionalGeneration
    if contradicts_probe(model) and not (is_stock and _saved_by_stock_network(model)):
        raise InputError(
            f"{name} was saved by another network than this code and its config.json make. Use the code that saved it, "
            'or to run it all the same, remove "probe" from config.json.'
        )
    return model, tokenizer


def _saved_by_stock_network(model: Any) -> bool:
    """If so, and it now computes something else, then this code has been edited, and its user wants the edit run."""
    try:
        return reproduces(model.config.probe["log_probs"], model.config.to_dict(), weights_of(model))
    except Unsupported:
        return False


def load_saved(saved: Saved, name: Name) -> Loaded:
    """What `load_model(name)` gave when `saved` was read. The folder may have changed since, or be gone."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with naming_errors(folder):
            saved.write(Path(folder))
        model, tokenizer = load_model(folder)
    model.name_or_path = model.config.name_or_path = tokenizer.name_or_path = str(name)
    return model, tokenizer


def _load_adapted(folder: Path) -> Loaded:
    """The adapter's model, with the adapter merged into its weights."""
    if not is_peft_available():
        raise InputError(
            f"{folder} holds an adapter, which needs PEFT. Install the extra lora, or run: pip install peft"
        )
    from peft import PeftConfig, PeftModel

    try:
        if not (folder / "adapter_model.safetensors").exists():
            raise ValueError("it has no adapter_model.safetensors")
        if not (base := PeftConfig.from_pretrained(str(folder)).base_model_name_or_path) or is_adapter(Path(base)):
            raise ValueError("base_model_name_or_path in adapter_config.json must name a whole model")
        model, tokenizer = load_model(base)
        adapted = PeftModel.from_pretrained(model, str(folder))
        for name in model.get_expanded_tied_weights_keys():  # an adapter on one must not be merged into the others
            layer = model.get_submodule(name.removesuffix(".weight"))
            layer = getattr(layer, "base_layer", layer)
            layer.weight = torch.nn.Parameter(layer.weight.detach().clone())
        model.untie_weights()
        return adapted.merge_and_unload(), tokenizer
    except Exception as error:  # a damaged file, or a kind of adapter that cannot be merged
        raise cannot_load("the adapter", folder, error) from error


def _vocabulary(side: Any, size: int) -> Any:
    """All that decides which id a text gets, and which text an id."""
    return json.loads(side.backend_tokenizer.to_str()) | {"padding": None, "truncation": None, "size": size}


def load_matching(names: Sequence[str | os.PathLike[str]]) -> Iterator[Loaded]:
    """Load each model in turn, and refuse one whose vocabularies are not those of the first."""
    first: dict[str, Any] = {}
    for name in names:
        model, tokenizer = load_model(name)
        sides = {
            "source": (tokenizer.source, model.config.source_vocab_size),
            "target": (tokenizer, model.config.vocab_size),
        }
        for side, tokens in sides.items():
            if len(names) > 1 and first.setdefault(side, vocabulary := _vocabulary(*tokens)) != vocabulary:
                raise InputError(
                    f"{names[0]} and {name} have different {side} vocabularies, so they cannot be combined. "
                    "Train them on the same pairs, with the same vocabulary settings, and with the same "
                    "--validation_file or --data_seed. Continue a model with --no_grow_vocabulary."
                )
        yield model, tokenizer


def load_on(names: Sequence[Name], device: str) -> tuple[Any, RNNSearchTokenizer]:
    """One model, or several as an ensemble, in fp32 on this device."""
    models, (tokenizer, *_) = zip(*load_matching(names), strict=True)
    model = models[0] if len(models) == 1 else Ensemble(models)
    try:
        model.to(device, torch.float32)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use the device {device!r}. Try cpu.") from error
    return model.eval(), tokenizer
