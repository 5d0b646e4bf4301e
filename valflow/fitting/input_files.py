"""Files that parameters name. A fit depends on what they hold, so that is part of its key."""

import hashlib
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from valflow.errors import FitError, InputError, Key
from valflow.estimators import adapter_for
from valflow.estimators.introspection import parts_of
from valflow.results.candidate import InputFile


def files_named(wholes: list[Any], key: Key) -> tuple[InputFile, ...]:
    found: dict[str, InputFile] = {}
    for part in (part for whole in wholes for part in parts_of(whole)):
        adapter = adapter_for(part)
        is_plain = adapter.is_library_class and adapter.package in ("sklearn", "valflow")
        if not is_plain or "kw_args" in adapter.params:
            paths = _texts(list(adapter.params.values()))
            found |= {
                path: InputFile(path, each, False) for path in paths if (each := _digest(path))
            }
        for name in adapter.input_files:
            if path := adapter.value(name):
                if not (digest := _digest(path := str(path))):  # LightGBM would go on without it
                    raise InputError(
                        f"`{name}` names {path!r}, and {Path.cwd()} has no such file.", *key
                    )
                found[path] = InputFile(path, digest, True)
    return tuple(found.values())


def require_unchanged(files: tuple[InputFile, ...]) -> None:
    for file in files:
        if file.is_only_read and _digest(file.path) != file.digest:
            raise FitError(
                f"{file.path} has changed since the study began, or this worker lacks it."
            )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fsdecode(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _digest(path: str) -> str | None:
    if not os.path.isfile(path):  # noqa: PTH113 (never raises, whatever the text)
        return None
    try:
        status = Path(path).stat()
        return _digest_of(Path(path).resolve(), status.st_size, status.st_ctime_ns)
    except OSError:
        return None


@lru_cache(maxsize=64)
def _digest_of(path: Path, size: int, changed_at: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
