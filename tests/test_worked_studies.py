"""The worked studies teach what experiments/README.md says, with the figures that it gives."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

import valflow
from valflow.config.config import load_config

ROOT = Path(__file__).parents[1]
DATA = ROOT / "experiments" / "data"
PAGE = (ROOT / "experiments" / "README.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a config of configs/ by its name. All share one store, which is slow to create."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("worked"))
        yield lambda name: valflow.run(
            ROOT / "configs" / f"{name}.yaml", jobs=1, progress=False
        ).studies[0]


def on_the_page(*figures, decimals=2):
    return all(f"{figure:.{decimals}f}" in PAGE for figure in figures)


def test_the_quickstart_chooses_tests_and_refits(run):
    study, penguins = run("quickstart"), pd.read_csv(DATA / "penguins.csv")
    rmse = study.estimates["rmse"]
    assert study.chosen == "ridge alpha=1" and not study.findings
    assert rmse.high < study.baseline.test["rmse"].mean / 2
    assert on_the_page(
        rmse.value, rmse.low, rmse.high, study.baseline.test["rmse"].mean, decimals=1
    )
    with_gaps = penguins[penguins["sex"].isna()].drop(columns="body_mass_g")
    predicted = study.model.predict(with_gaps)
    assert len(predicted) == 9 and ((predicted > 2500) & (predicted < 6500)).all()


def test_accuracy_misleads_when_positives_are_rare(run):
    scores = run("rare-positives").candidates.set_index("candidate")
    rates = scores[[f"val_{name}_mean" for name in ("accuracy", "precision", "recall", "f1")]]
    assert rates.loc["always_no"].tolist() == pytest.approx([0.9, np.nan, 0, 0], nan_ok=True)
    assert rates.loc["always_yes"].tolist() == pytest.approx([0.1, 0.1, 1, 2 / 11])
    assert rates.loc["coin_flip"].tolist() == pytest.approx([0.5, 0.1, 0.5, 1 / 6], abs=0.05)
    assert rates["val_accuracy_mean"].idxmax() == "always_no"
    assert scores["chosen"].idxmax() == "logistic"
    assert on_the_page(*rates.loc["logistic"], *rates.loc["coin_flip"], decimals=3)


def test_validation_error_turns_where_training_error_keeps_falling(run):
    table = run("neighbours-or-polynomials").candidates
    polynomial, neighbours = (
        table[table["model"] == name] for name in ("polynomial", "neighbours")
    )
    for more_and_more_flexible in (polynomial, neighbours[::-1]):
        assert more_and_more_flexible["train_rmse_mean"].is_monotonic_decreasing
        errors = more_and_more_flexible["val_rmse_mean"].to_numpy()
        assert min(errors[0], errors[-1]) > 1.1 * errors.min()
        assert on_the_page(errors[0], errors.min(), errors[-1])
    assert neighbours["train_rmse_mean"].iloc[0] == 0


def test_held_out_points_find_the_cubic(run):
    study = run("choose-degree")
    table = study.candidates.set_index("param_polynomialfeatures__degree")
    assert [(each.train, each.scored) for each in study.protocol.validation] == [(48, 12)]
    assert table["train_rmse_mean"].idxmin() == 12 and table["chosen"].idxmax() == 3
    assert on_the_page(*table.loc[[1, 3, 12], ["train_rmse_mean", "val_rmse_mean"]].to_numpy().flat)


def test_five_folds_fit_five_lines(run):
    study, line = run("line-five-folds"), pd.read_csv(DATA / "line.csv")
    folds = KFold(5, shuffle=True, random_state=0)
    mse = -cross_val_score(
        LinearRegression(), line[["x"]], line["y"], cv=folds, scoring="neg_mean_squared_error"
    )
    rmse, slopes = study.estimates["rmse"], study.coefficients.features["x"].folds
    assert rmse.value == pytest.approx(np.sqrt(mse.mean())) and rmse.low < 2 < rmse.high
    assert slopes == pytest.approx([2] * 5, abs=0.1)
    assert on_the_page(rmse.value, rmse.low, rmse.high, min(slopes), max(slopes))


def test_one_split_can_be_far_from_the_truth(run):
    study = run("line-many-splits")
    errors = study.folds.query("candidate == 'line'")["val_rmse"]
    assert len(errors) == 200 and errors.max() > 2 * errors.min()
    assert errors.mean() == pytest.approx(2, abs=0.2)
    assert on_the_page(errors.min(), errors.max(), errors.mean())


def test_the_prostate_config_is_valid():
    settings = load_config(ROOT / "configs" / "prostate.yaml", (), None).settings
    assert settings.split.validation.held_out == ["F"]


@pytest.mark.parametrize("name", ["screening", "wave", "cubic", "line"])
def test_the_generated_files_are_what_the_script_makes(name):
    made = runpy.run_path(str(DATA / "generate.py"))[name]()
    pd.testing.assert_frame_equal(pd.read_csv(DATA / f"{name}.csv"), made, atol=1e-4)


def test_more_rows_cure_variance_and_not_bias(run):
    config = ROOT / "configs/bias-or-variance.yaml"
    stiff, flexible = valflow.run(config, jobs=1, progress=False).studies
    assert "hardly help" in stiff.more_rows and "hardly" not in flexible.more_rows
    for plane, tree in zip(stiff.learning_curve[::2], flexible.learning_curve[::2], strict=True):
        means = (side.mean for each in (plane, tree) for side in (each.train, each.val))
        assert f"| {plane.rows} | {' | '.join(f'{each:.2f}' for each in means)} |" in PAGE
