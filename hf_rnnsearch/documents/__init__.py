"""Files that are translated in place: segments out, translations in, and every other byte as it was."""
