"""The report of a stored model's scores on new rows."""

import pandas as pd

from valflow.report import later_sentences
from valflow.report.charts.thresholds import Thresholds
from valflow.report.html.sections import (
    PageSection,
    PageTable,
    filled,
    interval_section,
    predictions_section,
    segments_section,
)
from valflow.report.html.templating import render
from valflow.results.digits import Digits
from valflow.results.later_score import ScoreResult
from valflow.results.records import Series


def render_score(name: str, result: ScoreResult, predictions: pd.DataFrame) -> str:
    threshold, promised = result.threshold, result.promised.get(result.metric)
    used = None if threshold is None else Series(mean=threshold, std=None, folds=[threshold])
    intro = "Beside what the model's study estimated, and the baseline."
    sections = [
        PageSection(
            "Every metric", intro, tables=[PageTable(later_sentences.later_estimates(result))]
        ),
        predictions_section(result, predictions, "Predictions", "", Thresholds(used, is_set=True)),
        interval_section(result),
        segments_section(result, "Scores on the new rows of each segment."),
    ]
    facts = {"Model": result.model_uri, "Its study": result.study_run_id, "Run": result.run_id}
    return render(
        "score.html",
        name=name,
        result=result,
        later=later_sentences,
        promised=Digits.of(result, result.metric)(promised.value) if promised else "not known",
        sections=filled(sections),
        facts={term: fact for term, fact in facts.items() if fact},
    )
