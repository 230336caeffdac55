"""The model that comes with this package."""

from pathlib import Path

LICENCE = "cc-by-sa-4.0"
# Its card has this sentence, and passes it on to the card of each model that is made from it.
CREDIT = (
    "These weights are, or began as, those of hf-rnnsearch's model `general-en-fr`, whose card credits the sources "
    "of its text. They may be shared under [CC BY-SA 4.0](https://creativecommons.org/licenses/by-sa/4.0/)."
)


def bundled_model() -> str:
    """The folder of the general English to French model that comes with this package."""
    return str(Path(__file__).with_name("general-en-fr"))
