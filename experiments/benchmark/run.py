"""Times valflow against hand-written scripts that give the same numbers.

    python experiments/benchmark/run.py [CASE ...] [--pairs N] [--scale S]

Prints Markdown tables of medians over the pairs. Each ratio is taken within a pair, whose sides run
one after the other. Exits with 1 if valflow's numbers are not the peer's.
"""

import argparse
import signal
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

import interfaces
import studies
import workloads
from agreement import Disagreement
from cluster import cluster
from studies import against_peer
from trial import Trial

GROUPS = {
    "workloads": {
        "digits": against_peer(workloads.digits),
        "regression": against_peer(workloads.regression),
        "mixed": against_peer(workloads.mixed),
        "tiny": against_peer(workloads.tiny),
        "distinct": against_peer(workloads.distinct),
    },
    "interfaces": {
        "help": interfaces.help_text,
        "init": interfaces.init,
        "check": interfaces.check,
        "predict": interfaces.predict,
        "score": interfaces.score,
        "python": interfaces.python,
        "served": interfaces.served,
        "rerun": studies.rerun,
        "server": studies.server,
    },
    "scale": {
        "growth": studies.growth,
        "million": against_peer(workloads.million, watch_memory=True),
        "many-folds": against_peer(partial(workloads.tiny, splits=2000), watch_memory=True),
    },
    "cluster": {"cluster": cluster},
}
CASES = {name: case for group in GROUPS.values() for name, case in group.items()}


def parse_arguments():
    listing = "\n".join(f"{group}: {' '.join(cases)}" for group, cases in GROUPS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=listing, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="a case or a group; default: all")
    parser.add_argument("--pairs", type=int, default=1, help="how often to run each case")
    parser.add_argument("--scale", type=float, default=1, help="multiplies rows and repeats")
    arguments = parser.parse_args()
    names = [name for word in arguments.cases or GROUPS for name in GROUPS.get(word, [word])]
    if unknown := [name for name in names if name not in CASES]:
        parser.error(f"there is no case {unknown[0]!r}. Choose from:\n{listing}")
    if arguments.pairs < 1 or arguments.scale <= 0:
        parser.error("--pairs and --scale must be above 0")
    return list(dict.fromkeys(names)), arguments.pairs, arguments.scale


def readings_of(name, pairs, scale):
    readings = []
    for pair in range(pairs):
        print(f"{name}: pair {pair + 1} of {pairs}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="valflow-benchmark-") as root:
            readings += CASES[name](Trial(Path(root), scale, peer_first=pair % 2 == 1))
    return readings


def print_table(headings, rows):
    title, *columns = headings
    print(f"## {title}\n\n| Case | Measure | {' | '.join(columns)} |\n|---|---|--:|--:|--:|")
    for (name, label, unit), readings in rows.items():
        first = _figure(median(each.first for each in readings))
        second = _figure(median(each.second for each in readings))
        print(f"| {name} | {label} | {first} {unit} | {second} {unit} | {_ratio(readings)} |")
    print()


def _ratio(readings):
    if any(min(each.first, each.second) <= 0 for each in readings):
        return "lost in noise"  # a difference of two timings
    ratios = sorted(each.second / each.first for each in readings)
    spread = f" ({_figure(ratios[0])} to {_figure(ratios[-1])})" * (len(ratios) > 1)
    return _figure(median(ratios)) + spread


def _figure(value):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def main():
    names, pairs, scale = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers are still ended
    tables, status = defaultdict(lambda: defaultdict(list)), 0
    try:
        for name in names:
            try:
                for each in readings_of(name, pairs, scale):
                    tables[each.table][name, each.label, each.unit].append(each)
            except Disagreement as error:
                print(f"{name}: DIFFERENT RESULTS. {error}", file=sys.stderr)
                status = 1
            except RuntimeError as error:
                print(f"{name}: FAILED. {error}", file=sys.stderr)
                status = 1
    finally:  # Ctrl-C loses no finished case
        for headings, rows in tables.items():
            print_table(headings, rows)
    if status == 0:
        print(f"Pairs: {pairs}. Scale: {scale:g}. Every result compared with the peer's is equal.")
    return status


if __name__ == "__main__":
    sys.exit(main())
