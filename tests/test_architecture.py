import ast
import re
from collections import Counter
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
    "stats",
    "estimators",
    "fitting",
    "candidates engine",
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


def test_only_one_folder_leans_on_mlflows_tables_and_server():
    inner = (["mlflow", "server"], ["mlflow", "store", "db"], ["mlflow", "store", "tracking"])
    folders = {
        path.parent.as_posix()
        for path in FILES
        for name in imports_of(path)
        if any(name[: len(each)] == each for each in inner)
        or re.search(r"\.execute(many)?\(", (PACKAGE / path).read_text(encoding="utf-8"))
    }
    assert folders == {"tracking/internals"}


def test_only_adapters_name_other_libraries_of_estimators():
    named = re.compile(r"""["'](lightgbm|xgboost|catboost|LGBM|XGB|CatBoost)""")
    naming = {
        path.as_posix() for path in FILES if named.search((PACKAGE / path).read_text("utf-8"))
    }
    others = {path for path in naming if not path.startswith("estimators/")}
    assert others == {"config/imports.py"}  # which says what to install


def public_classes():
    for path in FILES:
        for node in ast.parse((PACKAGE / path).read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                yield node


def test_each_class_name_and_file_name_stands_once():
    names = [each.name for each in public_classes()]
    names += [path.name for path in FILES if path.name != "__init__.py"]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_each_public_class_says_what_it_is():
    assert [each.name for each in public_classes() if not ast.get_docstring(each)] == []


def test_the_glossary_names_classes_that_exist():
    page = (PACKAGE.parent / "docs" / "architecture.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`([A-Z][a-z]\w+|CV\w+)`", page))
    assert len(named) > 15 and named <= {each.name for each in public_classes()}


def test_the_tests_folders_mirror_the_source():
    folders = {path.parent.name for path in Path(__file__).parent.glob("*/test_*.py")}
    assert folders <= {path.parts[0] for path in FILES}
