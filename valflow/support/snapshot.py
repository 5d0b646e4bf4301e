"""The user's own modules, read from disk once a run. That source is imported, keyed and shipped."""

import importlib
import importlib.util
import sys
import sysconfig
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from valflow.support.pickled import imported_by

CORE_PACKAGES = ("numpy", "scipy", "pandas", "sklearn")
NOT_THE_USERS = {*CORE_PACKAGES, *sys.stdlib_module_names, "valflow", "cloudpickle", "__main__"}

_imported_beside_configs: set[str] = set()


@dataclass(frozen=True)
class OwnPackage:
    """A top-level module or package that is not installed as a release."""

    folder: str  # that holds it
    files: dict[str, bytes]  # its source, by path from that folder

    @property
    def imports(self) -> set[str]:
        """The top-level names that it imports, wherever in a file they stand."""
        modules = (name for source in self.files.values() for name in imports_of(source))
        return {name.partition(".")[0] for name in modules}


class Snapshot:
    """An import finder that serves the user's modules as they were when first asked for."""

    def __init__(self, packages: Mapping[str, OwnPackage] | None = None) -> None:
        self._packages: dict[str, OwnPackage | None] = dict(packages or {})

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def package(self, name: str) -> OwnPackage | None:
        """Reads all that it imports at the same time, since some of that may be imported later."""
        if name not in self._packages:
            self._packages[name] = package = _read(name)
            for imported in package.imports if package else ():
                self.package(imported)
        return self._packages[name]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        if package := self.package(name.partition(".")[0]):
            stem = name.replace(".", "/")
            for file in (f"{stem}/__init__.py", f"{stem}.py"):
                if file in package.files:
                    origin = str(Path(package.folder, file))
                    loader = _Loader(name, origin, package.files[file])
                    return importlib.util.spec_from_file_location(name, origin, loader=loader)
        return None

    def invalidate_caches(self) -> None:
        self._packages = {name: each for name, each in self._packages.items() if each}


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self.source = source

    def get_data(self, path: str) -> bytes:
        return self.source if path == self.path else super().get_data(path)

    def get_code(self, fullname: str) -> CodeType:
        """Never from a .pyc file, which misses an edit within the same second."""
        return self.source_to_code(self.source, self.path)


def current_snapshot() -> Snapshot:
    """The run's; outside a run, a new one."""
    return next((each for each in sys.meta_path if isinstance(each, Snapshot)), None) or Snapshot()


@contextmanager
def importing_from(folders: list[Path]) -> Iterator[None]:
    """Finds modules beside a config, and reads them anew for each run, as a new process would."""
    for name in _imported_beside_configs:
        sys.modules.pop(name, None)
    _imported_beside_configs.clear()
    importlib.invalidate_caches()
    # They go last, so that a user's secrets.py or optuna.py does not hide a library.
    added = [str(folder) for folder in folders if str(folder) not in sys.path]
    sys.path.extend(added)
    before, snapshot = set(sys.modules), Snapshot()
    snapshot.install()
    try:
        yield
    finally:
        new = set(sys.modules) - before
        own = {name for name in new if "." not in name and snapshot.package(name)}
        _imported_beside_configs.update(name for name in new if name.partition(".")[0] in own)
        sys.meta_path.remove(snapshot)
        sys.path[:] = [entry for entry in sys.path if entry not in added]


def _read(name: str) -> OwnPackage | None:
    spec = None if name in NOT_THE_USERS else _spec_of(name)
    found = spec and next(iter(spec.submodule_search_locations or []), spec.origin)
    if not found or not (found.endswith(".py") or Path(found).is_dir()):
        return None
    location = Path(found).absolute()
    is_installed = {"site-packages", "dist-packages"} & set(location.parts)
    if is_installed or location.is_relative_to(sysconfig.get_path("stdlib")):
        return None
    paths = sorted(location.rglob("*.py")) if location.is_dir() else [location]
    sources = {
        path.relative_to(location.parent).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file()  # an editor's lock may be a link to nothing
    }
    return OwnPackage(str(location.parent), sources) if sources else None


def _spec_of(name: str) -> ModuleSpec | None:
    if name in sys.modules:
        return getattr(sys.modules[name], "__dict__", {}).get("__spec__")
    others = [each for each in sys.meta_path if not isinstance(each, Snapshot)]
    specs = (each.find_spec(name, None) for each in others if hasattr(each, "find_spec"))
    return next(filter(None, specs), None)


@cache
def imports_of(source: bytes) -> set[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # they are for the import to give
            return imported_by(compile(source, "", "exec", dont_inherit=True))
    except (SyntaxError, ValueError):  # then nothing imports this file
        return set()
