"""Findings that stop a run unless they are accepted, and the error that they stop it with."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from valflow.checks.config_lines import config_line
from valflow.checks.context import CheckContext
from valflow.config.datasets import DatasetSettings, Leak
from valflow.config.display import as_written
from valflow.results.study import Finding
from valflow.support.phrases import listed


class Suspect(Protocol):
    """A possible leak, with its evidence and its cure."""

    @property
    def columns(self) -> Sequence[str]: ...


S = TypeVar("S", bound=Suspect)


def leak_findings(
    context: CheckContext,
    code: Leak,
    suspects: Sequence[S],
    describe: Callable[[list[S]], tuple[str, str]],
) -> list[Finding]:
    """One for the suspects that `accept` covers, and one for the rest.

    `describe` gives the evidence and the cure.
    """
    findings = []
    for accepted in (False, True):
        if own := [each for each in suspects if context.accepts(code, each.columns) == accepted]:
            message, cure = describe(own)
            columns = list(dict.fromkeys(name for each in own for name in each.columns))
            findings.append(
                Finding(
                    code=code,
                    message=message,
                    cure=cure,
                    level="warning" if accepted else "error",
                    columns=columns,
                    accepted=accepted,
                )
            )
    return findings


def role_cure(context: CheckContext, role: str, columns: list[str]) -> str:
    """The line that declares a role; and, since a role takes no gaps, one that drops those rows."""
    frame = context.dataset.frame
    lines = [config_line(role, columns if len(columns) > 1 else columns[0])]
    gaps: dict[str, object] = {
        name: {} for name in columns if name in frame and frame[name].hasnans
    }
    if gaps:
        lines.append(config_line("where", as_written(context.settings.where) | gaps))
    return "\n".join(lines)


def accepting(
    settings: DatasetSettings, findings: Sequence[Finding]
) -> dict[str, list[str]] | list[str]:
    """The dataset's `accept`, with these findings added."""
    given: dict[str, list[str] | None] = {str(code): each for code, each in settings.accept.items()}
    if None in given.values():
        return list(dict.fromkeys([*given, *(each.code for each in findings)]))
    merged = {code: list(columns or []) for code, columns in given.items()}
    for each in findings:
        merged[each.code] = list(dict.fromkeys([*merged.get(each.code, []), *each.columns]))
    return merged


_WHEN_ACCEPTED = {
    "target-leak": "if it is known before the target is",
    "undeclared-groups": "if the model will only meet values that it has seen",
    "undeclared-time": "if the model will predict within the same period",
    "duplicate-rows": "if equal rows are separate cases",
}


def when_accepted(finding: Finding) -> str:
    return _WHEN_ACCEPTED[finding.code]


def stop_message(name: str, settings: DatasetSettings, stops: Sequence[Finding]) -> str:
    """The evidence, and for each finding two lines to paste."""
    lines = [f"The scores for {name!r} would flatter, so nothing was fitted."]
    for each in stops:
        lines += [
            f"\n[{each.code}] {each.message}",
            "Add the cure to the dataset:",
            *(f"    {line}" for line in str(each.cure).splitlines()),
            f"Or, {when_accepted(each)}:",
            f"    {config_line('accept', accepting(settings, [each]))}",
        ]
    if len(stops) > 1:
        lines += [
            "\nTo accept them all:",
            f"    {config_line('accept', accepting(settings, stops))}",
        ]
    return "\n".join(lines)


def accepted_sentence(findings: Sequence[Finding]) -> str:
    """For the verdict, which goes wherever the number does."""
    named = [
        f"{each.code} ({listed(each.columns, 3)})" if each.columns else each.code
        for each in findings
        if each.accepted
    ]
    return f" It holds only if you were right to accept {listed(named)}." if named else ""
