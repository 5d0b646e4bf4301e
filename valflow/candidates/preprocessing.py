"""`preprocess` settings in, unfitted transformers out."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder
from sklearn.utils import get_tags

from valflow.candidates.building import build_step
from valflow.config.models import PreprocessSettings
from valflow.data.dataset import Dataset
from valflow.errors import InputError, Key
from valflow.estimators import adapter_for
from valflow.estimators.introspection import given_the_same_columns, has_tag, parts_of
from valflow.runtime import transformers
from valflow.runtime.encoders import Codes, NonNegative, TargetMeans

MOST_ONE_HOT_LEVELS = 64
ONE_HOT_CELLS = 60_000_000  # rows x one-hot columns, which bounds memory on large, wide data
DENSE_WORDS = 200
SPARSE_WORDS = 20_000
Takes = Literal["any", "non-negative", "codes"]


def automatic(
    dataset: Dataset,
    features: list[str],
    rows: np.ndarray,
    sparse: bool,
    takes: Takes = "any",
    own: Sequence[tuple[Any, Any]] = (),
) -> list[Any]:
    """`rows` are the non-test rows; `sparse` says that what follows accepts a sparse matrix.

    `own` are the user's blocks. They come last, and their columns are left to them.
    """
    taken = {name for _, names in own for name in np.atleast_1d(names)}
    columns = _by_type(dataset, [name for name in features if name not in taken])
    numbers = {"any": transformers.Numbers, "non-negative": NonNegative, "codes": Codes}[takes]
    if columns["numeric"] == features:
        return [numbers()]
    # Among counts, a date's 20,000 days would drown all else.
    scaler = partial(NonNegative, to_unit_range=True) if takes == "non-negative" else numbers
    many = _with_many_levels(dataset, columns["categorical"], rows)
    few = [name for name in columns["categorical"] if name not in many]
    blocks: list[tuple[Any, Any]] = [(numbers(), columns["numeric"])]
    if takes == "codes":
        blocks.append((Codes(), columns["categorical"]))
    elif dataset.y.ndim == 1:
        means = TargetMeans(standardised=True)
        blocks.append((transformers.OneHot(MOST_ONE_HOT_LEVELS), few))
        blocks.append((means if takes == "any" else make_pipeline(means, scaler()), many))
    else:  # there is no one target to encode by
        width = _one_hot_width(rows) // max(len(columns["categorical"]), 1)
        blocks.append(
            (transformers.OneHot(min(max(width, 2), MOST_ONE_HOT_LEVELS)), columns["categorical"])
        )
    blocks.append((make_pipeline(transformers.DateParts(), scaler()), columns["datetime"]))
    sparse = sparse and takes != "codes"
    dense_words = min(DENSE_WORDS, _one_hot_width(rows) // max(len(columns["text"]), 1) + 1)
    for name in columns["text"]:
        words = transformers.Words(SPARSE_WORDS if sparse else dense_words)
        blocks.append((make_pipeline(words, Codes()) if takes == "codes" else words, name))
    return [_side_by_side([*blocks, *own], sparse_threshold=0.3 if sparse else 0.0)]


def taken_by(following: list[Any]) -> Takes:
    """The numbers that these steps and this estimator can work with."""
    if any(adapter_for(part).has("takes_codes") for part in given_the_same_columns(following[0])):
        return "codes"
    for part in (part for whole in following for part in parts_of(whole)):
        is_chi2 = getattr(getattr(part, "score_func", None), "__name__", "") == "chi2"
        if is_chi2 or has_tag(part, "input_tags", "positive_only"):
            return "non-negative"
    return "any"


def block_order(
    dataset: Dataset, features: list[str], settings: PreprocessSettings | None
) -> list[str]:
    """The features in the order that their outputs have."""
    if settings is None or settings.mode == "none":
        return features
    named = [name for name in settings.columns if name in features]
    by_type = _by_type(dataset, [name for name in features if name not in named])
    kinds = sorted(
        by_type, key=lambda kind: settings.mode == "auto" and bool(getattr(settings, kind))
    )
    return [*(name for kind in kinds for name in by_type[kind]), *named]


def own_blocks(
    dataset: Dataset, features: list[str], settings: PreprocessSettings, key: Key
) -> list[tuple[Any, Any]]:
    """Steps with their columns. A type that is given none passes through, unless `auto` has it."""
    by_type = _by_type(dataset, [name for name in features if name not in settings.columns])
    blocks: list[tuple[Any, Any]] = []
    for kind, names in by_type.items():
        specs = getattr(settings, kind)
        if kind == "text" and specs:
            blocks += [_for_one_column(name, _chain(specs, (*key, kind))) for name in names]
        elif specs or settings.mode != "auto":
            blocks.append((_chain(specs, (*key, kind)), names))
    for name, specs in settings.columns.items():
        if name in features:
            blocks.append(_for_one_column(name, _chain(specs, (*key, "columns", name))))
    return [(steps, names) for steps, names in blocks if len(names)]


def explicit(
    dataset: Dataset, features: list[str], used: list[tuple[Any, Any]], dense: bool
) -> Any:
    """`dense` says that what follows refuses a sparse matrix."""
    passed = (name for steps, names in used if steps == "passthrough" for name in names)
    keeps_frame = any(dataset.types[name] != "numeric" for name in passed)
    is_dense = all(_is_dense(steps) for steps, _ in used)
    is_one_block = used[0][1] == features and all(dataset.types[n] == "numeric" for n in features)
    if is_dense and is_one_block and not isinstance(used[0][0], str):
        return used[0][0]  # which spares a copy of the data
    # Where nothing is sparse, all models get equal transformers, and so share their fits.
    transformer = _side_by_side(used, sparse_threshold=0.0 if dense or is_dense else 0.3)
    return _giving_a_frame(transformer, features) if keeps_frame else transformer


def _is_dense(steps: Any) -> bool:
    return isinstance(steps, str) or all(
        adapter_for(part).has("keeps_dense") or getattr(part, "sparse_output", None) is False
        for part in parts_of(steps)
    )


def _giving_a_frame(transformer: ColumnTransformer, features: list[str]) -> ColumnTransformer:
    """So that categories which pass through stay categories, and columns keep their names."""
    framed = clone(transformer)
    for part in parts_of(framed):
        if isinstance(part, OneHotEncoder):
            part.set_params(sparse_output=False)
        elif isinstance(part, KBinsDiscretizer) and part.encode == "onehot":
            part.set_params(encode="onehot-dense")
    framed.transformers = [
        (name, steps if _can_give_a_frame(steps) else transformers.Densified(steps), names)
        for name, steps, names in framed.transformers
    ]
    framed.set_output(transform="pandas")
    return framed.set_params(
        verbose_feature_names_out=partial(transformers.output_name, tuple(features))
    )


def _can_give_a_frame(steps: Any) -> bool:
    return isinstance(steps, str) or all(hasattr(each, "set_output") for _, each in steps.steps)


def for_own_pipeline(dataset: Dataset, features: list[str]) -> list[Any]:
    """A Pipeline picks its columns by the labels and dtypes that pandas gave them."""
    dtypes, labels = {}, {}
    for name in features:
        label, given = dataset.source_columns.get(name, (name, "str"))
        if label != name:
            labels[name] = label
        if dataset.types[name] == "categorical" and given != "category":
            dtypes[name] = given if given in ("object", "string") else "str"
        elif dataset.types[name] == "numeric" and given in ("int64", "int32", "bool"):
            dtypes[name] = given
    return [transformers.Retyped(dtypes, labels)] if dtypes or labels else []


def fold_levels(dataset: Dataset, features: list[str], keep_unseen: bool) -> list[Any]:
    has_levels = any(dataset.types[name] == "categorical" for name in features)
    return [transformers.Levels(keep_unseen)] if has_levels else []


def _by_type(dataset: Dataset, features: list[str]) -> dict[str, list[str]]:
    kinds = ("numeric", "categorical", "datetime", "text")
    return {kind: [name for name in features if dataset.types[name] == kind] for kind in kinds}


def _one_hot_width(rows: np.ndarray) -> int:
    return max(ONE_HOT_CELLS // len(rows), MOST_ONE_HOT_LEVELS)


def _with_many_levels(dataset: Dataset, names: list[str], rows: np.ndarray) -> list[str]:
    codes = {name: dataset.frame[name].cat.codes.to_numpy(int)[rows] + 1 for name in names}
    levels = {name: int(np.count_nonzero(np.bincount(codes[name]))) for name in names}
    room, many = _one_hot_width(rows), set()
    for name in sorted(names, key=levels.__getitem__):
        room -= levels[name]
        if levels[name] > MOST_ONE_HOT_LEVELS or (room < 0 and levels[name] > 2):
            many.add(name)
    return [name for name in names if name in many]


def _chain(specs: list[Any], key: Key) -> Any:
    if specs in (["drop"], ["passthrough"]):
        return specs[0]
    steps = [build_step(spec, (*key, position)) for position, spec in enumerate(specs)]
    for position, step in enumerate(steps):
        if not hasattr(step, "transform"):
            raise InputError(
                f"{type(step).__name__} is not a transformer. Samplers go in a model's `steps`.",
                *key,
                position,
            )
    return make_pipeline(*steps) if steps else "passthrough"


def _for_one_column(name: str, steps: Any) -> tuple[Any, Any]:
    first = None if isinstance(steps, str) else steps[0]
    if not hasattr(first, "__sklearn_tags__") or get_tags(first).input_tags.two_d_array:
        return steps, [name]
    documents = FunctionTransformer(transformers.as_documents, feature_names_out="one-to-one")
    return make_pipeline(documents, *(step for _, step in steps.steps)), name


def _side_by_side(blocks: list[tuple[Any, Any]], **options: Any) -> ColumnTransformer:
    used = [(steps, names) for steps, names in blocks if len(names)]
    named = [(f"block{position}", *block) for position, block in enumerate(used)]
    return ColumnTransformer(named, **options)
