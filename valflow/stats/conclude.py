"""Fold results -> what a study has shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from valflow.config.scoring import Requirement, SelectSettings
from valflow.data.dataset import Dataset
from valflow.metrics.metric import Metric
from valflow.results.folds import CandidateFolds, CVResults, FoldResult, SplitPlan
from valflow.results.records import Scores
from valflow.results.study import Conclusions, ModelBest, Protocol
from valflow.stats.absent_classes import over_every_class
from valflow.stats.breakdown import by_class, by_segment, costs_tuned_for, threshold_of, weights_of
from valflow.stats.decision_curve import decision_curve
from valflow.stats.errors_by import steps_ahead
from valflow.stats.intervals import estimates_of
from valflow.stats.lead import with_lead
from valflow.stats.leaderboard import Leaderboard
from valflow.stats.level import Level, levels_of
from valflow.stats.pooling import Pooled
from valflow.stats.reliability import reliability_of
from valflow.stats.series import held_out_scores
from valflow.stats.standings import Standings
from valflow.stats.verdict import unmet, verdict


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
    require: Mapping[str, Requirement] = {},
    seed: int,
    refit: str = "all",
    test_looks: int = 0,
) -> Conclusions:
    validation, test = levels_of(dataset, plan)
    standings = Standings(cv_results, dataset, metric, validation)
    board = Leaderboard(standings, metrics, select, seed)
    winner = cv_results.candidates.index(chosen)
    validated = Pooled(validation, chosen.folds)
    baseline = board.baseline(cv_results.baseline)

    if tested is None:
        scored, test_scores, baseline_folds = validated, None, cv_results.baseline.folds
        of_scored = board.estimates(metrics)
    else:
        scored, test_scores = (
            Pooled(test, tested.folds),
            held_out_scores(test, tested.folds, metrics),
        )
        of_scored, baseline_folds = estimates_of(scored, metrics, seed, validated), [None]
        if baseline_tested is not None:
            baseline_folds = list(baseline_tested.folds)
            baseline.test = held_out_scores(test, baseline_folds, metrics)
    estimates = {
        each.name: over_every_class(
            of_scored[each.name], each, scored, validated if tested else None
        )
        for each in metrics
    }

    learned = [each.learned for each in chosen.folds if each]
    classes = None if dataset.classes is None else [_plain(each) for each in dataset.classes]
    result = Conclusions(
        dataset=dataset.name,
        task=dataset.task,
        rows=len(dataset),
        target=dataset.target,
        classes=classes,
        positive=None if classes is None or dataset.positive is None else classes[dataset.positive],
        features={each: dataset.types[each] for each in dataset.features},
        metric=metric.name,
        directions={each.name: each.direction for each in metrics},
        protocol=_protocol(plan, validation, test, select.rule, refit),
        candidates=board.candidates(winner),
        untried=cv_results.untried,
        baseline=with_lead(baseline, baseline_folds, scored, estimates, metrics, metric),
        chosen=chosen.candidate.name,
        test=test_scores,
        test_looks=test_looks,
        test_choices=tested.choices if tested else [],
        estimates=estimates,
        coefficients=weights_of(learned, "coefficients"),
        importances=weights_of(learned, "importances"),
        threshold=threshold_of(learned),
        test_threshold=threshold_of([each.learned for each in tested.folds] if tested else []),
        threshold_costs=costs_tuned_for(chosen.candidate.spec),
        by_class=by_class(scored),
        reliability=reliability_of(validated, chosen.candidate.spec.calibrate),
        segments=by_segment(scored, metrics, of_scored, seed, metric),
        decision_curve=decision_curve(scored),
        steps_ahead=steps_ahead(validated, cv_results.baseline.folds),
        per_model=[
            _model_best(board, test, model, own)
            for model, own in per_model.items()
            if standings.of_model(model)
        ],
        seed=seed,
        digest=dataset.digest,
    )
    rivals = len(standings.eligible) + len(standings.dropped(None))
    return result.model_copy(
        update={"verdict": verdict(result, metric, scored, rivals), "unmet": unmet(result, require)}
    )


def _model_best(board: Leaderboard, test: Level, model: str, tested: Tested | None) -> ModelBest:
    metric = board.standings.metric
    best = board.standings.candidates[board.rule(model).choice()]
    validated = Pooled(board.standings.level, best.folds)
    if tested is not None:
        scores: Scores | None = held_out_scores(test, tested.folds, board.metrics)
        scored = Pooled(test, tested.folds)
        estimate = estimates_of(scored, [metric], board.seed)[metric.name]
    else:
        scores, scored = None, validated
        estimate = board.estimates([metric], model)[metric.name]
    score = over_every_class(estimate, metric, scored, validated if tested else None).value
    return ModelBest(model=model, candidate=best.candidate.name, test=scores, score=score)


def _protocol(plan: SplitPlan, validation: Level, test: Level, rule: str, refit: str) -> Protocol:
    roles = validation.dataset.roles
    return Protocol(
        description=plan.description,
        test_strategy=plan.test_strategy,
        validation_strategy=plan.validation_strategy,
        test=test.sizes,
        validation=validation.sizes,
        pooled=validation.pooled,
        test_drifts=test.drifts,
        validation_drifts=validation.drifts,
        group=roles.get("group"),
        time=roles.get("time"),
        weight=roles.get("weight"),
        rule=rule,
        refit=refit,
    )


def _plain(label: bool | int | float | str | np.generic) -> bool | int | float | str:
    return label.item() if isinstance(label, np.generic) else label
