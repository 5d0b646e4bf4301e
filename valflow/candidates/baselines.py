"""What a study's candidates must beat. Of several, the best in validation is the baseline."""

from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor

from valflow.data.dataset import Dataset
from valflow.data.history import ticks_of
from valflow.fitting.rules import GivenColumn, Repeat, Rule, SeriesMean
from valflow.metrics.labels import break_even
from valflow.metrics.metric import Metric
from valflow.results.candidate import Candidate, PipelineSpec
from valflow.support.pickled import pickled


def baselines_for(dataset: Dataset, metric: Metric) -> list[Candidate]:
    if dataset.baseline is not None:
        return [_of_rule(GivenColumn(), f"the column {dataset.roles['baseline']}")]
    if dataset.task == "classification":
        prior = DummyClassifier(strategy="prior")
        return [_baseline(prior, takes_label_codes=True, threshold=break_even(metric))]
    found = [_baseline(DummyRegressor())]
    if dataset.times is not None:
        each = f", for each {dataset.roles['series']}" if dataset.series is not None else ""
        found += [_of_rule(SeriesMean(), f"the training mean{each}")] if each else []
        found.append(_of_rule(Repeat(), f"the last known value{each}"))
        found += [
            _of_rule(Repeat(steps), f"the last known {name}, repeated{each}")
            for name, steps in ticks_of(dataset.times, dataset.series)[1]
        ]
    return found


def _of_rule(rule: Rule, words: str) -> Candidate:
    return _baseline(rule, words, is_rule=True)


def _baseline(guesser: Any, rule: str | None = None, **options: Any) -> Candidate:
    spec = PipelineSpec((), (), pickled(guesser), **options)
    return Candidate(
        "baseline", "baseline", spec, type(guesser).__name__, fixed={"rule": rule}, is_baseline=True
    )
