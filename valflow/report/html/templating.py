"""The HTML templates, which escape every value, and a study as a notebook shows it."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from valflow.report import insights, listings, sentences
from valflow.results.digits import COUNTS
from valflow.results.study import StudyResult

ROWS = 10
OTHER_METRICS = 4


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(say=sentences, **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters["prose"] = _prose
    return environment


def _prose(text: str) -> Markup:
    """A message, with what it puts in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def study_html(result: StudyResult) -> str:
    """An HTML fragment that takes its fonts and colours from the notebook's theme."""
    others = [name for name in result.directions if name != result.metric and name not in COUNTS]
    tables = [
        listings.leaderboard(result, ROWS, others[:OTHER_METRICS]),
        listings.estimates(result, others),
        listings.segments(result, ROWS, [result.metric]),
        listings.per_model(result),
    ]
    return render(
        "notebook.html",
        result=result,
        brief=insights.in_brief(result),
        tables=[each for each in tables if each.rows],
    )
