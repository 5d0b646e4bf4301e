"""Predictions to scores. Each formula stands once."""
