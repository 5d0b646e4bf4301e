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
from valflow.tracking.internals.views import saved_views, tables_of
from valflow.tracking.writer.descriptions import candidate_description, study_description


def finished(candidates=3, folds=3, run_id="5" * 32, **options):
    """A study's result, and the ids of its fold runs."""
    result = MadeUpStudy(candidates, folds, **options).result()
    result = changed(as_stored(result, run_id), model_uri="models:/m-1")
    fold_ids = {}
    for number, each in enumerate(result.candidates):
        each.run_id = f"{number:032}"
        fold_ids[each.name] = [f"{number:016}{fold:016}" for fold in range(folds)]
    return result, fold_ids


def states(result, folds_experiment=False):
    views = map(json.loads, saved_views(result, folds_experiment).values())
    return {view["name"]: json.loads(view["state"]) for view in views}


def links(markdown):
    return dict(re.findall(r"\[([^]]*)\]\((#/[^)]*)\)", markdown))


def runs_in(address):
    return json.loads(parse_qs(urlsplit(address[1:]).query)["runs"][0])


@pytest.mark.parametrize(("direction", "ascending"), [("min", True), ("max", False)])
def test_the_leaderboard_puts_the_best_first(direction, ascending):
    result, _ = finished()
    result.directions["rmse"] = direction
    state = states(result)["Leaderboard: cars"]
    assert (state["orderByKey"], state["orderByAsc"]) == ("metrics.`val_rmse_mean`", ascending)
    assert {"metrics.`val_rmse_std`", "params.`alpha`"} <= set(state["selectedColumns"])


@pytest.mark.parametrize("folds_experiment", [False, True])
def test_more_studies_add_no_views(folds_experiment):
    first, second = (saved_views(finished(run_id=each)[0], folds_experiment) for each in "12")
    assert first.keys() == second.keys() and first != second


def named(result, name):
    return next(each for each in result.candidates if each.name == name)


def test_a_view_that_the_ui_has_compressed_is_passed_over():
    tags = saved_views(finished()[0], False)
    assert "params.`alpha`" in tables_of(tags)["selectedColumns"]
    assert tables_of(dict.fromkeys(tags, json.dumps({"state": "deflate;eJw="}))) == {}


def test_a_huge_study_stays_within_mlflows_limits():
    params = {f"{'é' * length}_{n}": 1 for length in (240, 70) for n in range(40)}
    result, fold_ids = finished(200, 100, params=params)
    result = changed(result, findings=[Finding(code="code", message="<" * 5000)] * 50)
    assert all(len(tag) < 20_000 for tag in saved_views(result, False).values())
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
