"""From settings and a corpus to a saved model."""
