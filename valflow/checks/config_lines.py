"""Users' names and values as lines of config to paste."""

import re
from typing import Any

import yaml

KEYWORDS = {"true", "false", "null", "yes", "no", "on", "off"}


def as_yaml(value: Any, is_key: bool = False) -> str:
    """One line of YAML that reads back as `value`, under YAML 1.1 or 1.2."""
    if isinstance(value, dict):
        pairs = (f"{as_yaml(key, is_key=True)}: {as_yaml(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    if not isinstance(value, str):
        return yaml.safe_dump(value).splitlines()[0]
    if re.fullmatch(r"(\.\./)*[A-Za-z_][\w./-]*", value) and value.lower() not in KEYWORDS:
        return value
    if not is_key:  # or the config would read ${NAME} from the environment
        value = re.sub(r"\$(?=\{\w+\})", "$$", value)
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")


def config_line(key: str, value: Any) -> str:
    return f"{key}: {as_yaml(value)}"
