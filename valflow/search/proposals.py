"""Where a model's candidates come from. Every proposer is asked and told in the same way."""

import math
from typing import Any, Protocol

import numpy as np
from sklearn.model_selection import ParameterGrid

from valflow import limits
from valflow.config.models import Range
from valflow.errors import InputError
from valflow.models.family import Family
from valflow.models.ranges import grid_values, is_whole, tidy
from valflow.models.recipe import Entrant

_DRAWS_PER_TRIAL = 20  # before a small space is taken to be used up
SAMPLED_DIGITS = 4


class Proposer(Protocol):
    def ask(self) -> list[Entrant]:
        """The next candidates; none once it has finished."""

    def tell(self, scores: list[float | None]) -> None:
        """The scores of the last ones, higher being better."""


class Listed:
    """Candidates that are all known before any is scored."""

    def __init__(self, entrants: list[Entrant]) -> None:
        self._entrants = entrants

    def ask(self) -> list[Entrant]:
        entrants, self._entrants = self._entrants, []
        return entrants

    def tell(self, scores: list[float | None]) -> None:
        pass


def count_candidates(families: list[Family]) -> dict[str, int]:
    counts = {
        family.name: family.model.search.trials
        if family.model.search
        else math.prod(len(values) for values in _grid(family).values())
        for family in families
    }
    if sum(counts.values()) > limits.CANDIDATES:
        largest = max(families, key=lambda family: counts[family.name])
        raise InputError(
            f"The models make {sum(counts.values()):,} candidates, and the limit is "
            f"{limits.CANDIDATES:,}. List fewer values, or sample them with `search`.",
            *largest.space_key,
        )
    return counts


def grid_settings(family: Family) -> list[dict[str, Any]]:
    return [{path: each[path] for path in family.space} for each in ParameterGrid(_grid(family))]


def random_settings(family: Family, trials: int, seed: int) -> list[dict[str, Any]]:
    """Distinct settings. More trials begin with the same ones, so the cache serves those."""
    random = np.random.default_rng(seed)
    space = sampled_space(family)
    drawn: dict[tuple[Any, ...], None] = {}
    for _ in range(trials * _DRAWS_PER_TRIAL):
        drawn[tuple(_draw(dimension, random) for dimension in space.values())] = None
        if len(drawn) == trials:
            break
    return [setting_of(space, dict(zip(space, each, strict=True))) for each in drawn]


def sampled_space(family: Family) -> dict[str, Range | list[Any]]:
    """Each range has whole bounds only if it stands for whole numbers."""
    space: dict[str, Range | list[Any]] = {}
    for path, dimension in family.space.items():
        default = family.default_of(path)
        if isinstance(dimension, list) or dimension.num or dimension.step:
            space[path] = grid_values(dimension, default, (*family.space_key, path))
        elif is_whole(dimension, default):
            space[path] = dimension
        else:
            space[path] = dimension.model_copy(update={"start": float(dimension.start)})
    return space


def setting_of(space: dict[str, Range | list[Any]], drawn: dict[str, Any]) -> dict[str, Any]:
    """From a list, what is drawn is a position."""
    return {
        path: dimension[drawn[path]]
        if isinstance(dimension, list)
        else min(max(tidy(drawn[path], SAMPLED_DIGITS), dimension.start), dimension.stop)
        for path, dimension in space.items()
    }


def _grid(family: Family) -> dict[str, list[Any]]:
    return {
        path: grid_values(dimension, family.default_of(path), (*family.space_key, path))
        for path, dimension in family.space.items()
    }


def _draw(dimension: Range | list[Any], random: np.random.Generator) -> float:
    if isinstance(dimension, list):
        return int(random.integers(len(dimension)))
    low, high = dimension.start, dimension.stop + dimension.is_whole
    share = random.random()
    value = low * (high / low) ** share if dimension.log else low + (high - low) * share
    return math.floor(value) if dimension.is_whole else tidy(value, SAMPLED_DIGITS)
