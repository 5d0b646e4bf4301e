"""Where a model's candidates come from. Every sampler is asked and told in the same way."""

import math
from typing import Any, Protocol

import numpy as np
from sklearn.model_selection import ParameterGrid

from valflow import limits
from valflow.candidates.model_space import ModelSpace
from valflow.candidates.ranges import grid_values, is_whole, tidy
from valflow.config.models import Range
from valflow.errors import InputError
from valflow.results.candidate import Candidate

_DRAWS_PER_TRIAL = 20  # before a small space is taken to be used up
SAMPLED_DIGITS = 4


class Sampler(Protocol):
    """The source of one model's candidates."""

    def ask(self) -> list[Candidate]:
        """The next candidates; none once it has finished."""

    def tell(self, scores: list[float | None]) -> None:
        """The scores of the last ones, higher being better."""


class ListSampler:
    """Candidates that are all known before any is scored."""

    def __init__(self, candidates: list[Candidate]) -> None:
        self._candidates = candidates

    def ask(self) -> list[Candidate]:
        candidates, self._candidates = self._candidates, []
        return candidates

    def tell(self, scores: list[float | None]) -> None:
        pass


def count_candidates(spaces: list[ModelSpace]) -> dict[str, int]:
    counts = {
        space.name: space.model.search.trials
        if space.model.search
        else math.prod(len(values) for values in _grid(space).values())
        for space in spaces
    }
    if sum(counts.values()) > limits.CANDIDATES:
        largest = max(spaces, key=lambda space: counts[space.name])
        raise InputError(
            f"The models make {sum(counts.values()):,} candidates, and the limit is "
            f"{limits.CANDIDATES:,}. List fewer values, or sample them with `search`.",
            *largest.space_key,
        )
    return counts


def grid_settings(space: ModelSpace) -> list[dict[str, Any]]:
    return [{path: each[path] for path in space.dimensions} for each in ParameterGrid(_grid(space))]


def random_settings(space: ModelSpace, trials: int, seed: int) -> list[dict[str, Any]]:
    """Distinct settings. More trials begin with the same ones, so the cache serves those."""
    random = np.random.default_rng(seed)
    dimensions = sampled_space(space)
    drawn: dict[tuple[Any, ...], None] = {}
    for _ in range(trials * _DRAWS_PER_TRIAL):
        drawn[tuple(_draw(dimension, random) for dimension in dimensions.values())] = None
        if len(drawn) == trials:
            break
    return [setting_of(dimensions, dict(zip(dimensions, each, strict=True))) for each in drawn]


def sampled_space(space: ModelSpace) -> dict[str, Range | list[Any]]:
    """The dimensions to draw from. Only a range of whole numbers has whole bounds."""
    dimensions: dict[str, Range | list[Any]] = {}
    for path, dimension in space.dimensions.items():
        default = space.default_of(path)
        if isinstance(dimension, list) or dimension.num or dimension.step:
            dimensions[path] = grid_values(dimension, default, (*space.space_key, path))
        elif is_whole(dimension, default):
            dimensions[path] = dimension
        else:
            dimensions[path] = dimension.model_copy(update={"start": float(dimension.start)})
    return dimensions


def setting_of(dimensions: dict[str, Range | list[Any]], drawn: dict[str, Any]) -> dict[str, Any]:
    """The parameters' values for one draw. From a list, what is drawn is a position."""
    return {
        path: dimension[drawn[path]]
        if isinstance(dimension, list)
        else min(max(tidy(drawn[path], SAMPLED_DIGITS), dimension.start), dimension.stop)
        for path, dimension in dimensions.items()
    }


def _grid(space: ModelSpace) -> dict[str, list[Any]]:
    return {
        path: grid_values(dimension, space.default_of(path), (*space.space_key, path))
        for path, dimension in space.dimensions.items()
    }


def _draw(dimension: Range | list[Any], random: np.random.Generator) -> float:
    if isinstance(dimension, list):
        return int(random.integers(len(dimension)))
    low, high = dimension.start, dimension.stop + dimension.is_whole
    share = random.random()
    value = low * (high / low) ** share if dimension.log else low + (high - low) * share
    return math.floor(value) if dimension.is_whole else tidy(value, SAMPLED_DIGITS)
