import pandas as pd
import pytest

from valflow.config.datasets import DatasetSettings
from valflow.data.load import load_dataset
from valflow.errors import InputError


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


@pytest.fixture
def load_both(tmp_path, write):
    """Loads a file's content, a DataFrame, a dict of columns, or else `path`."""

    def load_both(data=None, name="data.csv", task=None, splitters=None, also=None, **keys):
        if isinstance(data, dict):
            data = pd.DataFrame(data).to_csv(index=False)
        if isinstance(data, str | bytes):
            write(data, name)
            keys["path"] = name
        return load_dataset(
            "d",
            DatasetSettings(**{"target": "y", **keys}),
            task=task,
            base=tmp_path,
            frame=data if isinstance(data, pd.DataFrame) else None,
            splitters=splitters or {},
            also=also or {},
        )[:2]

    return load_both


@pytest.fixture
def load(load_both):
    return lambda *args, **keys: load_both(*args, **keys)[0]


@pytest.fixture
def refused(load):
    def refused(*args, **keys):
        with pytest.raises(InputError) as caught:
            load(*args, **keys)
        return caught.value

    return refused
