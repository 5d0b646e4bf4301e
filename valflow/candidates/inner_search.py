"""Refuses, in an estimator's own search, the parameters that valflow would have to translate."""

from typing import Any

from valflow.candidates.building import parameters, parts_of
from valflow.errors import InputError, Key
from valflow.estimators import Booster, booster_of


def refuse_in_inner_searches(estimator: Any, names: list[str], key: Key) -> None:
    parts = list(parts_of(estimator))
    adapters = [booster_of(part) or Booster() for part in parts]
    spellings = {each for adapter in adapters for name in names for each in adapter.spellings(name)}
    for part in parts:
        own = parameters(part, deep=False)
        space = own.get("param_grid", own.get("param_distributions")) or []
        for grid in [space] if isinstance(space, dict) else space:
            for path, values in grid.items():
                # "balanced" and null name no class and no column.
                is_plain = isinstance(values, list) and all(
                    each in (None, "balanced") for each in values
                )
                if path.rpartition("__")[2] in spellings and not is_plain:
                    raise InputError(
                        f"Inside {type(part).__name__}, `{path}` would act on other columns or "
                        "another class than you mean. Vary it in the model's `grid` instead.",
                        *key,
                    )
