"""The code that is copied into every saved model.

It must run where this package is not installed, so it needs only torch and transformers, stays flat, and imports
its siblings as `from .module import name`. It reaches the text layer through `text_layer.py` alone.

Shapes: B sentences, S source positions, T target steps, K beams, N real tokens in a batch, V target words;
E embedding, H state, C context (an annotation's width), A attention and R readout units.
"""

# Importing Transformers registers the model, which imports this folder. That must not begin within one of its files.
import transformers  # noqa: F401
