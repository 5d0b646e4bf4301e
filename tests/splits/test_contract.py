"""What holds for every strategy, at both levels, under every role."""

import pickle
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from helpers.splits import by, dataset_of, labels, plan_of, sides
from hypothesis import given, settings
from hypothesis import strategies as st

from valflow.errors import InputError
from valflow.splits.strategies import SHUFFLING, STRATEGIES

ROWS = 72
ERA = np.arange(ROWS) // 12
FILES = {"test": np.arange(60, 72), "validate": np.arange(48, 60)}


def setting(strategy, level):
    keys = {
        "kfold": {"folds": 3, "repeats": 2},
        "bootstrap": {"repeats": 3},
        "rolling": {"folds": 2, "gap": 1},
        "column": {"column": "era", "held_out": 5 if level == "test" else 4},
        "file": {"path": level},
        "hash": {"size": 0.4},
    }
    return by(strategy, **keys.get(strategy, {}))


def require_contract(dataset, plan):
    levels = [(None, plan.test), *zip(plan.test, plan.inner, strict=False)]
    levels.append((plan.test[0] if len(plan.test) == 1 else None, plan.validation))
    assert len(plan.inner) == (len(plan.test) if len(plan.test) > 1 else 0)
    assert plan.validation
    for outer, splits in levels:
        for split in splits:
            train, scored = split.train, split.scored
            assert len(train) == split.train_size > 0 and len(scored) > 0
            assert (np.diff(train) >= 0).all() and (np.diff(scored) > 0).all()
            assert split.pool is splits[0].pool
            assert not set(train) & set(scored) and {*train, *scored} <= set(split.pool)
            if dataset.trainable is not None:
                assert dataset.trainable[train].all()
            if outer:
                assert not set(split.pool) & set(outer.scored)
                assert set(train) <= set(outer.train)
            for before, after in [
                (train, scored),
                *([(split.pool, outer.scored)] if outer else []),
            ]:
                if dataset.groups is not None:
                    assert not set(dataset.groups[before]) & set(dataset.groups[after])
                if dataset.times is not None:
                    assert dataset.times[before].max() < dataset.times[after].min()


def is_possible(test, validate, has_time):
    if test == "bootstrap" or (not has_time and "rolling" in (test, validate)):
        return False
    if has_time and (test in SHUFFLING or validate in SHUFFLING):
        return False
    # The latest rows are tested on, which leaves no later ones to validate on.
    return not (has_time and test in ("holdout", "rolling") and validate in ("column", "file"))


@pytest.mark.parametrize("roles", ["", "group", "time", "group time"])
@pytest.mark.parametrize("validate", STRATEGIES)
def test_every_pair_of_strategies_keeps_the_contract(validate, roles):
    for test in ["none", *STRATEGIES]:
        if not is_possible(test, validate, "time" in roles) or test == validate == "loo":
            continue
        predefined = {"column", "file"} & {test, validate}
        if "time" in roles and test == "none" and predefined:
            level = setting(validate, "test")  # only the last rows can be held out
        else:
            level = setting(validate, "validate")
        dataset = dataset_of(
            labels(a=50, b=19, c=2, d=1),
            {"era": ERA, "id": np.arange(ROWS)},
            group=np.arange(ROWS) // 3 if "group" in roles else None,
            time=np.arange(ROWS) // 2 if "time" in roles else None,
            trainable=np.arange(ROWS) % 7 > 0,
            held_out_files=FILES,
        )
        plan = plan_of(dataset, setting(test, "test"), level)
        require_contract(dataset, plan)
        again = plan_of(dataset, setting(test, "test"), level)
        assert sides(pickle.loads(pickle.dumps(again)).validation) == sides(plan.validation)


@settings(max_examples=40)
@given(
    rows=st.lists(
        st.tuples(*[st.integers(0, most) for most in (2, 5, 9)]), min_size=1, max_size=25
    ),
    has_group=st.booleans(),
    has_time=st.booleans(),
)
def test_tiny_data_is_split_properly_or_refused(rows, has_group, has_time):
    label, group, time = np.array(rows).T
    dataset = dataset_of(
        label.astype(str),
        {"site": group % 3},
        group=group if has_group else None,
        time=time if has_time else None,
    )
    strategies = [
        "holdout",
        by("kfold", folds=2),
        by("rolling", folds=2),
        by("column", column="site"),
    ]
    for test, validate in product(
        ["none", *strategies], [*strategies, "loo", by("bootstrap", repeats=2)]
    ):
        with suppress(InputError):
            require_contract(dataset, plan_of(dataset, test, validate))
