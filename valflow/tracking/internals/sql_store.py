"""Creates a database's tables once, however many studies start, and never migrates old ones."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import sqlalchemy
from mlflow.store.db.base_sql_model import Base
from mlflow.store.db.utils import create_sqlalchemy_engine
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from valflow.errors import ValflowError
from valflow.tracking.internals.relocate import has_column
from valflow.tracking.messages import now
from valflow.tracking.store.location import ARTIFACTS_FOLDER, BUSY_SECONDS

_LOCKS = {  # each is held until the connection ends
    "postgresql": "SELECT pg_advisory_lock(7261636)",
    "mysql": "SELECT GET_LOCK('valflow', 600)",
    "mssql": "EXEC sp_getapplock 'valflow', 'Exclusive', 'Session'",
}


@cache
def new_sqlite_store() -> list[str]:
    """The statements that make an empty store: a dump of one that MLflow has built in memory.

    On disk, its migrations would take seconds of syncing, and could be cut short or race.
    """
    engine = SqlAlchemyStore("sqlite:///:memory:", ARTIFACTS_FOLDER).engine
    with engine.connect() as connection:
        return list(connection.connection.driver_connection.iterdump())[1:-1]  # less BEGIN, COMMIT


def is_empty_sqlite(file: Path) -> bool:
    return not file.exists() or file.stat().st_size == 0


def create_sqlite(file: Path) -> None:
    """Makes the store in one transaction, unless the file has tables by then."""
    any_table = "SELECT 1 FROM sqlite_master LIMIT 1"
    file.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(file, timeout=BUSY_SECONDS, isolation_level=None)) as database:
        if database.execute(any_table).fetchall():
            return
        database.execute("BEGIN EXCLUSIVE")
        if not database.execute(any_table).fetchall():
            for statement in new_sqlite_store():
                database.execute(statement)
            location = (file.parent / ARTIFACTS_FOLDER / "0").as_uri()
            values = {
                "artifact_location": location,
                "creation_time": now(),
                "last_update_time": now(),
            }
            for column, value in values.items():  # of MLflow's default experiment, as yet alone
                if has_column(database, "experiments", column):
                    database.execute(f"UPDATE experiments SET {column} = ?", [value])
        database.execute("COMMIT")


def create_tables(uri: str) -> None:
    SqlAlchemyStore(uri, ARTIFACTS_FOLDER)


def engine_for(uri: str) -> sqlalchemy.Engine:
    """With the pool settings that the user has given MLflow."""
    return create_sqlalchemy_engine(uri)


def holds_a_store(connection: sqlalchemy.Connection) -> bool:
    """Raises if MLflow would migrate it on opening, which locks out every older client."""
    tables = set(sqlalchemy.inspect(connection).get_table_names())
    any_experiment = sqlalchemy.text("SELECT count(*) FROM experiments")
    if "experiments" not in tables or not connection.scalar(any_experiment):
        return False
    if not tables >= set(Base.metadata.tables):
        raise ValflowError(
            "The database at {uri} was made by an older MLflow. Opening it would migrate it, and "
            "older MLflow versions could no longer use it. Back it up and run `mlflow db upgrade` "
            "with its URI, or set tracking.uri to an MLflow server or to another database."
        )
    return True


@contextmanager
def alone_in(engine: sqlalchemy.Engine) -> Iterator[None]:
    """Keeps other studies waiting, on any machine."""
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        try:
            if lock := _LOCKS.get(engine.dialect.name):
                connection.execute(sqlalchemy.text(lock))
            yield
        finally:
            connection.invalidate()


def watch_engines() -> Callable[[], None]:
    """Returns a function that closes every connection made from now on.

    MLflow keeps its own for good, and would go on writing to a file that has been deleted.
    """
    engines: set[sqlalchemy.Engine] = set()

    def note(connection: sqlalchemy.Connection) -> None:
        engines.add(connection.engine)

    def close() -> None:
        sqlalchemy.event.remove(sqlalchemy.Engine, "engine_connect", note)
        for engine in engines:
            engine.dispose()

    sqlalchemy.event.listen(sqlalchemy.Engine, "engine_connect", note)
    return close
