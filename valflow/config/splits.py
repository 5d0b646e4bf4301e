"""The `split` section: one grammar for the test level and the validation level."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from valflow.config.base import Count, OneOrMore, Scalar, Section, UnknownKeyError, Word

KEYS_OF_STRATEGY = {
    "none": (),
    "holdout": ("size", "repeats", "stratify", "gap"),
    "kfold": ("folds", "repeats", "stratify"),
    "loo": (),
    "bootstrap": ("repeats", "stratify"),
    "rolling": ("folds", "horizon", "step", "gap", "window"),
    "column": ("column", "held_out", "gap"),
    "file": ("path", "gap"),
    "hash": ("size", "column"),
}
_DURATION = re.compile(r"\d+ ?[A-Za-z]+")
Strategy = Literal[
    "none", "holdout", "kfold", "loo", "bootstrap", "rolling", "column", "file", "hash"
]


class SplitterSettings(Section):
    """One level's strategy and its options."""

    strategy: Word[Strategy]
    """How rows are held out."""
    size: Annotated[int | float, Field(gt=0)] = 0.2
    """`holdout`: the share of rows held out, or their number. `hash`: the share."""
    folds: Count = 5
    """`kfold`, `rolling`: the number of folds."""
    repeats: Count | None = None
    """`holdout`, `kfold`, `bootstrap`: how often to split anew. Default: 1; `bootstrap`: 25."""
    stratify: bool = True
    """Keep each class's share on both sides."""
    horizon: int | str | None = None
    """`rolling`: the length scored in each fold, in distinct times or as a duration (`14d`)."""
    step: int | str | None = None
    """`rolling`: the length between one fold and the next. Default: `horizon`."""
    gap: int | str | None = None
    """With `time`: the length left out before the scored rows. Default for `test`: `validate`'s."""
    window: int | str | None = None
    """`rolling`: the length trained on. Default: all that came before."""
    column: str | None = None
    """`column`: the column that assigns the rows. `hash`: the id. Default: the `group`."""
    held_out: OneOrMore[Scalar] | None = None
    """`column`: the values held out. Without it, each value is a fold."""
    path: str | None = None
    """`file`: the file that is held out."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        if isinstance(value, float):
            return {"strategy": "holdout", "size": value}
        return {"strategy": value} if isinstance(value, str) else value

    @field_validator("size", mode="before")
    @classmethod
    def _is_a_share_or_a_count(cls, value: Any) -> Any:
        if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)? ?%", value):
            return float(value.removesuffix("%")) / 100
        if isinstance(value, str) and _DURATION.fullmatch(value):
            raise ValueError(
                f"`size` is a share or a number of rows. To hold out the last {value}, write "
                f"{{strategy: rolling, folds: 1, horizon: {value}}}."
            )
        return value

    @model_validator(mode="after")
    def _keys_suit_the_strategy(self) -> "SplitterSettings":
        allowed = KEYS_OF_STRATEGY[self.strategy]
        if key := min(self.model_fields_set - {"strategy", *allowed}, default=None):
            takes = ", ".join(allowed) or "no other key"
            raise UnknownKeyError(key, f"`{self.strategy}` has no `{key}`. It takes {takes}.")
        needed = {"column": "column", "file": "path"}.get(self.strategy)
        if needed and getattr(self, needed) is None:
            raise ValueError(f"The strategy `{self.strategy}` needs the key `{needed}`.")
        return self


class SplitSettings(Section):
    """The test level and the validation level."""

    test: SplitterSettings = SplitterSettings(strategy="holdout")
    """The rows set aside for the choice alone, or `none`. Default: `0.2`, which is a `holdout`."""
    validation: SplitterSettings | None = Field(None, alias="validate")
    """The folds that candidates are compared on. Default: `kfold` of 5; `rolling` with `time`."""

    @field_validator("test", "validation", mode="before")
    @classmethod
    def _strategy_follows_from_the_keys(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, dict) or "strategy" in value:
            return value
        usual = "holdout" if info.field_name == "test" else "kfold"
        first = "rolling" if "gap" in value else usual
        fitting = (
            name for name in (first, *KEYS_OF_STRATEGY) if set(value) <= set(KEYS_OF_STRATEGY[name])
        )
        return {"strategy": next(fitting, usual), **value}
