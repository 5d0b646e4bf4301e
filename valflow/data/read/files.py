"""Opens a data file, on disk or at a URL, compressed or not."""

import bz2
import codecs
import gzip
import io
import lzma
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa

from valflow import limits
from valflow.errors import InputError, ValflowError, nearest
from valflow.support.secrets import redact

SECONDS_OF_SILENCE = 30

_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}


@dataclass(frozen=True)
class File:
    """A data file, opened and decompressed."""

    name: str  # safe to print
    content: Path | bytes
    suffix: str  # of the format, under any compression
    compression: str = ""
    member: str = ""  # of a zip archive

    def open(self) -> IO[bytes]:
        content = self.content
        origin = content if isinstance(content, Path) else io.BytesIO(content)
        if self.member:
            with zipfile.ZipFile(origin) as archive:
                return archive.open(self.member)
        if self.compression:
            return _DECOMPRESSORS[self.compression](origin)
        return origin.open("rb") if isinstance(origin, Path) else origin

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


def is_utf8(encoding: str | None) -> bool:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        usual = ["utf-8", "utf-16", "cp1252", "latin-1", "cp1250", "cp1251", "gbk", "cp932"]
        message = f"There is no encoding {encoding!r}. {nearest(encoding, usual)}"
        raise InputError(message, "read", "encoding") from None
    return codecs.lookup(encoding or "utf-8").name.startswith("utf-8")


def find_file(source: str, base: Path) -> File:
    if source.lower().startswith(("http://", "https://")):
        shown = redact(source).partition("?")[0]
        content = _download(source, shown)
        return _described(shown, content, unquote(urlsplit(source).path))
    if "://" in source:
        raise InputError(
            f"Cannot read {redact(source)}. Give a file, a folder or an http(s) URL.", "path"
        )
    path = base / Path(source).expanduser()
    if not path.exists():
        beside = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = f" {nearest(path.name, sorted(beside))}" if beside else ""
        raise InputError(f"There is no file {path}.{hint}", "path")
    # A pipe can be read only once.
    return _described(
        source, path if path.is_file() or path.is_dir() else path.read_bytes(), source
    )


def _described(name: str, content: Path | bytes, filename: str) -> File:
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


def _download(url: str, shown: str) -> bytes:
    import requests
    import urllib3

    def too_much(limit: str) -> InputError:
        advice = "Download it yourself, and give the file's path."
        return InputError(f"{shown} is past the limit of {limit} for a download. {advice}", "path")

    deadline = time.monotonic() + limits.DOWNLOAD_SECONDS
    received = io.BytesIO()
    try:
        with requests.get(url, stream=True, timeout=SECONDS_OF_SILENCE) as response:
            if not response.ok:
                answer = f"{shown} answered {response.status_code} {response.reason}."
                if response.status_code >= 500:
                    raise ValflowError(answer)
                raise InputError(f"{answer} Check the address.", "path")
            announced = response.headers.get("Content-Length", "")
            size = int(announced) if announced.isdecimal() else 0
            # read1 returns what has come, so a server that trickles cannot outlast the deadline.
            while max(size, received.tell()) <= limits.DOWNLOAD_BYTES:
                if not (chunk := response.raw.read1(1 << 20, decode_content=True)):
                    return received.getvalue()
                if time.monotonic() > deadline:
                    raise too_much(f"{limits.DOWNLOAD_SECONDS} seconds")
                received.write(chunk)
            raise too_much(f"{limits.DOWNLOAD_BYTES:,} bytes")
    except ValueError:
        raise InputError(f"{shown} is not a valid address.", "path") from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        # The error's own text repeats the address, with its credentials.
        raise ValflowError(
            f"Could not download {shown} ({type(error).__name__}). Check the address and the "
            "network, or download the file yourself and give its path."
        ) from None
