"""The steps that build the bundled model. `scripts/general_model.py` runs them."""
