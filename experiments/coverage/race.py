"""What `select.race` saves, and how often it changes the choice.

    python experiments/coverage/race.py [--seeds 5] [--repeats 1]

Each study runs in full, then with racing. The second run finds its fits in the cache.
"""

import argparse
import contextlib
import tempfile

import numpy as np

import valflow


def log_range(low, high, count):
    return {"from": low, "to": high, "num": count, "log": True}


GRIDS = {  # dataset, estimator, metric, grid
    "SVC, breast cancer, AUC": (
        *("breast_cancer", "SVC", "roc_auc"),
        {"C": log_range(0.01, 1000, 10), "gamma": log_range(1e-5, 1, 10)},
    ),
    "k-NN, breast cancer, accuracy": (
        *("breast_cancer", "KNeighborsClassifier", "accuracy"),
        {"n_neighbors": list(range(1, 100, 2)), "weights": ["uniform", "distance"]},
    ),
    "Tree, diabetes, RMSE": (
        *("diabetes", "DecisionTreeRegressor", "rmse"),
        {"max_depth": {"from": 1, "to": 10}, "min_samples_leaf": list(range(1, 50, 5))},
    ),
    "Elastic net, diabetes, RMSE": (
        *("diabetes", "ElasticNet", "rmse"),
        {"alpha": log_range(0.01, 100, 20), "l1_ratio": [0.1, 0.3, 0.5, 0.7, 0.9]},
    ),
}


def run(grid, repeats, seed, race):
    dataset, estimator, metric, values = grid
    config = {
        "name": "race",
        "seed": seed,
        "datasets": {dataset: {"path": f"sklearn:{dataset}", "target": "target"}},
        "split": {"validate": {"strategy": "kfold", "folds": 10, "repeats": repeats}},
        "models": {"m": {"estimator": estimator, "grid": values}},
        "metrics": [metric],
        "select": {"race": race},
        "refit": "none",
        "tracking": {"fold_runs": False},
    }
    return valflow.run(config, progress=False).studies[0].result


def trial(grid, repeats, seed):
    """The factor saved, whether the choice changed, and the share of the score that this cost."""
    full, raced = (run(grid, repeats, seed, race) for race in (False, True))
    fits = [each.fits.done + each.fits.reused for each in (full, raced)]
    means = {each.name: each.val[full.metric].mean for each in full.candidates}
    return (
        fits[0] / fits[1],
        raced.chosen != full.chosen,
        abs(means[raced.chosen] / means[full.chosen] - 1),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=1, help="of the 10 folds")
    arguments = parser.parse_args()
    print("| Grid of 100 | Fewer fits | Choice changed | Mean loss | Worst loss |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, grid in GRIDS.items():
            trials = [trial(grid, arguments.repeats, seed) for seed in range(arguments.seeds)]
            saved, changed, lost = np.transpose(trials)
            changes = f"{changed.sum():.0f} of {len(changed)}"
            losses = f"{lost.mean():.2%} | {lost.max():.2%}"
            print(f"| {name} | {saved.mean():.1f}x | {changes} | {losses} |", flush=True)
