"""A column that holds another system's predictions, as the baseline."""

import numpy as np

from valflow.data.dataset import Dataset
from valflow.data.filters import same_labels
from valflow.data.roles import complete
from valflow.data.sheet import Sheet
from valflow.errors import InputError
from valflow.runtime.cells import distinct
from valflow.runtime.predictions import Predictions
from valflow.support.phrases import quoted


def predictions_in(sheet: Sheet, name: str, dataset: Dataset) -> Predictions:
    values = complete(sheet, name, "baseline")
    is_numeric = values.dtype.kind == "f"
    if dataset.classes is None:
        if dataset.y.ndim > 1 or not is_numeric:
            problem = (
                "holds no numbers" if dataset.y.ndim == 1 else "cannot predict several targets"
            )
            raise InputError(f"The baseline {name!r} {problem}.", "baseline")
        return Predictions(values.to_numpy())

    classes = dataset.classes.tolist()
    codes, texts = distinct(values)
    stranger = next((each for each in texts if each and len(same_labels(each, classes)) != 1), None)
    if stranger is None:
        places = [classes.index(same_labels(each, classes)[0]) if each else -1 for each in texts]
        return _of_labels(np.array(places)[codes], len(classes))
    if is_numeric and dataset.positive is not None:
        return _of_scores(values.to_numpy(), dataset.positive, dataset.y)
    raise InputError(
        f"{sheet.table.place(sheet.rows[np.argmax(codes == texts.index(stranger))])}: the "
        f"baseline {name!r} holds {stranger!r}, which is no class. Write its predictions as "
        f"the target does: {quoted(classes)}.",
        "baseline",
    )


def _of_labels(called: np.ndarray, classes: int) -> Predictions:
    """It gives no probabilities, but it does rank the rows that it calls above the others."""
    return Predictions(called, None, 2.0 * np.eye(classes)[called] - 1)


def _of_scores(scores: np.ndarray, positive: int, y: np.ndarray) -> Predictions:
    """Higher means more likely positive."""
    if np.isin(scores, (0, 1)).all():
        return _of_labels(np.where(scores == 1, positive, 1 - positive), 2)
    is_proba = scores.min() >= 0 and scores.max() <= 1
    sides = np.column_stack([1 - scores if is_proba else -scores, scores])
    sides = sides if positive == 1 else sides[:, ::-1].copy()
    # A score has no cut-off of its own, so it calls as many rows positive as there are.
    cut = 0.5 if is_proba else np.quantile(scores, np.mean(y != positive), method="higher")
    called = np.where(scores >= cut, positive, 1 - positive)
    return Predictions(called, sides) if is_proba else Predictions(called, None, sides)
