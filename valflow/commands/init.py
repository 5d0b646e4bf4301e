"""`valflow init`: a first config for a data file, with the honest split already in it."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from valflow.checks.config_lines import as_yaml, config_line
from valflow.checks.context import CheckContext
from valflow.commands.draft import Draft, Line, settle_ids, settle_leaks
from valflow.config.datasets import DatasetSettings
from valflow.config.splits import SplitSettings
from valflow.config.validation import validated
from valflow.data.dataset import Dataset
from valflow.data.load import load_dataset
from valflow.splits.strategies import splitters_of
from valflow.study.plan import plan_dataset
from valflow.support.secrets import redact

SMALL, LARGE, HUGE = 200, 10_000, 100_000  # rows
MOST_SHUFFLED = 300  # columns; the time grows with their square


class Starter(NamedTuple):
    """A first config's text, and what was decided in it."""

    text: str
    decisions: list[tuple[str, str]]  # each line that was settled for the user, and why


def starter_config(data: str, target: str, folder: Path, **dataset_keys: Any) -> Starter:
    """A config to be saved in `folder`. `data` starts from the working folder."""
    given = {key: value for key, value in dataset_keys.items() if value not in (None, {}, [], ())}
    draft = Draft(_name_of(data), {"path": data, "target": target, **given})
    context = settle_leaks(draft, _planned(draft), _planned)
    if (with_ids := settle_ids(draft, context, _planned)) is not context:
        context = settle_leaks(draft, with_ids, _planned)
    dataset = context.dataset
    return Starter(_text(draft, dataset, folder), draft.decisions)


def _planned(draft: Draft) -> CheckContext:
    """The study that the draft gives, so that the checks find what its run would."""
    settings = validated(DatasetSettings, draft.keys)
    dataset, _, _ = load_dataset(draft.name, settings, task=settings.task, base=Path.cwd())
    split = validated(SplitSettings, {key: value for key, value, _ in _split(dataset)})
    return plan_dataset(dataset, settings, splitters_of(split, dataset.times is not None), seed=0)


def _split(dataset: Dataset) -> list[Line]:
    is_grouped = dataset.times is None and "group" in dataset.roles
    role = dataset.groups if is_grouped else dataset.times
    units = len(dataset) if role is None else len(np.unique(role))
    too_few: Line = ("test", "none", "too little data to set some aside")
    test: Line = ("test", {"strategy": "holdout", "size": 0.2}, "only the chosen model sees these")
    compared = "every candidate is compared on these"
    if dataset.times is not None:
        folds = max(1, min(3 if len(dataset) > HUGE else 5, units - 1))
        rolling = {"strategy": "rolling", "folds": folds}
        return [too_few if units < 15 else test, ("validate", rolling, compared)]
    if units < 15:
        return [too_few, ("validate", "loo", compared)]
    validate: dict[str, Any] = {"strategy": "kfold", "folds": 3 if len(dataset) > LARGE else 5}
    if len(dataset) < SMALL:
        validate["repeats"] = 3
    elif len(dataset) > HUGE and units > SMALL:
        validate = {"strategy": "holdout", "size": 0.2}
    return [too_few if len(dataset) < SMALL / 2 else test, ("validate", validate, compared)]


def _models(dataset: Dataset) -> dict[str, dict[str, Any]]:
    rows, classes = len(dataset), 0 if dataset.classes is None else len(dataset.classes)
    kind = "Classifier" if classes else "Regressor"
    linear: dict[str, Any] = {"estimator": "Ridge", "grid": {"alpha": [0.1, 1, 10, 100]}}
    if classes:
        freedom = [0.1, 1] if rows > LARGE else [0.01, 0.1, 1, 10]
        has_alpha = "alpha" in LogisticRegression().get_params()  # from scikit-learn 1.10, for C
        linear = {
            "estimator": "LogisticRegression",
            "params": {"max_iter": 1000},
            "grid": {"alpha": [1 / each for each in freedom]} if has_alpha else {"C": freedom},
        }
    tree = {"estimator": f"DecisionTree{kind}", "grid": {"min_samples_leaf": [2, 5, 15]}}
    forest = {"estimator": f"ExtraTrees{kind}", "params": {"max_features": 0.5}}
    if rows > LARGE:  # each tree sees about 10,000 rows
        share = float(f"{LARGE / rows:.1g}")
        params = {
            "n_estimators": 50,
            "max_features": 0.33,
            "min_samples_leaf": 5,
            "max_samples": share,
        }
        forest = {"estimator": f"RandomForest{kind}", "params": params}
    boosted = {
        "estimator": f"HistGradientBoosting{kind}",
        "params": {"learning_rate": 0.08, "max_features": 0.4, "min_samples_leaf": 5}
        # Above 10,000 rows it would otherwise stop early, on a split of its own.
        | ({"early_stopping": False} if rows > LARGE else {}),
        # One fit answers for every number of rounds.
        "grid": {"max_iter": [100, 250, 600], "max_leaf_nodes": [31] if rows > LARGE else [10, 31]},
    }
    # Boosting needs rows and a single target, and is slow with many classes or columns.
    if rows < SMALL or classes > 10 or len(dataset.features) > 300 or len(dataset.target) > 1:
        return {"linear": linear, "tree": tree, "forest": forest}
    return {"linear": linear, "forest": forest, "boosted": boosted}


def _name_of(data: str) -> str:
    last = PurePosixPath(data.partition("?")[0].replace("\\", "/")).name.removeprefix("sklearn:")
    return re.sub(r"\W+", "_", last.partition(".")[0]).strip("_").lower()[:60] or "data"


def _path_line(data: str, folder: Path) -> str:
    if not os.path.exists(data):  # noqa: PTH110 (never raises, whatever a URL holds)
        if redact(data) != data:
            return 'path: "${DATA_URL}"  # the URL holds a secret, so set this in the environment'
        return config_line("path", data)
    path, folder = Path(data).parent.resolve() / Path(data).name, folder.resolve()
    if set(path.parents[:-1]) & {folder, *folder.parents}:  # they share more than the root
        path = Path(os.path.relpath(path, folder))
    return config_line("path", path.as_posix())


def _commented(key: str, value: Any, comment: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in comment)
    return config_line(key, value) + (f"  # {printable}" if comment else "")


def _split_lines(dataset: Dataset, draft: Draft) -> list[str]:
    """Where a comment offers to add or remove `time`, the default validation suits both ways."""
    test, validate = (_commented(*line) for line in _split(dataset))
    offered = {key for lines in draft.alternatives.values() for key, _, _ in lines}
    is_open = "time" in offered or "time" in draft.alternatives
    has_room = dataset.times is None or len(np.unique(dataset.times)) >= 15
    return [
        test,
        "# validate: 5 folds, which roll forward if there is a `time`"
        if is_open and has_room
        else validate,
    ]


def _text(draft: Draft, dataset: Dataset, folder: Path) -> str:
    keys = dict(draft.keys)
    own = [_path_line(keys.pop("path"), folder)]
    for key, value in keys.items():
        own.append(_commented(key, value, draft.comments.get(key, "")))
        own += [f"# {_commented(*line)}" for line in draft.alternatives.get(key, [])]
    if not draft.alternatives and not dataset.roles.keys() & {"group", "time"}:
        own += [
            "# group: COLUMN  # if several rows belong to one person, place or thing",
            "# time: COLUMN  # if the model will predict later rows from earlier ones",
        ]
    lines = [
        f"# {dataset.task.capitalize()} on {len(dataset):,} rows. "
        "`valflow check` previews this config, and `valflow run` runs it.",
        "datasets:",
        f"  {as_yaml(draft.name)}:",
        *(f"    {line}" for line in own),
        "",
        "split:",
        *(f"  {line}" for line in _split_lines(dataset, draft)),
        "",
        "models:  # simplest first; each point of a grid is a candidate",
    ]
    for name, model in _models(dataset).items():
        lines += [f"  {name}:", *(f"    {config_line(*item)}" for item in model.items())]
    lines += ["", "select: {race: true}  # candidates that fall behind skip the remaining folds"]
    if len(dataset) <= HUGE:
        lines.append("execution: {budget: 60s}  # for the search; a second run goes on from there")
    if len(dataset.features) <= MOST_SHUFFLED:
        lines.append("explain: [importance]  # add learning_curve to see if more rows would help")
    return "\n".join(lines) + "\n"
