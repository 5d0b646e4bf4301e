"""The Markdown on a run's page in MLflow's UI. Links come first: the UI folds it at four lines."""

import re
from collections.abc import Mapping

from valflow.report.later_sentences import versus_promised
from valflow.report.sentences import final_fit, whose_test_scores, why_chosen
from valflow.report.shortlist import ranked
from valflow.results.digits import Digits
from valflow.results.later_score import ScoreResult
from valflow.results.study import BaselineResult, CandidateResult, Finding, StudyResult
from valflow.support.phrases import listed
from valflow.tracking.internals import views
from valflow.tracking.keys import safe_key

LONGEST = 7_900  # MLflow cuts a tag at 8,000 characters
LONGEST_OF_VERSION = 4_900  # a model version's description has a column of 5,000
MOST_CANDIDATES = 10  # in a study's table, and in its links that compare
MOST_FOLDS = 50  # in a link that compares

EXPERIMENT_OPENING = "valflow · "  # a description that starts otherwise is the user's own

Entry = CandidateResult | BaselineResult


def study_description(
    result: StudyResult,
    experiment_id: str,
    folds_experiment_id: str | None,
    fold_run_ids: Mapping[str, list[str]],
) -> str:
    best = _best_first(result)[:MOST_CANDIDATES]
    entries: list[Entry] = [*best, result.baseline]
    key = views.view_key(result.run_id)
    links = {
        "Leaderboard": views.view_link(experiment_id, key),
        **_outcome_links(result, experiment_id),
        **_comparing_links(result, entries, experiment_id, "Compare the best"),
    }
    if folds_experiment_id and any(fold_run_ids.values()):
        links["Fold runs"] = views.view_link(folds_experiment_id, key)
        links |= _test_links(result, folds_experiment_id)
        folds = [fold_run_ids.get(each.name, []) for each in best]
        # Only whole candidates: a box drawn from some of the folds would mislead.
        if whole := folds[: MOST_FOLDS // max(1, *map(len, folds))]:
            runs = [run for runs in whole for run in runs]
            links["Compare folds"] = _compare(runs, folds_experiment_id)
    # A link that outlasts the study's view.
    links["Candidate runs"] = views.view_link(experiment_id, key, **views.candidates_search(result))
    links["All studies"] = views.view_link(experiment_id, views.STUDIES)
    lines = [
        _link_line(links),
        *(f"\n**Requirement missed**: {_text(each, 200)}" for each in result.unmet[:5]),
        f"\n{_text(result.verdict, 600) or f'Chosen: {_text(result.chosen)}.'}",
        f"\n{_text(result.promotion.sentence, 600)}" if result.promotion else "",
        f"\n{_text(result.protocol.description, 300)}; {result.rows:,} rows.",
        f"\n| Candidate | Validation {_text(result.metric)} | Training |\n|---|---|---|",
        *(_row(result, each, experiment_id) for each in entries),
        "\n**Findings**\n" if result.findings else "",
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
    is_chosen, key = entry.name == result.chosen, views.view_key(result.run_id)
    links = {"Leaderboard": views.view_link(experiment_id, key)}
    if folds_experiment_id and fold_run_ids:
        search = views.folds_search(result, candidate_run_id=entry.run_id)
        links["Fold runs"] = views.view_link(folds_experiment_id, key, **search)
        if is_chosen:
            links |= _test_links(result, folds_experiment_id)
        if len(fold_run_ids) > 1:
            which = "its" if len(fold_run_ids) <= MOST_FOLDS else f"its first {MOST_FOLDS}"
            links[f"Compare {which} folds"] = _compare(
                fold_run_ids[:MOST_FOLDS], folds_experiment_id
            )
    rival = result.baseline if is_chosen else result.chosen_candidate
    label = "Compare with the baseline" if is_chosen else "Compare with the chosen one"
    links |= _comparing_links(result, [entry, rival], experiment_id, label)
    links |= _outcome_links(result, experiment_id, with_model=is_chosen)
    links["Study"] = views.link(f"experiments/{experiment_id}/runs/{result.run_id}")
    return _fitted([_link_line(links), "\n" + _standing(result, entry)])


def model_description(result: StudyResult, inputs: Mapping[str, str]) -> str:
    """For the final model and its registered versions."""
    chosen, data = result.chosen_candidate, f"{_text(result.dataset)} (digest {result.digest[:12]})"
    by_type: dict[str, list[str]] = {}
    for name, kind in inputs.items():
        by_type.setdefault(kind, []).append(_text(name))
    lines = [
        f"**{_text(chosen.name, 200)}** ({_text(chosen.estimator)}) predicts "
        f"{_text(listed(result.target), 200)} from {data}. {_text(final_fit(result), 200)}",
        *(f"\n**Requirement missed**: {_text(each, 200)}" for each in result.unmet[:5]),
        f"\n{_text(result.verdict, 600)} {whose_test_scores(result)}".rstrip(),
        "\n**Inputs**\n",
        *(f"- {kind}: {listed(names, 60)}" for kind, names in by_type.items()),
    ]
    return _fitted(lines, LONGEST_OF_VERSION)


def score_description(result: ScoreResult, experiment_id: str) -> str:
    runs = f"experiments/{experiment_id}/runs"
    links = {"Report": views.link(f"{runs}/{result.run_id}/artifacts/report.html")}
    if result.study_run_id:
        links["Study"] = views.link(f"{runs}/{result.study_run_id}")
    said = _text(f"{result.verdict} {versus_promised(result)}", 600)
    return _fitted([_link_line(links), f"\n{said}\n", *map(_finding_line, result.findings)])


def experiment_description(experiment_id: str, studies: Mapping[str, str]) -> str:
    """`studies` maps the run id of each dataset's latest study to its name."""
    links = {"All studies": views.view_link(experiment_id, views.STUDIES)} | {
        f"Latest leaderboard: {_text(name)}": views.view_link(experiment_id, views.view_key(run_id))
        for run_id, name in list(studies.items())[:MOST_CANDIDATES]
    }
    hint = "If Back loses the scores, open the leaderboard again and click Override saved view."
    return f"{EXPERIMENT_OPENING}{_link_line(links)} · {hint}"


def _test_links(result: StudyResult, folds_experiment_id: str) -> dict[str, str]:
    kinds = {"Test folds": "test_fold"} if result.test else {}
    if len(result.protocol.test) > 1:
        kinds["Inner folds"] = "inner_fold"
    key = views.view_key(result.run_id)
    return {
        label: views.view_link(folds_experiment_id, key, **views.folds_search(result, kind))
        for label, kind in kinds.items()
    }


def _best_first(result: StudyResult) -> list[CandidateResult]:
    failed = [each for each in result.candidates if each.status not in ("ok", "dropped")]
    return sorted([*ranked(result), *failed], key=lambda each: each.name != result.chosen)


def _outcome_links(
    result: StudyResult, experiment_id: str, with_model: bool = True
) -> dict[str, str]:
    experiment = f"experiments/{experiment_id}"
    links = {"Report": views.link(f"{experiment}/runs/{result.run_id}/artifacts/report.html")}
    if result.model_uri and with_model:
        name = result.model_uri.rpartition("/")[2]
        is_artifact = result.model_uri.startswith("runs:/")
        place = f"runs/{result.run_id}/artifacts" if is_artifact else "models"
        links["Final model"] = views.link(f"{experiment}/{place}/{name}")
    return links


def _comparing_links(
    result: StudyResult, entries: list[Entry], experiment_id: str, label: str
) -> dict[str, str]:
    runs = [each.run_id for each in entries if each.run_id]
    links = {label: _compare(runs, experiment_id)}
    if len(result.protocol.validation) > 1:
        key = safe_key(f"val_{result.metric}_by_fold")
        is_whole = len(result.protocol.validation) <= views.MOST_POINTS
        links["Fold by fold" if is_whole else "Fold by fold (a sample)"] = views.link(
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
    if entry.status in ("failed", "timeout"):
        return f"**{entry.status.capitalize()}.** {_text(entry.error or '', 600)}"
    if entry.status == "skipped":
        return "**Skipped**: the budget ran out before it was fitted on every fold."
    val, train = _both_sides(result, entry)
    scores = (
        f"This candidate's {_text(result.metric)} is {val} in validation and {train} in training"
    )
    if entry.name == result.chosen:
        return f"**Chosen**, as {_text(why_chosen(result), 200)}. {scores}."
    if entry.status == "dropped":
        folds = f"{entry.folds_run:,} of the {len(result.protocol.validation):,} folds"
        scores = f"**Dropped in the race** after {folds}, being behind. {scores}, on those folds"
    else:
        scores = f"**Not chosen.** {scores}"
    return f"{scores}. The study chose {_text(result.chosen)}."


def _both_sides(result: StudyResult, entry: Entry) -> tuple[str, str]:
    write = Digits.of(result, result.metric).spread
    return write(entry.val.get(result.metric)), write(entry.train.get(result.metric))


def _text(text: str, longest: int = 80) -> str:
    """One line that shows as written. Entities work everywhere; backslashes spare no HTML."""
    line = " ".join(text.split())
    line = line if len(line) <= longest else line[: longest - 1] + "…"
    return re.sub(r"[\\`*_\[\]<>&|~#@:!$]|^[-+=]|(?<=www)\.", lambda m: f"&#{ord(m[0])};", line)


def _fitted(lines: list[str], longest: int = LONGEST) -> str:
    """As many whole lines as MLflow will keep."""
    text = "\n".join(lines)
    return text.rstrip() if len(text) <= longest else text[:longest].rpartition("\n")[0]
