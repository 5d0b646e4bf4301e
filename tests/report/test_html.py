import io
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from helpers.candidates import changed, made_up_candidate
from helpers.reports import grid, make_dataset, run_study
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import confusion_matrix
from sklearn.naive_bayes import GaussianNB

from valflow.report.html.anonymous import anonymous
from valflow.report.html.page import render_report
from valflow.report.html.templating import study_html
from valflow.report.shortlist import dividing_score, quadrant
from valflow.results.records import Series
from valflow.results.study import (
    Coefficients,
    FinalFit,
    Finding,
    Ranking,
    SegmentScore,
    StudyResult,
)

CURVES = {"ROC", "Precision and recall", "Calibration", "Metrics against the threshold"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data.strip())

    @property
    def figures(self):
        return {value for name, value in self.attributes if name == "aria-label"}


def sound(html):
    """The page, once it is seen to stand alone and to draw at real coordinates."""
    page = Page(html)
    assert not page.tags & {"script", "img", "link", "iframe", "a"}
    assert not [pair for pair in page.attributes if re.search(r"\b(nan|inf)\b", pair[1] or "")]
    return page


def test_the_report_leads_with_the_verdict(regression):
    html, result = regression.report(), regression.result
    top, estimate = html[: html.index("<h2>")], result.estimates["rmse"]
    assert f"{estimate.low:.4f} to {estimate.high:.4f}" in top and result.verdict in top
    page = sound(html)
    assert {"knn: n_neighbors", "Predicted against actual", "Residuals"} <= page.figures
    assert {"From the 16 predictions for test rows.", result.digest, "seed: 0"} <= set(page.texts)


def test_it_is_the_same_from_the_stored_files(binary):
    result = StudyResult.model_validate_json(binary.result.model_dump_json())
    predictions = pd.read_parquet(io.BytesIO(binary.artifact("predictions.parquet")))
    assert render_report("trial", result, predictions, binary.config_text) == binary.report()


def test_a_classifier_gets_its_curves_and_segments(binary):
    html = binary.report()
    assert sound(html).figures >= CURVES and "site = north" in html
    test = binary.predictions.query("level == 'test'")
    counts = re.findall(r'title="\w+ as \w+: (\d+)"', html)
    assert (
        list(map(int, counts))
        == confusion_matrix(test["actual"], test["prediction"]).ravel().tolist()
    )


def test_decision_scores_give_every_curve_but_calibration():
    study = run_study(make_dataset(classes=[False, True]), {"m": RidgeClassifier()}, ["f1"])
    assert CURVES - sound(study.report()).figures == {"Calibration"}


def test_validation_predictions_stand_in_for_test_rows_and_say_so():
    models = {"line": LinearRegression(), "mean": DummyRegressor()}
    repeated = {"strategy": "holdout", "repeats": 12}
    html = run_study(make_dataset(), models, ["mae"], test="none", validate=repeated).report()
    assert "192 validation predictions, pooled over 12 splits" in html and "flatter" in html
    assert "mae over 12 validation splits" in sound(html).figures


@pytest.mark.parametrize(
    ("fields", "estimator", "split", "expected"),
    [
        ({"outputs": 2}, LinearRegression(), {}, "Residuals: y1"),
        ({"rows": 600, "classes": list(range(60))}, GaussianNB(), {}, "The 50 largest of 60"),
        ({"y": np.ones(80)}, LinearRegression(), {}, "no candidate beats"),
        ({"y": np.arange(80) * 1e-12}, LinearRegression(), {}, "e-11"),
        ({"rows": 60}, LinearRegression(), {"test": "none", "validate": "loo"}, "first 50 of 60"),
        (
            {"rows": 20, "classes": [0, 1]},
            GaussianNB(),
            {"test": "none", "validate": "loo"},
            "pool the 20",
        ),
        ({}, LinearRegression(), {"test": "kfold", "validate": "holdout"}, "chosen there"),
        ({}, LinearRegression(), {"test": {"strategy": "holdout", "size": 1}}, "No interval"),
        (
            {"times": np.arange(80.0), "roles": {"time": "b"}},
            LinearRegression(),
            {},
            "earlier in b",
        ),
        (
            {"classes": [0, 1], "weights": np.arange(80) % 3 / 2},
            GaussianNB(),
            {},
            "by their weight",
        ),
    ],
)
def test_unusual_studies_are_drawn(fields, estimator, split, expected):
    study = run_study(make_dataset(**fields), {"m": estimator, "broken": "Error: why"}, **split)
    html = study.report()
    sound(html)
    assert expected in html and "broken: Error: why" in html
    assert "broken: Error: why" in study.terminal()
    assert "broken: Error: why" in study_html(study.result)


def test_names_and_labels_stay_text():
    text = '<img src=x>&"'
    dataset = make_dataset(100, [text, text + "2"], names=(text, "b"), name=text, target=[text])
    models = {
        made_up_candidate(f"{text}{i}", text, params={text: f"{text}{i}"}): LogisticRegression(C=i)
        for i in (1, 2)
    }
    study = replace(
        run_study(dataset, models | {"bad": text}, ["f1"]), config_text=text, experiment=text
    )
    study.result = changed(study.result, findings=[Finding(code=text, message=text, cure=text)])
    ranking = Ranking(
        metrics={text: text},
        scores={text: {text: 1.0, "other": 0.5}},
        mean_ranks={text: 1, "other": 2},
        friedman_chi2=None,
        friedman_f=None,
        p=None,
        critical_difference=1,
        pairs=[],
    )
    assert "Mean ranks" in sound(study.report(ranking)).figures
    for html in (study.report(ranking), study_html(study.result)):
        assert text in sound(html).texts and "<img" not in html and "&amp;lt;" not in html


def test_its_size_is_bounded_in_rows_and_candidates(binary):
    random, rows = np.random.default_rng(0), 200_000
    large = binary.predictions.sample(rows, replace=True, random_state=0).assign(
        level="test", proba_yes=random.random(rows)
    )
    first = binary.result.chosen_candidate
    binary.result.candidates[:] += [
        first.model_copy(update={"name": f"c{i}", "params": {"C": i + 1}}) for i in range(3000)
    ]
    assert len(render_report("n", binary.result, large, "")) < 1_000_000


@pytest.mark.parametrize(
    ("train", "val", "name"),
    [(0.1, 0.1, "generalises"), (0.1, 5, "overfit"), (5, 5, "poor"), (5, 0.1, "lucky")],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_two_by_two_follows_the_metrics_direction(train, val, name, sign):
    result = run_study(
        make_dataset(), grid("m", DummyRegressor(), "strategy", ["mean", "median"]), ["mae"]
    ).result
    result.directions["mae"] = "min" if sign > 0 else "max"
    best, other = result.candidates
    result.baseline.val["mae"].mean, best.val["mae"].mean = sign * 6, sign * 0.1
    other.train["mae"].mean, other.val["mae"].mean = sign * train, sign * val
    assert quadrant(result, other, dividing_score(result)) == name


def test_a_time_study_is_drawn_on_its_dates_with_its_gap():
    days = np.datetime64("2024-01-01", "us") + np.arange(80).astype("timedelta64[D]")
    dataset = make_dataset(times=days, roles={"time": "day"})
    rolling = {"strategy": "rolling", "folds": 2, "horizon": "10d", "step": "5d", "gap": "4d"}
    html = run_study(
        dataset,
        {"m": LinearRegression()},
        test={"strategy": "holdout", "size": 20},
        validate=rolling,
    ).report()
    assert "The test rows are from 2024-03-01 to 2024-03-20." in html
    bars = re.findall(r'class="(?:bar|gap)" style="left:([\d.]+)%;width:([\d.]+)%', html)
    days = [(round(0.8 * float(left)), round(0.8 * float(width))) for left, width in bars]
    assert days[:3] == [(0, 56), (60, 20), (56, 4)]
    assert [days[4], days[7]] == [(41, 10), (46, 10)]  # they overlap


def test_groups_ids_and_the_words_of_a_text_are_left_out_unless_asked_for():
    dataset = make_dataset(groups=np.arange(80) // 10, roles={"group": "patient"})
    dataset.frame["patient"] = [f"PID{each}" for each in dataset.groups]
    study = run_study(dataset, {"m": LinearRegression()}, test="none", validate="loo")
    series = study.result.coefficients.features["a"]
    names = ["a", "notes: okafor", "smithson"]
    learned = Coefficients(features=dict.fromkeys(names, series), sign_changes=names[1:])
    result = changed(study.result, coefficients=learned, features={"a": "numeric", "notes": "text"})
    plain, named = (
        render_report("n", result, study.predictions, "", None, each) for each in (False, True)
    )
    for value in ("PID3", "okafor", "smithson"):
        assert value in named and value not in plain
    assert "notes: word 1" in plain and "10 scored in 1 group" in plain


def test_the_levels_of_a_column_of_ids_and_segments_by_group_are_numbered(binary):
    names = [*(f"uid_MRN{n}" for n in range(21)), "uid_count", "home=own"]
    series = Series(mean=1, std=None, folds=[1])
    result = anonymous(
        changed(
            binary.result,
            coefficients=Coefficients(features=dict.fromkeys(names, series)),
            features={"uid": "categorical", "uid_count": "numeric", "home": "categorical"},
            protocol=binary.result.protocol.model_copy(update={"group": "pid"}),
            segments=[SegmentScore(column="pid", value="MRN7", rows=9, scores={})],
        )
    )
    assert list(result.coefficients.features)[-3:] == ["uid: level 21", "uid_count", "home=own"]
    assert "MRN" not in result.model_dump_json()


def test_the_thresholds_drawn_are_the_one_used_and_the_one_that_ships(binary):
    def series(*values):
        return Series(mean=np.mean(values), std=None, folds=list(values))

    result = changed(
        binary.result,
        threshold=series(*[0.15] * 5),
        test_threshold=series(0.228),
        threshold_costs={"fn": 5, "fp": 1},
        final=FinalFit(rows=30, threshold=0.19),
    )
    page = sound(render_report("n", result, binary.predictions, ""))
    assert {"used on these rows: 0.2280", "in the final model: 0.1900"} <= set(page.texts)
    assert "Cost against the threshold" in page.figures
    assert any(f"refitted on the 30 of {result.rows} rows" in each for each in page.texts)


def test_a_model_that_does_not_call_at_a_half_gets_the_line_that_gives_its_calls(binary):
    rows = binary.predictions.assign(
        prediction=lambda t: np.where(t["proba_yes"] > 0.9, "yes", "no")
    )
    test = rows.query("level == 'test'")
    html = render_report("n", binary.result, rows, "")
    drawn = float(re.search(r"gives the same calls: ([\d.]+)", html)[1])
    assert ((test["proba_yes"] >= drawn) == (test["prediction"] == "yes")).all()


def test_the_top_counts_failures_and_sets_keys_as_code():
    study = run_study(make_dataset(), {"m": LinearRegression(), "broken": "Error: why"})
    study.result = changed(study.result, findings=[Finding(code="c", message="Set `<group>`.")])
    top = study.report().partition("<h2>")[0]
    assert "1 failed." in top and "Set <code>&lt;group&gt;</code>." in top
