"""The process that writes studies to MLflow."""
