"""What a model's folder holds, and loading it without MLflow."""

import importlib.util
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from valflow.errors import InputError
from valflow.serving.loader import CODE

FORMAT = 1
MANIFEST = "valflow.json"  # {"format": FORMAT, "package": the name of the folder under CODE}
REQUIREMENTS = "requirements.txt"
SUMMARY = "features.json"  # what drift is measured against


@dataclass(frozen=True)
class ModelPackage:
    """A model's files, signature and requirements."""

    files: dict[str, bytes | Path]  # all that goes in the model's folder, by relative path
    inputs: dict[str, str]  # raw column -> its type
    outputs: dict[str, str]  # output column -> its MLflow type
    requirements: list[str]


def load_model(folder: Path) -> Any:
    """The folder's `FinalModel`, running on the code that was stored with it."""
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{folder} is not a model that valflow made: it has no {MANIFEST}. "
            "For other models, use: mlflow models predict"
        ) from None
    if manifest["format"] > FORMAT:
        raise InputError(
            f"This model is in format {manifest['format']}, and this valflow reads up to "
            f"{FORMAT}. Upgrade valflow, or use: mlflow models predict"
        )
    try:
        return _package(folder, manifest["package"]).load(folder)
    except ModuleNotFoundError as error:
        needed = " ".join((folder / REQUIREMENTS).read_text(encoding="utf-8").split())
        raise InputError(
            f"This model needs the module {error.name!r}, which is not installed. "
            f"Install its requirements with: pip install {needed}"
        ) from None


def _package(folder: Path, name: str) -> Any:
    if name in sys.modules:
        return sys.modules[name]
    spec: Any = importlib.util.spec_from_file_location(name, folder / CODE / name / "__init__.py")
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package
