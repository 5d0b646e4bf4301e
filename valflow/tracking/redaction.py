"""Takes secrets out of what is sent to the store, leaving its numbers and markup alone."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from valflow.support.secrets import is_numeral, redact

if TYPE_CHECKING:
    from valflow.results.study import StudyResult

# Every field of a result is hidden but these: valflow's own words, ids, and the data's labels.
_SHOWN = """
    task status metric directions level code method rule refit test_strategy validation_strategy
    run_id model_uri registered digest versions classes positive folds
    named_metrics alias threshold_costs train_period scored_period period
""".split()
_HTML_PIECE = re.compile(r"<style\b.*?</style>|<[^>]*>|([^<]+)", re.DOTALL)
_QUOTED = re.compile(r'(?<=title=")[^"]*|(?<=aria-label=")[^"]*')


class Redactor:
    """Replaces each secret with the name of its variable."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._secrets = dict(secrets)
        # In a table of scores, the digits of `${TREES}` would turn up by chance.
        self._words = {value: name for value, name in secrets.items() if not is_numeral(value)}

    def text(self, value: object) -> str:
        """Also free of what a database refuses: NUL, and the surrogates of undecodable names."""
        hidden = redact(str(value), self._secrets).replace("\0", "")
        return hidden.encode("utf-8", "backslashreplace").decode("utf-8")

    def result(self, result: "StudyResult") -> "StudyResult":
        hidden: StudyResult = self.within(result, result.directions)
        return hidden

    def file(self, name: str, content: bytes) -> bytes:
        if not name.endswith((".csv", ".html")):
            return content
        text = content.decode("utf-8")
        # CSV doubles its quotes, and would so disguise a value that holds one.
        if redact(plain := text.replace('""', '"'), self._words) == plain:
            return content
        hide = _in_csv if name.endswith(".csv") else _in_html
        return hide(text, self._words).encode("utf-8")

    def within(self, value: Any, metrics: Collection[str]) -> Any:
        """A copy with every text hidden, the keys of mappings too, but for the names of metrics."""
        if isinstance(value, BaseModel):
            fields = {name: each for name, each in vars(value).items() if name not in _SHOWN}
            return value.model_copy(
                update={name: self.within(each, metrics) for name, each in fields.items()}
            )
        if isinstance(value, dict):
            return {
                key if key in metrics else self.text(key): self.within(each, metrics)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [self.within(each, metrics) for each in value]
        return self.text(value) if isinstance(value, str) else value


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
