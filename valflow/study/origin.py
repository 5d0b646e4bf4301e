"""What a stored model's study says of how to score it; or the defaults, where it is gone."""

from typing import Any

from valflow.config.datasets import DatasetSettings, ReadSettings
from valflow.config.environment import expand
from valflow.config.scoring import MetricSettings
from valflow.config.validation import validated
from valflow.data.dataset import Dataset
from valflow.data.labelled_rows import TargetSchema
from valflow.data.positive import positive_by_name
from valflow.data.row_keys import RowKeys
from valflow.errors import InputError
from valflow.metrics.metric import Metric
from valflow.metrics.resolve import default_name, metric_named, resolve_metrics
from valflow.results.study import Finding
from valflow.serving.stored_model import StoredModel
from valflow.tracking.store.stored import StoredStudy

_KEPT = ("group", "time", "weight", "segments", "where", "types", "derive", "baseline")


class Origin:
    """A model's study. `unknown` gathers what cannot be known of it."""

    def __init__(self, model: StoredModel, study: StoredStudy | None) -> None:
        self._model, self.study = model, study
        self.result = study and study.result
        self.unknown: list[str] = []
        self.keys = None
        if study is None:
            self.unknown.append("what its study promised, and its metrics, roles and segments")
        if study and study.has_artifact("rows.parquet"):
            self.keys = RowKeys.from_parquet(study.artifact("rows.parquet"))
        else:
            self.unknown.append("which rows it trained on, so any among these flatter it")
        if model.summaries is None:
            self.unknown.append("whether the features have drifted")

    def settings(self, read: ReadSettings) -> DatasetSettings:
        written, fitted = self.study.dataset_config if self.study else {}, self._model.fitted
        values: dict[str, Any] = {"target": fitted.target, "read": read}
        for key in filter(written.__contains__, _KEPT):
            try:
                values |= expand({key: written[key]}, {})
            except InputError:
                self.unknown.append(f"its `{key}`, for which an environment variable is not set")
        if fitted.inputs.derivation:  # as it was then
            values["derive"] = {"import": fitted.inputs.derivation.function}
        return validated(DatasetSettings, values)

    @property
    def target(self) -> TargetSchema:
        classes = self._model.classes
        if classes is None or len(classes) != 2:
            return TargetSchema(classes, None)
        if self.result:
            return TargetSchema(classes, classes.index(self.result.positive))
        return TargetSchema(classes, int(positive_by_name(list(map(str, classes))) != 0))

    def metrics(self, dataset: Dataset) -> tuple[list[Metric], Metric]:
        """All that can still be computed, and the one to go by."""
        if self.study is None:
            metrics = resolve_metrics(None, dataset)
            return metrics, metric_named(default_name(dataset, False, True), metrics, dataset)
        metrics = []
        for name in self.study.result.directions:
            try:
                settings = validated(MetricSettings, expand(self.study.metric_config(name), {}))
                metrics.append(resolve_metrics([settings], dataset)[0])
            except InputError as error:
                self.unknown.append(f"its metric {name} ({str(error).rstrip('.')})")
        usable = [each for each in metrics if each.sign]
        if not usable:
            usable = [metric_named(default_name(dataset, False, True), [], dataset)]
            metrics += usable
        wanted = self.study.result.metric
        return metrics, next((each for each in usable if each.name == wanted), usable[0])

    @property
    def findings(self) -> list[Finding]:
        if not self.unknown:
            return []
        why = "The store lacks this model's study. " if self.study is None else ""
        message = f"{why}Of this model, valflow cannot know: {'; '.join(self.unknown)}."
        return [Finding(code="not-known", message=message)]
