"""The JSON Schema for editors, from the models that validate configs."""

from typing import Any, get_args

from valflow.config.datasets import Leak
from valflow.config.settings import Settings
from valflow.config.splits import KEYS_OF_STRATEGY

# The bare values that stand for a whole section.
_SHORT_FORMS: dict[str, dict[str, Any]] = {
    "SplitterSettings": {"anyOf": [{"enum": list(KEYS_OF_STRATEGY)}, {"type": "number"}]},
    "PreprocessSettings": {"enum": ["auto", "none"]},
    "MetricSettings": {"type": "string"},
    "SelectSettings": {"type": "string"},
    "ModelSettings": {"type": ["string", "null"]},  # null removes a base config's
    "DeriveSettings": {"type": "string"},
    "ThresholdSettings": {"type": ["string", "number"]},
    "EarlyStoppingSettings": {"type": ["integer", "boolean"]},
}


def json_schema() -> dict[str, Any]:
    schema = _with_lone_items(Settings.model_json_schema())
    for name, section in schema["$defs"].items():
        section.pop("required", None)  # a base config may supply any key
        if name in _SHORT_FORMS:
            schema["$defs"][name] = {"anyOf": [section, _SHORT_FORMS[name]]}
    del schema["required"]
    accept = schema["$defs"]["DatasetSettings"]["properties"]["accept"]
    codes = {"enum": list(get_args(Leak))}
    by_column = {name: accept.pop(name) for name in ("type", "additionalProperties")}
    accept["anyOf"] = [by_column, {"type": "array", "items": codes}, codes]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "valflow"}


def _with_lone_items(node: Any) -> Any:
    """Wherever a list is expected, one item may stand alone."""
    if isinstance(node, list):
        return [_with_lone_items(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _with_lone_items(value) for key, value in node.items()}
    if node.get("type") == "array":
        items = node.pop("items")
        del node["type"]
        node["anyOf"] = [{"type": "array", "items": items}, items]
    return node
