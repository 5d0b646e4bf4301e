"""Fetches a file over HTTP."""

import io
import time
from email.message import Message
from urllib.parse import unquote, urlsplit

from valflow import limits
from valflow.errors import InputError, ValflowError

SECONDS_OF_SILENCE = 30


def too_much(shown: str, limit: str) -> InputError:
    advice = "Download it yourself, and give the file's path."
    return InputError(f"{shown} is past the limit of {limit} for a download. {advice}", "path")


def download(url: str, shown: str) -> tuple[bytes, list[str]]:
    """The content, and its names: the server's, the one that it was found at, the one asked for."""
    import requests
    import urllib3

    deadline = time.monotonic() + limits.DOWNLOAD_SECONDS
    received = io.BytesIO()
    try:
        with requests.get(url, stream=True, timeout=SECONDS_OF_SILENCE) as response:
            if not response.ok:
                answer = f"{shown} answered {response.status_code} {response.reason}."
                if response.status_code >= 500:
                    raise ValflowError(answer)
                raise InputError(f"{answer} Check the address.", "path")
            header = Message()
            header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
            paths = (unquote(urlsplit(each).path) for each in (response.url, url))
            names = [header.get_filename(""), *paths]
            announced = response.headers.get("Content-Length", "")
            size = int(announced) if announced.isdecimal() else 0
            # read1 returns what has come, so a server that trickles cannot outlast the deadline.
            while max(size, received.tell()) <= limits.DOWNLOAD_BYTES:
                if not (chunk := response.raw.read1(1 << 20, decode_content=True)):
                    return received.getvalue(), names
                if time.monotonic() > deadline:
                    raise too_much(shown, f"{limits.DOWNLOAD_SECONDS} seconds")
                received.write(chunk)
            raise too_much(shown, f"{limits.DOWNLOAD_BYTES:,} bytes")
    except ValueError:
        raise InputError(f"{shown} is not a valid address.", "path") from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        # The error's own text repeats the address, with its credentials.
        raise ValflowError(
            f"Could not download {shown} ({type(error).__name__}). Check the address and the "
            "network, or download the file yourself and give its path."
        ) from None
