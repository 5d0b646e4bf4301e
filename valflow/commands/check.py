"""`valflow check`: every study of a config, short of fitting it."""

import contextlib
import json
import sys
from typing import Any

from rich.console import Console

from valflow.config.config import Config
from valflow.report.terminal.preview import print_preview
from valflow.results.study import SCHEMA_VERSION
from valflow.stats.level import levels_of
from valflow.study.plan import StudyPlan, plan_studies, refuse_leaks
from valflow.support.snapshot import importing_from
from valflow.tracking.redaction import Redactor


def check_config(config: Config, console: Console | None) -> None:
    """Without a console, it prints JSON. It raises afterwards if a leak would stop the run."""
    with importing_from(config.folders):
        with contextlib.redirect_stdout(sys.stderr):  # whatever the user's own code prints
            plans = plan_studies(config, {})
        studies = []
        for each in plans:
            with config.explaining(each.settings.name):
                if console is None:
                    studies.append(_as_data(each))
                else:
                    shown = each.search_space.counts, each.fits, each.metric.name, each.findings
                    print_preview(each.dataset, each.splits, *shown, console)
        if console is None:
            hidden = Redactor(config.secrets).within(studies, studies[0])
            print(json.dumps({"schema_version": SCHEMA_VERSION, "studies": hidden}))
        refuse_leaks(config, plans)


def _as_data(plan: StudyPlan) -> dict[str, Any]:
    dataset = plan.dataset
    classes = None if dataset.classes is None else dataset.classes.tolist()
    validation, test = levels_of(dataset, plan.splits)
    return {
        "dataset": dataset.name,
        "task": dataset.task,
        "rows": len(dataset),
        "target": dataset.target,
        "classes": classes,
        "positive": None
        if classes is None or dataset.positive is None
        else classes[dataset.positive],
        "features": {name: dataset.types[name] for name in dataset.features},
        "left_out": dataset.left_out,
        "roles": dataset.roles,
        "protocol": {
            "description": plan.splits.description,
            "test": [each.model_dump() for each in test.sizes],
            "validation": [each.model_dump() for each in validation.sizes],
        },
        "metric": plan.metric.name,
        "candidates": dict(plan.search_space.counts),
        "fits": plan.fits,
        "findings": [each.model_dump() for each in plan.findings],
    }
