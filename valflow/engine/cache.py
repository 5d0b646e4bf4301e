"""Each fold's result on disk, so that a finished fold is never fitted twice.

An entry holds the predictions for both sides, from which any metric can be scored later.
"""

import contextlib
import errno
import os
import pickle
import shutil
import sys
import time
import uuid
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from valflow.errors import ValflowError
from valflow.results.folds import FoldResult
from valflow.runtime.predictions import Predictions
from valflow.support.tracebacks import FOLDER, project_folder

Reuse = Literal["nothing", "released", "everything"]  # released: no fold of the user's own code
_STALE_PART_SECONDS = 3600


@dataclass(frozen=True)
class CacheEntry:
    """One fold, as the cache keeps it."""

    result: FoldResult
    train_predictions: Predictions | None  # None for a large sweep, which is cheaper to fit again
    metric_keys: dict[str, str]  # what each score in `result` meant, for those that can be reused
    outputs: tuple[Any, ...] = ()


class Cache:
    """The folder of cached folds."""

    def __init__(self, project: Path) -> None:
        self.folder = project / FOLDER / "folds"
        self._project = project
        self._is_read_only = False

    def read(self, key: str) -> CacheEntry | None:
        path = self.folder / key
        try:
            content = memoryview(path.read_bytes())
        except OSError:
            return None
        if content[:4] != _checksum(key, content[4:]):
            return None  # damaged, so it is fitted again
        with contextlib.suppress(OSError):
            os.utime(path)
        entry: CacheEntry = pickle.loads(content[4:])
        return entry

    def write(self, key: str, entry: CacheEntry) -> None:
        if self._is_read_only:
            return
        content = pickle.dumps(entry, protocol=5)
        part = self.folder / f"{uuid.uuid4().hex}.part"
        try:
            project_folder(self._project, self.folder.name)
            with part.open("wb") as file:
                file.write(_checksum(key, content))
                file.write(content)
            part.replace(self.folder / key)
        except OSError as error:
            with contextlib.suppress(OSError):
                part.unlink()
            problem = f"Cannot write to {self.folder}: {error.strerror}."
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise ValflowError(
                    f"{problem} The folds finished so far are kept. Make room (`valflow cache "
                    "--clear` empties the cache), then run again with --resume."
                ) from None
            self._is_read_only = True
            print(f"{problem} The run goes on, but its folds are not cached.", file=sys.stderr)

    def entries(self) -> list[tuple[float, int, Path]]:
        """The time of last use, the size and the path of each, oldest first."""
        found = []
        with contextlib.suppress(OSError), os.scandir(self.folder) as listing:
            for item in listing:
                with contextlib.suppress(OSError):  # another run may remove it
                    found.append((item.stat().st_mtime, item.stat().st_size, Path(item.path)))
        return sorted(found)

    def prune(self, most_bytes: float) -> None:
        entries = self.entries()
        excess = sum(size for _, size, _ in entries) - most_bytes
        for used_at, size, path in entries:
            is_part = path.suffix == ".part"
            if time.time() - used_at > _STALE_PART_SECONDS if is_part else excess > 0:
                with contextlib.suppress(OSError):  # it is gone, or is not ours to remove
                    path.unlink()
                excess -= size

    def clear(self) -> None:
        try:
            shutil.rmtree(self.folder)
        except OSError as error:
            if self.folder.exists() and (left := len(self.entries())):
                raise ValflowError(
                    f"Cannot empty {self.folder}: {error.strerror or error}. "
                    f"{left:,} folds are left."
                ) from None


def _checksum(key: str, content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4)
