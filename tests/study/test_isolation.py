import pytest
from helpers.studies import config, means, notes, numbers, saved

import valflow


def unruly(*faults):
    return {"estimator": "probes.Unruly", "grid": {"fault": list(faults)}}


@pytest.mark.slow
def test_each_fault_costs_only_its_candidate():
    faults = ["raises", "nan", "exits", "killed", "hangs", "warns", "scribbles", "spawns"]
    settings = config({"bad": unruly(*faults), "good": "Ridge"}, execution={"timeout": 2})
    (study,) = valflow.run(saved(numbers(), settings)).studies
    assert study.candidates["status"].tolist() == ["failed"] * 4 + ["timeout"] + ["ok"] * 4
    expected = ["RuntimeError: out of order", "NaN", "exit code 7", "signal 9", "in 2 s"]
    for words, error in zip(expected, study.candidates["error"], strict=False):
        assert words in error
    assert study.chosen == "good" and means(study, "r2")[-1] > 0.9
    assert study.warnings["bad: UserWarning: loss is still …"] == 5


def test_a_shared_fit_that_fails_is_tried_for_each_value():
    model = {"estimator": "KNeighborsRegressor", "grid": {"n_neighbors": [3, 500]}}
    (study,) = valflow.run(config({"knn": model}), {"d": numbers()}).studies
    assert study.candidates["status"].tolist() == ["ok", "failed"]


def test_when_all_fail_the_errors_are_grouped():
    models = {
        name: {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 500}}
        for name in ("one", "two")
    }
    with pytest.raises(valflow.ValflowError) as caught:
        valflow.run(config(models), {"d": numbers()})
    assert (
        caught.value.exit_code == 1 and str(caught.value).count("n_neighbors <= n_samples_fit") == 1
    )


def test_a_shared_step_is_fitted_once_a_fold():
    model = {"steps": ["probes.Counted"], "estimator": "Ridge", "grid": {"alpha": [1, 2, 3]}}
    valflow.run(saved(numbers(), config({"m": model}, refit="none")), jobs=1)
    assert len(notes()) == 5
