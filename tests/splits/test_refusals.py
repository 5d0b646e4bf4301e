import numpy as np
import pandas as pd
import pytest
from helpers.splits import by, dataset_of, plan_of

from valflow.errors import InputError

ROW = np.arange(20)
SITE = {"site": np.where(ROW % 2, "York", "Bath")}
LAST = {"f": ROW[15:]}
PLAIN = dataset_of(20, SITE, held_out_files={**LAST, "empty": ROW[:0]})
GROUPED = dataset_of(20, SITE, group=ROW // 7, held_out_files=LAST)
TIMED = dataset_of(20, SITE, time=ROW, held_out_files=LAST)
DATED = dataset_of(20, time=pd.date_range("2020-01-01", periods=20, freq="W"))
MILLION = dataset_of(1_000_000)
FILE = by("file", path="f")


def site(held_out=None):
    return by("column", column="site", held_out=held_out)


@pytest.mark.parametrize(
    ("dataset", "test", "validate", "key", "words"),
    [
        (PLAIN, "holdout", "none", "validate", "cannot be `none`"),
        (PLAIN, "bootstrap", "kfold", "test.strategy", "for `validate` only"),
        (PLAIN, "holdout", by("kfold", folds=17), "validate.folds", "17 folds.*16 rows outside"),
        (PLAIN, "none", by("kfold", folds=1), "validate.folds", "at least 2"),
        (PLAIN, by("holdout", size=20), "kfold", "test.size", "nothing to train on"),
        (PLAIN, by("holdout", size=1.0), "kfold", "test.size", "share below 1"),
        (PLAIN, by("holdout", size=2.5), "kfold", "test.size", "whole number"),
        (PLAIN, "none", "rolling", "validate.strategy", "Add `time"),
        (PLAIN, "none", site("Yrok"), "validate.held_out", "Yrok.*York"),
        (PLAIN, "none", site([]), "validate.held_out", "empty"),
        (PLAIN, "none", site(["York", "Bath"]), "validate.held_out", "nothing to train on"),
        (PLAIN, site("York"), site("York"), "validate.held_out", "test split leaves no row"),
        (PLAIN, site(), site(), "validate.column", "2 or more"),
        (PLAIN, FILE, FILE, "validate.path", "same file"),
        (PLAIN, by("file", path="empty"), "kfold", "test.path", "no row left"),
        (dataset_of(3, {"site": [1, 2, np.nan]}), "none", site(), "validate.column", "in 1 row"),
        (GROUPED, "none", "kfold", "validate.folds", "5 folds.*3 groups"),
        (GROUPED, "none", site("York"), "validate.column", "breaks `group`: 3 "),
        (GROUPED, site(), "loo", "test.column", "breaks `group`"),
        (GROUPED, FILE, "loo", "test.path", "breaks `group`: 1 .*'2'"),
        (TIMED, "none", "kfold", "validate.strategy", "rolling"),
        (TIMED, "loo", "rolling", "test.strategy", "rolling"),
        (TIMED, "none", "bootstrap", "validate.strategy", "rolling"),
        (TIMED, by("holdout", repeats=2), "rolling", "test.repeats", "same split"),
        (TIMED, "none", site("York"), "validate.column", "reach 18 .* start at 1"),
        (TIMED, "none", site(), "validate.column", "`time` forbids"),
        (TIMED, "holdout", FILE, "test", "not all earlier"),
        (TIMED, "none", by("rolling", horizon=6), "validate.folds", "3 of the 5"),
        (TIMED, "none", by("rolling", horizon="2d"), "validate.horizon", "numbers, not dates"),
        (TIMED, "none", by("rolling", gap=-1), "validate.gap", "-1"),
        (TIMED, "none", by("rolling", step=0), "validate.step", "above 0"),
        (DATED, "none", by("rolling", horizon="3m"), "validate.horizon", "min, h, d, w, mo"),
        (DATED, "none", by("rolling", horizon="99999999y"), "validate.folds", "0 of the 5"),
        (DATED, "none", by("rolling", gap=f"{10**17}d"), "validate.folds", "0 of the 5"),
        (DATED, "none", by("rolling", gap="1d", window="2d"), "validate.window", "no rows"),
        (dataset_of(20, group=[1] * 20, time=ROW), "holdout", "rolling", "test", "remove `group`"),
        (MILLION, "none", "loo", "validate", "1,000,000 splits; the limit"),
        (MILLION, "none", by("kfold", repeats=1000), "validate", "8.0 GB"),
        (PLAIN, by("holdout", repeats=10**9), "kfold", "test", "1,000,000,000 splits"),
        (TIMED, "none", by("rolling", folds=10**30), "validate", "the limit"),
        (dataset_of(400), "loo", "loo", "test", "160,.00 splits"),
    ],
)
def test_a_split_that_cannot_work_is_refused(dataset, test, validate, key, words):
    with pytest.raises(InputError, match=words) as refusal:
        plan_of(dataset, test, validate)
    assert refusal.value.key == ("split", *key.split("."))


def test_train_where_must_leave_rows_in_every_fold():
    with pytest.raises(InputError, match="no row to train on") as refusal:
        plan_of(dataset_of(20, trainable=ROW == 3))
    assert refusal.value.key == ("train_where",)
