"""The Markdown on a run's page in MLflow's UI. Links come first: the UI folds it at four lines."""

import re
from collections.abc import Mapping

from valflow.report.digits import Digits
from valflow.report.shortlist import ranked
from valflow.results.study import BaselineResult, CandidateResult, Finding, StudyResult
from valflow.tracking.internals import views
from valflow.tracking.keys import safe_key

LONGEST = 7_900  # MLflow cuts a tag at 8,000 characters
MOST_CANDIDATES = 10  # in a study's table, and in its links that compare
MOST_FOLDS = 50  # in a link that compares

Entry = CandidateResult | BaselineResult


def study_description(
    result: StudyResult,
    experiment_id: str,
    folds_experiment_id: str | None,
    fold_run_ids: Mapping[str, list[str]],
) -> str:
    best = _best_first(result)[:MOST_CANDIDATES]
    entries: list[Entry] = [*best, result.baseline]
    links = {
        **_outcome_links(result, experiment_id),
        "Candidates": views.link(
            f"experiments/{experiment_id}/runs", **views.candidates_search(result)
        ),
        **_comparing_links(result, entries, experiment_id, "Compare the best"),
    }
    if folds_experiment_id and any(fold_run_ids.values()):
        links["Fold runs"] = views.link(
            f"experiments/{folds_experiment_id}/runs", **views.folds_search(result)
        )
        folds = [fold_run_ids.get(each.name, []) for each in best]
        # Only whole candidates: a box drawn from some of the folds would mislead.
        if whole := folds[: MOST_FOLDS // max(1, *map(len, folds))]:
            runs = [run for runs in whole for run in runs]
            links["Compare folds"] = _compare(runs, folds_experiment_id)
    links["All studies"] = views.view_link(experiment_id, views.STUDIES)
    lines = [
        _link_line(links),
        f"\n{_text(result.verdict, 600) or f'Chosen: {_text(result.chosen)}.'}",
        f"\n{_text(result.protocol.description, 300)}; {result.rows:,} rows.",
        f"\n| Candidate | Validation {_text(result.metric)} | Training |\n|---|---|---|",
        *(_row(result, each, experiment_id) for each in entries),
        "\n**Findings**\n" if result.unmet or result.findings else "",
        *(f"- **Requirement missed**: {_text(each, 200)}" for each in result.unmet),
        *map(_finding_line, result.findings),
    ]
    return _fitted(lines)


def candidate_description(
    result: StudyResult,
    entry: CandidateResult,
    experiment_id: str,
    folds_experiment_id: str | None,
    fold_run_ids: list[str],
) -> str:
    is_chosen, links = entry.name == result.chosen, {}
    if folds_experiment_id and fold_run_ids:
        search = views.folds_search(result, entry.run_id)
        links["Fold runs"] = views.link(f"experiments/{folds_experiment_id}/runs", **search)
        if len(fold_run_ids) > 1:
            which = "its" if len(fold_run_ids) <= MOST_FOLDS else f"its first {MOST_FOLDS}"
            links[f"Compare {which} folds"] = _compare(
                fold_run_ids[:MOST_FOLDS], folds_experiment_id
            )
    rival = result.baseline if is_chosen else result.chosen_candidate
    label = "Compare with the baseline" if is_chosen else "Compare with the chosen one"
    links |= _comparing_links(result, [entry, rival], experiment_id, label)
    links |= _outcome_links(result, experiment_id)
    links["Study"] = views.link(f"experiments/{experiment_id}/runs/{result.run_id}")
    return _fitted([_link_line(links), "\n" + _standing(result, entry)])


def _best_first(result: StudyResult) -> list[CandidateResult]:
    failed = [each for each in result.candidates if each.status not in ("ok", "dropped")]
    return sorted([*ranked(result), *failed], key=lambda each: each.name != result.chosen)


def _outcome_links(result: StudyResult, experiment_id: str) -> dict[str, str]:
    experiment = f"experiments/{experiment_id}"
    links = {"Report": views.link(f"{experiment}/runs/{result.run_id}/artifacts/report.html")}
    if result.model_uri:
        links["Final model"] = views.link(
            f"{experiment}/models/{result.model_uri.rpartition('/')[2]}"
        )
    return links


def _comparing_links(
    result: StudyResult, entries: list[Entry], experiment_id: str, label: str
) -> dict[str, str]:
    runs = [each.run_id for each in entries if each.run_id]
    links = {label: _compare(runs, experiment_id)}
    if len(result.protocol.validation) > 1:
        key = safe_key(f"val_{result.metric}_by_fold")
        links["Fold by fold"] = views.link(
            "metric",
            runs=runs,
            metric=f'"{key}"',
            experiments=[experiment_id],
            plot_metric_keys=[key],
            x_axis="step",
        )
    return links


def _compare(runs: list[str], experiment_id: str) -> str:
    return views.link("compare-runs", runs=runs, experiments=[experiment_id])


def _link_line(links: dict[str, str]) -> str:
    return " · ".join(f"[{label}]({address})" for label, address in links.items())


def _finding_line(finding: Finding) -> str:
    accepted = " (accepted)" if finding.accepted else ""
    return f"- **{_text(finding.code)}**{accepted}: {_text(finding.message, 400)}"


def _row(result: StudyResult, entry: Entry, experiment_id: str) -> str:
    name = (
        f"[{_text(entry.name)}]({views.link(f'experiments/{experiment_id}/runs/{entry.run_id}')})"
    )
    if entry.name == result.chosen:
        name += " (chosen)"
    elif isinstance(entry, CandidateResult) and entry.status != "ok":
        name += f" ({entry.status})"
    val, train = _both_sides(result, entry)
    return f"| {name}&emsp; | {val}&emsp; | {train} |"  # the UI pads no cell


def _standing(result: StudyResult, entry: CandidateResult) -> str:
    if entry.status != "ok":
        return f"**{entry.status.capitalize()}.** {_text(entry.error or '', 600)}"
    if entry.name == result.chosen:
        role = "**Chosen.**"
    else:
        role = f"Not chosen: the final model is {_text(result.chosen)}."
    val, train = _both_sides(result, entry)
    return f"{role} Validation {_text(result.metric)} {val}; training {train}."


def _both_sides(result: StudyResult, entry: Entry) -> tuple[str, str]:
    write = Digits.of(result, result.metric).spread
    return write(entry.val.get(result.metric)), write(entry.train.get(result.metric))


def _text(text: str, longest: int = 80) -> str:
    """One line that shows as written. Entities work everywhere; backslashes spare no HTML."""
    line = " ".join(text.split())
    line = line if len(line) <= longest else line[: longest - 1] + "…"
    return re.sub(r"[\\`*_\[\]<>&|~#@:!$]|^[-+=]|(?<=www)\.", lambda m: f"&#{ord(m[0])};", line)


def _fitted(lines: list[str]) -> str:
    """As many whole lines as MLflow will keep."""
    text = "\n".join(lines)
    return text.rstrip() if len(text) <= LONGEST else text[:LONGEST].rpartition("\n")[0]
