"""Everything short of fitting. Whatever is wrong with a config or its data is found here."""

import sys
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from valflow import limits
from valflow.candidates.assembly import Assembler
from valflow.candidates.model_space import columns_named, model_spaces
from valflow.candidates.task import task_of_models
from valflow.checks import before_fitting
from valflow.checks.context import CheckContext
from valflow.checks.leaks import stop_message
from valflow.config.config import Config
from valflow.config.datasets import DatasetSettings
from valflow.config.settings import StudySettings
from valflow.config.splits import SplitterSettings
from valflow.data.copies import copies_in, kept_together
from valflow.data.dataset import Dataset
from valflow.data.history import naive_scales
from valflow.data.load import load_dataset
from valflow.data.new_rows import RawRows
from valflow.data.read.frames import as_pandas
from valflow.data.row_keys import identifiers_of
from valflow.engine.requests import Workload
from valflow.errors import InputError, Key, nearest
from valflow.metrics.builtin import MASE
from valflow.metrics.metric import Metric
from valflow.metrics.resolve import resolve_metrics, selection_metric
from valflow.results.folds import Split, SplitPlan
from valflow.results.study import Finding
from valflow.runtime.inputs import InputSchema
from valflow.search.search_space import SearchSpace
from valflow.splits.hashed import hashed_column
from valflow.splits.strategies import make_plan, splitters_of, with_gap
from valflow.study.refusals import refuse_too_many_shuffles, refuse_unsound_interval
from valflow.support.code import Code, code_of
from valflow.support.pickled import pickled
from valflow.support.stale import refuse_stale_modules


@dataclass(frozen=True)
class StudyPlan:
    """All that is settled about a study before its first fit."""

    settings: StudySettings
    dataset: Dataset
    inputs: InputSchema
    splits: SplitPlan
    metrics: list[Metric]
    metric: Metric  # the one that chooses
    search_space: SearchSpace
    context: CheckContext
    timeout: float | None  # of one validation fit
    raw: RawRows
    budget: float | None  # the seconds for its searches

    @property
    def validation_splits(self) -> list[Split]:
        return [*self.splits.validation, *(split for inner in self.splits.inner for split in inner)]

    @property
    def fits(self) -> int:
        """The candidate-folds of step 2, at most."""
        return sum(self.search_space.counts.values()) * len(self.validation_splits)

    @cached_property
    def refit_split(self) -> Split:
        """The final model's training rows, with none to score."""
        dataset, splits = self.dataset, self.splits
        if self.settings.refit == "train":
            rows = (splits.test or splits.validation)[0].train
        else:
            rows = np.arange(len(dataset))
            rows = rows if dataset.trainable is None else rows[dataset.trainable]
        return Split("refit", scored=rows[:0], pool=rows)

    @cached_property
    def code(self) -> Code:
        """All that `derive`, the fits and the scores run."""
        modules = {name for candidate in self.search_space.known for name in candidate.spec.modules}
        return code_of(modules | pickled(self.metrics).modules | pickled(self.inputs).modules)

    @cached_property
    def workload(self) -> Workload:
        return Workload(
            token=uuid.uuid4().hex,
            dataset=self.dataset,
            metrics=pickled(self.metrics),
            splits=[*self.validation_splits, *self.splits.test, self.refit_split],
            import_path=[str(Path(entry).absolute()) for entry in sys.path],
            folder=str(Path.cwd()),
            code=self.code,
        )

    @cached_property
    def findings(self) -> list[Finding]:
        candidates = self.search_space.known
        columns = list(dict.fromkeys(name for each in candidates for name in each.spec.features))
        of_models = {found.message: found for each in candidates for found in each.findings}
        checked = before_fitting(replace(self.context, features=columns, metric=self.metric.name))
        return [*self.dataset.findings, *checked, *of_models.values()]


def plan_studies(config: Config, frames: Mapping[str, pd.DataFrame]) -> list[StudyPlan]:
    names = config.settings.datasets
    for name in frames:
        if name not in names:
            raise InputError(f"`data` has {name!r}, which is no dataset. {nearest(name, names)}")
    plan = []
    for name in names:
        with config.explaining(name):
            frame = None if frames.get(name) is None else as_pandas(frames[name])
            plan.append(_plan_study(config, name, frame))
    return plan


def refuse_leaks(config: Config, plans: list[StudyPlan]) -> None:
    """Raises, with the evidence and the lines to paste, if any dataset has a leak to settle."""
    messages = []
    for each in plans:
        name, settings = each.settings.name, each.settings.dataset
        try:
            with config.explaining(name):
                if stops := [finding for finding in each.findings if finding.stops]:
                    raise InputError(stop_message(name, settings, stops))
        except InputError as error:
            messages.append(str(error))
    if messages:
        raise InputError("\n\n".join(messages))


def _plan_study(config: Config, name: str, frame: pd.DataFrame | None) -> StudyPlan:
    settings = config.settings.study(name)
    splitters = splitters_of(settings.split, has_time=settings.dataset.time is not None)
    dataset, inputs, raw = load_dataset(
        settings.name,
        settings.dataset,
        task=task_of_models(settings.models, settings.dataset.task),
        base=config.folder,
        frame=frame,
        splitters=splitters,
        also=columns_named(settings.models),
    )
    tracking = config.settings.tracking
    if not tracking.alias or tracking.promote == "always":  # no other model will read the rows
        raw = raw.only([*identifiers_of(dataset), hashed_column(dataset, settings.split) or ""])
    context = plan_dataset(dataset, settings.dataset, splitters, settings.seed)
    dataset, splits = context.dataset, context.plan
    if settings.refit == "train" and len(splits.test or splits.validation) > 1:
        raise InputError(
            "`refit: train` keeps the model of one split, but this protocol has "
            f"{len(splits.test or splits.validation)}. Use `refit: all`, or a single test split.",
            "refit",
        )
    named: dict[str, Key] = {name: ("require", name) for name in settings.require}
    if settings.select.metric:
        named[settings.select.metric] = ("select", "metric")
    is_forecast = dataset.times is not None and dataset.classes is None and dataset.y.ndim == 1
    if is_forecast and MASE.name in [*named, *(each.name for each in settings.metrics or [])]:
        dataset = replace(dataset, scales=naive_scales(dataset, splits))
    metrics = resolve_metrics(settings.metrics, dataset, named)
    assembler = Assembler(dataset, splits, metrics, settings.preprocess, settings.seed)
    search_space = SearchSpace(model_spaces(settings.models, assembler), settings.seed)
    if "importance" in settings.explain:
        refuse_too_many_shuffles(search_space)
    if dataset.classes is not None and len(config.settings.datasets) > 1:  # it is for the others
        settings = replace(settings, prediction_interval=None)
    if settings.prediction_interval:
        refuse_unsound_interval(settings.prediction_interval, dataset, splits)
    metric = _selection_metric(settings, metrics, dataset, splits, search_space)
    timeout, budget = config.settings.execution.timeout, config.settings.execution.budget
    plan = StudyPlan(
        *(settings, dataset, inputs, splits, metrics, metric, search_space, context, timeout, raw),
        budget=budget and budget / len(config.settings.datasets),
    )
    for package in plan.code.packages.values():
        refuse_stale_modules(package)
    if plan.fits > limits.FOLDS:
        raise InputError(
            f"{sum(search_space.counts.values()):,} candidates on "
            f"{len(plan.validation_splits):,} splits "
            f"make {plan.fits:,} fits, and the limit is {limits.FOLDS:,}. "
            "Use fewer candidates, folds or repeats.",
            "split",
        )
    return plan


def _selection_metric(
    settings: StudySettings,
    metrics: list[Metric],
    dataset: Dataset,
    splits: SplitPlan,
    search_space: SearchSpace,
) -> Metric:
    gives_proba = [
        bool(each.spec.calibrate) or hasattr(each.spec.estimator.load(), "predict_proba")
        for each in search_space.known
    ]
    metric = selection_metric(
        settings.select, settings.metrics, metrics, dataset, splits, all(gives_proba)
    )
    if metric.needs_proba and not any(gives_proba):
        raise InputError(
            f"{metric.name} needs probabilities, and no model gives them. "
            "Add `calibrate: sigmoid` to the models, or select by another metric.",
            *(("select", "metric") if settings.select.metric else ("metrics", 0)),
        )
    return metric


def plan_dataset(
    dataset: Dataset, settings: DatasetSettings, splitters: dict[str, SplitterSettings], seed: int
) -> CheckContext:
    dataset = with_gap(dataset, splitters)
    # With `time`, equal rows at different times are different events.
    copies = None if dataset.times is not None else copies_in(dataset, dataset.features)
    if copies is not None and "duplicate-rows" not in settings.accept:
        groups = kept_together(copies, dataset.groups)
        # Copies may chain most groups into one. They are then parted, which the check reports.
        if np.bincount(groups).max() <= len(groups) / 2:
            dataset = replace(dataset, groups=groups)
    plan = make_plan(dataset, splitters, seed)
    return CheckContext(dataset, plan, dataset.features, settings, copies=copies)
