import pytest
from helpers.reports import grid, make_dataset, run_study
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor


@pytest.fixture
def regression():
    neighbours = grid("knn", KNeighborsRegressor(), "n_neighbors", [1, 7, 50])
    return run_study(make_dataset(), {"line": LinearRegression()} | neighbours, ["rmse", "mae"])


@pytest.fixture
def binary():
    dataset = make_dataset(150, ["no", "yes"], segments=["site"])
    return run_study(
        dataset, {"logistic": LogisticRegression()}, validate={"strategy": "kfold", "folds": 3}
    )
