"""Plots, the explain page and the demo."""
