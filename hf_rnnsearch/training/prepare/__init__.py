"""From corpora to a vocabulary, text rules, encoded pairs and the first model. `building.prepare` does it all."""
