"""Every split of a study: the test level, then the validation level inside it."""

from dataclasses import replace

import numpy as np

from valflow import limits
from valflow.config.splits import KEYS_OF_STRATEGY, SplitSettings, SplitterSettings
from valflow.data.dataset import Dataset
from valflow.data.length import Length
from valflow.errors import InputError
from valflow.results.folds import Split, SplitPlan
from valflow.splits import bootstrap, column, file, hashed, holdout, kfold, loo, rolling
from valflow.splits.forward import length_of
from valflow.splits.predefined import require_roles_kept
from valflow.splits.request import Extent, SplitRequest

# Each has `extent`, which also refuses settings that cannot work, `split` and `describe`.
STRATEGIES = {
    "holdout": holdout,
    "kfold": kfold,
    "loo": loo,
    "bootstrap": bootstrap,
    "rolling": rolling,
    "column": column,
    "file": file,
    "hash": hashed,
}
SHUFFLING = ("kfold", "loo", "bootstrap", "hash")


def splitters_of(split: SplitSettings, has_time: bool) -> dict[str, SplitterSettings]:
    validation = split.validation or SplitterSettings(strategy="rolling" if has_time else "kfold")
    test = split.test
    if test.gap is None and "gap" in KEYS_OF_STRATEGY[test.strategy]:
        test = test.model_copy(update={"gap": validation.gap})
    return {"test": test, "validate": validation}


def with_gap(dataset: Dataset, splitters: dict[str, SplitterSettings]) -> Dataset:
    """The dataset with the validation's `gap`, for the splits inside a fit."""
    request = SplitRequest("validate", splitters["validate"], dataset, np.arange(0), 0)
    gap = length_of(request, "gap")
    return replace(dataset, gap=gap) if gap and gap.amount else dataset


def make_plan(dataset: Dataset, splitters: dict[str, SplitterSettings], seed: int) -> SplitPlan:
    rows = np.arange(len(dataset))
    testing = SplitRequest("test", splitters["test"], dataset, rows, seed)
    validating = SplitRequest("validate", splitters["validate"], dataset, rows, seed)
    _require_valid_pair(testing, validating)

    test = _test_splits(testing, validating)
    inner = []
    if len(test) == 1:
        validating = replace(validating, pool=test[0].train)
    elif test:
        inner = [_split(replace(validating, pool=split.train)) for split in test]
    validation = _split(validating)
    return SplitPlan(
        test=only_trainable(test, dataset.trainable),
        validation=only_trainable(validation, dataset.trainable),
        inner=[only_trainable(splits, dataset.trainable) for splits in inner],
        test_strategy=testing.settings.strategy,
        validation_strategy=validating.settings.strategy,
        pooled=_is_row_wise_loo(validating, validation),
        test_pooled=_is_row_wise_loo(testing, test),
        description=_describe(testing, validating, nested=bool(inner)),
    )


def _require_valid_pair(testing: SplitRequest, validating: SplitRequest) -> None:
    if validating.settings.strategy == "none":
        raise validating.error(
            "`validate` cannot be `none`: candidates are compared on its folds. For a single "
            "split into training and scored rows, use `validate: holdout` with `test: none`."
        )
    if testing.settings.path is not None and testing.settings.path == validating.settings.path:
        raise validating.error(
            "The same file is held out for `test` and `validate`, so the test rows would choose "
            "the model. Give another file, or set `test: none`.",
            "path",
        )
    for request in (testing, validating):
        if request.dataset.times is not None and request.settings.strategy in SHUFFLING:
            raise request.error(
                f"`{request.settings.strategy}` would train on rows later than those it scores, "
                f"and the dataset has `time: {request.dataset.roles['time']}`. Use "
                "`strategy: rolling` or `holdout`, or remove `time` if order does not matter.",
                "strategy",
            )


def _test_splits(testing: SplitRequest, validating: SplitRequest) -> list[Split]:
    if testing.settings.strategy == "none":
        return []
    rows, path = testing.pool, validating.settings.path
    # A validation file is validated on whole, so test rows are drawn from the other rows.
    reserved = rows[:0] if path is None else testing.dataset.held_out_files[path]
    if len(reserved) < len(rows):
        testing = replace(testing, pool=np.delete(rows, reserved))
    outer = _extent(testing)
    if outer.splits > 1:
        inner = _extent(validating)
        splits = outer.splits + (outer.splits + 1) * inner.splits
        positions = outer.positions + (outer.splits + 1) * (inner.positions + len(rows))
        _require_within_limits(testing, Extent(splits, positions))
    test = _split(testing)
    return [_with_reserved(testing, split, reserved, rows) for split in test] if path else test


def _with_reserved(
    testing: SplitRequest, split: Split, reserved: np.ndarray, rows: np.ndarray
) -> Split:
    """The model that is tested trains on all non-test rows, a validation file's too."""
    train = None if split.listed_train is None else np.union1d(split.listed_train, reserved)
    widened = replace(split, pool=rows, listed_train=train)
    times = testing.dataset.times
    if times is not None and len(reserved) and times[reserved].max() >= times[split.scored].min():
        raise testing.error(
            "The validation file's rows are not all earlier than the test rows, so the model "
            "would be chosen on the test rows' future. Set `test: none`, or test on a later file."
        )
    both = np.union1d(reserved, split.scored)
    require_roles_kept(testing, [replace(split, pool=both, listed_train=reserved)], "strategy")
    gap = length_of(testing, "gap")
    return _with_gap(replace(testing, pool=rows), widened, gap) if gap else widened


def _extent(request: SplitRequest) -> Extent:
    extent = STRATEGIES[request.settings.strategy].extent(request)
    _require_within_limits(request, extent)
    return extent


def _require_within_limits(request: SplitRequest, extent: Extent) -> None:
    remedy = "Use fewer `folds` or `repeats`, or `kfold` in place of a fold for each row or value."
    if extent.splits > limits.SPLITS:
        raise request.error(
            f"This makes {extent.splits:,} splits; the limit is {limits.SPLITS:,}. {remedy}"
        )
    if extent.positions > limits.SPLIT_ROWS:
        raise request.error(
            f"Listing the rows of these {extent.splits:,} splits would take "
            f"{extent.positions * 8e-9:,.1f} GB; the limit is {limits.SPLIT_ROWS * 8e-9:g} GB. "
            + remedy
        )


def _split(request: SplitRequest) -> list[Split]:
    _extent(request)
    splits: list[Split] = STRATEGIES[request.settings.strategy].split(request)
    if request.settings.strategy != "rolling" and (gap := length_of(request, "gap")):
        splits = [_with_gap(request, split, gap) for split in splits]
    for split in splits:
        if split.train_size == 0 or len(split.scored) == 0:
            roles = request.dataset.roles
            raise request.error(
                f"With both `group` and `time`, a split scores later rows of other groups than it "
                f"trains on, but {split.name} has only one `{roles['group']}`. To forecast for "
                "groups that the model knows, remove `group`. To predict for new groups whatever "
                "the date, remove `time`."
            )
    return splits


def _with_gap(request: SplitRequest, split: Split, gap: Length) -> Split:
    times, train = np.asarray(request.dataset.times), split.train
    if not len(train) or not len(split.scored):
        return split
    is_clear = gap.clear_of(times[split.scored].min(), times[request.pool])
    if not len(train := np.intersect1d(train, request.pool[is_clear])):
        raise request.error(
            f"A `gap` of {request.settings.gap} before the held-out rows leaves none to train on. "
            "Hold out fewer rows, or shorten `gap`.",
            "gap",
        )
    return replace(split, listed_train=train)


def _is_row_wise_loo(request: SplitRequest, splits: list[Split]) -> bool:
    is_by_row = "group" not in request.dataset.roles or all(
        len(each.scored) == 1 for each in splits
    )
    return request.settings.strategy == "loo" and is_by_row


def _describe(testing: SplitRequest, validating: SplitRequest, nested: bool) -> str:
    levels = [request for request in (testing, validating) if request.settings.strategy != "none"]
    steps = [STRATEGIES[each.settings.strategy].describe(each) + _gap_of(each) for each in levels]
    parts = [", then ".join(steps) + (" inside each" if nested else "")]
    roles = testing.dataset.roles
    stratified = [
        each.settings.strategy
        for each in levels
        if each.labels is not None and "stratify" in KEYS_OF_STRATEGY[each.settings.strategy]
    ]
    if stratified and "time" not in roles:
        which = "folds" if stratified[0] == "kfold" else stratified[0]
        parts.append("stratified" if len(stratified) == len(levels) else f"{which} stratified")
    if "group" in roles:
        parts.append(f"grouped by {roles['group']}")
    elif testing.dataset.groups is not None:
        parts.append("copies kept together")
    if "time" in roles:
        parts.append(f"forward in {roles['time']}")
    return ", ".join(parts)


def _gap_of(request: SplitRequest) -> str:
    gap = request.settings.gap
    return f" (gap {gap})" if gap and request.settings.strategy != "rolling" else ""


def only_trainable(splits: list[Split], trainable: np.ndarray | None) -> list[Split]:
    """The same splits, of one pool, without the training rows that `train_where` drops."""
    if trainable is None or not splits:
        return splits
    allowed = splits[0].pool[trainable[splits[0].pool]]
    filtered = [
        replace(split, allowed=allowed)
        if (train := split.listed_train) is None
        else replace(split, allowed=allowed, listed_train=train[trainable[train]])
        for split in splits
    ]
    for split in filtered:
        if split.train_size == 0:
            raise InputError(
                f"`train_where` leaves no row to train on in the split {split.name!r}. Loosen it.",
                "train_where",
            )
    return filtered
