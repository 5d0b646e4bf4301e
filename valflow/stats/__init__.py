"""Fold results to a choice, intervals and comparisons."""
