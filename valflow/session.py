"""One run of a config: its store, its workers, and a study for each dataset."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import loky
import pandas as pd

from valflow.config.load import Config
from valflow.engine.cache import Cache
from valflow.engine.engine import Engine, Reuse
from valflow.engine.pool import LocalPool, Pool
from valflow.inference.ranking import rank_models
from valflow.journal import Journal
from valflow.models.snapshot import importing_from
from valflow.outcome import Run, Study
from valflow.preparation import Prepared, prepare_all, refuse_leaks
from valflow.report.progress import Progress
from valflow.results.study import RunResult
from valflow.study import run_study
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
        everything = prepare_all(config, frames)
        refuse_leaks(config, everything)
        studies: dict[Journal, Study] = {}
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
                    journal = Journal(config, prepared, engine.fingerprints, tracker, progress)
                    studies[journal] = run_study(prepared, engine, journal)
    cache.prune(execution.cache_gb * 1e9)
    results = [study.result for study in studies.values()]
    if ranking := rank_models(results):
        for journal, study in studies.items():
            journal.add_ranking(study, ranking)
    result = RunResult(
        name=config.shown("name") or config.settings.name,
        tracking_uri=tracker.uri,
        studies=results,
        ranking=ranking,
    )
    return Run(result, list(studies.values()))


def _pool(config: Config, everything: list[Prepared]) -> Pool:
    execution = config.settings.execution
    workloads = [prepared.workload for prepared in everything]
    if execution.cluster:
        from valflow.engine.cluster import ClusterPool

        return ClusterPool(execution.cluster, workloads)
    most_at_once = max(prepared.fits for prepared in everything) + 1
    return LocalPool(min(execution.jobs or loky.cpu_count(), most_at_once), workloads)
