"""One run of a config: its store, its workers, and a study for each dataset."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import loky
import pandas as pd

from valflow.config.config import Config
from valflow.engine.cache import Cache
from valflow.engine.engine import Engine, Reuse
from valflow.engine.pools.local import LocalPool, Pool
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
        everything = plan_studies(config, frames)
        refuse_leaks(config, everything)
        studies: dict[StudyLogger, Study] = {}
        with config.explaining():
            tracker.ensure_reachable()
            pool = _pool(config, everything)
        with closing(pool), closing(progress):
            for prepared in everything:
                with config.explaining(prepared.settings.name):
                    workload, metrics = prepared.workload, prepared.metrics
                    engine = Engine(
                        workload,
                        metrics,
                        pool,
                        cache,
                        reuse,
                        execution.timeout,
                        on_tick,
                        config.secrets,
                    )
                    logger = StudyLogger(config, prepared, engine.fingerprints, tracker, progress)
                    studies[logger] = run_study(prepared, engine, logger)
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


def _pool(config: Config, everything: list[StudyPlan]) -> Pool:
    execution = config.settings.execution
    workloads = [prepared.workload for prepared in everything]
    if execution.cluster:
        from valflow.engine.pools.dask import DaskPool

        return DaskPool(execution.cluster, workloads)
    most_at_once = max(prepared.fits for prepared in everything) + 1
    return LocalPool(min(execution.jobs or loky.cpu_count(), most_at_once), workloads)
