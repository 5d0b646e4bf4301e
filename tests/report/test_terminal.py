import re

import numpy as np
import pytest
from helpers.candidates import changed
from helpers.reports import grid, make_dataset, plan_for, printed, run_study
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

from valflow.report.sentences import versus_baseline
from valflow.report.terminal.preview import print_preview
from valflow.report.terminal.summary import print_run
from valflow.results.digits import Digits, number
from valflow.results.records import Comparison, Series
from valflow.results.study import Finding, ModelBest, RunResult
from valflow.stats.ranking import rank_models


def flowing(text):
    return " ".join(text.split())


def line_with(text, words):
    return next(line for line in text.splitlines() if words in line)


def test_a_plain_study_fits_a_screen(regression, project):
    regression.result = changed(regression.result, model_uri="models:/m-1")
    text = regression.terminal(uri=f"sqlite:///{project / 'mlflow.db'}")
    assert len(text.splitlines()) <= 32 and max(map(len, text.splitlines())) <= 80
    chosen = regression.result.chosen_candidate
    for series in (chosen.train["rmse"], chosen.val["rmse"]):
        assert f"{series.mean:.4f} ± {series.std:.4f}" in line_with(text, "* 1  line")
    assert regression.result.verdict in flowing(text)
    assert "valflow predict 01234567 new.csv  #" in text and "--tracking-uri" not in text


def test_another_store_is_named_in_commands_that_stay_on_one_line(regression):
    uri = "sqlite:///" + "far away/" * 10 + "runs.db"
    text = regression.terminal(uri=uri)
    assert f"valflow report 01234567 --tracking-uri '{uri}'" in text
    assert "valflow predict" not in text  # this study kept no model


def test_many_candidates_are_cut_to_the_best_and_each_models_best():
    ridges = grid("ridge", Ridge(), "alpha", np.arange(1, 21).tolist())
    study = run_study(make_dataset(), ridges | {"far": KNeighborsRegressor(50)}, ["mse"])
    text = study.terminal()
    assert re.search(r"21  far", text) and "11 more candidates not shown" in flowing(text)


@pytest.mark.parametrize("width", [30, 80])
def test_long_names_wrap_and_numbers_stay_whole(width):
    study = run_study(make_dataset(), {"x" * 200: LinearRegression()}, ["rmse"])
    text, series = study.terminal(width), study.result.chosen_candidate.val["rmse"]
    assert f"{series.mean:.4f} ± {series.std:.4f}" in text and "…" not in text
    assert text.count("x") >= 400


def test_names_are_neither_markup_nor_control_codes():
    name = "[/bold] :smile: \x1b[2J"
    text = run_study(make_dataset(name=name), {name: LinearRegression()}, ["mse"]).terminal()
    assert text.count(r"[/bold] :smile: \x1b[2J") == 3 and "\x1b" not in text


def test_failures_are_grouped_by_their_error():
    models = {"ok": LinearRegression(), "a": "ValueError: no", "b": "ValueError: no", "c": "Died"}
    text = run_study(make_dataset(), models, ["mse"]).terminal()
    assert "  a and b: ValueError: no\n  c: Died\n" in text


def test_an_undefined_score_comes_with_its_reason():
    never = DummyClassifier(strategy="constant", constant=0)
    always = DummyClassifier(strategy="constant", constant=1)
    study = run_study(
        make_dataset(100, [0, 1]), {"never": never, "always": always}, ["f1", "precision"]
    )
    text, reason = study.terminal(), study.result.candidates[0].val["precision"].undefined
    assert line_with(text, "  never").endswith("undefined") and reason in flowing(text)


def test_everything_that_a_study_concludes_is_shown(binary):
    binary.result.coefficients.sign_changes = ["b"]
    binary.result = changed(
        binary.result,
        findings=[Finding(code="target-leak", message="b gives y away.", cure="exclude: [b]")],
        warnings={"Did not converge": 3},
        unmet=["f1 must be at least 0.99."],
        test_looks=4,
        test_choices=["p", "q", "q"],
        threshold=Series(mean=0.3, std=0.05, folds=[0.25, 0.3, 0.35]),
        per_model=[ModelBest(model="tree", candidate="tree deep", test=None, score=0.5)],
        registered="models:/churn/2",
    )
    text = flowing(binary.terminal())
    for words in [
        "warning [target-leak] b gives y away. cure: exclude: [b]",
        "Did not converge (3 fits)",
        "Requirement missed: f1 must be at least 0.99.",
        "4 looks at these test rows",
        "q (2) and p (1)",
        "the test scores measure the whole procedure",
        "The baseline has no precision (",
        "threshold: 0.3000 ± 0.0500",
        "tree tree deep 0.5000",
        "change sign between folds: 1 of 2 (b)",
        f"site = north {binary.result.segments[0].rows} ",
        "models:/churn/2",
    ]:
        assert words in text


@pytest.mark.parametrize(
    ("direction", "bounds", "outcome", "words"),
    [
        ("min", (0.1, 0.3), "better", "by 0.2000 (0.1000 to 0.3000)"),
        ("max", (0.1, 0.3), "worse", "by 0.2000 (0.1000 to 0.3000)"),
        ("max", (-0.3, -0.1), "better", "by 0.2000 (0.1000 to 0.3000)"),
        ("max", (-0.1, 0.3), "unclear", "-0.1000 (-0.3000 to 0.1000)"),
    ],
)
def test_the_baseline_is_judged_in_the_metrics_direction(
    regression, direction, bounds, outcome, words
):
    result, (low, high) = regression.result, bounds
    result.directions["rmse"] = direction
    result.baseline.versus_chosen = Comparison(difference=(low + high) / 2, low=low, high=high)
    found, sentence = versus_baseline(result)
    assert found == outcome and words in sentence


def test_models_are_ranked_over_datasets(regression):
    studies = [regression.result.model_copy(update={"dataset": name}) for name in "abc"]
    for each in studies:
        each.per_model[:] = [
            ModelBest(model=model, candidate=model, test=None, score=score)
            for model, score in (("knn", 2.0), ("line", 1.0))
        ]
    run = RunResult(name="n", tracking_uri="u", studies=studies, ranking=rank_models(studies))
    text = flowing(printed(print_run, run))
    assert "dataset line knn a (rmse) 1.000 2.000" in text and "mean rank 1.00 2.00" in text
    assert "RUN is one of 01234567 (a), 01234567 (b), 01234567 (c)." in text


def test_check_shows_columns_splits_and_fits():
    dataset = make_dataset(100, ["no", "yes"], segments=["site"], left_out={"id": "an identifier"})
    dataset.frame.loc[:2, "a"] = np.nan
    finding = Finding(code="rare-class", message="Few rows.", level="note")
    text = printed(print_preview, dataset, plan_for(dataset), {"m": 3}, 15, "f1", [finding])
    for words in [
        "Outside the test rows: no 40 (50%) and yes 40 (50%, positive)",
        "a numeric 97 3 feature",
        "site categorical 2 segment",
        "id left out: an identifier",
        "test 1 80 20 validation 5 64 16",
        "3 candidates, 15 fits",
        "note [rare-class] Few rows.",
    ]:
        assert words in flowing(text)


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (0.52127, "0.5213"),
        (24.2315, "24.23"),
        (181234.5, "181,234"),
        (0, "0.0000"),
        (3e-9, "3.00e-09"),
        (4e20, "4.00e+20"),
        (None, "undefined"),
    ],
)
def test_numbers_keep_their_leading_digits(value, written):
    assert number(value) == written


def test_a_column_shares_its_decimals_but_for_wild_values():
    assert list(map(Digits(1.5), [1.5, 12, -1e-9, 3e7])) == ["1.500", "12.000", "0.000", "3.00e+07"]


def test_r2_comes_first_and_metrics_that_nobody_asked_for_need_no_excuse():
    study = run_study(make_dataset(), {"m": LinearRegression()})
    study.result = changed(study.result, named_metrics=["rmse"])
    text = study.terminal()
    assert re.search(r"val rmse +r2 +mae", text) and "fractional_error" not in text
    study.result = changed(study.result, named_metrics=["rmse", "fractional_error"])
    assert "fractional_error" in study.terminal()
