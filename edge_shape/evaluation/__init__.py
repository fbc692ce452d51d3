"""Measure models: the protocol, its scores, and their tables, plots and report."""
