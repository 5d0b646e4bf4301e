"""Refuses a module that a Python session imported before its file was edited.

The session would run the old code, while workers and the final model would get the new.
"""

import ast
import sys
from collections import Counter
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType, ModuleType

from valflow.errors import InputError
from valflow.support.snapshot import OwnPackage


def refuse_stale_modules(package: OwnPackage) -> None:
    for file, source in package.files.items():
        name = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        module = sys.modules.get(name)
        # Any other loader is the run's own, or rewrites what it loads.
        is_plain = module and type(vars(module).get("__loader__")) is SourceFileLoader
        if module and is_plain and (changed := _difference(module, source)):
            raise InputError(
                f"{file} no longer matches the module that this session imported: {changed} "
                f"differs. Call importlib.reload({name}), or restart Python, and run again."
            )


def _difference(module: ModuleType, source: bytes) -> str | None:
    """The first function or constant that is not as the source has it."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return "its syntax"
    written = set(_code_within(compile(tree, "", "exec", dont_inherit=True)))
    names = {each.co_qualname for each in written}  # reloading leaves deleted functions behind
    for function in _functions(module):
        code = function.__code__
        if (
            code.co_filename == module.__file__
            and code.co_qualname in names
            and code not in written
        ):
            return f"`{code.co_qualname}`"
    return next(
        (f"`{name}`" for name, value in _constants(tree) if vars(module).get(name) != value), None
    )


def _code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_within(constant)


def _functions(module: ModuleType) -> Iterator[FunctionType]:
    for value in list(vars(module).values()):
        members = vars(value).values() if isinstance(value, type) else [value]
        yield from (each for each in members if isinstance(each, FunctionType))


def _constants(tree: ast.Module) -> Iterator[tuple[str, object]]:
    """The names that are given a literal value, and are never assigned again."""
    stores = Counter(
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    )
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                try:
                    literal = ast.literal_eval(value)
                except (ValueError, TypeError):
                    continue
                # An empty container is there to be filled.
                if stores[name] == 1 and literal not in ([], {}):
                    yield name, literal
