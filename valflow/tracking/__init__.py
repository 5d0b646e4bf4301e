"""Writes studies to MLflow and reads them back."""
