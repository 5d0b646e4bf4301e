"""The further fits that `explain` asks for. They use the validation folds, and no test row."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from valflow.engine.requests import Failure, FitRequest, Fitted
from valflow.errors import FitError
from valflow.fitting.shuffles import MOST_ROWS, Shuffles
from valflow.results.digits import Digits
from valflow.results.explanations import StandIns
from valflow.results.folds import CandidateFolds, FoldResult, Split, Undefined
from valflow.results.study import Conclusions
from valflow.splits.inner import inner_folds
from valflow.stats.alike_columns import alike_columns
from valflow.stats.errors_by import errors_by_range
from valflow.stats.learning import learning_curve, smaller_splits
from valflow.stats.level import Level, levels_of
from valflow.stats.pooling import Pooled
from valflow.stats.series import series_of
from valflow.study.plan import StudyPlan
from valflow.support.pickled import pickled

MOST_FOLDS = 10
FOLDS_FOR_LOO = 5

Outcomes = Mapping[FitRequest, Fitted | Failure]


class Explainer:
    """Asks for the chosen candidate's shuffles and smaller fits, and reads their outcomes."""

    def __init__(self, plan: StudyPlan, chosen: CandidateFolds) -> None:
        self._plan, self._chosen, self._dataset = plan, chosen, plan.dataset
        self._validation, _ = levels_of(plan.dataset, plan.splits)
        self._fitted = dict(zip(self._validation.splits, chosen.folds, strict=True))
        self._level = self._few_folds()
        self._shuffled: list[FitRequest] = []
        self._sizes: list[list[FitRequest]] = []
        if "importance" in plan.settings.explain:
            self._shuffles = self._shuffles_for(list(chosen.candidate.spec.features))
            self._shuffled = [self._request(each, self._shuffles) for each in self._level.splits]
        if "learning_curve" in plan.settings.explain:
            by_fold = (
                smaller_splits(plan.dataset, s, plan.settings.seed) for s in self._level.splits
            )
            self._sizes = [list(map(self._request, each)) for each in zip(*by_fold, strict=True)]

    @property
    def requests(self) -> list[FitRequest]:
        smaller = (each for size in self._sizes for each in size if each.split not in self._fitted)
        return [*self._shuffled, *smaller]

    def added_to(self, conclusions: Conclusions, outcomes: Outcomes) -> Conclusions:
        found = self._importances(outcomes) if self._shuffled else {}
        if self._sizes:
            sizes = [
                ([each.split for each in size], [self._fold(each, outcomes) for each in size])
                for size in self._sizes
            ]
            metric = self._plan.metric
            curve = learning_curve(self._level, sizes, metric, Digits.of(conclusions, metric.name))
            found["learning_curve"], found["more_rows"] = curve
        return conclusions.model_copy(update=found)

    def _few_folds(self) -> Level:
        level, pool = self._validation, self._validation.splits[0].pool
        if level.strategy == "loo":
            with contextlib.suppress(FitError):  # too few rows or groups to do otherwise
                pairs = inner_folds(self._dataset, pool, FOLDS_FOR_LOO, self._plan.settings.seed)
                whole = level.splits[0]
                return Level(
                    self._dataset,
                    [Split("", pool[out], pool, allowed=whole.allowed) for _, out in pairs],
                )
        places = np.linspace(0, len(level.splits) - 1, min(len(level.splits), MOST_FOLDS)).round()
        return replace(level, splits=[level.splits[int(each)] for each in places])

    def _shuffles_for(self, features: list[str]) -> Shuffles:
        seed, splits = self._plan.settings.seed, self._level.splits
        scored = np.unique(np.concatenate([each.scored for each in splits]))
        donors = np.random.default_rng(seed).permutation(scored)[:MOST_ROWS]
        alike = alike_columns(self._dataset, features, splits[0].pool)
        sets = (*((name,) for name in features), *map(tuple, alike))
        return Shuffles(sets, pickled(self._plan.metric), seed, donors)

    def _request(self, split: Split, *outputs: Shuffles) -> FitRequest:
        timeout = None if outputs else self._plan.timeout
        return FitRequest(self._plan.workload, self._chosen.candidate, split, outputs, timeout)

    def _fold(self, request: FitRequest, outcomes: Outcomes) -> FoldResult | None:
        if request.split in self._fitted:
            return self._fitted[request.split]
        return outcome.result if isinstance(outcome := outcomes[request], Fitted) else None

    def _importances(self, outcomes: Outcomes) -> dict[str, Any]:
        sets = self._shuffles.sets
        by_fold = [
            each.outputs[0] if isinstance(each, Fitted) else [Undefined(each.error)] * len(sets)
            for each in map(outcomes.__getitem__, self._shuffled)
        ]
        losses = dict(zip(sets, map(series_of, zip(*by_fold, strict=True)), strict=True))
        singles = sorted(
            (each for each in sets if len(each) == 1), key=lambda each: -(losses[each].mean or 0)
        )
        leading = [name for (name,) in singles if (losses[name,].mean or 0) > 0]
        return {
            "permutation_importance": {name: losses[name,] for (name,) in singles},
            "stand_ins": [
                StandIns(columns=list(each), together=losses[each])
                for each in sets
                if len(each) > 1
            ],
            "errors_by_range": errors_by_range(
                Pooled(self._validation, self._chosen.folds), leading
            ),
        }
