"""The rows of a SQL query, through SQLAlchemy."""

from pathlib import Path
from typing import Any

import pandas as pd

from valflow.config.datasets import SqlSettings
from valflow.data.read.frames import typed_table
from valflow.data.read.table import Table
from valflow.errors import InputError, ValflowError
from valflow.support.secrets import redact


def read_sql(settings: SqlSettings, base: Path) -> Table:
    """Nothing is committed. A SQLite file is found from `base`, and opened only for reading."""
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(settings.uri)
    except (ValueError, sqlalchemy.exc.ArgumentError):
        message = "`uri` is no database URL. Write it as in postgresql://user@host/name."
        raise InputError(message, "sql", "uri") from None

    def cause(error: Exception) -> str:
        text = redact(
            str(getattr(error, "orig", error)), {url.password: "***"} if url.password else {}
        )
        return " ".join(text.split()).rstrip(".")

    try:
        engine = sqlalchemy.create_engine(_located(url, base), poolclass=sqlalchemy.NullPool)
    except (ImportError, sqlalchemy.exc.ArgumentError) as error:
        message = f"There is no driver for {url.drivername} ({cause(error)}). Install one."
        raise InputError(message, "sql", "uri") from None
    try:
        connection = engine.connect()
    except sqlalchemy.exc.SQLAlchemyError as error:
        raise ValflowError(f"Cannot reach the database: {cause(error)}.") from None
    try:
        with connection:
            # As written: neither a colon nor a percent sign marks a parameter.
            result = connection.execution_options(no_parameters=True).exec_driver_sql(
                settings.query
            )
            frame = pd.DataFrame(result.fetchall(), columns=list(result.keys()), dtype=object)
    except sqlalchemy.exc.SQLAlchemyError as error:
        raise InputError(f"The query failed: {cause(error)}.", "sql", "query") from None
    return typed_table("the query's result", frame)


def _located(url: Any, base: Path) -> Any:
    if url.get_backend_name() != "sqlite" or not url.database or "uri" in url.query:
        return url
    if not (path := (base / Path(url.database).expanduser()).resolve()).is_file():
        raise InputError(f"There is no file {path}.", "sql", "uri")
    return url.set(database=path.as_uri()).update_query_dict({"mode": "ro", "uri": "true"})
