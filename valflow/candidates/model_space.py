"""One entry of `models`, and the candidate that it makes at any setting."""

import copy
from typing import Any

from sklearn.pipeline import Pipeline

from valflow.candidates.assembly import Assembler
from valflow.candidates.building import build_step, picks_columns, set_parameter, step_names
from valflow.candidates.ranges import parse_dimension
from valflow.candidates.task import estimator_for
from valflow.config.display import as_written
from valflow.config.models import ModelSettings, Range
from valflow.config.validation import validated
from valflow.errors import InputError, Key, nearest
from valflow.estimators import adapter_for, parameters_that
from valflow.estimators.introspection import defaults, parameters
from valflow.results.candidate import Candidate

# Keys of a model that may be varied in a grid, like parameters.
OPTIONS = (
    "preprocess",
    "features",
    "threshold",
    "calibrate",
    "target_transform",
    "steps",
    "early_stopping",
)
_LONGEST_VALUE_IN_A_NAME = 40


class ModelSpace:
    """One model, with the values that its parameters may take."""

    def __init__(self, name: str, model: ModelSettings, estimator: Any, assembler: Assembler):
        self.name, self.model, self.assembler = name, model, assembler
        self.key: Key = ("models", name)
        self.estimator = estimator
        self.is_pipeline = isinstance(estimator, Pipeline)
        self.parts = self._parts(model.steps, (*self.key, "steps"))
        self.space_key = (*self.key, "search", "space") if model.search else (*self.key, "grid")
        self.dimensions = {
            path: parse_dimension(written, (*self.space_key, path))
            for path, written in (model.search.space if model.search else model.grid).items()
        }
        for path in model.simpler:
            if path not in self.dimensions:
                hint = nearest(path, self.dimensions)
                raise InputError(f"{path!r} is not varied. {hint}", *self.key, "simpler", path)

    def default_of(self, path: str) -> Any:
        """A varied parameter's default, whose type says if a range means whole numbers."""
        if path in OPTIONS:
            return 50 if path == "early_stopping" else 0.5
        part, rest = self._owner(self.parts, path, (*self.space_key, path))
        return defaults(type(part)).get(rest, parameters(part).get(rest))

    def at(self, setting: dict[str, Any]) -> Candidate:
        options = {path: value for path, value in setting.items() if self._is_option(path)}
        model, parts = self._with(options), self.parts
        if "steps" in options:
            parts = self._parts(model.steps, (*self.space_key, "steps"))
        parts = copy.deepcopy(parts)
        for path in sorted(setting.keys() - options, key=len):  # a part before its parameters
            self._set(parts, path, setting[path], (*self.space_key, path))
        *steps, estimator = parts.values()
        keys = {name: (*self.space_key, name) for name in options}
        is_whole = self.is_pipeline or picks_columns(estimator)
        spec, findings = self.assembler.spec(self.name, model, steps, estimator, is_whole, keys)
        fixed = as_written(self.model.params) | {
            name: as_written(getattr(self.model, name))
            for name in OPTIONS
            if getattr(self.model, name)
        }
        return Candidate(
            name=self._name_at(setting),
            model=self.name,
            estimator=type(estimator).__name__,
            params=as_written(setting),
            fixed={name: value for name, value in fixed.items() if name not in setting},
            simpler=simpler_directions(estimator, list(setting), self.model.simpler),
            spec=spec,
            findings=findings,
        )

    def _parts(self, specs: list[Any], key: Key) -> dict[str, Any]:
        """The steps and the estimator, by make_pipeline's names, with their fixed parameters."""
        steps = [build_step(spec, (*key, position)) for position, spec in enumerate(specs)]
        if self.is_pipeline:
            own = [(label, step) for label, step in self.estimator.steps if hasattr(step, "fit")]
            parts = dict([*zip(step_names(steps), steps, strict=True), *own])
        else:
            steps.append(self.estimator)
            parts = dict(zip(step_names(steps), steps, strict=True))
        for path, value in self.model.params.items():
            if "__" in path or self.is_pipeline:
                self._set(parts, path, value, (*self.key, "params", path))
        return parts

    def _is_option(self, path: str) -> bool:
        return path in OPTIONS and path not in parameters([*self.parts.values()][-1], deep=False)

    def _with(self, options: dict[str, Any]) -> ModelSettings:
        if not options:
            return self.model
        given = {name: value for name, value in options.items() if not _is_off(name, value)}
        parsed = validated(ModelSettings, {"estimator": "", **given}, *self.space_key)
        return self.model.model_copy(update={name: getattr(parsed, name) for name in options})

    def _set(self, parts: dict[str, Any], path: str, value: Any, key: Key) -> None:
        part, rest = self._owner(parts, path, key)
        set_parameter(part, rest, value, key)

    def _owner(self, parts: dict[str, Any], path: str, key: Key) -> tuple[Any, str]:
        """`step__name` is a step's, by make_pipeline's names. Any other is the estimator's."""
        label, _, rest = path.partition("__")
        if rest and label in parts:
            return parts[label], rest
        *steps, (_, estimator) = parts.items()
        of_steps = [f"{label}__{name}" for label, step in steps for name in parameters(step)]
        is_a_steps = any(name.endswith(f"__{path}") for name in of_steps)
        if (rest or is_a_steps) and path not in parameters(estimator):
            same_end = [name for name in of_steps if name.endswith(f"__{path}")]
            hint = nearest(same_end[0] if same_end else path, [*of_steps, *parameters(estimator)])
            raise InputError(f"There is no parameter {path!r}. {hint}", *key)
        return estimator, path

    def _name_at(self, setting: dict[str, Any]) -> str:
        short = [path.rpartition("__")[2] for path in setting]
        labels = short if len(set(short)) == len(short) else list(setting)
        values = [self._label(path, value) for path, value in setting.items()]
        listed = ", ".join(f"{label}={value}" for label, value in zip(labels, values, strict=True))
        return f"{self.name} {listed}".strip()

    def _label(self, path: str, value: Any) -> str:
        written = as_written(value)
        text = f"{written:.6g}" if isinstance(written, float) else str(written).replace("'", "")
        listed = self.dimensions[path]
        if len(text) <= _LONGEST_VALUE_IN_A_NAME or isinstance(listed, Range):
            return text
        return f"#{[each is value for each in listed].index(True) + 1}"


def _is_off(option: str, value: Any) -> bool:
    return value is None or value is False or (value == "none" and option != "preprocess")


def simpler_directions(estimator: Any, paths: list[str], stated: dict[str, Any]) -> dict[str, Any]:
    """Whether low or high values are simpler, for the paths where that is known. Stated first."""
    known = {name: way for way in ("low", "high") for name in parameters_that(f"simpler_{way}")}
    known["features"] = "low"
    directions = dict(stated)
    for path in paths:
        name = path.rpartition("__")[2]
        way = stated.get(name) or adapter_for(estimator).simpler_when(name) or known.get(name)
        if way:
            directions.setdefault(path, way)
    return directions


def model_spaces(models: dict[str, ModelSettings], assembler: Assembler) -> list[ModelSpace]:
    """Leaves out a model that has no estimator for the dataset's task."""
    task = assembler.dataset.task
    spaces = [
        ModelSpace(name, model, estimator, assembler)
        for name, model in models.items()
        if (estimator := estimator_for(model, task, ("models", name))) is not None
    ]
    if not spaces:
        raise InputError(f"No model has an estimator for {task}.", "models")
    return spaces


def columns_named(models: dict[str, ModelSettings]) -> dict[str, Key]:
    """The columns that models name for themselves, each with the key that names it."""
    named: dict[str, Key] = {}
    for name, model in models.items():
        varied = (model.search.space if model.search else model.grid).get("features", [])
        for choice in [model.features or [], *(varied if isinstance(varied, list) else [varied])]:
            for column in choice if isinstance(choice, list | tuple) else [choice]:
                where = ("features",) if choice is model.features else ("grid", "features")
                if column is not None:
                    named.setdefault(str(column), ("models", name, *where))
    return named
