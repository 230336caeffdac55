"""Faster stand-ins for the three inner loops of `model/loop_kernels.py`, and the workers that share a batch."""
