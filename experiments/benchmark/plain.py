"""The few lines of pandas, scikit-learn and MLflow that stand in for valflow's other commands.

    python plain.py init DATA | check DATA | predict MODEL_URI DATA OUTPUT | score MODEL_URI DATA

`init` and `check` only describe the file, where valflow's also look for leaks and other faults.
`score` logs three numbers, with no intervals, no report and no look for old rows or drift.
"""

import sys

import pandas as pd


def init(data):
    table = pd.read_csv(data)
    print(table.dtypes, table.nunique(), table.isna().sum(), table["target"].value_counts())


def check(data):
    from sklearn.model_selection import StratifiedKFold, train_test_split

    table = pd.read_csv(data)
    seen, _ = train_test_split(table, stratify=table["target"])
    print(seen.describe(include="all"), seen.duplicated().sum(), seen.corr(numeric_only=True))
    print([len(scored) for _, scored in StratifiedKFold().split(seen, seen["target"])])


def predict(model_uri, data, output):
    import mlflow.sklearn

    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    model = mlflow.sklearn.load_model(model_uri)
    proba = pd.DataFrame(model.predict_proba(pd.read_csv(data)), columns=model.classes_)
    proba.add_prefix("proba_").assign(prediction=proba.idxmax(axis=1)).to_csv(output, index=False)


def score(model_uri, data):
    import mlflow.sklearn
    from sklearn import metrics

    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    table = pd.read_csv(data)
    actual = table.pop("target")
    proba = mlflow.sklearn.load_model(model_uri).predict_proba(table)[:, 1]
    functions = metrics.roc_auc_score, metrics.log_loss, metrics.brier_score_loss
    with mlflow.start_run():
        mlflow.log_metrics({each.__name__: each(actual, proba) for each in functions})


if __name__ == "__main__":
    {"init": init, "check": check, "predict": predict, "score": score}[sys.argv[1]](*sys.argv[2:])
