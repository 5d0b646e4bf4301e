"""Findings about what reading dropped, left out or took for something."""

from collections.abc import Mapping

from valflow.data.typing.columns import Column
from valflow.results.study import Finding
from valflow.support.phrases import quoted

# remark -> code, level, message, the type that undoes it
REMARKS = {
    "codes": ("read-as", "note", "Read {} as categories: values have leading zeros.", "numeric"),
    "digits": ("read-as", "note", "Read {} as categories: the digits are text.", "numeric"),
    "long": ("read-as", "note", "Read {} as categories: a number has too many digits.", "numeric"),
    "words": ("read-as", "note", "Read {} as categories: a few values are no numbers.", None),
    "parsed": ("read-as", "note", "Read the text in {} as numbers.", "categorical"),
    "units": ("read-as", "note", "Read {} as numbers, without their units or signs.", None),
    "serial": ("read-as", "note", "Read {} as numbers, but these may be dates.", "datetime"),
    "mixed": (
        "numbers-as-categories",
        "warning",
        "Read {} as categories, though most values hold a number: the text around them varies.",
        None,
    ),
    "clock": ("read-as", "note", "Read {} as times of day, in hours.", "categorical"),
    "infinite": ("infinite-values", "warning", "Infinite values in {} count as missing.", None),
    "letter case": (
        "levels-differ-in-case",
        "warning",
        "Some levels of {} differ only in letter case, and are kept apart. If they mean the same, "
        "unify them in the file or with `derive`.",
        None,
    ),
}


def about_columns(columns: Mapping[str, Column]) -> list[Finding]:
    findings = []
    for remark, (code, level, message, undo) in REMARKS.items():
        if names := [name for name, column in columns.items() if remark in column.remarks]:
            cure = f"types: {{{names[0]}: {undo}}}" if undo else None
            text = message.format(quoted(names))
            findings.append(Finding(code=code, message=text, cure=cure, level=level))
    return findings


def about_left_out(reasons: Mapping[str, str]) -> list[Finding]:
    findings = []
    for reason in dict.fromkeys(reasons.values()):
        names = [name for name, own in reasons.items() if own == reason]
        message = f"Left out of the features: {quoted(names)} ({reason})."
        if reason != "empty":
            message += " To use such a column, list it in `features`."
        findings.append(Finding(code="left-out", message=message, level="note"))
    return findings


def about_rows(count: int, total: int, why: str, asked_for: bool) -> list[Finding]:
    message = f"Dropped {count:,} of {total:,} rows {why}."
    finding = Finding(
        code="dropped-rows", message=message, level="note" if asked_for else "warning"
    )
    return [finding] if count else []
