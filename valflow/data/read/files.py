"""Opens a data file, on disk or at a URL, compressed or not."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from valflow import limits
from valflow.data.read.download import download
from valflow.errors import InputError, nearest
from valflow.support.secrets import redact

_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_GZIP = b"\x1f\x8b"
_SAY_NOTHING = ("", ".php", ".asp", ".aspx", ".jsp", ".cgi", ".do", ".bin", ".tmp")


@dataclass(frozen=True)
class File:
    """A data file, opened and decompressed."""

    name: str  # safe to print
    content: Path | bytes
    suffix: str  # of the format, under any compression
    compression: str = ""
    member: str = ""  # of a zip archive

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)

    def open(self) -> IO[bytes]:
        content = self.content
        origin = content if isinstance(content, Path) else io.BytesIO(content)
        if self.member:
            with zipfile.ZipFile(origin) as archive:
                self.require_room(archive.getinfo(self.member).file_size)
                return archive.open(self.member)
        if self.compression:
            unpacked = _DECOMPRESSORS[self.compression](origin)
            return io.BufferedReader(_Counted(unpacked, self.require_room), 1 << 20)
        return origin.open("rb") if isinstance(origin, Path) else origin

    def require_room(self, unpacked: int) -> None:
        if unpacked > (most := max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * self.size)):
            raise InputError(
                f"{self.name} unpacks to over {most:,} bytes, the limit for a file of its size. If "
                "it really holds so much data, unpack it yourself and give that file's path.",
                "path",
            )

    def open_text(self, encoding: str | None, errors: str = "strict") -> IO[str]:
        codec = "utf-8-sig" if is_utf8(encoding) else encoding
        return io.TextIOWrapper(self.open(), encoding=codec, errors=errors, newline="")

    def undecodable(self, encoding: str | None) -> InputError:
        """The error for text in another encoding, with the first line that shows it."""
        with self.open_text("latin-1" if not is_utf8(encoding) else None, "replace") as lines:
            shown = (n for n, line in enumerate(lines, 1) if "\ufffd" in line or "\0" in line)
            line = next(shown, None) if is_utf8(encoding) else None
        return InputError(
            f"{self.name}{f', line {line},' if line else ''} is not {encoding or 'UTF-8'} text. "
            "Name its encoding in `read.encoding`: often cp1252 for a file from Windows or Excel, "
            "or utf-16, whose NUL bytes do not belong in UTF-8.",
            "read",
            "encoding",
        )


class _Counted(io.RawIOBase):
    """A stream that reports how far it has been read."""

    def __init__(self, stream: Any, report: Callable[[int], None]) -> None:
        self._stream, self._report, self._count = stream, report, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._count += count
        self._report(self._count)
        return count

    def close(self) -> None:
        self._stream.close()
        super().close()


def is_utf8(encoding: str | None) -> bool:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        usual = ["utf-8", "utf-16", "cp1252", "latin-1", "cp1250", "cp1251", "gbk", "cp932"]
        message = f"There is no encoding {encoding!r}. {nearest(encoding, usual)}"
        raise InputError(message, "read", "encoding") from None
    return codecs.lookup(encoding or "utf-8").name.startswith("utf-8")


def find_file(source: str, base: Path) -> File:
    if is_web_address(source):
        shown = redact(source).partition("?")[0]
        content, names = download(source, shown)
        name = next((n for n in names if PurePosixPath(n.lower()).suffix not in _SAY_NOTHING), "")
        # A server may send a .gz file as gzip in transit, which has then been unpacked already.
        name = name if content.startswith(_GZIP) else name.lower().removesuffix(".gz")
        return described(shown, content, name)
    path = base / Path(source).expanduser()
    if not path.exists():
        beside = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = f" {nearest(path.name, sorted(beside))}" if beside else ""
        raise InputError(f"There is no file {path}.{hint}", "path")
    # A pipe can be read only once.
    return described(source, path if path.is_file() or path.is_dir() else path.read_bytes(), source)


def is_web_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def described(name: str, content: Path | bytes, filename: str) -> File:
    path = PurePosixPath(filename.lower())
    if path.suffix in _DECOMPRESSORS:
        return File(name, content, PurePosixPath(path.stem).suffix, path.suffix)
    if path.suffix != ".zip":
        return File(name, content, path.suffix)
    with zipfile.ZipFile(content if isinstance(content, Path) else io.BytesIO(content)) as archive:
        members = [each for each in archive.namelist() if not each.endswith("/")]
    members = [each for each in members if not PurePosixPath(each).name.startswith(".")]
    if len(members) != 1:
        raise InputError(
            f"{name} holds {len(members)} files ({', '.join(members[:10])}). Unpack it, and give "
            "the path of the one with the data.",
            "path",
        )
    return File(name, content, PurePosixPath(members[0].lower()).suffix, member=members[0])
