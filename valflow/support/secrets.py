"""Keeps secrets out of everything that is printed or stored."""

import html
import json
import os
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote, quote_plus

# A shorter value, such as 1 or dev, would be found all over text that does not come from it.
SHORTEST_HIDDEN_VALUE = 4
SHORTEST_HIDDEN_START = 8  # of a value that a message has cut short

_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
_URI = re.compile(r"\b[a-zA-Z][\w+.-]{0,30}://[^\s'\"]+")
_USER = re.compile(r"(?<=://)[^/]*@|(?<=://)[^/@:]*:(?!\d+(?:/|$))[^@]*@")
_PARAMETER = re.compile(r"(?<=[?&;#])(?:([\w.%\[\]-]+)=([^&;#]+)|[\w%+/-]{4,}=*(?=[&;#]|$))")
# Any other parameter of a URI may be what grants access.
_PUBLIC_PARAMETERS = """
    charset dl download driver export format gid output raw sheet sslmode timeout v version
""".split()


def redact(text: str, secrets: Mapping[str, str] | None = None) -> str:
    """Hides credentials in URIs, and writes each of `secrets` as its `${NAME}`."""
    for spelling, name in _spellings(secrets):
        if spelling in text:
            # The digits of `${TREES}` turn up by chance within other numbers.
            apart = r"(?<![\d.,]){}(?![.,]?\d)" if is_numeral(spelling) else "{}"
            text = re.sub(apart.format(re.escape(spelling)), name, text)
    return _URI.sub(_without_credentials, text) if "://" in text else text


def redact_message(text: str, secrets: Mapping[str, str]) -> str:
    """`redact` for an error or a warning, which may quote only the start of a value."""
    text = redact(text, secrets)
    for spelling, name in _spellings(secrets):
        start = spelling[:SHORTEST_HIDDEN_START]
        if len(spelling) > len(start) and not is_numeral(spelling):
            first, *rests = text.split(start)
            text = first + "".join(_without_start(start + each, spelling, name) for each in rests)
    return text


def is_numeral(value: str) -> bool:
    return bool(_NUMBER.fullmatch(value))


def _without_start(text: str, spelling: str, name: str) -> str:
    rest = text[len(os.path.commonprefix([text, spelling])) :]  # noqa: RUF071 (it is no path)
    return text if re.match(r"\w", rest) else name + rest


def _spellings(secrets: Mapping[str, str] | None) -> list[tuple[str, str]]:
    return _spellings_of(tuple(secrets.items())) if secrets else []


@lru_cache(maxsize=8)
def _spellings_of(secrets: tuple[tuple[str, str], ...]) -> list[tuple[str, str]]:
    """Each value as it is and as messages escape it, with its name; the longest first."""
    spellings: dict[str, str] = {}
    for value, name in secrets:
        if len(value) < SHORTEST_HIDDEN_VALUE:
            continue
        encoded = os.fsencode(value)
        forms = {value, " ".join(value.split()) or value, repr(encoded)[2:-1]}
        forms |= {quote(encoded), quote(encoded, safe=""), quote_plus(encoded), html.escape(value)}
        for _ in range(2):  # an error may quote another
            forms |= {escape(each)[1:-1] for each in forms for escape in (repr, json.dumps)}
        lines = {line.strip() for line in value.splitlines() if len(line.strip()) >= 16}
        spellings |= dict.fromkeys(forms | lines, name)
    return sorted(spellings.items(), key=lambda item: (-len(item[0]), item))


def _without_credentials(uri: re.Match[str]) -> str:
    return _PARAMETER.sub(_without_value, _USER.sub("***@", uri[0], count=1))


def _without_value(parameter: re.Match[str]) -> str:
    name, value = parameter.groups()
    if name is None:
        return "***"
    is_public = name.lower() in _PUBLIC_PARAMETERS or re.fullmatch(r"\$\{\w+\}", value)
    return parameter[0] if is_public else f"{name}=***"
