"""Finds the files of a pattern, a folder or an object store, through fsspec."""

import contextlib
import glob
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from valflow import limits
from valflow.data.read.download import too_much
from valflow.data.read.files import File, described
from valflow.errors import InputError, ValflowError
from valflow.support.phrases import quoted
from valflow.support.secrets import redact

_VERSIONED_TABLES = {
    "a Delta Lake": "_delta_log",
    "an Iceberg": "metadata/*.metadata.json*",
    "a Hudi": ".hoodie",
    "a Paimon": "snapshot/snapshot-*",
}
PARQUET = (".parquet", ".pq", ".parq", "")
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "az": "azure", "abfs": "azure"}
_WILDCARD = re.compile(r"[*?\[]")


def is_pattern(source: str) -> bool:
    return bool(_WILDCARD.search(source))


def find_parts(source: str, base: Path) -> list[tuple[File, dict[str, str]]]:
    """In natural order, each with the values that its folders name, as in `year=2024`."""
    import fsspec

    is_local, shown = "://" not in source, redact(source)
    try:
        if is_local:
            system, root = fsspec.filesystem("file"), source
        else:
            system, root = fsspec.url_to_fs(source)
        return _parts(
            system, *(_on_disk(root, base) if is_local else _in_store(system, root)), shown
        )
    except ImportError:
        extra = _EXTRAS.get(scheme := source.partition("://")[0].lower())
        cure = f"Install valflow with the extra `{extra}`" if extra else "Install its fsspec driver"
        raise InputError(f"Nothing is installed that reads {scheme}://. {cure}.", "path") from None
    except ValflowError:
        raise
    except Exception as error:  # each driver has its own classes
        raise InputError(f"Cannot read {shown}: {redact(str(error))}", "path") from None


def _on_disk(source: str, base: Path) -> tuple[str, list[str]]:
    """The folder that the files are under, and their paths."""
    written = Path(source).expanduser()
    if (base / written).is_dir():
        written = Path(glob.escape(str(written)), "**")
    found = (base / each for each in glob.glob(str(written), root_dir=base, recursive=True))  # noqa: PTH207
    folder = base / posixpath.dirname(_WILDCARD.split(written.as_posix())[0])
    return folder.absolute().as_posix(), [
        each.absolute().as_posix() for each in found if each.is_file()
    ]


def _in_store(system: Any, root: str) -> tuple[str, list[str]]:
    if not is_pattern(root) and system.isfile(root):
        return root, [root]
    pattern = root if is_pattern(root) else f"{root.rstrip('/')}/**"
    found = system.glob(pattern, detail=True).items()
    folder = posixpath.dirname(_WILDCARD.split(pattern)[0])
    return folder, [path for path, info in found if info["type"] != "directory"]


def _parts(
    system: Any, folder: str, paths: list[str], shown: str
) -> list[tuple[File, dict[str, str]]]:
    names = {path: path.removeprefix(folder).lstrip("/") for path in paths}
    names = {path: name for path, name in names.items() if not is_hidden(name)}
    if not names:
        raise InputError(f"No file matches {shown}.", "path")
    is_local = system.protocol[0] == "file"
    if (
        not is_local
        and sum(each or 0 for each in system.sizes(list(names))) > limits.DOWNLOAD_BYTES
    ):
        raise too_much(shown, f"{limits.DOWNLOAD_BYTES:,} bytes")
    parts = []
    for path in sorted(names, key=natural_order):
        file = described(
            names[path] or shown, Path(path) if is_local else system.cat_file(path), path
        )
        parts.append((file, dict(re.findall(r"([^/=]+)=([^/]*)/", names[path]))))
    if len(formats := sorted({file.suffix for file, _ in parts})) > 1:
        raise InputError(
            f"{shown} holds files of several formats: {quoted(formats)}. Name those with the data "
            f"by a pattern, such as `*{formats[-1]}`.",
            "path",
        )
    if folder not in names and formats[0] in PARQUET:
        refuse_versioned_table(shown, system, {posixpath.dirname(each) for each in names})
    return parts


def is_hidden(name: str) -> bool:
    return any(each.startswith((".", "_", "~$")) and "=" not in each for each in name.split("/"))


def natural_order(path: object) -> list[Any]:
    """part-2 before part-10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def refuse_versioned_table(source: str, system: Any, folders: Iterable[str]) -> None:
    """Such a table's files hold deleted and replaced rows too. Only its log tells which."""
    around = {str(each) for one in folders for each in (one, *PurePosixPath(one).parents)}
    for place in around - {"."}:
        for kind, marker in _VERSIONED_TABLES.items():
            with contextlib.suppress(OSError):
                if system.glob(posixpath.join(glob.escape(place), marker)):
                    raise InputError(
                        f"{source} holds files of {kind} table, which keeps deleted and outdated "
                        "rows among them. Export its current rows to one Parquet file, or read it "
                        "with its own library and pass the DataFrame to `valflow.run`.",
                        "path",
                    )
