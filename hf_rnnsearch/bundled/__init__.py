"""The model that comes with this package."""

from pathlib import Path


def bundled_model() -> str:
    """The folder of the English to French model that comes with this package. It knows short everyday sentences."""
    return str(Path(__file__).with_name("tatoeba-en-fr"))
