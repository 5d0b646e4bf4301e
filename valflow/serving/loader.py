"""Loads the model in the folder that this package came with.

This file ships in every model, as the `__init__.py` of a package that is named after a digest of
its code. Beside it are `runtime`, the code that predicts, and `local`, the user's own modules. So
a model needs no installed valflow, and models with different code can share a process.
"""

import builtins
import importlib
import pickle
import sys
import traceback
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

CODE = "code"
PICKLE = "model.pkl"
RUNTIME = "valflow.runtime"

_LOCAL = f"{__name__}.local"
_LOCAL_NAMES = {path.name.removesuffix(".py") for path in Path(__file__).parent.glob("local/*")}


def load(folder: str | Path) -> Any:
    """The fitted model, with scikit-learn's `predict`."""
    _look_in(Path(folder).resolve())
    if _LOCAL_NAMES and _LocalFinder not in sys.meta_path:
        sys.meta_path.insert(0, _LocalFinder)
    with Path(folder, PICKLE).open("rb") as file:
        return _Unpickler(file).load()


def _load_pyfunc(folder: str) -> "_Pyfunc":
    """What MLflow calls."""
    model = load(folder)
    _import_module(f"{RUNTIME}.csv_requests").read_as_written(model.inputs.rules)
    return _Pyfunc(model)


class _Pyfunc:
    def __init__(self, model: Any) -> None:
        self.model = model

    def predict(self, data: Any, params: Any = None) -> Any:
        # MLflow takes columns that are all lists of text for one row, with a list in each cell.
        cells = data.iloc[0].to_dict() if hasattr(data, "columns") and len(data) == 1 else {}
        are_columns = cells and all(isinstance(each, list) for each in cells.values())
        if _is_being_evaluated():
            return self.model.predict(data)
        return self.model.table(cells if are_columns else data)

    def get_raw_model(self) -> Any:
        return self.model


def _is_being_evaluated() -> bool:
    """`mlflow.models.evaluate` takes the whole output for the labels, and gives a model no sign."""
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("mlflow.models.evaluation.evaluators") for name in callers)


def _look_in(folder: Path) -> None:
    """This package may have come with an earlier model, whose folder has since been deleted."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == __name__ and hasattr(module, "__path__"):
            place = str(folder.joinpath(CODE, *name.split(".")))
            module.__path__ = list(dict.fromkeys([place, *module.__path__]))


def _shipped_name(module: str) -> str:
    """The name of a module's copy in this package; its own name if it has none."""
    if f"{module}.".startswith(f"{RUNTIME}."):
        return f"{__name__}.runtime{module.removeprefix(RUNTIME)}"
    if module.partition(".")[0] in _LOCAL_NAMES:
        return f"{_LOCAL}.{module}"
    return module


def _import_module(name: str, package: str | None = None) -> ModuleType:
    return importlib.import_module(_shipped_name(name), package)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("importlib", "import_module"):  # how a module itself is pickled
            return _import_module
        return super().find_class(_shipped_name(module), name)


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> ModuleType:
    """The `import` statement of local modules: they find the shipped copies of one another."""
    if level or _shipped_name(name) == name:
        return builtins.__import__(name, globals, locals, fromlist, level)
    module = builtins.__import__(_shipped_name(name), globals, locals, fromlist)
    return module if fromlist else _import_module(name.partition(".")[0])


class _LocalLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
        super().exec_module(module)


class _LocalFinder:
    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{_LOCAL}.") else None
        if spec and spec.origin:
            spec.loader = _LocalLoader(name, spec.origin)
        return spec
