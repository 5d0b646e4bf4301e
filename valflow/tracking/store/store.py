"""Opens a tracking store, and finds or creates its experiments."""

import math
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Experiment, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from valflow.errors import ValflowError
from valflow.tracking.internals.relocate import HOME_TAG, home_of, relocate
from valflow.tracking.store.failures import is_outage
from valflow.tracking.store.location import (
    ARTIFACTS_FOLDER,
    BUSY_SECONDS,
    is_database,
    seconds_in,
    sqlite_file,
)

FIRST_ANSWER_SECONDS = 5
START_VARIABLE = "VALFLOW_STORE_START"
EXPERIMENTS_PER_SEARCH = 100  # Databricks takes no more
LONGEST_LOCATION = 157  # a run's folder within it must fit a column of 200 characters


class Store:
    """An MLflow tracking store."""

    def __init__(self, uri: str) -> None:
        self.uri = uri
        self.file = sqlite_file(uri)

    @cached_property
    def engine(self) -> Any:
        """SQLAlchemy's way in, for a database that is opened directly."""
        from valflow.tracking.internals.sql_store import engine_for

        wait = f"?timeout={BUSY_SECONDS}" if self.file and "?" not in self.uri else ""
        return engine_for(self.uri + wait)

    def prepare(self) -> None:
        """Does the slow part of opening, and fails if the store is down. Nothing is written."""
        os.environ["MLFLOW_TRACKING_URI"] = self.uri  # the registry looks logged models up there
        os.environ.setdefault(
            "PGCONNECT_TIMEOUT", f"{seconds_in(START_VARIABLE, FIRST_ANSWER_SECONDS):.0f}"
        )
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "60")
        if not self.exists() and self.file:
            from valflow.tracking.internals.sql_store import new_sqlite_store

            new_sqlite_store()

    def exists(self) -> bool:
        if not is_database(self.uri):
            self._wait_for_an_answer()
            return True
        from valflow.tracking.internals import sql_store

        if self.file and sql_store.is_empty_sqlite(self.file):
            return False
        with self.engine.connect() as connection:
            return sql_store.holds_a_store(connection)

    @cached_property
    def client(self) -> Any:
        """The first use creates the store, or mends the paths of one that has moved."""
        if not is_database(self.uri):
            return MlflowClient(self.uri)
        from valflow.tracking.internals import sql_store

        if self.file:
            sql_store.create_sqlite(self.file)
        with sql_store.alone_in(self.engine):
            if not self.exists():
                sql_store.create_tables(self.uri)
        client = MlflowClient(self.uri)
        if self.file:
            relocate(self.file)
        return client

    def experiment(self, name: str) -> Experiment:
        experiment = self.client.get_experiment_by_name(name)
        home = {HOME_TAG: home_of(self.file)} if self.file else {}
        if experiment is None:
            if self.uri.startswith("databricks") and not name.startswith("/"):
                raise ValflowError(
                    f"Databricks names an experiment by its path, so {name!r} will not do. "
                    f"Write `name: /Shared/{name}`."
                )
            tags = {"mlflow.experimentKind": "custom_model_development", **home}
            created = self.client.create_experiment(name, self._artifact_location(name), tags)
            return self.client.get_experiment(created)
        _check_usable(experiment, self.uri)
        self.set_tags(experiment, home)
        return experiment

    def set_tags(self, experiment: Experiment, tags: dict[str, str]) -> None:
        for key, value in tags.items():
            if experiment.tags.get(key) != value:
                self.client.set_experiment_tag(experiment.experiment_id, key, value)

    def files_at(self, location: str) -> Any:
        # The client's own methods remember each run's location, even once the store has moved.
        return get_artifact_repository(location, tracking_uri=self.uri)

    def log_files(self, location: str, files: dict[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            self.files_at(location).log_artifacts(folder)

    @cached_property
    def has_logged_models(self) -> bool:
        """MLflow 2 has none, nor have some hosted stores."""
        if is_database(self.uri):
            return True
        try:
            self.client.get_logged_model("m-" + "0" * 32)
        except MlflowException as error:
            if is_outage(error):
                raise
            return error.error_code == "RESOURCE_DOES_NOT_EXIST"
        return True

    def _wait_for_an_answer(self) -> None:
        """Left alone, MLflow's client spends four minutes on a server that is down."""
        seconds = seconds_in(START_VARIABLE, FIRST_ANSWER_SECONDS)
        deadline = time.monotonic() + (seconds if START_VARIABLE in os.environ else 0)
        limits = {
            "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
            "MLFLOW_HTTP_REQUEST_TIMEOUT": str(max(math.ceil(seconds), 1)),
        }
        while True:
            try:
                with environment(**limits):
                    MlflowClient(self.uri).search_experiments(max_results=1)
                return
            except Exception as error:
                if not is_outage(error) or time.monotonic() > deadline:
                    raise
            time.sleep(1)

    def _artifact_location(self, name: str) -> str | None:
        if not is_database(self.uri):
            return None
        root = (self.file.parent if self.file else Path.cwd()) / ARTIFACTS_FOLDER
        folder = root / re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:40]
        if self.file or len(folder.as_uri()) <= LONGEST_LOCATION:  # SQLite enforces no length
            return folder.as_uri()
        # A URI takes six characters for a Cyrillic letter. MLflow reads a path as a URI too.
        if len(str(folder)) > LONGEST_LOCATION or set(str(folder)) & set("%#?"):
            raise ValflowError(
                f"The path {folder} is too long for the database at {{uri}}, which keeps at most "
                f"{LONGEST_LOCATION} characters of it. Run from a folder with a shorter path."
            )
        return str(folder)


def every(search: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[Any]:
    """The results on all pages of one of the client's searches."""
    page = search(*arguments, **options)
    yield from page
    while page.token:
        page = search(*arguments, **options, page_token=page.token)
        yield from page


def experiment_batches(client: Any, view: int = ViewType.ACTIVE_ONLY) -> Iterator[list[str]]:
    """The ids of all experiments, as many at a time as one search takes."""
    ids = (each.experiment_id for each in every(client.search_experiments, view))
    while some := list(islice(ids, EXPERIMENTS_PER_SEARCH)):
        yield some


def _check_usable(experiment: Experiment, uri: str) -> None:
    name, number = experiment.name, experiment.experiment_id
    if experiment.lifecycle_stage != "active":
        raise ValflowError(
            f"The experiment {name!r} in {{uri}} was deleted, and MLflow keeps a deleted "
            "experiment's name. Give the config another `name`, or bring the experiment back: "
            f"`mlflow experiments restore -x {number}`, with MLFLOW_TRACKING_URI set to that store."
        )
    if experiment.artifact_location.startswith("mlflow-artifacts:/") and is_database(uri):
        raise ValflowError(
            f"The experiment {name!r} in {{uri}} was created through an MLflow server, which "
            "keeps its artifacts. Set tracking.uri to that server, such as http://127.0.0.1:5000, "
            "or give the config another `name`."
        )


@contextmanager
def environment(**settings: str) -> Iterator[None]:
    """For what MLflow lets a caller set in no other way."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)
