"""The final model, packed for the process that logs it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelPackage:
    files: dict[str, bytes]  # everything that goes in the model's folder, by relative path
    inputs: dict[str, str]  # raw column -> its type
    outputs: dict[str, str]  # output column -> its MLflow type
    requirements: list[str]
