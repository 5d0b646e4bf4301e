"""What an expert would write by hand: one grid search on all cores, with every fold in MLflow.

    python peer.py FOLDER > scores.json

FOLDER holds data.csv and study.pickle. The pickle stands for the top of such a script: a pipeline,
its grids and two splitters, all scikit-learn's own.
"""

import contextlib
import json
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV

SCORERS = {  # where scikit-learn's name is not valflow's
    "f1": "f1_macro",
    "log_loss": "neg_log_loss",
    "mae": "neg_mean_absolute_error",
    "rmse": "neg_root_mean_squared_error",
}


def run(table, pipeline, grids, metrics, test, validate):
    X, y = table.drop(columns="target"), table["target"].to_numpy()
    scoring = {name: SCORERS.get(name, name) for name in metrics}
    signs = {name: -1 if scorer.startswith("neg_") else 1 for name, scorer in scoring.items()}

    ((seen, unseen),) = splits_of(test, y)
    folds = splits_of(validate, y[seen])
    search = GridSearchCV(
        pipeline, grids, scoring=scoring, refit=metrics[0], cv=folds, n_jobs=-1
    ).set_params(return_train_score=True, error_score="raise")
    best = search.fit(X.iloc[seen], y[seen]).best_estimator_
    tested = check_scoring(best, scoring)(best, X.iloc[unseen], y[unseen])
    model = clone(best).fit(X, y)

    results = search.cv_results_
    scores = {  # each is candidates by folds
        f"{side}_{name}": sign
        * np.column_stack([results[f"split{i}_{part}_{name}"] for i in range(len(folds))])
        for side, part in (("train", "train"), ("val", "test"))
        for name, sign in signs.items()
    }
    tested = {name: signs[name] * float(score) for name, score in tested.items()}
    return {
        "folds": {key: each.tolist() for key, each in scores.items()},
        "chosen": int(search.best_index_),
        "test": tested,
        "model_uri": log(results["params"], scores, tested, model, X.head(50).dropna()),
    }


def splits_of(splitter, y):
    """In the file's order, since a seeded fit depends on the order of its rows."""
    return [tuple(map(np.sort, sides)) for sides in splitter.split(y, y)]


def log(candidates, scores, tested, model, example):
    import mlflow
    from mlflow.entities import Metric, Param

    mlflow.set_tracking_uri(os.environ.get("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db"))
    mlflow.set_experiment("peer")
    client = mlflow.MlflowClient()

    def child_of(parent, params, values):
        """Three calls, the fewest that leave a finished run."""
        run = client.create_run(parent.experiment_id, tags={"mlflow.parentRunId": parent.run_id})
        client.log_batch(
            run.info.run_id,
            metrics=[Metric(key, value, run.info.start_time, 0) for key, value in values.items()],
            params=[Param(key, str(value)) for key, value in params.items()],
        )
        client.set_terminated(run.info.run_id)
        return run.info

    with mlflow.start_run() as study:
        for position, params in enumerate(candidates):
            folds = pd.DataFrame({key: each[position] for key, each in scores.items()})
            candidate = child_of(study.info, params, folds.mean().to_dict())
            for fold, values in folds.to_dict("index").items():
                child_of(candidate, params | {"fold": fold}, values)
        mlflow.log_metrics({f"test_{name}": score for name, score in tested.items()})
        method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
        return mlflow.sklearn.log_model(
            model,
            name="final",
            pyfunc_predict_fn=method,
            signature=mlflow.models.infer_signature(example, getattr(model, method)(example)),
            serialization_format="cloudpickle",
            pip_requirements=["scikit-learn", "pandas"],  # inferring them takes seconds
        ).model_uri


def study_in(folder):
    return pickle.loads((folder / "study.pickle").read_bytes())


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with contextlib.redirect_stdout(sys.stderr):  # MLflow prints a link to each run on a server
        scores = run(pd.read_csv(folder / "data.csv"), **study_in(folder))
    print(json.dumps(scores))
