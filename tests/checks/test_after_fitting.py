import pytest

from valflow.checks import after_fitting
from valflow.results.records import Comparison, Estimate, Series
from valflow.results.study import BaselineResult, CandidateResult, Protocol, StudyResult


def scores(value):
    return {"m": Series(mean=value, std=0, folds=[value] * 5)}


def candidate(val, train=None, name="tree", **params):
    return CandidateResult(
        name=name,
        model="tree",
        estimator="DecisionTreeRegressor",
        params=params,
        train=scores(val if train is None else train),
        val=scores(val),
    )


def found(*candidates, plain=10, tested=None, interval=None, direction="min", **fields):
    """The first candidate is the chosen one, and the baseline scores `plain` everywhere."""
    versus = interval and Comparison(
        difference=sum(interval) / 2, low=interval[0], high=interval[1]
    )
    value = tested or candidates[0].val["m"].mean
    fields.setdefault("estimates", {"m": Estimate(value=value, method="")})
    result = StudyResult(
        dataset="d",
        task="regression",
        rows=100,
        target=["y"],
        features={},
        metric="m",
        directions={"m": direction},
        protocol=Protocol(
            description="", test_strategy="", validation_strategy="", test=[], validation=[]
        ),
        candidates=list(candidates),
        baseline=BaselineResult(
            train=scores(plain),
            val=scores(plain),
            test=tested and scores(plain),
            estimates={"m": plain},
            versus_chosen=versus,
        ),
        chosen=candidates[0].name,
        test=tested and scores(tested),
        **fields,
    )
    return {finding.code: finding for finding in after_fitting(result)}


def test_a_model_that_loses_to_the_baseline():
    assert "no better" in found(candidate(10))["no-better-than-baseline"].message
    assert (
        "11.000 on the test rows"
        in found(candidate(8), tested=11)["no-better-than-baseline"].message
    )


def test_a_lead_that_may_be_chance():
    unsure = found(candidate(9.5), tested=9.5, interval=(-1, 2))
    assert "cannot be told apart" in unsure["no-better-than-baseline"].message
    assert found(candidate(9.5), tested=9.5, interval=(0.2, 0.8)) == {}
    assert found(candidate(4), tested=4, interval=(-1, 13)) == {}


def test_the_best_of_many_is_judged_by_its_corrected_estimate():
    estimates = {"m": Estimate(value=0.52, low=0.4, high=0.64, method="")}
    many = [candidate(0.65), candidate(0.5, name="other")]
    findings = found(*many, plain=0.5, direction="max", interval=(-0.14, 0.1), estimates=estimates)
    assert "0.52" in findings["no-better-than-baseline"].message


def test_undefined_scores_give_no_finding():
    assert found(candidate(0.3, k=1), candidate(None, name="failed", k=2), plain=None) == {}


def test_a_gap_alone_is_no_overfitting():
    assert found(candidate(5, train=0), candidate(6, train=6, name="line")) == {}
    assert found(candidate(5, train=5), candidate(5.5, train=0, name="forest")) == {}


def test_overfitting_is_judged_on_held_out_rows():
    chosen = found(candidate(12, train=0))["overfitting"]
    assert (chosen.level, chosen.cure) == ("warning", "grid: {min_samples_leaf: [5, 20, 50]}")
    other = found(candidate(5, train=5), candidate(9, train=0, name="deep"))["overfitting"]
    assert other.level == "note" and "deep" in other.message


def test_no_candidate_is_blamed_when_the_chosen_one_leads_by_chance():
    noise = found(candidate(9.9), candidate(11, train=0, name="deep"), interval=(-1, 1))
    assert list(noise) == ["no-better-than-baseline"]


def edge(key, values, errors=(5, 6, 7)):
    line = [
        candidate(error, name=str(value), **{key: value})
        for value, error in zip(values, errors, strict=False)
    ]
    return getattr(found(*line).get("grid-edge"), "cure", None)


@pytest.mark.parametrize(
    ("key", "values", "wider"),
    [
        ("C", [10, 1, 0.1], "0.1, 1, 10, 100.0, 1000.0"),
        ("alpha", [1, 10, 100], "0.01, 0.1, 1, 10, 100"),
        ("poly__degree", [3, 2, 1], "1, 2, 3, 4, 5"),
        ("n_neighbors", [3, 5, 7], "1, 3, 5, 7"),
        ("subsample", [0.9, 0.7, 0.5], "0.5, 0.7, 0.9, 1.0"),
    ],
)
def test_a_best_value_at_the_edge_extends_the_grid(key, values, wider):
    assert edge(key, values) == f"grid: {{{key}: [{wider}]}}"


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("degree", [1, 2, 3]),
        ("alpha", [0, 0.1, 1]),
        ("l1_ratio", [1.0, 0.5, 0.1]),
        ("min_samples_split", [2, 5, 10]),
        ("max_depth", [8, 4, None]),
        ("max_depth", [4, 2, 8]),
        ("max_depth", [4, 2]),
        ("kernel", ["a", "b", "c"]),
    ],
)
def test_natural_bounds_and_inner_values_are_no_edge(key, values):
    assert edge(key, values) is None


def test_an_edge_that_makes_no_difference():
    assert edge("C", [10, 1, 0.1], errors=(5, 5.01, 7)) is None


def test_test_rows_are_reported_from_the_third_look():
    assert found(candidate(5), test_looks=2) == {}
    assert "3 different" in found(candidate(5), test_looks=3)["test-reuse"].message
