"""scikit-learn's estimators and transformers, and valflow's own, which follow its conventions."""

from typing import ClassVar

from valflow.errors import Key
from valflow.estimators.adapter import Adapter
from valflow.estimators.introspection import defaults

_SCALERS = "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler"
# Within a class, one-hot columns are collinear or constant, so its variances need a floor.
_FOR_ENCODED_COLUMNS: dict[str, dict[str, object]] = {
    "QuadraticDiscriminantAnalysis": {"solver": "eigen", "shrinkage": 0.2, "tol": 0.0},
    "GaussianNB": {"var_smoothing": 0.1},
}


class ScikitLearn(Adapter):
    """Any class of scikit-learn's that has no narrower adapter."""

    package = "sklearn"
    has_reliable_tags = True
    traits: ClassVar = {
        "predicts_likeliest": "RandomForest ExtraTrees DecisionTree Bagging GradientBoosting "
        "KNeighbors LogisticRegression MLP CalibratedClassifierCV GaussianNB "
        "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
        "transforms_as_it_fits": f"{_SCALERS} ColumnTransformer Pipeline SimpleImputer SelectKBest "
        "OneHotEncoder OrdinalEncoder PolynomialFeatures SplineTransformer VarianceThreshold",
        "keeps_dense": f"{_SCALERS} Pipeline PowerTransformer QuantileTransformer SimpleImputer "
        "KNNImputer OrdinalEncoder TargetEncoder PolynomialFeatures PCA",
        "keeps_rows": "ColumnTransformer FeatureUnion TransformedTarget Voting "
        "MultiOutputRegressor OneVsRest SelectFromModel RFE",
        "passes_weights_on": "AdaBoost CalibratedClassifierCV GridSearchCV MultiOutput "
        "RandomizedSearchCV RANSAC Stacking TransformedTarget Voting",
        "draws_by_weight": "Bagging",
        "makes_own_scorer": "RFECV LogisticRegressionCV",
        "picks_columns": "RFE RFECV",
        "takes_codes": "CategoricalNB",
    }
    parameter_kinds: ClassVar = {
        "signs": "monotonic_cst",
        "groups": "interaction_cst",
        "categories": "categorical_features",
        "class_weights": "class_weight",
        "positive_class": "monotonic_cst",
        "simpler_low": "C degree gamma hidden_layer_sizes k learning_rate max_bins max_depth "
        "max_features max_iter max_leaf_nodes n_bins n_clusters n_components n_estimators "
        "n_features_to_select n_knots n_nonzero_coefs percentile",
        "simpler_high": "alpha ccp_alpha epsilon l1_ratio l2_regularization min_impurity_decrease "
        "min_samples_leaf min_samples_split min_weight_fraction_leaf n_neighbors radius reg_param "
        "shrink_threshold shrinkage smooth var_smoothing",
    }

    def validate_params(self, key: Key) -> None:
        # Until its default is spelt out, an unfitted stack denies that it gives probabilities.
        if self.name == "StackingClassifier" and self.estimator.final_estimator is None:
            from sklearn.linear_model import LogisticRegression

            self.assign("final_estimator", LogisticRegression())

    def suit_encoded_columns(self) -> None:
        if settings := _FOR_ENCODED_COLUMNS.get(self.name):
            usual, own = defaults(type(self.estimator)), self.params
            if all(own[name] == usual[name] for name in own.keys() - {"priors"}):
                self.estimator.set_params(**settings)

    def takes_one_for_positive(self) -> bool:
        if self.name == "FixedThresholdClassifier":
            return self.value("pos_label") is None
        return super().takes_one_for_positive()

    def routes_metadata(self) -> bool:
        return True


class Network(ScikitLearn):
    """Multi-layer perceptrons."""

    classes = ("MLP",)
    regularising_grid: ClassVar = {"alpha": [1, 10, 100, 1000]}


class PenalisedByC(ScikitLearn):
    """Linear classifiers and support vector machines, whose penalty falls with `C`."""

    classes: tuple[str, ...] = ("LogisticRegression", "LinearSV")
    regularising_grid: ClassVar = {"C": [0.001, 0.01, 0.1]}


class OwnTransformer(Adapter):
    """One of valflow's own transformers."""

    package = "valflow"
    traits: ClassVar = {
        "transforms_as_it_fits": "Numbers NonNegative Codes OneHot DateParts Words Levels Retyped "
        "BoosterFrame KernelMatrix",
        "keeps_levels": "Levels Retyped",
        "keeps_rows": "Densified",
    }
