"""`grid-edge`: the best value is the last one tried, and scores were still improving."""

from typing import Any

from valflow.checks.config_lines import config_line
from valflow.results.study import CandidateResult, Conclusions, Finding
from valflow.support.phrases import listed

LEAST_STEP = 0.02  # the last step's gain, as a share of the lead over the baseline
LEAST_FOLDS_WON = 0.7
SHARES = ("l1_ratio", "subsample", "colsample", "max_features", "max_samples", "shrinkage")
AT_LEAST_TWO = ("min_samples_split", "num_leaves", "max_leaf_nodes", "n_bins", "n_knots")


def check(result: Conclusions) -> Finding | None:
    chosen = result.chosen_candidate
    wider = {key: values for key in chosen.params if (values := _wider_grid(result, key))}
    if not wider:
        return None
    edges = listed([f"`{key}` = {chosen.params[key]:g}" for key in wider])
    return Finding(
        code="grid-edge",
        message=f"The best of `{chosen.model}` lies at the edge of its grid, at {edges}, and "
        f"{result.metric} was still improving there. A value beyond it may do better.",
        cure=config_line("grid", wider),
        level="note",
    )


def _wider_grid(result: Conclusions, key: str) -> list[float] | None:
    chosen = result.chosen_candidate
    line = [
        each
        for each in result.candidates
        if each.model == chosen.model and {**each.params, key: 0} == {**chosen.params, key: 0}
    ]
    # A value such as `max_depth: null` stands for no limit, so there is nothing beyond it.
    if not all(_is_number(each.params.get(key)) for each in line):
        return None
    by_value = {each.params[key]: each for each in line}
    best = chosen.params[key]
    values = sorted(by_value, reverse=best == min(by_value))
    if len(values) < 3 or values[-1] != best or not _is_improving(result, by_value[values[-2]]):
        return None
    beyond = _beyond(key.rpartition("__")[2], values)
    return sorted([*values[-3:], *beyond]) if beyond else None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_improving(result: Conclusions, neighbour: CandidateResult) -> bool:
    chosen = result.chosen_candidate
    lead = result.gain(chosen.val, result.baseline.val)
    if result.mean(neighbour.val) is None or not lead > 0:
        return False
    folds = zip(chosen.val[result.metric].folds, neighbour.val[result.metric].folds, strict=False)
    steps = [result.sign * (a - b) for a, b in folds if a is not None and b is not None]
    is_steady = sum(step > 0 for step in steps) >= LEAST_FOLDS_WON * len(steps)
    is_large = result.gain(chosen.val, neighbour.val) >= LEAST_STEP * lead
    return is_large and (is_steady or result.protocol.pooled)


def _beyond(name: str, values: list[float]) -> list[float]:
    """Up to two more values in the same stride, short of the parameter's natural bounds."""
    third, second, last = values[-3:]
    if last == 0 or (last < 0 and isinstance(last, int)):  # off, or a code for "no limit"
        return []
    is_whole = all(isinstance(value, int) for value in values)
    is_even = abs((last - second) - (second - third)) <= 1e-9 * abs(last - second)
    if is_even or second * last <= 0:
        beyond = [last + (last - second) * steps for steps in (1, 2)]
    else:
        beyond = [last * (last / second) ** steps for steps in (1, 2)]
    if is_whole and name not in ("alpha", "C"):
        least = 2 if name in AT_LEAST_TWO else 1
        return sorted({max(least, round(value)) for value in beyond} - set(values))
    if last > 0:
        beyond = [value if value > 0 else last / 2 for value in beyond]
    if name.startswith(SHARES):
        beyond = [min(1.0, value) for value in beyond]
    return sorted({float(f"{value:.3g}") for value in beyond} - set(values))
