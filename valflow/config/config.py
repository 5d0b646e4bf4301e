"""A config, from a file or a dict, with the means to point at its lines."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from valflow.config.display import as_written
from valflow.config.document import Document, Place, read_document
from valflow.config.environment import Expanded, expand, expansions
from valflow.config.layers import assignment, nested, overlay, with_bases
from valflow.config.settings import OVERLAID, Settings
from valflow.config.validation import validated
from valflow.errors import InputError, Key, ValflowError
from valflow.support.secrets import redact, redact_message
from valflow.support.tracebacks import own_fault


@dataclass
class Config:
    """Validated settings, with the files and lines that they came from."""

    written: Document  # merged, with ${NAME} unexpanded
    source: str
    folder: Path
    secrets: dict[str, str] = field(default_factory=dict)  # value -> "${NAME}"
    settings: Settings = field(init=False)

    def __post_init__(self) -> None:
        with self.explaining():
            values = expand(self.written.values, self.secrets)
            self._anchor_paths(values.get("datasets"), ("datasets",))
            self._anchor_paths(values.get("split"), ("split",))
            self.settings = validated(Settings, values)
        # What the config itself spells out is no secret.
        text = self.text() if self.secrets else ""
        self.secrets = {value: name for value, name in self.secrets.items() if value not in text}
        self._expanded = values

    @property
    def folders(self) -> list[Path]:
        """Where local modules are looked for: beside the config, then beside its bases."""
        bases = (place.folder for place in self.written.places.values() if place.folder)
        return list(dict.fromkeys([self.folder, *bases]))

    def text(self, without: tuple[str, ...] = ()) -> str:
        """The merged config as YAML, safe to store."""
        values = {k: v for k, v in as_written(self.written.values).items() if k not in without}
        return redact(yaml.safe_dump(values, sort_keys=False, allow_unicode=True))

    def from_environment(self) -> list[tuple[Key, str]]:
        """The expanded values that decide results. What a path leads to is in the data's digest."""
        return [
            (key, value)
            for key, value in expansions(self._expanded)
            if key[0] not in ("execution", "tracking") and (key[-1] != "path" or "models" in key)
        ]

    def shown(self, *key: str) -> str | None:
        """One value as it was written, safe to store."""
        value = self._value_at(key)
        return None if value is None else redact(str(value))

    @contextmanager
    def explaining(self, dataset: str | None = None) -> Iterator[None]:
        """Gives errors their file and line, and takes secrets out of them."""
        try:
            yield
        except InputError as error:
            where = self._where(error.key, dataset)
            raise InputError(redact_message(f"{where}{error}", self.secrets)) from None
        except ValflowError as error:
            raise ValflowError(redact_message(str(error), self.secrets)) from None
        except Exception as error:
            raise own_fault(error, self.secrets) from None

    def _where(self, key: Key, dataset: str | None) -> str:
        if dataset is not None:
            own = ("datasets", dataset, *key)
            is_shared = bool(key) and key[0] in Settings.model_fields
            overridden = key[:2] if key and key[0] in OVERLAID else key[:1]
            if not is_shared or self._value_at(("datasets", dataset, *overridden)) is not None:
                key = own
        if not key:
            return ""
        return f"{self._place(key).label}: {'.'.join(map(str, key))}: "

    def _place(self, key: Key) -> Place:
        known = (self.written.places.get(key[:length]) for length in range(len(key), 0, -1))
        return next((place for place in known if place), Place(self.source, self.folder))

    def _value_at(self, key: Key) -> Any:
        value = self.written.values
        for name in key:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def _anchor_paths(self, values: Any, key: Key) -> None:
        """A relative path from a base file starts there; one from the shell, in its folder."""
        if not isinstance(values, dict) or key[2:3] in (("models",), ("where",), ("types",)):
            return
        for name, value in values.items():
            if name == "path" and isinstance(value, str | os.PathLike):
                is_from_outside = isinstance(value, Expanded) and value.written.startswith("$")
                start = None if is_from_outside else self._place((*key, name)).folder
                values[name] = self._anchored(os.fspath(value), start or Path.cwd())
            else:
                self._anchor_paths(value, (*key, str(name)))

    def _anchored(self, path: str, start: Path) -> str:
        if start != self.folder and os.path.exists(start / path):  # noqa: PTH110 (never raises)
            return str(start / path)
        return path


def load_config(
    source: str | os.PathLike[str] | Mapping[str, Any],
    overrides: Sequence[str] | Mapping[str, Any] = (),
    jobs: int | None = None,
) -> Config:
    """`overrides` are `a.b=value` texts, or values by dotted key."""
    if isinstance(source, Mapping):
        document, label, folder = Document(dict(source)), "the config", Path.cwd()
        document, name = with_bases(document, folder), None
    else:
        path = Path(source)
        label, folder = str(path), path.resolve().parent
        document, name = with_bases(read_document(path), path.parent), path.stem
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or name
    if name and document.values.get("name") is None:
        document.values = {"name": None, **document.values} | {"name": name}
    if isinstance(overrides, Mapping):
        layers = [nested(tuple(k.split(".")), v, Place(k)) for k, v in overrides.items()]
    else:
        layers = [assignment(text) for text in overrides]
    if jobs is not None:
        layers.append(nested(("execution", "jobs"), jobs, Place("--jobs")))
    for layer in layers:
        document = overlay(document, layer)
    return Config(document, label, folder)
