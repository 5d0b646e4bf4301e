"""Train, validate and test models from one YAML file, with every fold in MLflow."""
