"""Keeps secrets out of everything that is printed or stored."""

import re
from collections.abc import Mapping

# A shorter value, such as 1 or dev, would be found all over text that does not come from it.
SHORTEST_HIDDEN_VALUE = 4

_URI = re.compile(r"\b[a-zA-Z][\w+.-]{0,30}://[^\s'\"]+")
_USER = re.compile(r"(?<=://)[^/]*@|(?<=://)[^/@:]*:(?!\d+(?:/|$))[^@]*@")
_QUERY_SECRET = re.compile(
    r"([?&;][\w.-]*(?:pass|pwd|token|secret|key|sig|auth|credential)[\w.-]*=)[^&;]*", re.IGNORECASE
)


def redact(text: str, secrets: Mapping[str, str] | None = None) -> str:
    """Hides credentials in URIs, and writes each of `secrets` as its `${NAME}`."""
    for value in sorted(secrets or {}, key=len, reverse=True):
        if secrets and len(value) >= SHORTEST_HIDDEN_VALUE:
            text = text.replace(value, secrets[value])
    return _URI.sub(_without_credentials, text) if "://" in text else text


def _without_credentials(match: re.Match[str]) -> str:
    return _QUERY_SECRET.sub(r"\1***", _USER.sub("***@", match[0], count=1))
