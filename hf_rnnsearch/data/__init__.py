"""Files and data sets, to clean pairs, to vocabularies and batches."""
