"""Fold results -> what a study has shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from valflow.config.base import Bounds
from valflow.config.scoring import SelectSettings
from valflow.data.dataset import Dataset
from valflow.metrics.metric import Metric
from valflow.results.folds import CandidateFolds, CVResults, FoldResult, SplitPlan
from valflow.results.study import Conclusions, ModelBest, Protocol
from valflow.stats import verdict
from valflow.stats.breakdown import by_class, by_segment, threshold_of, weights_of
from valflow.stats.intervals import Intervals
from valflow.stats.leaderboard import Leaderboard, paired_with
from valflow.stats.level import Level
from valflow.stats.series import held_out_scores
from valflow.stats.standings import Standings


@dataclass(frozen=True, eq=False)
class Tested:
    """For each test split, the candidate that was chosen there and its result."""

    choices: list[str]
    folds: list[FoldResult]
    __test__: ClassVar[bool] = False  # pytest collects classes by this name


@np.errstate(all="ignore")  # what overflows ends as a null with a reason
def conclude(
    dataset: Dataset,
    plan: SplitPlan,
    cv_results: CVResults,
    chosen: CandidateFolds,
    metrics: Sequence[Metric],
    metric: Metric,
    select: SelectSettings,
    *,
    tested: Tested | None,
    baseline_tested: Tested | None,
    per_model: Mapping[str, Tested | None] = {},
    require: Mapping[str, Bounds] = {},
    seed: int,
    refit: str = "all",
    test_looks: int = 0,
) -> Conclusions:
    standings = Standings(cv_results, dataset, metric, plan.validation_strategy == "loo")
    board = Leaderboard(standings, metrics, select, seed)
    winner = cv_results.candidates.index(chosen)
    baseline = board.baseline(cv_results.baseline, winner)
    by_group = plan.test_strategy == "loo" and not plan.test_pooled
    test = Level(dataset, plan.test, plan.test_pooled, by_group)

    if tested is None:
        level, folds, test_scores = standings.level, list(filter(None, chosen.folds)), None
        estimates = board.estimates(metrics)
    else:
        level, folds = test, tested.folds
        test_scores = held_out_scores(test, folds, metrics)
        estimates = Intervals(test, seed).for_new_rows(folds, metrics, test_scores)
        if baseline_tested is not None:
            baseline.test = held_out_scores(test, baseline_tested.folds, metrics)
            baseline.versus_chosen = paired_with(
                test,
                metric,
                (baseline_tested.folds, baseline.test[metric.name]),
                (folds, test_scores[metric.name]),
                seed,
            )

    learned = [each.learned for each in chosen.folds if each]
    classes = None if dataset.classes is None else [_plain(each) for each in dataset.classes]
    return Conclusions(
        dataset=dataset.name,
        task=dataset.task,
        rows=len(dataset),
        target=dataset.target,
        classes=classes,
        positive=None if classes is None or dataset.positive is None else classes[dataset.positive],
        features={each: dataset.types[each] for each in dataset.features},
        metric=metric.name,
        directions={each.name: each.direction for each in metrics},
        protocol=_protocol(plan, standings.level, test, select.rule, refit),
        candidates=board.candidates(winner),
        baseline=baseline,
        chosen=chosen.candidate.name,
        test=test_scores,
        test_looks=test_looks,
        test_choices=tested.choices if tested else [],
        estimates=estimates,
        verdict=verdict.verdict(
            metric.name,
            estimates[metric.name],
            test if tested else None,
            len(standings.eligible),
            standings.means[winner],
        ),
        coefficients=weights_of(learned, "coefficients"),
        importances=weights_of(learned, "importances"),
        threshold=threshold_of(learned),
        by_class=by_class(level, folds),
        segments=by_segment(level, folds, metrics, seed),
        per_model=[
            _model_best(board, test, model, own)
            for model, own in per_model.items()
            if standings.of_model(model)
        ],
        unmet=verdict.unmet(require, estimates),
        seed=seed,
        digest=dataset.digest,
    )


def _model_best(board: Leaderboard, test: Level, model: str, tested: Tested | None) -> ModelBest:
    metric = board.standings.metric
    name = board.standings.candidates[board.rule(model).choice()].candidate.name
    if tested is not None:
        scores = held_out_scores(test, tested.folds, board.metrics)
        return ModelBest(model=model, candidate=name, test=scores, score=scores[metric.name].mean)
    estimate = board.estimates([metric], model)[metric.name]
    return ModelBest(model=model, candidate=name, test=None, score=estimate.value)


def _protocol(plan: SplitPlan, validation: Level, test: Level, rule: str, refit: str) -> Protocol:
    roles = validation.dataset.roles
    return Protocol(
        description=plan.description,
        test_strategy=plan.test_strategy,
        validation_strategy=plan.validation_strategy,
        test=test.sizes,
        validation=validation.sizes,
        pooled=validation.pooled,
        group=roles.get("group"),
        time=roles.get("time"),
        weight=roles.get("weight"),
        rule=rule,
        refit=refit,
    )


def _plain(label: bool | int | float | str | np.generic) -> bool | int | float | str:
    return label.item() if isinstance(label, np.generic) else label
