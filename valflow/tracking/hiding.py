"""Takes secrets out of what is sent to the store, leaving its numbers and markup alone."""

import csv
import html
import io
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from valflow.secrets import redact

if TYPE_CHECKING:
    from valflow.results.study import StudyResult

_FREE_TEXT = {
    *("name", "candidate", "chosen", "test_choices", "params", "error", "undefined"),
    *("verdict", "unmet", "message", "cure", "dataset", "description"),
}
_NUMBER = re.compile(r"[\d.eE+-]+")
_HTML_PIECE = re.compile(r"<style\b.*?</style>|<[^>]*>|([^<]+)", re.DOTALL)
_QUOTED = re.compile(r'(?<=title=")[^"]*|(?<=aria-label=")[^"]*')


class Hider:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._secrets = dict(secrets)
        # In a table of scores, the digits of `${TREES}` would turn up by chance.
        self._words = {
            value: name for value, name in secrets.items() if not _NUMBER.fullmatch(value)
        }

    def text(self, value: object) -> str:
        """Also free of what a database refuses: NUL, and the surrogates of undecodable names."""
        hidden = redact(str(value), self._secrets).replace("\0", "")
        return hidden.encode("utf-8", "backslashreplace").decode("utf-8")

    def result(self, result: "StudyResult") -> "StudyResult":
        fields = self._within(result.model_dump(), is_free_text=False)
        fields["warnings"] = {self.text(text): count for text, count in result.warnings.items()}
        return result.model_validate(fields)

    def file(self, name: str, content: bytes) -> bytes:
        if not name.endswith((".csv", ".html")):
            return content
        text = content.decode("utf-8")
        words = self._words | {html.escape(value): name for value, name in self._words.items()}
        if redact(text, words) == text:
            return content
        hide = _in_csv if name.endswith(".csv") else _in_html
        return hide(text, words).encode("utf-8")

    def _within(self, value: Any, is_free_text: bool) -> Any:
        if isinstance(value, dict):
            return {
                key: each
                if key == "folds" and not is_free_text
                else self._within(each, is_free_text or key in _FREE_TEXT)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [self._within(each, is_free_text) for each in value]
        return self.text(value) if is_free_text and isinstance(value, str) else value


def _in_csv(text: str, secrets: Mapping[str, str]) -> str:
    header, *rows = csv.reader(io.StringIO(text))
    hidden = io.StringIO()
    writer = csv.writer(hidden, lineterminator="\n")
    writer.writerows([header, *([redact(cell, secrets) for cell in row] for row in rows)])
    return hidden.getvalue()


def _in_html(text: str, secrets: Mapping[str, str]) -> str:
    def hide(match: re.Match[str]) -> str:
        return redact(match[0], secrets)

    return _HTML_PIECE.sub(
        lambda piece: hide(piece) if piece[1] else _QUOTED.sub(hide, piece[0]), text
    )
