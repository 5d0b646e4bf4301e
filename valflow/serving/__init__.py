"""The final model as a folder that MLflow loads, and predictions from such a folder."""
