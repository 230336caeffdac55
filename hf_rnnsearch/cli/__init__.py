"""The `rnnsearch` command: arguments in, results out, nothing else."""
