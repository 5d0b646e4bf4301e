"""Rewrites the tables of keys in config.md from the models that validate configs."""

import json
from pathlib import Path

from valflow.config import datasets, models, scoring, settings, splits

PAGE = Path(__file__).with_name("config.md")
START = "<!-- The rest is written by docs/reference.py. -->\n"
SECTIONS = {
    "Top level": settings.Settings,
    "`datasets.NAME`": datasets.DatasetSettings,
    "`datasets.NAME.read`": datasets.ReadSettings,
    "`datasets.NAME.sql`": datasets.SqlSettings,
    "`datasets.NAME.baseline`": datasets.BaselineSettings,
    "`split`": splits.SplitSettings,
    "`split.test`, `split.validate`": splits.SplitterSettings,
    "`preprocess`": models.PreprocessSettings,
    "`models.NAME`": models.ModelSettings,
    "A range, in a `grid` or a `space`": models.Range,
    "`models.NAME.search`": models.SearchSettings,
    "`models.NAME.threshold`": models.ThresholdSettings,
    "`models.NAME.early_stopping`": models.EarlyStoppingSettings,
    "An entry of `metrics`": scoring.MetricSettings,
    "`select`": scoring.SelectSettings,
    "`require.METRIC`": scoring.Requirement,
    "`tracking`": settings.TrackingSettings,
    "`execution`": settings.ExecutionSettings,
}


def choices(schema: dict) -> list[str]:
    nested = [value for option in schema.get("anyOf", []) for value in choices(option)]
    return schema.get("enum", []) + nested


def table(section: type) -> str:
    whole = section.model_json_schema()
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, schema in whole["properties"].items():
        default = schema.get("default")
        is_plain = isinstance(default, str | int | float) and key != "name"
        shown = f"`{json.dumps(default).strip(chr(34))}`" if is_plain else ""
        shown = "required" if key in whole.get("required", []) else shown
        values = ", ".join(f"`{value}`" for value in choices(schema))
        meaning = schema["description"] + (f" One of {values}." if values else "")
        lines.append(f"| `{key}` | {shown} | {meaning} |")
    return "\n".join(lines)


def page() -> str:
    prose = PAGE.read_text(encoding="utf-8").partition(START)[0]
    tables = "".join(f"\n### {title}\n\n{table(each)}\n" for title, each in SECTIONS.items())
    return prose + START + tables


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
