"""One run of a config: its store, its workers, and a study for each dataset."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import loky
import pandas as pd

from valflow.config.config import Config
from valflow.engine.cache import Cache, Reuse
from valflow.engine.engine import Engine
from valflow.engine.pools.local import LocalPool
from valflow.engine.scheduler import Pool
from valflow.report.terminal.progress import Progress
from valflow.results.study import RunResult
from valflow.stats.ranking import rank_models
from valflow.study.logger import StudyLogger
from valflow.study.outcome import Run, Study
from valflow.study.plan import StudyPlan, plan_studies, refuse_leaks
from valflow.study.protocol import run_study
from valflow.support.snapshot import importing_from
from valflow.tracking.tracker import Tracker


def run_studies(
    config: Config,
    frames: Mapping[str, pd.DataFrame],
    tracker: Tracker,
    reuse: Reuse,
    progress: Progress,
) -> Run:
    execution, cache = config.settings.execution, Cache(Path.cwd())

    def on_tick() -> None:
        tracker.raise_if_failed()
        progress.refresh()

    with importing_from(config.folders):
        plans = plan_studies(config, frames)
        refuse_leaks(config, plans)
        studies: dict[StudyLogger, Study] = {}
        with config.explaining():
            tracker.ensure_reachable()
            pool = _pool(config, plans)
        with closing(pool), closing(progress):
            engine = Engine(pool, cache, reuse, config.secrets, on_tick)
            for plan in plans:
                with config.explaining(plan.settings.name):
                    logger = StudyLogger(config, plan, tracker, progress)
                    studies[logger] = run_study(plan, engine, logger)
    cache.prune(execution.cache_gb * 1e9)
    results = [study.result for study in studies.values()]
    if ranking := rank_models(results):
        for logger, study in studies.items():
            logger.add_ranking(study, ranking)
    result = RunResult(
        name=config.shown("name") or config.settings.name,
        tracking_uri=tracker.uri,
        studies=results,
        ranking=ranking,
    )
    return Run(result, list(studies.values()))


def _pool(config: Config, plans: list[StudyPlan]) -> Pool:
    execution = config.settings.execution
    workloads = [plan.workload for plan in plans]
    if execution.cluster:
        from valflow.engine.pools.dask import DaskPool

        return DaskPool(execution.cluster, workloads)
    cores = execution.jobs or loky.cpu_count()
    most_at_once = (
        cores
        if config.settings.explain
        else max(plan.fits + len(plan.splits.test) for plan in plans) + 1
    )
    return LocalPool(min(cores, most_at_once), workloads, cores)
