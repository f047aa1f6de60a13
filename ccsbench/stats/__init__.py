"""Metrics, confidence intervals, paired tests and per-slice scores."""
