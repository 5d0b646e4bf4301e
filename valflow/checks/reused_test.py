"""`test-reuse`: test rows that have been looked at so often that they steer the work."""

from valflow.checks.config_lines import config_line
from valflow.results.study import Conclusions, Finding

FIRST_REPORTED_LOOK = 3


def check(result: Conclusions) -> Finding | None:
    if result.test_looks < FIRST_REPORTED_LOOK:
        return None
    return Finding(
        code="test-reuse",
        message=f"{result.test_looks} different studies have now been scored on some or all of "
        "these test rows. If their scores guided what you tried next, the test score flatters. Put "
        "the variants in one config so that validation chooses, explore without a test split, and "
        "confirm the final choice on new rows.",
        cure=config_line("split", {"test": "none"}),
    )
