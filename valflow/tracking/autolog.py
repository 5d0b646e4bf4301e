"""Keeps MLflow's autologging, if the caller has turned it on, away from valflow's own work."""

import sys
from contextlib import AbstractContextManager, nullcontext


def without_autologging() -> AbstractContextManager[None]:
    if "mlflow" not in sys.modules:
        return nullcontext()
    from mlflow.utils.autologging_utils import disable_autologging

    return disable_autologging()
