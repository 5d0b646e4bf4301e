import shutil

import pytest
from helpers.tracking import new_store


@pytest.fixture(autouse=True)
def ready_store(project, tmp_path_factory):
    """Every test starts in an empty project whose store exists already, which saves seconds."""
    template = tmp_path_factory.getbasetemp() / "template"
    if not template.exists():
        template.mkdir()
        new_store(template)
    shutil.copy(template / "mlflow.db", project)
