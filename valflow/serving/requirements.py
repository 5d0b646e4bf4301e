"""From the modules that a model uses to the pinned packages that hold them."""

import sys
from collections.abc import Iterable
from importlib import metadata

# What MLflow and the shipped runtime need, whatever the estimator.
ALWAYS = {
    "cloudpickle": "cloudpickle",
    "mlflow": "mlflow",
    "numpy": "numpy",
    "pandas": "pandas",
    "pyarrow": "pyarrow",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
}


def requirements_of(modules: Iterable[str]) -> list[str]:
    known = {*ALWAYS, *sys.stdlib_module_names, "valflow", "__main__"}
    others = {module for module in modules if module.partition(".")[0] not in known}
    versions = {name: metadata.version(name) for name in ALWAYS.values()}
    if others:
        versions |= {each.name: each.version for each in _holders(others)}
    # No index serves a local version such as 2.1+cpu under that name.
    pins = (f"{name}=={version.partition('+')[0]}" for name, version in versions.items())
    return sorted(pins, key=str.lower)


def _holders(modules: set[str]) -> Iterable[metadata.Distribution]:
    """`metadata.packages_distributions` answers the same, but parses every file list: seconds."""
    for distribution in metadata.distributions():
        files = "\n" + (distribution.read_text("RECORD") or "")
        if files == "\n" or "\n__editable__" in files:  # the list is absent, or names no module
            listed = (distribution.read_text("top_level.txt") or "").split()
            files = "".join(f"\n{name}.py," for name in listed)
        if held := {module for module in modules if _is_listed(module, files)}:
            yield distribution
            modules = modules - held  # an import takes the first on the path, too
            if not modules:
                return


def _is_listed(module: str, files: str) -> bool:
    """Many packages may share a namespace such as `google`, so a folder alone proves nothing."""
    parts = module.split(".")
    paths = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
    endings = ("/__init__.py,", ".py,", ".cp", ".abi3.", ".pyd,", ".so,")
    return f"\n{parts[0]}" in files and any(
        f"\n{path}{ending}" in files for path in paths for ending in endings
    )
