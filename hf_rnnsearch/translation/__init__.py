"""Documents and streams, to sentences, through the model, to text."""
