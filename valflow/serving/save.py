"""Writes a packed model as an MLflow pyfunc model."""

import json
import platform
import shutil
from pathlib import Path
from typing import Any

import yaml
from mlflow.models import Model
from mlflow.types.schema import AnyType, ColSpec, Schema

from valflow.serving.folder import MANIFEST, REQUIREMENTS, ModelPackage
from valflow.serving.loader import CODE

PYTHON_ENV = "python_env.yaml"
CONDA_ENV = "conda.yaml"


def save_model(package: ModelPackage, folder: Path, **ids: Any) -> None:
    """`ids` are those of `mlflow.models.Model`: `run_id`, `model_id`, `artifact_path`."""
    files = {**package.files, **_environment(package.requirements)}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, folder / name)
        else:
            (folder / name).write_bytes(content)
    model = Model(
        metadata={"input_types": package.inputs},
        model_size_bytes=sum((folder / name).stat().st_size for name in files),
        **ids,
    )
    # As `mlflow.pyfunc.add_to_model` does, whose import takes longer than all the rest.
    model.add_flavor(
        "python_function",
        loader_module=json.loads((folder / MANIFEST).read_bytes())["package"],
        code=CODE,
        env={"conda": CONDA_ENV, "virtualenv": PYTHON_ENV},
        python_version=platform.python_version(),
    )
    # Written here because MLflow's ModelSignature would import pandas.
    fields = model.to_dict() | {"signature": _signature(package)}
    (folder / "MLmodel").write_text(yaml.safe_dump(fields), encoding="utf-8")


def _signature(package: ModelPackage) -> dict[str, str | None]:
    # MLflow's `double` refuses integers, and its `string` a category or an empty column. So the
    # signature checks only the names, and the model casts the values as training did.
    inputs = [ColSpec(AnyType(), name) for name in package.inputs]
    outputs = [ColSpec(kind, name) for name, kind in package.outputs.items()]
    # Nor does MLflow take a DataFrame's column 0 for the "0" of a file; the model takes both.
    has_names = inputs and not any(name.isdecimal() for name in package.inputs)
    return {
        "inputs": Schema(inputs).to_json() if has_names else None,
        "outputs": Schema(outputs).to_json(),
        "params": None,
    }


def _environment(requirements: list[str]) -> dict[str, bytes]:
    python = platform.python_version()
    virtualenv = {
        "python": python,
        "build_dependencies": ["pip"],
        "dependencies": [f"-r {REQUIREMENTS}"],
    }
    conda = {
        "name": "model",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": requirements}],
    }
    return {
        REQUIREMENTS: "".join(f"{line}\n" for line in requirements).encode(),
        PYTHON_ENV: yaml.safe_dump(virtualenv).encode(),
        CONDA_ENV: yaml.safe_dump(conda).encode(),
    }
