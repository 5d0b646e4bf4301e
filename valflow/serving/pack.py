"""Turns a fitted model into the files of a model that stands alone."""

import hashlib
import json
from collections.abc import Mapping
from importlib import resources
from pathlib import PurePath

import pandas as pd

from valflow.errors import ValflowError
from valflow.results.package import ModelPackage
from valflow.runtime.model import FinalModel
from valflow.serving.folder import CODE, FORMAT, MANIFEST
from valflow.serving.loader import PICKLE, RUNTIME
from valflow.serving.pickling import imported_by, pickle_model
from valflow.serving.requirements import requirements_of

MLFLOW_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def pack(model: FinalModel, example: pd.DataFrame, local_code: Mapping[str, bytes]) -> ModelPackage:
    """`local_code` maps the relative paths of the user's own modules to their source."""
    try:
        pickled, modules = pickle_model(model)
    except Exception as error:
        raise ValflowError(
            f"The final model cannot be stored: {error}. Every part of it must pickle."
        ) from error
    _refuse_installed_valflow(modules)
    local = {PurePath(path).as_posix(): source for path, source in local_code.items()}
    code = _code(local)
    package = f"valflow_model_{_digest(code)}"
    files = {f"{CODE}/{package}/{path}": source for path, source in code.items()}
    files[PICKLE] = pickled
    files[MANIFEST] = json.dumps({"format": FORMAT, "package": package}).encode()
    outputs = model.table(example.iloc[:0]).dtypes
    return ModelPackage(
        files=files,
        inputs=dict(model.inputs.columns),
        outputs={name: MLFLOW_TYPES.get(dtype.kind, "string") for name, dtype in outputs.items()},
        requirements=requirements_of(_installed(modules, local)),
    )


def _refuse_installed_valflow(modules: set[str]) -> None:
    for module in sorted(modules):
        if f"{module}.".startswith("valflow.") and not f"{module}.".startswith(f"{RUNTIME}."):
            raise ValflowError(
                f"The final model refers to {module}, so it would not load without valflow."
            )


def _code(local: Mapping[str, bytes]) -> dict[str, bytes]:
    code = {"__init__.py": resources.files("valflow.serving").joinpath("loader.py").read_bytes()}
    for file in resources.files(RUNTIME).iterdir():
        if file.name.endswith(".py"):
            code[f"runtime/{file.name}"] = file.read_bytes()
    return code | {f"local/{path}": source for path, source in local.items()}


def _digest(code: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for path, source in sorted(code.items()):
        digest.update(f"{path} {len(source)} ".encode() + source)
    return digest.hexdigest()[:16]


def _installed(modules: set[str], local: Mapping[str, bytes]) -> set[str]:
    """What the pickle and the local code use, but for the local code itself."""
    for path, source in local.items():
        if path.endswith(".py"):
            modules = modules | imported_by(compile(source, path, "exec", dont_inherit=True))
    own = {path.partition("/")[0].removesuffix(".py") for path in local}
    return {module for module in modules if module.partition(".")[0] not in own}
