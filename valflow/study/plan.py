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
from valflow.config.settings import StudySettings
from valflow.data.dataset import Dataset
from valflow.data.load import load_dataset
from valflow.engine.tasks import Workload
from valflow.errors import InputError, Key, nearest
from valflow.metrics.metric import Metric
from valflow.metrics.resolve import resolve_metrics, selection_metric
from valflow.results.folds import Split, SplitPlan
from valflow.results.study import Finding
from valflow.runtime.inputs import InputSchema
from valflow.search.search_space import SearchSpace
from valflow.splits.strategies import splitters_of
from valflow.study.splitting import plan_dataset
from valflow.support.code import Code, code_of
from valflow.support.pickled import pickled
from valflow.support.stale import refuse_stale_modules


@dataclass(frozen=True)
class StudyPlan:
    settings: StudySettings
    dataset: Dataset
    inputs: InputSchema
    plan: SplitPlan
    metrics: list[Metric]
    metric: Metric  # the one that chooses
    search_space: SearchSpace
    context: CheckContext

    @property
    def validation_splits(self) -> list[Split]:
        return [*self.plan.validation, *(split for inner in self.plan.inner for split in inner)]

    @property
    def fits(self) -> int:
        """The candidate-folds of step 2, at most."""
        return sum(self.search_space.counts.values()) * len(self.validation_splits)

    @cached_property
    def refit_split(self) -> Split:
        """The final model's training rows, with none to score."""
        dataset, plan = self.dataset, self.plan
        if self.settings.refit == "train":
            rows = (plan.test or plan.validation)[0].train
        else:
            rows = np.arange(len(dataset))
            rows = rows if dataset.trainable is None else rows[dataset.trainable]
        return Split("refit", scored=rows[:0], pool=rows)

    @cached_property
    def code(self) -> Code:
        """All that `derive`, the fits and the scores run."""
        modules = {name for entrant in self.search_space.known for name in entrant.spec.modules}
        return code_of(modules | pickled(self.metrics).modules | pickled(self.inputs).modules)

    @cached_property
    def workload(self) -> Workload:
        return Workload(
            token=uuid.uuid4().hex,
            dataset=self.dataset,
            metrics=pickled(self.metrics),
            splits=[*self.validation_splits, *self.plan.test, self.refit_split],
            import_path=[str(Path(entry).absolute()) for entry in sys.path],
            folder=str(Path.cwd()),
            code=self.code,
        )

    @cached_property
    def findings(self) -> list[Finding]:
        entrants = self.search_space.known
        columns = list(dict.fromkeys(name for each in entrants for name in each.spec.features))
        of_models = {found.message: found for each in entrants for found in each.findings}
        checked = before_fitting(replace(self.context, features=columns, metric=self.metric.name))
        return [*self.dataset.findings, *checked, *of_models.values()]


def plan_studies(config: Config, frames: Mapping[str, pd.DataFrame]) -> list[StudyPlan]:
    names = config.settings.datasets
    for name in frames:
        if name not in names:
            raise InputError(f"`data` has {name!r}, which is no dataset. {nearest(name, names)}")
    prepared = []
    for name in names:
        with config.explaining(name):
            prepared.append(_prepare(config.settings.study(name), config.folder, frames.get(name)))
    return prepared


def refuse_leaks(config: Config, everything: list[StudyPlan]) -> None:
    """Raises, with the evidence and the lines to paste, if any dataset has a leak to settle."""
    messages = []
    for each in everything:
        name, settings = each.settings.name, each.settings.dataset
        try:
            with config.explaining(name):
                if stops := [finding for finding in each.findings if finding.stops]:
                    raise InputError(stop_message(name, settings, stops))
        except InputError as error:
            messages.append(str(error))
    if messages:
        raise InputError("\n\n".join(messages))


def _prepare(settings: StudySettings, folder: Path, frame: pd.DataFrame | None) -> StudyPlan:
    splitters = splitters_of(settings.split, has_time=settings.dataset.time is not None)
    dataset, inputs = load_dataset(
        settings.name,
        settings.dataset,
        task=task_of_models(settings.models, settings.dataset.task),
        base=folder,
        frame=frame,
        splitters=splitters,
        also=columns_named(settings.models),
    )
    context = plan_dataset(dataset, settings.dataset, splitters, settings.seed)
    dataset, plan = context.dataset, context.plan
    if settings.refit == "train" and len(plan.test or plan.validation) > 1:
        raise InputError(
            "`refit: train` keeps the model of one split, but this protocol has "
            f"{len(plan.test or plan.validation)}. Use `refit: all`, or a single test split.",
            "refit",
        )
    named: dict[str, Key] = {name: ("require", name) for name in settings.require}
    if settings.select.metric:
        named[settings.select.metric] = ("select", "metric")
    metrics = resolve_metrics(settings.metrics, dataset, named)
    assembler = Assembler(dataset, plan, metrics, settings.preprocess, settings.seed)
    search_space = SearchSpace(model_spaces(settings.models, assembler), settings.seed)
    metric = _selection_metric(settings, metrics, dataset, plan, search_space)
    prepared = StudyPlan(settings, dataset, inputs, plan, metrics, metric, search_space, context)
    for package in prepared.code.packages.values():
        refuse_stale_modules(package)
    if prepared.fits > limits.FOLDS:
        raise InputError(
            f"{sum(search_space.counts.values()):,} candidates on "
            f"{len(prepared.validation_splits):,} splits "
            f"make {prepared.fits:,} fits, and the limit is {limits.FOLDS:,}. "
            "Use fewer candidates, folds or repeats.",
            "split",
        )
    return prepared


def _selection_metric(
    settings: StudySettings,
    metrics: list[Metric],
    dataset: Dataset,
    plan: SplitPlan,
    search_space: SearchSpace,
) -> Metric:
    gives_proba = [
        bool(each.spec.calibrate) or hasattr(each.spec.estimator.load(), "predict_proba")
        for each in search_space.known
    ]
    metric = selection_metric(
        settings.select, settings.metrics, metrics, dataset, plan.pooled, all(gives_proba)
    )
    if metric.needs_proba and not any(gives_proba):
        raise InputError(
            f"{metric.name} needs probabilities, and no model gives them. "
            "Add `calibrate: sigmoid` to the models, or select by another metric.",
            *(("select", "metric") if settings.select.metric else ("metrics", 0)),
        )
    return metric
