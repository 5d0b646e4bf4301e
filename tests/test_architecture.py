import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "valflow"
LAYERS = [
    "runtime",
    "errors limits support",
    "results",
    "config",
    "data",
    "splits",
    "metrics",
    "estimators",
    "fitting",
    "candidates",
    "engine",
    "stats",
    "search checks",
    "report",
    "serving",
    "tracking",
    "study",
    "api commands",
    "__init__ cli __main__",
]
LAYER_OF = {part: level for level, parts in enumerate(LAYERS) for part in parts.split()}
FILES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def imports_of(path):
    for node in ast.walk(ast.parse((PACKAGE / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def part_of(path):
    return path.parts[0].removesuffix(".py")


def test_imports_run_one_way():
    upwards = [
        (str(path), ".".join(name))
        for path in FILES
        for name in imports_of(path)
        if name[0] == "valflow" and LAYER_OF.get(name[1], 1) > LAYER_OF[part_of(path)]
    ]
    assert upwards == []


@pytest.mark.parametrize(
    ("package", "only_in"),
    [("mlflow", {"tracking", "serving"}), ("valflow", set(LAYER_OF) - {"runtime"})],
)
def test_who_may_import(package, only_in):
    importers = {part_of(path) for path in FILES for name in imports_of(path) if name[0] == package}
    assert importers <= only_in


def test_no_private_name_of_a_library_is_imported():
    private = [
        (str(path), ".".join(name))
        for path in FILES
        for name in imports_of(path)
        if any(part.startswith("_") and not part.startswith("__") for part in name)
    ]
    assert private == []
