"""The text layer: lines to sentences to masked tokens, and back. It knows nothing of torch.

It is copied into every saved model, where this file becomes `text_layer.py`. So it stays flat, imports its siblings
as `from .module import name`, and needs nothing that Transformers does not install.
"""

from .engine import Candidate, Engine, Forced
from .layer import Line, TextLayer, force
from .marks import apply_case_marks, without_slots
from .notices import Notice, Tally, Translation
from .rules import RULES_FILE, TextRules
from .tokens import Link, Sentence, token_texts, word_spans

__all__ = [
    "RULES_FILE",
    "Candidate",
    "Engine",
    "Forced",
    "Line",
    "Link",
    "Notice",
    "Sentence",
    "Tally",
    "TextLayer",
    "TextRules",
    "Translation",
    "apply_case_marks",
    "force",
    "token_texts",
    "without_slots",
    "word_spans",
]
