"""Finds the class that saved a model, so that a subclass's weights are never run by another network."""

from collections.abc import Iterator
from typing import Any

from transformers import PreTrainedConfig
from transformers.dynamic_module_utils import get_class_from_dynamic_module

_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


class OtherClass(ValueError):
    """The class that saved a model is not at hand."""


def _descendants(cls: Any) -> Iterator[type]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _descendants(subclass)


def saving_class(stock: type, name: Any, options: dict[str, Any]) -> Any:
    """`stock`, or the class that the config names. `options` are those of `from_pretrained`.

    That class must have been imported, unless `trust_remote_code` lets the folder's own copy of it run.
    """
    config, hub_options = options.get("config"), {key: options[key] for key in _HUB_OPTIONS if key in options}
    if isinstance(config, PreTrainedConfig):
        saved = vars(config)
    else:
        saved, _ = PreTrainedConfig.get_config_dict(config or name, **hub_options)
    if not (names := saved.get("architectures")) or stock.__name__ in names:
        return stock
    reference = saved.get("auto_map", {}).get("AutoModelForSeq2SeqLM", "")
    if options.get("trust_remote_code") and reference.endswith(f".{names[0]}"):
        return get_class_from_dynamic_module(reference, name, **hub_options)
    # Of one module's, the latest, since a notebook may define it several times.
    found = {each.__module__.rpartition(".")[2]: each for each in _descendants(stock) if each.__name__ in names}
    if (module := reference.rpartition(".")[0]) in found:
        return found[module]
    if len(found) > 1:
        raise OtherClass(f"Several imported classes are called {names[0]}. Call from_pretrained on the right one.")
    if found:
        return found.popitem()[1]
    raise OtherClass(
        f"It was saved by the class {names[0]}, whose network may differ from {stock.__name__}'s. "
        f"Import the module that defines {names[0]} first, or give a command --model_class MODULE:{names[0]}."
    )
