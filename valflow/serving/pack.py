"""Turns a fitted model into the files of a model that stands alone."""

import json
from collections import defaultdict
from collections.abc import Mapping
from importlib import resources
from pathlib import Path, PurePath

from valflow.errors import ValflowError
from valflow.serving.folder import FORMAT, MANIFEST, ModelPackage
from valflow.serving.loader import CODE, PICKLE, RUNTIME
from valflow.serving.pickled_model import PickledModel
from valflow.serving.requirements import requirements_of
from valflow.support.digests import digest
from valflow.support.snapshot import imports_of

# Read on import: an upgrade while a study runs must not pair its pickle with other source.
_OWN_CODE = {
    "__init__.py": resources.files("valflow.serving").joinpath("loader.py").read_bytes(),
    **{
        f"runtime/{file.name}": file.read_bytes()
        for file in resources.files(RUNTIME).iterdir()
        if file.name.endswith(".py")
    },
}


def pack(model: PickledModel, local_code: Mapping[str, bytes]) -> ModelPackage:
    """`local_code` maps the relative paths of the user's own modules to their source."""
    _refuse_installed_valflow(model.modules)
    local, installed = _needed(model.modules, local_code)
    code = _OWN_CODE | {f"local/{path}": source for path, source in local.items()}
    package = f"valflow_model_{digest(sorted(code.items()))[:16]}"
    files: dict[str, bytes | Path] = {
        f"{CODE}/{package}/{path}": source for path, source in code.items()
    }
    files[PICKLE] = model.content
    files[MANIFEST] = json.dumps({"format": FORMAT, "package": package}).encode()
    return ModelPackage(files, model.inputs, model.outputs, requirements_of(installed))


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
