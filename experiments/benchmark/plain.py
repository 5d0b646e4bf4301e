"""The few lines of pandas, scikit-learn and MLflow that stand in for valflow's other commands.

    python plain.py init DATA | check DATA | predict MODEL_URI DATA OUTPUT

`init` and `check` only describe the file, where valflow's also look for leaks and other faults.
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


if __name__ == "__main__":
    {"init": init, "check": check, "predict": predict}[sys.argv[1]](*sys.argv[2:])
