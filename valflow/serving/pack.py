"""Turns a fitted model into the files of a model that stands alone."""

import json
from collections import defaultdict
from collections.abc import Mapping
from importlib import resources
from pathlib import PurePath

import pandas as pd

from valflow.errors import ValflowError
from valflow.runtime.model import FinalModel
from valflow.serving.folder import FORMAT, MANIFEST, ModelPackage
from valflow.serving.loader import CODE, PICKLE, RUNTIME
from valflow.serving.requirements import requirements_of
from valflow.support.digests import digest
from valflow.support.pickled import pickle_model
from valflow.support.snapshot import imports_of

MLFLOW_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}

# Read on import: an upgrade while a study runs must not pair its pickle with other source.
_OWN_CODE = {
    "__init__.py": resources.files("valflow.serving").joinpath("loader.py").read_bytes(),
    **{
        f"runtime/{file.name}": file.read_bytes()
        for file in resources.files(RUNTIME).iterdir()
        if file.name.endswith(".py")
    },
}


def pack(model: FinalModel, example: pd.DataFrame, local_code: Mapping[str, bytes]) -> ModelPackage:
    """`example` is a few typed rows, which show the outputs and are not stored.

    `local_code` maps the relative paths of the user's own modules to their source.
    """
    try:
        pickled, modules = pickle_model(model)
    except Exception as error:
        raise ValflowError(
            f"The final model cannot be stored: {error}. Every part of it must pickle."
        ) from error
    _refuse_installed_valflow(modules)
    local, installed = _needed(modules, local_code)
    code = _OWN_CODE | {f"local/{path}": source for path, source in local.items()}
    package = f"valflow_model_{digest(sorted(code.items()))[:16]}"
    files = {f"{CODE}/{package}/{path}": source for path, source in code.items()}
    files[PICKLE] = pickled
    files[MANIFEST] = json.dumps({"format": FORMAT, "package": package}).encode()
    outputs = model.tabulate(model.predictor.predict(example)).dtypes
    return ModelPackage(
        files=files,
        inputs=dict(model.inputs.columns),
        outputs={name: MLFLOW_TYPES.get(dtype.kind, "string") for name, dtype in outputs.items()},
        requirements=requirements_of(installed),
    )


def _refuse_installed_valflow(modules: set[str]) -> None:
    for module in sorted(modules):
        if f"{module}.".startswith("valflow.") and not f"{module}.".startswith(f"{RUNTIME}."):
            raise ValflowError(
                f"The final model refers to {module}, so it would not load without valflow."
            )


def _needed(
    modules: set[str], local_code: Mapping[str, bytes]
) -> tuple[dict[str, bytes], set[str]]:
    """The local files and the installed modules that `modules` lead to, however indirectly."""
    by_root: dict[str, dict[str, bytes]] = defaultdict(dict)
    for path, source in local_code.items():
        root = PurePath(path).parts[0].removesuffix(".py")
        by_root[root][PurePath(path).as_posix()] = source
    roots, waiting = set(by_root), set(modules)
    local, installed = {}, set()
    while waiting:
        module = waiting.pop()
        root = module.partition(".")[0]
        if root not in roots:
            installed.add(module)
        for path, source in by_root.pop(root, {}).items():
            local[path] = source
            if path.endswith(".py"):
                waiting |= imports_of(source)
    return local, installed
