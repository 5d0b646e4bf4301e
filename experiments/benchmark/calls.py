"""Times studies that are called one after another in one process, as in a notebook.

python calls.py valflow|peer FOLDER... > calls.json
"""

import json
import os
import sys
import time
from pathlib import Path

import pandas as pd
import psutil


def call_valflow(folder, table):
    import valflow

    cluster = {"execution.cluster": os.environ.get("BENCHMARK_CLUSTER")}
    done = valflow.run(folder / "study.yaml", {"data": table}, overrides=cluster, fresh=True)
    return lambda: json.loads(done.to_json())


def call_peer(folder, table):
    import peer

    done = peer.run(table, **peer.study_in(folder))
    return lambda: done


def clocks():
    driver = psutil.Process()
    family = [driver, *driver.children(recursive=True)]
    return {
        "seconds": time.perf_counter(),
        "own_cpu": time.process_time(),
        "family_cpu": sum(sum(each.cpu_times()[:4]) for each in family),  # ended children too
    }


def main(side, *folders):
    call, calls = {"valflow": call_valflow, "peer": call_peer}[side], []
    for folder in map(Path, folders):
        table = pd.read_csv(folder / "data.csv")
        before = clocks()
        result = call(folder, table)
        spent = {name: after - before[name] for name, after in clocks().items()}
        calls.append(spent | {"result": result()})
    print(json.dumps(calls))


if __name__ == "__main__":
    main(*sys.argv[1:])
