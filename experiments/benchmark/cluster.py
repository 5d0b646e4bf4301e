"""What each fit on a Dask cluster costs the driver, and so how many workers it can keep busy.

The cost is the difference between a large and a small study, over the difference in fits. Quick
fits of one split travel together. Slow ones travel alone, as they do when a split has one
candidate. The scheduler's own limit is not measured.
"""

import workloads
from interfaces import calls
from processes import free_port, serving
from trial import FEEDING, Reading

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SHAPES = {  # candidates in a split, splits of the large study, milliseconds of a fit
    "fits sent alone": (1, 600, 1000),
    "fits sent in tens": (10, 200, 50),
}
FEW_SPLITS = 10


def cluster(trial):
    port, worker_port = free_port(), free_port()
    address = f"tcp://127.0.0.1:{port}"
    scheduler = ["-m", "dask", "scheduler", "--port", port, *LOOPBACK]
    worker = ["-m", "dask", "worker", address, "--worker-port", worker_port, *LOOPBACK]
    with (
        serving(scheduler, trial.folder(), port),
        serving([*worker, "--nthreads", "1", "--no-nanny"], trial.folder(), worker_port),
    ):
        for label, (candidates, splits, fit) in SHAPES.items():
            more = max(round(splits * trial.scale), FEW_SPLITS)
            few, many = (
                workloads.ridges(150, count, candidates).write(trial.folder())
                for count in (FEW_SPLITS, FEW_SPLITS + more)
            )
            # The first call pays for the imports.
            _, small, large = calls(trial, "valflow", [few, few, many], BENCHMARK_CLUSTER=address)
            for who, clock in (("driver", "own_cpu"), ("driver and logging", "family_cpu")):
                cost = 1000 * (large[clock] - small[clock]) / (more * candidates)
                yield Reading(f"{label}, {who}", cost, fit, "ms", FEEDING)
