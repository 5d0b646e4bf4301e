"""The studies that are timed. `scale` multiplies their rows and repeats."""

import numpy as np
import samples
from sklearn.datasets import load_digits, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    BaggingRegressor,
    ExtraTreesClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from workload import Workload

SCALED = {"numeric": [StandardScaler()]}
ENCODED = {
    "numeric": [SimpleImputer(), StandardScaler()],
    "categorical": [OneHotEncoder(handle_unknown="ignore", sparse_output=False)],
}


def rows(count, scale):
    return max(round(count * scale), 150)


def kfold(folds, repeats=1, scale=1):
    return {"strategy": "kfold", "folds": folds, "repeats": max(round(repeats * scale), 1)}


def holdouts(repeats, scale=1):
    return {"strategy": "holdout", "size": 0.3, "repeats": max(round(repeats * scale), 2)}


def digits(scale):
    """Ten classes; kernels, which share no fit, and trees, whose counts are out of order."""
    models = [
        (SVC(), {"C": [10, 1, 100], "gamma": [0.02, 0.1, 0.3]}),
        (ExtraTreesClassifier(), {"n_estimators": [200, 50, 100], "max_features": [8, 20]}),
    ]
    table = samples.bundled(load_digits, rows(1797, scale))
    return Workload(table, models, ["f1", "accuracy"], kfold(6), {"numeric": [MinMaxScaler()]})


def regression(scale):
    """Boosting, bagging and a penalised line, in repeated k-fold."""
    boosting = GradientBoostingRegressor(subsample=0.8)
    models = [
        (ElasticNet(), {"alpha": [1, 0.1, 0.01], "l1_ratio": [0.2, 0.8]}),
        (BaggingRegressor(), {"n_estimators": [30, 10], "max_samples": [0.5, 1.0]}),
        (boosting, {"n_estimators": [80, 160], "max_depth": [2, 4], "learning_rate": [0.05, 0.2]}),
    ]
    table = samples.curved(rows(1200, scale), 10)
    return Workload(table, models, ["rmse", "mae", "r2"], kfold(4, 3, scale), SCALED)


def mixed(scale):
    """Numbers and categories with gaps, under a tuning grid."""
    boosting = {"max_iter": [40, 120], "learning_rate": [0.05, 0.15], "max_leaf_nodes": [8, 24]}
    models = [
        (LogisticRegression(), {"C": [0.01, 0.1, 1], "class_weight": [None, "balanced"]}),
        (RandomForestClassifier(n_estimators=60), {"min_samples_leaf": [3, 10, 30]}),
        (HistGradientBoostingClassifier(), boosting),
    ]
    metrics = ["roc_auc", "average_precision", "log_loss", "accuracy"]
    return Workload(samples.mixed(rows(10_000, scale)), models, metrics, kfold(5), ENCODED)


def tiny(scale, splits=80):
    """Many fits of about a millisecond, so the time is all overhead."""
    models = [
        (GaussianNB(), {"var_smoothing": [1e-9, 0.1, 1]}),
        (LinearDiscriminantAnalysis(solver="lsqr"), {"shrinkage": [0.1, 0.5, 0.9]}),
        (DecisionTreeClassifier(), {"max_depth": [1, 2, 3, 5]}),
    ]
    metrics = ["accuracy", "balanced_accuracy"]
    table = samples.bundled(load_wine, 178)
    return Workload(table, models, metrics, holdouts(splits, scale), SCALED)


def distinct(scale):
    """Nothing to share: no preprocessing, one metric, and slow fits that all differ."""
    models = [
        (SVR(), {"C": [1, 10, 100]}),
        (MLPRegressor(max_iter=150), {"learning_rate_init": [0.003, 0.01], "alpha": [0.001, 1]}),
    ]
    return Workload(samples.curved(rows(5000, scale), 12), models, ["rmse"], kfold(4))


def everyday(count):
    """A first, quick study of mixed columns."""
    models = [(LogisticRegression(), {"C": [0.01, 0.1, 1]})]
    return Workload(samples.mixed(count), models, ["roc_auc", "accuracy"], kfold(5), ENCODED)


def million(scale):
    """A million rows by 30 columns."""
    models = [
        (LogisticRegression(), {"C": [0.001, 1]}),
        (HistGradientBoostingClassifier(max_iter=30), {"max_leaf_nodes": [15, 31]}),
    ]
    table = samples.signals(rows(1_000_000, scale), 30)
    return Workload(table, models, ["roc_auc", "log_loss"], kfold(3), SCALED)


def ridges(count, splits, candidates):
    """Work that is proportional to each of its three sizes."""
    models = [(Ridge(), {"alpha": np.geomspace(0.1, 1000, candidates).tolist()})]
    return Workload(samples.curved(count, 20), models, ["rmse", "r2"], holdouts(splits), SCALED)
