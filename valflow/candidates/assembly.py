"""Puts preprocessing, steps, an estimator and a model's options together into a spec."""

import pickle
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.multioutput import MultiOutputRegressor

from valflow.candidates import class_params, options, preprocessing
from valflow.candidates.building import picks_columns
from valflow.candidates.by_column import Preprocessed, address_by_name, names_by_column
from valflow.candidates.caveats import caveats
from valflow.candidates.defaults import with_defaults, with_role_aware_encoders
from valflow.candidates.listed_levels import match_listed_levels
from valflow.config.models import ModelSettings, PreprocessSettings
from valflow.data.dataset import Dataset
from valflow.errors import InputError, Key, nearest
from valflow.estimators import adapter_for
from valflow.estimators.adapter import Adapter
from valflow.estimators.introspection import given_the_same_columns, has_tag, parts_of
from valflow.fitting.input_files import files_named
from valflow.fitting.positions import addresses_by_name
from valflow.metrics.metric import Metric
from valflow.results.candidate import PipelineSpec, Sweep
from valflow.results.folds import SplitPlan
from valflow.results.study import Finding
from valflow.runtime.cells import matches
from valflow.runtime.transformers import BoosterFrame
from valflow.support.digests import digest
from valflow.support.pickled import Pickled, pickled


class Assembler:
    """Makes the pipeline specs of one study."""

    def __init__(
        self,
        dataset: Dataset,
        plan: SplitPlan,
        metrics: list[Metric],
        preprocess: PreprocessSettings | None,
        seed: int,
    ) -> None:
        self.dataset, self.plan, self.metrics = dataset, plan, metrics
        self.shared_preprocess, self.seed = preprocess, seed
        self._preprocessors: dict[str, list[Pickled]] = {}

    def spec(
        self,
        name: str,
        model: ModelSettings,
        steps: list[Any],
        estimator: Any,
        is_pipeline: bool,
        varied_at: dict[str, Key],
    ) -> tuple[PipelineSpec, tuple[Finding, ...]]:
        """`varied_at` gives the config key of each option that comes from a grid."""
        dataset = self.dataset

        def key_of(option: str) -> Key:
            return varied_at.get(option, ("models", name, option))

        own_key = ("models", name)
        for part in (part for whole in (*steps, estimator) for part in parts_of(whole)):
            adapter_for(part).validate_params(own_key)
        class_params.match_class_weights(estimator, dataset, own_key)
        model = options.with_early_stopping(model, estimator)
        options.check_options(model, steps, estimator, dataset, key_of)
        features = self._features(model, key_of("features"))
        stopping = model.early_stopping
        if stopping and adapter_for(estimator).has_builtin_stopping:
            estimator.set_params(
                n_iter_no_change=stopping.rounds, validation_fraction=stopping.size
            )
            stopping = None
        settings, key = model.preprocess, key_of("preprocess")
        if settings is None and not is_pipeline:
            settings, key = (
                self.shared_preprocess or PreprocessSettings(mode="auto"),
                ("preprocess",),
            )
        settings = settings and self._with_columns_found(settings, key)
        mode = settings.mode if settings else "none"
        is_automatic, has_steps = mode == "auto", bool(settings and settings.has_steps)
        is_numeric = all(dataset.types[each] == "numeric" for each in features)
        if mode == "none":
            match_listed_levels([*steps, estimator], features, dataset, own_key)
        if is_automatic and not is_numeric:
            for part in parts_of(estimator):
                adapter_for(part).suit_encoded_columns()
        *steps, estimator = (self._settled(part) for part in (*steps, estimator))
        findings = caveats(name, steps, estimator, dataset, self.plan)
        boosters = _category_readers(estimator)
        first = self._preprocessing(settings, key, features, [*steps, estimator], is_pipeline)
        order = preprocessing.block_order(dataset, features, settings)
        given = Preprocessed("steps" if has_steps else mode, features, order, is_numeric, not steps)
        address_by_name(steps, estimator, given, dataset, own_key)
        for part in (*steps, estimator):
            if not addresses_by_name(part):
                options.refuse_invalid_values(part, own_key, model)
        files = files_named(
            [*steps, estimator, *(each.load() for each in first if has_steps)], own_key
        )
        if boosters and (steps or not is_automatic):
            missing_category = next(
                (each.missing_category for each in boosters if each.missing_category), None
            )
            steps = [*steps, BoosterFrame(missing_category)]
        if dataset.y.ndim > 1 and not has_tag(estimator, "target_tags", "multi_output"):
            estimator = MultiOutputRegressor(estimator)

        reverses = class_params.needs_reversed_labels(estimator, dataset)
        needs_codes = reverses or class_params.needs_label_codes(estimator, bool(stopping))
        translated = class_params.names_about_labels(dataset, needs_codes)
        translated += names_by_column(given)
        options.refuse_in_inner_searches(estimator, translated, own_key)
        spec = PipelineSpec(
            features=tuple(features),
            steps=(*first, *(_pickled(step, key_of("steps")) for step in steps)),
            estimator=_pickled(estimator, key_of("estimator")),
            seed=self.seed,
            takes_label_codes=dataset.task == "classification" and needs_codes,
            reverses_labels=reverses,
            target_transform=model.target_transform,
            early_stopping=(stopping.rounds, stopping.size) if stopping else None,
            calibrate=model.calibrate,
            threshold=options.threshold_of(model, self.metrics, dataset, key_of("threshold")),
            files=files,
        )
        return _with_sharing(spec, estimator), findings

    def _features(self, model: ModelSettings, key: Key) -> list[str]:
        if model.features is None:
            return self.dataset.features
        return list(dict.fromkeys(self._column(name, key) for name in model.features))

    def _column(self, name: str, key: Key) -> str:
        found = matches(name, self.dataset.types)
        if name not in self.dataset.types and len(found) != 1:
            hint = nearest(name, self.dataset.types)
            raise InputError(f"{name!r} is not among the features. {hint}", *key)
        return self.dataset.column_named(name)

    def _with_columns_found(self, settings: PreprocessSettings, key: Key) -> PreprocessSettings:
        if not settings.columns:
            return settings
        columns = {self._column(n, (*key, "columns", n)): s for n, s in settings.columns.items()}
        return settings.model_copy(update={"columns": columns})

    def _settled(self, part: Any) -> Any:
        return with_defaults(with_role_aware_encoders(part, self.dataset), self.dataset, self.seed)

    def _preprocessing(
        self,
        settings: PreprocessSettings | None,
        key: Key,
        features: list[str],
        following: list[Any],
        is_pipeline: bool,
    ) -> list[Pickled]:
        keep_unseen = all(each.accepts_unseen_levels for each in _category_readers(following[-1]))
        has_text = any(self.dataset.types[name] == "text" for name in features)
        sparse = has_text and len(following) == 1 and has_tag(following[0], "input_tags", "sparse")
        sparse = (
            sparse and not adapter_for(following[-1]).takes_eval_set
        )  # XGBoost would read a zero as missing
        mode = settings.mode if settings else "none"
        given = pickled(settings).key if settings and settings.has_steps else mode
        dense = mode == "steps" and _refuses_sparse(following[0])
        has_own_steps = is_pipeline and (len(following) > 1 or picks_columns(following[0]))
        takes = preprocessing.taken_by(following) if mode == "auto" else "any"
        keep_unseen = keep_unseen or mode == "auto"
        memo = digest(given, features, sparse, dense, has_own_steps, keep_unseen, takes)
        if memo not in self._preprocessors:
            own = []
            if settings and mode != "none":
                own = preprocessing.own_blocks(self.dataset, features, settings, key)
            if mode == "auto":
                rows = self.plan.validation[0].pool
                made = preprocessing.automatic(self.dataset, features, rows, sparse, takes, own)
                made[:0] = preprocessing.fold_levels(self.dataset, features, True) if own else []
            else:
                made = preprocessing.fold_levels(self.dataset, features, keep_unseen)
            if mode == "steps":
                made.append(preprocessing.explicit(self.dataset, features, own, dense))
            if own:
                match_listed_levels(made, features, self.dataset, key)
            elif mode == "none" and has_own_steps:
                made += preprocessing.for_own_pipeline(self.dataset, features)
            made = [self._settled(step) for step in made]
            for step in made:
                options.refuse_invalid_values(step, key)
            self._preprocessors[memo] = [_pickled(step, key) for step in made]
        return self._preprocessors[memo]


def _pickled(part: Any, key: Key) -> Pickled:
    try:
        return pickled(part)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"{type(part).__name__} cannot be sent to a worker or saved: {error}.", *key
        ) from None


def _with_sharing(spec: PipelineSpec, estimator: Any) -> PipelineSpec:
    adapter = adapter_for(estimator)
    if not adapter.is_library_class:
        return spec
    if kernel := adapter.kernel_step():
        return replace(spec, kernel=pickled(kernel).key)
    parameter = adapter.swept_parameter()
    if parameter is None or spec.early_stopping or spec.calibrate or spec.threshold is not None:
        return spec
    value = adapter.params[parameter]
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < 1:
        return spec
    estimator.set_params(**{parameter: 1})
    key = digest(spec.step_keys[-1], pickled(estimator).key, spec.files)
    return replace(spec, sweep=Sweep(key, int(value), int(value) if adapter.sweep_is_linear else 1))


def _category_readers(estimator: Any) -> list[Adapter]:
    """Those that read categories, be they the estimator itself or members of its ensemble."""
    found = map(adapter_for, given_the_same_columns(estimator))
    return [each for each in found if each.reads_categories]


def _refuses_sparse(part: Any) -> bool:
    adapter = adapter_for(part)
    return (
        adapter.is_library_class
        and adapter.has_reliable_tags
        and not has_tag(part, "input_tags", "sparse")
    )
