"""A study as a notebook shows it."""

from valflow.report import listings
from valflow.report.digits import COUNTS
from valflow.report.html.templating import render
from valflow.results.study import StudyResult

ROWS = 10
OTHER_METRICS = 4


def study_html(result: StudyResult) -> str:
    """An HTML fragment that takes its fonts and colours from the notebook's theme."""
    others = [name for name in result.directions if name != result.metric and name not in COUNTS]
    tables = [
        listings.leaderboard(result, ROWS, others[:OTHER_METRICS]),
        listings.estimates(result, others),
        listings.segments(result, ROWS, [result.metric]),
        listings.per_model(result),
    ]
    return render("notebook.html", result=result, tables=[each for each in tables if each.rows])
