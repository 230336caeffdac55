"""The workers behind `scripts/benchmark.py`."""
