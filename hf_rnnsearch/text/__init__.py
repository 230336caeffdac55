"""The text layer: lines to sentences to masked tokens, and back. It knows nothing of torch.

It is copied into every saved model, where this file becomes `text_layer.py`. So it stays flat, imports its siblings
as `from .module import name`, and needs nothing that Transformers does not install.
"""

# ruff: noqa: F401
from .engine import LENGTH_MARGIN, Candidate, Engine, Scored, batches
from .layer import Line, TextLayer, score
from .marks import apply_marks, without_slots
from .notices import NO_ATTENTION, Notice, Tally, Translation, quoted
from .rules import RULES_FILE, TextRules, needs_rules
from .tags import tag_token
from .tokens import Link, TokenizedText, stand_ins, token_texts, word_spans
