"""The way from this folder to the text layer. In a saved model, that layer's own `__init__.py` takes its place."""

from hf_rnnsearch.text import *  # noqa: F403
