"""Spreads one fit over spare cores, where the library's result does not depend on how many."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

from valflow.estimators.adapter import Adapter

ROWS_PER_THREAD = 2_500  # with fewer, threads wait for each other longer than they work


def fit_on_threads(adapter: Adapter, cores: int, rows: int, fit: Callable[[], Any]) -> Any:
    threads = min(cores, rows // ROWS_PER_THREAD)
    settings = adapter.on_threads(threads) if threads > 1 and adapter.is_library_class else None
    if settings is None:
        return fit()

    def spread() -> Any:
        with threadpool_limits(threads, "openmp"), adapter.assigned(settings):
            return fit()

    # A forked worker's own thread may hold OpenMP's record of threads that only its parent had.
    with ThreadPoolExecutor(1) as fresh:
        return fresh.submit(spread).result()
