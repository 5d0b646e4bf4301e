"""Where a pipeline's code comes from: released packages, or the user's own files."""

import ast
import importlib
import importlib.metadata
import importlib.util
import re
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from valflow.models.frozen import digest

CORE_PACKAGES = ("numpy", "scipy", "pandas", "sklearn")
_NOT_THE_USERS = {*CORE_PACKAGES, *sys.stdlib_module_names, "valflow", "cloudpickle", "__main__"}

_imported_beside_configs: set[str] = set()


@dataclass(frozen=True)
class Code:
    versions: dict[str, str]  # of released packages, by import name
    files: dict[str, bytes]  # the source of the rest, by relative path
    is_released: bool

    @cached_property
    def key(self) -> str:
        builds = [
            _unreleased_builds().get(name) for name in self.versions if name not in CORE_PACKAGES
        ]
        return digest(sorted(self.files.items()), *filter(None, builds))


def code_of(modules: Iterable[str]) -> Code:
    """Follows the user's own modules through their imports, wherever in a file they stand."""
    waiting = {name.partition(".")[0] for name in modules} | set(CORE_PACKAGES)
    is_interactive = "__main__" in waiting
    files: dict[str, bytes] = {}
    versions, seen = {}, set()
    while waiting:
        seen.add(name := waiting.pop())
        if own := _own_files(name):
            files |= own
            waiting |= {found for source in own.values() for found in _imports(source)} - seen
        elif version := installed_version(name):
            versions[name] = version
    return Code(dict(sorted(versions.items())), files, not (files or is_interactive))


@cache
def installed_version(name: str) -> str | None:
    if name in _NOT_THE_USERS and name not in CORE_PACKAGES:
        return None
    if version := getattr(sys.modules.get(name), "__dict__", {}).get("__version__"):
        return str(version)
    distributions = _distributions().get(name)
    return importlib.metadata.version(distributions[0]) if distributions else None


@cache
def valflow_source_key() -> str:
    """valflow's own part in a fold's result."""
    root = Path(__file__).parent.parent
    parts = ("runtime", "models", "engine", "splits", "metrics", "results")
    return digest(
        *(path.read_bytes() for part in parts for path in sorted(root.glob(f"{part}/*.py")))
    )


def environment_of(packages: Iterable[str]) -> dict[str, str | None]:
    """What must be equal for two machines to give the same numbers."""
    own = {"Python": "{}.{}".format(*sys.version_info), "valflow": valflow_source_key()[:12]}
    return own | {name: installed_version(name) for name in packages}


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
    before = set(sys.modules)
    try:
        yield
    finally:
        new = set(sys.modules) - before
        own = {name for name in new if "." not in name and _location_of_own(name)}
        _imported_beside_configs.update(name for name in new if name.partition(".")[0] in own)
        sys.path[:] = [entry for entry in sys.path if entry not in added]


@cache
def _unreleased_builds() -> dict[str, list[str]]:
    """The files' checksums, by import name, of what was installed from a folder or a repository.

    Such a package changes without its version doing so.
    """
    builds = defaultdict(list)
    for distribution in importlib.metadata.distributions():
        if distribution.read_text("direct_url.json"):
            for line in (distribution.read_text("RECORD") or "").splitlines():
                builds[re.split("[/.]", line)[0]].append(line)
    return builds


def _own_files(name: str) -> dict[str, bytes]:
    location = _location_of_own(name)
    if location is None:
        return {}
    paths = sorted(location.rglob("*.py")) if location.is_dir() else [location]
    return {path.relative_to(location.parent).as_posix(): path.read_bytes() for path in paths}


def _location_of_own(name: str) -> Path | None:
    """The file or folder of a top-level module, unless it is installed as a release."""
    if name in _NOT_THE_USERS:
        return None
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    found = spec and next(iter(spec.submodule_search_locations or []), spec.origin)
    if not found or not (found.endswith(".py") or Path(found).is_dir()):
        return None
    path = Path(found).absolute()
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    return None if is_installed or path.is_relative_to(sysconfig.get_path("stdlib")) else path


@cache
def _imports(source: bytes) -> frozenset[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return frozenset()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    return frozenset(name.partition(".")[0] for name in names)


_distributions = cache(importlib.metadata.packages_distributions)
