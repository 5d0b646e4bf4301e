import json
import re
from html import unescape
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from helpers.candidates import as_stored, changed
from helpers.tracking import MadeUpStudy
from hypothesis import given
from hypothesis import strategies as st

from valflow.results.study import Finding
from valflow.tracking.internals.views import (
    VIEW_TAG,
    folds_view,
    leaderboard_view,
    state_of,
    studies_view,
)
from valflow.tracking.writer.descriptions import candidate_description, study_description
from valflow.tracking.writer.places import places


def finished(candidates=3, folds=3, run_id="5" * 32, **options):
    """A study's result, and the ids of its fold runs."""
    result = MadeUpStudy(candidates, folds, **options).result()
    result = changed(as_stored(result, run_id), model_uri="models:/m-1")
    fold_ids = {}
    for number, each in enumerate(result.candidates):
        each.run_id = f"{number:032}"
        fold_ids[each.name] = [f"{number:016}{fold:016}" for fold in range(folds)]
    return result, fold_ids


def state(view):
    (key,) = view
    return state_of(view, key.removeprefix(VIEW_TAG))


def links(markdown):
    return dict(re.findall(r"\[([^]]*)\]\((#/[^)]*)\)", markdown))


def runs_in(address):
    return json.loads(parse_qs(urlsplit(address[1:]).query)["runs"][0])


@pytest.mark.parametrize(
    ("direction", "expected"), [("min", "1 0 2 baseline"), ("max", "1 baseline 2 0")]
)
def test_the_leaderboard_puts_the_chosen_one_first_and_then_the_best(direction, expected):
    result = changed(finished()[0], chosen="ridge alpha=1", directions={"rmse": direction})
    view, found = state(leaderboard_view(result, "")), places(result)
    assert (view["orderByKey"], view["orderByAsc"]) == ("metrics.`leaderboard_order`", True)
    assert {"metrics.`val_rmse_std`", "params.`alpha`"} <= set(view["selectedColumns"])
    order = sorted(found, key=lambda name: found[name].metrics["leaderboard_order"])
    assert [name.removeprefix("ridge alpha=") for name in order] == expected.split()
    assert found[result.chosen].metrics["rank"] == 2
    assert len({each.tags["mlflow.runColor"] for each in found.values()}) == 4


def test_a_dropped_candidate_has_no_rank_and_says_how_far_it_got():
    result, _ = finished(folds=10)
    dropped = result.candidates[1]
    dropped.status, dropped.train["rmse"].folds[3:] = "dropped", [None] * 7
    metrics, tags = places(result)[dropped.name]
    assert metrics == {"leaderboard_order": 4, "rank": None, "folds": 3}
    assert tags["valflow.standing"] == "dropped after 3 of 10 folds"
    assert "after 3 of the 10 folds" in candidate_description(result, dropped, "1", None, [])


def test_a_chart_that_samples_the_folds_says_so():
    sections = state(leaderboard_view(finished(folds=400)[0], ""))["compareRunSections"]
    assert sections[0]["name"] == "Fold by fold: 320 of 400 drawn"


def test_the_list_of_studies_keeps_the_metrics_of_earlier_ones():
    result, _ = finished()
    tags = studies_view(changed(result, metric="mape"), studies_view(result, {}))
    assert {"metrics.`estimate_rmse`", "metrics.`estimate_mape`"} <= set(
        state(tags)["selectedColumns"]
    )


def named(result, name):
    return next(each for each in result.candidates if each.name == name)


def test_a_view_that_the_ui_has_compressed_is_passed_over():
    assert state({VIEW_TAG + "studies": json.dumps({"state": "deflate;eJw="})}) == {}


def test_a_huge_study_stays_within_mlflows_limits():
    params = {f"{'é' * length}_{n}": 1 for length in (240, 70) for n in range(40)}
    result, fold_ids = finished(200, 100, params=params)
    result = changed(result, findings=[Finding(code="code", message="<" * 5000)] * 50)
    for view in (leaderboard_view, folds_view):
        assert all(len(tag) < 20_000 for tag in view(result, "name").values())
    study = study_description(result, "1", "2", fold_ids)
    one = candidate_description(result, result.chosen_candidate, "1", "2", fold_ids[result.chosen])
    assert len(study) < 8000 and len(one) < 8000
    assert "Compare folds" not in links(study)
    assert len(runs_in(links(one)["Compare its first 50 folds"])) == 50


def test_a_study_compares_whole_candidates_best_first():
    result, fold_ids = finished(4, 20)
    result = changed(result, directions={"rmse": "max"}, chosen="ridge alpha=3")
    found = links(study_description(result, "1", "2", fold_ids).partition("\n")[0])
    assert runs_in(found["Compare folds"]) == fold_ids["ridge alpha=3"] + fold_ids["ridge alpha=2"]
    assert runs_in(found["Compare the best"]) == [*(f"{n:032}" for n in (3, 2, 1, 0)), "b" * 32]


def test_a_candidate_links_to_its_own_folds():
    result, fold_ids = finished()
    found = links(
        candidate_description(
            result, named(result, "ridge alpha=1"), "1", "2", fold_ids["ridge alpha=1"]
        )
    )
    assert found["Fold runs"].startswith("#/experiments/2/runs?")
    assert f"'{1:032}'" in unquote(found["Fold runs"])
    assert runs_in(found["Compare with the chosen one"]) == [f"{1:032}", f"{0:032}"]


def test_nothing_links_to_what_was_not_logged():
    result, _ = finished(folds=1)
    result = changed(result, model_uri=None)
    for text in (
        study_description(result, "1", None, {}),
        candidate_description(result, result.chosen_candidate, "1", None, []),
    ):
        assert "Report" in links(text)
        assert not {"Fold runs", "Fold by fold", "Final model"} & links(text).keys()


@given(st.text("ab<>[]()*_`|&#!\\:@~", min_size=1, max_size=40))
def test_an_error_shows_as_written(error):
    result, _ = finished()
    result.candidates[1].status, result.candidates[1].error = "failed", error
    shown = candidate_description(result, named(result, "ridge alpha=1"), "1", "2", []).partition(
        "Failed.** "
    )[2]
    assert unescape(shown) == error and not set(shown) & set("<>[]*_`|\\")


def test_only_the_chosen_candidate_links_to_the_final_model_and_the_test_folds():
    result, fold_ids = finished()
    result.protocol.test *= 2
    chosen, other = (
        candidate_description(result, each, "1", "2", fold_ids[each.name])
        for each in result.candidates[:2]
    )
    assert {"Leaderboard", "Final model", "Test folds", "Inner folds"} <= links(chosen).keys()
    assert "Leaderboard" in links(other) and "final model" not in other.lower()
