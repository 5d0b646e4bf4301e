"""Decides which candidates are fitted on which folds: grid, random, TPE and racing."""
