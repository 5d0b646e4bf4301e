"""Pickles a model, and notes which modules loading it will need."""

import dis
import importlib
import io
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle


def pickle_model(model: Any) -> tuple[bytes, set[str]]:
    """Classes and functions that cannot be imported, as from a notebook, go in by value."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump(model)
    return file.getvalue(), pickler.modules


def imported_by(code: CodeType) -> set[str]:
    """The absolute imports anywhere in some code, its functions' bodies included."""
    modules = set()
    constants: list[Any] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            if constants[-2] == 0:  # the level: how many dots lead the name
                modules.add(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            constants.append(instruction.argval)
    return modules.union(*(imported_by(c) for c in code.co_consts if isinstance(c, CodeType)))


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            self.modules.add(obj.__name__)
            return importlib.import_module, (obj.__name__,)
        if isinstance(obj, CodeType):
            self.modules |= imported_by(obj)
            return self.dispatch_table[CodeType](
                obj.replace(co_filename=PurePath(obj.co_filename).name)
            )
        if isinstance(obj, FunctionType):
            # Left to itself, cloudpickle would add `__file__`, a path on this machine.
            names = {key: obj.__globals__.get(key) for key in ("__name__", "__package__")}
            self.globals_ref.setdefault(id(obj.__globals__), names)
        if isinstance(module := getattr(obj, "__module__", None), str):
            self.modules.add(module)
        return super().reducer_override(obj)
