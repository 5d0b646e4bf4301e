"""Objects as bytes, for workers and for stored models, with the modules that they need."""

import dis
import importlib
import io
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, BinaryIO

import cloudpickle

from valflow.support.digests import digest


@dataclass(frozen=True)
class Pickled:
    """An object as bytes, with a key for its content."""

    content: bytes
    key: str  # equal for objects that are set up alike
    modules: frozenset[str]  # that define its classes and functions

    def load(self) -> Any:
        return pickle.loads(self.content)


def pickled(value: Any) -> Pickled:
    pickler = _Pickler(buffer := io.BytesIO())
    pickler.dump(value)
    # A pickle notes which equal strings were one object. Without those notes it is canonical,
    # but it cannot then hold a cycle, as code that is pickled by value does.
    content = canonical = buffer.getvalue()
    if not pickler.has_code:
        with suppress(ValueError, RecursionError, pickle.PicklingError):
            _Pickler(buffer := io.BytesIO(), notes_identity=False).dump(value)
            canonical = buffer.getvalue()
    return Pickled(content, digest(canonical), frozenset(pickler.modules))


def pickle_model(model: Any, file: BinaryIO) -> set[str]:
    """Writes a pickle that names no path of this machine. Returns the modules that it needs."""
    pickler = _PortablePickler(file)
    pickler.dump(model)
    return pickler.modules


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
    def __init__(self, file: BinaryIO, notes_identity: bool = True) -> None:
        super().__init__(file)
        self.fast = not notes_identity
        self.modules: set[str] = set()
        self.has_code = False

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType):
            is_by_value = reduced is not NotImplemented and value.__module__ != "builtins"
            self.has_code |= is_by_value
            is_loaded = value.__module__ in sys.modules
            self.modules.add(value.__module__ if is_loaded else "__main__")
        return reduced


class _PortablePickler(_Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return importlib.import_module, (value.__name__,)
        if isinstance(value, CodeType):
            self.modules |= imported_by(value)
            placeless = value.replace(co_filename=PurePath(value.co_filename).name)
            return self.dispatch_table[CodeType](placeless)
        if isinstance(value, FunctionType):
            # Left to itself, cloudpickle would add `__file__`, a path on this machine.
            names = {key: value.__globals__.get(key) for key in ("__name__", "__package__")}
            self.globals_ref.setdefault(id(value.__globals__), names)
        if isinstance(module := getattr(value, "__module__", None), str):
            self.modules.add(module)
        return super().reducer_override(value)
