"""What a release stored still opens.

Each archive in `stored/` is a folder in which a release ran `sample.yaml` on generated rows,
with the JSON that it printed and its model's predictions.
"""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import valflow
from valflow.cli import invoke
from valflow.tracking.store.stored import read_study


@pytest.fixture(
    params=sorted(Path(__file__).parent.glob("stored/*.tar.xz")), ids=lambda path: path.name
)
def printed(request, project):
    with tarfile.open(request.param) as archive:
        archive.extractall(project, filter="data")
    return json.loads(Path("result.json").read_text())["studies"][0]


def holds(new, old):
    """Whether `new` has all that `old` has. A later release may add keys."""
    if isinstance(old, dict):
        return all(holds(new[key], each) for key, each in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_stored_study_opens_whole(printed):
    assert holds(read_study(printed["run_id"], None).result.model_dump(), printed)
    assert invoke(["report", printed["run_id"]]) == 0
    assert printed["verdict"][:30] in Path("report.html").read_text()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_stored_model_predicts_as_it_did(printed):
    assert invoke(["predict", "models:/sample@champion", "table.csv", "-o", "again.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("predicted.csv"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_stored_model_is_scored_with_what_cannot_be_known_of_it(printed):
    score = valflow.score("models:/sample@champion", "table.csv")
    assert score.promised[score.metric].value == printed["estimates"][score.metric]["value"]
    assert score.seen_rows is None
    assert "which rows it trained on" in score.findings[0].message
