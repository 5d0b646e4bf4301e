"""Logs studies to MLflow. The work is done in another process, so it overlaps the fitting."""

from __future__ import annotations

import heapq
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from valflow.support.secrets import redact
from valflow.tracking.keys import param_key
from valflow.tracking.messages import (
    FoldEvent,
    FoldKind,
    StoreCommands,
    StudyCommands,
    StudyStart,
    WriterSettings,
    now,
)
from valflow.tracking.redaction import Redactor
from valflow.tracking.store.location import resolve_uri, sqlite_file
from valflow.tracking.writer_client import WriterClient

if TYPE_CHECKING:
    from valflow.results.candidate import Candidate
    from valflow.results.folds import FoldResult, Learned, Split
    from valflow.results.study import Promotion, RunIds, StudyResult
    from valflow.serving.folder import ModelPackage
    from valflow.tracking.messages import Holder, Look, Looks
FEATURES_PER_FOLD = 100  # the largest coefficients or importances; result.json has the rest


class Tracker:
    """A run's way into MLflow. Made early, it opens the store while the caller goes on."""

    def __init__(
        self,
        uri: str | None,
        experiment: str,
        *,
        shown_uri: str | None = None,
        fold_runs: bool = True,
        resume: bool = False,
        secrets: Mapping[str, str] | None = None,
    ) -> None:
        resolved = resolve_uri(uri)
        self._redactor = Redactor(secrets or {})
        self.uri = redact(resolved if shown_uri in (None, uri) else str(shown_uri))
        self.resolved_uri = resolved
        self._is_local = sqlite_file(resolved) is not None
        self._fold_runs, self._resume = fold_runs, resume
        self._studies = 0
        settings = WriterSettings(
            0, resolved, experiment, fold_runs, resume, Path.cwd(), dict(os.environ), os.getpid()
        )
        self._writer = WriterClient(settings, self.uri, secrets or {})

    def __enter__(self) -> Tracker:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, KeyboardInterrupt):
            self._writer.interrupt()
        else:
            self._writer.close(self._redactor.text(error) if error else None)

    def ensure_reachable(self) -> None:
        """Waits until a server or a database has answered. A local file is not waited for."""
        if self._is_local:
            self._writer.check()
        else:
            self._writer.call(None, StoreCommands.ping)

    def raise_if_failed(self) -> None:
        self._writer.check()

    def start_study(self, start: StudyStart) -> TrackedStudy:
        hide = self._redactor.text
        start = replace(
            start,
            dataset=hide(start.dataset),
            source=hide(start.source),
            protocol=hide(start.protocol),
            config_yaml=redact(start.config_yaml),  # its ${NAME}s were never expanded
            params={key: hide(value) for key, value in start.params.items() if value is not None},
            folder=start.folder.resolve(),
        )
        self._studies += 1
        self._writer.start_sending()
        # To resume may be to wait for another process, whose folds are then in the cache.
        # And what another machine will refuse is to be known before any fit.
        is_afar = not self._is_local or "MLFLOW_REGISTRY_URI" in os.environ
        send = self._writer.call if self._resume or is_afar else self._writer.post
        send(None, StoreCommands.start, self._studies, start, now())
        return TrackedStudy(self._writer, self._studies, self._redactor, self._fold_runs)


class TrackedStudy:
    """One study's commands to the writing process."""

    def __init__(
        self, writer: WriterClient, number: int, redactor: Redactor, fold_runs: bool
    ) -> None:
        self._writer, self._redactor, self._fold_runs = writer, redactor, fold_runs
        self._study = number
        self._candidates: dict[Candidate, dict[str, str]] = {}

    def fold(
        self,
        candidate: Candidate,
        index: int,
        split: Split,
        result: FoldResult,
        kind: FoldKind = "fold",
        test_split: int | None = None,
    ) -> None:
        if not self._fold_runs:
            return
        scored = "test" if kind == "test_fold" else "val"
        metrics, undefined = {}, []
        for side, scores in ((scored, result.held_out), ("train", result.train)):
            for name, score in scores.items():
                if reason := getattr(score, "reason", None):
                    undefined.append(f"{side}_{name}: {reason}")
                else:
                    metrics[f"{side}_{name}"] = float(score)  # type: ignore[arg-type]
        metrics |= {
            "train_rows": float(split.train_size),
            f"{scored}_rows": float(len(split.scored)),
        }
        metrics["seconds"] = float(result.seconds)
        end = now()
        params = self._params_of(candidate)
        event = FoldEvent(
            params["candidate"],
            params,
            kind,
            int(index),
            test_split,
            self._redactor.text(split.name),
            split.repeat,
            metrics | _learned(result.learned),
            self._redactor.text("\n".join(undefined)) if undefined else "",
            end if result.reused else end - int(result.seconds * 1000),
            end,
        )
        self._writer.add(self._study, StudyCommands.fold, event)

    def looks(self, look: Look) -> list[Looks]:
        """Records this look, and returns all in the store that may be at the same rows."""
        return self._writer.call(self._study, StudyCommands.looks, look)

    def run_ids(self, candidates: list[Candidate]) -> RunIds:
        """Opens the runs that are not open yet."""
        params = [self._params_of(each) for each in candidates]
        return self._writer.call(self._study, StudyCommands.run_ids, params)

    def summarise(self, result: StudyResult) -> None:
        self._writer.post(self._study, StudyCommands.summarise, self._redactor.result(result))

    def artifacts(self, files: Mapping[str, bytes]) -> None:
        hidden = {name: self._redactor.file(name, content) for name, content in files.items()}
        self._writer.post(self._study, StudyCommands.artifacts, hidden)

    def model(self, package: ModelPackage, result: StudyResult) -> str:
        """The model's URI. Its files are stored by the time `register` or `finish` returns."""
        hidden = self._redactor.result(result)
        model_uri = self._writer.call(self._study, StudyCommands.reserve_model, hidden)
        self._writer.post(self._study, StudyCommands.store_model, package)
        return model_uri

    def register(self, name: str) -> int:
        """The model's version."""
        return self._writer.call(self._study, StudyCommands.register, name)

    def holder(self, name: str, alias: str, folder: Path) -> Holder | None:
        return self._writer.call(self._study, StudyCommands.holder, name, alias, folder)

    def settle(self, name: str, promotion: Promotion) -> bool:
        """Records the decision and acts on it, unless the alias has changed hands meanwhile."""
        hidden = promotion.model_copy(update={"sentence": self._redactor.text(promotion.sentence)})
        return self._writer.call(self._study, StudyCommands.settle, name, hidden)

    def finish(self, result: StudyResult) -> None:
        """Returns once everything is stored."""
        self._writer.call(self._study, StudyCommands.finish, self._redactor.result(result))
        self._writer.stop_sending()

    def _params_of(self, candidate: Candidate) -> dict[str, str]:
        if candidate not in self._candidates:
            settings = candidate.fixed | candidate.params
            params = {param_key(name): value for name, value in settings.items()}
            params |= {"candidate": candidate.name, "model": candidate.model}
            params["estimator"] = candidate.estimator
            self._candidates[candidate] = {k: self._redactor.text(v) for k, v in params.items()}
        return self._candidates[candidate]


def _learned(learned: Learned) -> dict[str, float]:
    features = list(learned.features.items())
    if len(features) > FEATURES_PER_FOLD:
        features = heapq.nlargest(FEATURES_PER_FOLD, features, lambda each: math.fabs(each[1]))
    prefix = "coef" if learned.kind == "coefficients" else "importance"
    others = {"intercept": learned.intercept, "threshold": learned.threshold}
    others["rounds"] = learned.rounds
    values = {f"{prefix}_{name}": value for name, value in features} | others
    return {key: float(value) for key, value in values.items() if value is not None}
