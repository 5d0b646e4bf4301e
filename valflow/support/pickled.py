"""An object kept as bytes: cheap to send, and every copy made from it is fresh."""

import hashlib
import io
import pickle
import sys
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle


@dataclass(frozen=True)
class Pickled:
    content: bytes
    key: str  # equal for objects that are set up alike
    modules: frozenset[str]  # that define its classes and functions

    def load(self) -> Any:
        return pickle.loads(self.content)


def pickled(value: Any) -> Pickled:
    pickler = _Pickler()
    content = pickler.bytes_of(value)
    # A pickle notes which equal strings were one object. Without those notes it is canonical,
    # but it cannot then hold a cycle, as code that is pickled by value does.
    canonical = content
    if not pickler.has_code:
        try:
            canonical = _Pickler(notes_identity=False).bytes_of(value)
        except (ValueError, RecursionError, pickle.PicklingError):
            canonical = content
    return Pickled(content, digest(canonical), frozenset(pickler.modules))


def digest(*parts: object) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes | memoryview) else repr(part).encode()
        hashed.update(b"%d:" % len(content))
        hashed.update(content)
    return hashed.hexdigest()[:32]


class _Pickler(cloudpickle.Pickler):
    def __init__(self, notes_identity: bool = True) -> None:
        self.buffer = io.BytesIO()
        super().__init__(self.buffer)
        self.fast = not notes_identity
        self.modules: set[str] = set()
        self.has_code = False

    def bytes_of(self, value: Any) -> bytes:
        self.dump(value)
        return self.buffer.getvalue()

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
