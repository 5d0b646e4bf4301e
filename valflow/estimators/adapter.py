"""All that valflow asks about an estimator, with safe answers for a class that it does not know."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from valflow.errors import Key
from valflow.estimators.introspection import parameters

Trait = Literal[
    "predicts_likeliest",  # `predict` is the class with the highest probability or score
    "transforms_as_it_fits",  # `fit_transform(X)` is exactly `transform(X)`
    "keeps_dense",  # never gives a sparse matrix for a dense one
    "keeps_levels",  # hands categories on as they came
    "keeps_rows",  # hands each of its parts the very rows that it was given
    "passes_weights_on",  # to the parts that name them, without metadata routing
    "draws_by_weight",  # so its parts need not take weights
    "makes_own_scorer",  # which could not ask for weights
    "picks_columns",  # hands its parts some of its columns
    "takes_codes",  # reads each column as whole numbers that stand for categories
]
_SCORERS_OF_THE_POSITIVE_CLASS = """
    average_precision f1 jaccard neg_negative_likelihood_ratio positive_likelihood_ratio precision
    recall
""".split()
SweepOutputs = Iterator[tuple[int, np.ndarray]]
# Gives what the function returns, computed once under that key for the same training data.
Share = Callable[[Hashable, Callable[[], Any]], Any]
SHARED_BYTES = 500_000_000  # the most that one shared matrix may take, in each worker


class EvalSet(NamedTuple):
    """The rows that early stopping watches, transformed like the training rows."""

    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    patience: int


class Adapter:
    """An estimator, with what valflow knows about its family."""

    package = ""  # the library's import name
    classes: tuple[str, ...] = ()  # how their names start; none, for the rest of the library
    serves_subclasses = False
    modules: ClassVar[Mapping[str, str]] = {}  # how a class's name starts -> its module
    traits: ClassVar[Mapping[Trait, str]] = {}  # -> classes, with or without Classifier, Regressor
    aliases: ClassVar[Mapping[str, str]] = {}  # a parameter's usual name -> its others
    # A kind -> the parameters of that kind. These address columns: "signs", "groups",
    # "categories", "by_position". These address classes: "class_weights", "positive_class".
    # These order candidates: "simpler_low", "simpler_high".
    parameter_kinds: ClassVar[Mapping[str, str]] = {}
    regularising_grid: ClassVar[Mapping[str, list[float]]] = {}  # a grid that cures overfitting
    input_files: tuple[str, ...] = ()  # parameters that name a file which the fit reads
    checks_own_names = False  # so `validate_params` refuses an unknown parameter
    has_reliable_tags = False
    reads_categories = False  # takes a frame's categories without an encoder
    accepts_unseen_levels = True
    missing_category: str | None = None  # stands in for a missing category, where one is refused
    needs_label_codes = False
    takes_eval_set = False
    draws_eval_set = False  # by itself, unless it is given one
    sweep_is_linear = True  # a fit's time grows with the swept value

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.name = estimator, type(estimator).__name__

    @classmethod
    def serves(cls, kind: type) -> bool:
        is_named = not cls.classes or kind.__name__.startswith(cls.classes)
        return is_named and kind.__module__.partition(".")[0] == cls.package

    @property
    def is_library_class(self) -> bool:
        """Whether it is the library's own class. A subclass may do anything."""
        return self.serves(type(self.estimator))

    @property
    def params(self) -> dict[str, Any]:
        return parameters(self.estimator, deep=False)

    def has(self, trait: Trait) -> bool:
        # Bagging and pipelines behave alike in every library that has them.
        if trait == "picks_columns" and "bootstrap_features" in (own := self.params):
            return own["bootstrap_features"] or repr(own.get("max_features", 1.0)) != "1.0"
        if trait == "keeps_rows" and self.name == "Pipeline":
            return True
        names = {self.name, self.name.removesuffix("Classifier").removesuffix("Regressor")}
        return self.is_library_class and not names.isdisjoint(self.traits.get(trait, "").split())

    def spellings(self, name: str) -> list[str]:
        return [name, *self.aliases.get(name, "").split()]

    def value(self, name: str) -> Any:
        """A parameter under any of its names; None if it is not set."""
        own = self.params
        return next((own[each] for each in self.spellings(name) if own.get(each) is not None), None)

    def assign(self, name: str, value: Any) -> None:
        """Sets every spelling that the estimator has, so that none overrides another."""
        own = self.params
        present = [each for each in self.spellings(name) if each in own]
        self.estimator.set_params(**dict.fromkeys(present or [name], value))

    @contextmanager
    def assigned(self, values: Mapping[str, Any]) -> Iterator[None]:
        """`assign` for a while."""
        before = {name: self.value(name) for name in values}
        for name, value in values.items():
            self.assign(name, value)
        yield
        for name, value in before.items():
            self.assign(name, value)

    def simpler_when(self, name: str) -> Literal["low", "high"] | None:
        """For a parameter that means something else here than in other libraries."""
        return None

    def validate_params(self, key: Key) -> None:
        """Merges aliases, and refuses a parameter that the library would ignore."""

    def set_defaults(self) -> None:
        """One thread, no chatter and no stray files."""

    def suit_encoded_columns(self) -> None:
        """Readies it for one-hot columns."""

    def constraint(self, value: list[Any]) -> Any:
        """A sign for each column, or groups of positions, in the form that the library takes."""
        return value

    def wants_label_codes(self, stops_early: bool) -> bool:
        """Whether, as the final estimator, it must be given class positions for labels."""
        return self.needs_label_codes

    def takes_one_for_positive(self) -> bool:
        """Whether it takes the label 1 for the positive class."""
        return self.value("scoring") in _SCORERS_OF_THE_POSITIVE_CLASS

    def makes_new_rows(self) -> bool:
        return hasattr(self.estimator, "fit_resample")

    def routes_metadata(self) -> bool:
        return False

    def declare_categories(self, X: Any) -> None:
        """Tells it which columns are categories, if it must be told."""

    def fit_arguments(self, X: Any, y: np.ndarray, eval_set: EvalSet | None) -> dict[str, Any]:
        """What `fit` takes beside the data and weights. An `eval_set` makes it stop early."""
        return {}

    @property
    def has_builtin_stopping(self) -> bool:
        """Whether `early_stopping` must be set as `n_iter_no_change` and `validation_fraction`."""
        is_boosting = "Boosting" in self.name and not self.takes_eval_set
        return is_boosting and "n_iter_no_change" in self.params

    def stops_by_itself(self) -> bool:
        """Whether it has been told to keep some of its training rows back for early stopping."""
        return False

    def own_eval_set(self, rows: int) -> tuple[int, float] | None:
        """The patience and the share of `rows`, if it would draw an eval set that can be given."""
        return None

    def rounds(self) -> int:
        """The boosting rounds that early stopping kept."""
        raise NotImplementedError

    def fix_rounds(self, stopped: Any) -> None:
        """Sets it, unfitted, to grow what the estimator `stopped` kept, with no rows to watch."""
        raise NotImplementedError

    def swept_parameter(self) -> str | None:
        """One whose smaller values a fit at the largest answers exactly as separate fits would."""
        return None

    def sweep(self, X: Any, values: list[int], train_X: Any, train_y: np.ndarray) -> SweepOutputs:
        """Predictions or probabilities for each of the ascending values of that parameter."""
        raise NotImplementedError

    def importances_at(self, value: int) -> np.ndarray | None:
        return None

    def on_threads(self, threads: int) -> dict[str, Any] | None:
        """The parameters for a fit on so many. None if its result might depend on their number."""
        return None

    def solved(self, X: Any, y: np.ndarray, weights: np.ndarray | None, share: Share) -> Any:
        """A stand-in that predicts as the fitted estimator would, if shared work gives one."""
        return None

    def quicker(self, X: Any) -> dict[str, Any]:
        """Parameters that take a fit on `X` to the same model sooner."""
        return {}

    def kernel_step(self) -> Any:
        """A step that turns rows into the kernel matrix, if the estimator can be fitted on that."""
        return None

    def fit_step(self, X: Any, y: np.ndarray, share: Share) -> tuple[Any, Any] | None:
        """The fitted step, if one fit serves every size; and its output, unless `transform`'s."""
        return None

    def training_output(self, X: Any, share: Share) -> np.ndarray | None:
        """`output_of` the rows `X` that it was just fitted on, if the fit has left that behind."""
        return None


def output_of(fitted: Any, X: Any, **arguments: Any) -> np.ndarray:
    """A classifier's probabilities, or a regressor's predictions."""
    return (fitted.predict_proba if is_classifier(fitted) else fitted.predict)(X, **arguments)


def take(X: Any, positions: np.ndarray) -> Any:
    """Some rows of a frame, an array or a sparse matrix."""
    if X is None:
        return None
    if hasattr(X, "iloc"):
        return X.iloc[positions]
    return X.tocsr()[positions] if hasattr(X, "tocsr") else X[positions]
