"""A study's report: one page that needs no network and no scripts."""

import pandas as pd

from valflow.report import insights, listings, sentences
from valflow.report.charts import explaining, scores, variation
from valflow.report.charts.split_bars import protocol_figure
from valflow.report.charts.thresholds import Thresholds
from valflow.report.html import details
from valflow.report.html.anonymous import anonymous
from valflow.report.html.sections import (
    MOST_ROWS,
    OPEN_ROWS,
    PageSection,
    PageTable,
    filled,
    interval_section,
    predictions_section,
    segments_section,
)
from valflow.report.html.templating import render
from valflow.report.listings import Listing, Row
from valflow.report.methods import methods
from valflow.report.shortlist import ranked
from valflow.results.digits import COUNTS, shortened
from valflow.results.study import Ranking, StudyResult
from valflow.support.phrases import counted, listed

LEADERS = 15
MOST_CANDIDATES = 500
MOST_MESSAGES = 20
MESSAGE_LENGTH = 1_000
CONFIG_LENGTH = 200_000


def render_report(
    name: str,
    result: StudyResult,
    predictions: pd.DataFrame,
    config_yaml: str,
    ranking: Ranking | None = None,
    has_identifiers: bool = False,
) -> str:
    result = result if has_identifiers else anonymous(result)
    return render(
        "report.html",
        name=name,
        result=result,
        sections=report_sections(result, predictions, ranking),
        facts=_facts(result),
        config=shortened(config_yaml, CONFIG_LENGTH),
    )


def report_sections(
    result: StudyResult, predictions: pd.DataFrame, ranking: Ranking | None
) -> list[PageSection]:
    sections = [
        _protocol(result),
        _leaderboard(result),
        _fit(result),
        _estimates(result),
        _held_out(result, predictions),
        interval_section(result),
        _ahead(result),
        _segments(result),
        _used(result),
        _more_rows(result),
        _stability(result),
        _equation(result),
        PageSection("Methods", methods(result), stands_alone=True),
    ]
    return filled([_ranking(ranking), *sections] if ranking else sections)


def _ranking(ranking: Ranking) -> PageSection:
    intro = "Every model's rank in all the studies of this run. The rest of this page is about one."
    figures, table = [scores.rank_figure(ranking)], PageTable(listings.ranks(ranking))
    return PageSection(f"Over {len(ranking.scores)} datasets", intro, figures, [table])


def _protocol(result: StudyResult) -> PageSection:
    protocol = result.protocol
    intro = [sentences.sentence(protocol.description)]
    if protocol.group:
        intro.append(f"Rows with the same {protocol.group} stay on one side of every split.")
    if protocol.time:
        intro.append(f"Training rows always come earlier in {protocol.time}.")
    if periods := [each.scored_period for each in protocol.test if each.scored_period]:
        whole = periods[-1].model_copy(update={"first": periods[0].first})
        intro.append(f"The test rows are from {sentences.during(whole)}.")
    if protocol.weight:
        intro.append(f"Rows are weighted by {protocol.weight}.")
    intro.append(sentences.final_fit(result))
    return PageSection("Protocol", " ".join(intro), [protocol_figure(result)])


def _leaderboard(result: StudyResult) -> PageSection:
    tables = [PageTable(details.leaderboard(result, LEADERS))]
    count = len(ranked(result))
    if count > LEADERS:
        title = f"{'All' if count <= MOST_CANDIDATES else 'The best'} {min(count, MOST_CANDIDATES)}"
        tables.append(
            PageTable(details.leaderboard(result, MOST_CANDIDATES), f"{title} candidates", True)
        )
    if len(result.directions) > 1:
        every = details.all_metrics(result, MOST_ROWS)
        large = max(len(every.rows), len(every.header)) > 8
        tables.append(PageTable(every, "Validation means of every metric", large))
    tables += [
        PageTable(listings.per_model(result), "Each model's best"),
        PageTable(
            _messages("candidates and error", sentences.failures(result)), "Failed, so not chosen"
        ),
        PageTable(
            _messages("warning", sentences.warnings(result)), "What estimators warned of", True
        ),
    ]
    return PageSection("Leaderboard", tables=tables)


def _messages(header: str, lines: list[str]) -> Listing:
    rows = [Row([shortened(line, MESSAGE_LENGTH)]) for line in lines[:MOST_MESSAGES]]
    more = len(lines) - len(rows)
    return Listing([header], rows, [f"{more:,} more are in result.json."] if more else [])


def _fit(result: StudyResult) -> PageSection:
    intro = (
        "A candidate generalises if it does well on both its training rows and held-out rows. "
        "It is overfit if only on the first, lucky if only on the second, and poor if on neither."
    )
    figures = scores.quadrant_figure(result) + scores.setting_figures(result)
    return PageSection("Training and validation", intro, figures)


def _estimates(result: StudyResult) -> PageSection:
    listing = listings.estimates(result, list(result.directions))
    listing.header.append("method")
    listing.words = (0, len(listing.header) - 1)
    for row in listing.rows:
        estimate = result.estimates.get(row.cells[0])
        row.cells.append(estimate.method if estimate else "")
    if any(name in COUNTS for name in result.directions):
        listing.notes.append("Counts are for one split, so they grow with the rows that it scores.")
    rows = "test rows" if result.baseline.test else "validation folds"
    intro = (
        f"What to expect on new data. The baseline is {result.baseline_in_words}; "
        f"here it is scored on the same {rows}."
    )
    return PageSection("Every metric", intro, tables=[PageTable(listing)])


def _held_out(result: StudyResult, predictions: pd.DataFrame) -> PageSection:
    level = "test" if (predictions["level"] == "test").any() else "val"
    rows = predictions[predictions["level"] == level]
    splits = rows["fold"].nunique()
    if level == "test":
        intro = f"From the {counted(len(rows), 'prediction')} for test rows"
    else:
        intro = (
            f"There are no test rows, so these are {counted(len(rows), 'validation prediction')}"
        )
    intro += f", pooled over {splits:,} splits." if splits > 1 else "."
    if level == "val" and len(result.candidates) > 1:
        intro += " The same rows chose the candidate, so they flatter it."
    known = Thresholds(
        used=result.test_threshold if result.test else result.threshold,
        final=result.final.threshold if result.final else None,
        costs=result.threshold_costs,
        is_set=result.threshold is not None,
    )
    return predictions_section(result, rows, "Held-out predictions", intro, known)


def _segments(result: StudyResult) -> PageSection:
    intro = f"Scores on the {'test' if result.test else 'validation'} rows of each segment."
    if result.estimates[result.metric].correction:
        intro += " Each is corrected for the choice as the estimate is."
    return segments_section(result, intro)


def _ahead(result: StudyResult) -> PageSection:
    intro = (
        f"In validation. A step is one distinct {result.protocol.time}, counted from the fold's "
        "last training row."
    )
    table = PageTable(insights.steps(result), "Step by step", True)
    return PageSection("Steps ahead", intro, explaining.steps_figure(result), [table])


def _used(result: StudyResult) -> PageSection:
    said = [insights.relies_on(result), insights.stand_ins(result), insights.errs_most(result)]
    if result.permutation_importance:
        said.append("This is what the model relies on in validation, not what causes the target.")
    tables = [
        PageTable(insights.errors(result), "Where it errs"),
        PageTable(insights.importances(result, MOST_ROWS), "Importance by column", True),
    ]
    figures = explaining.importance_figure(result)
    return PageSection("What it uses", " ".join(filter(None, said)), figures, tables)


def _more_rows(result: StudyResult) -> PageSection:
    figures, table = (
        explaining.learning_figure(result),
        PageTable(insights.learning(result), "Size by size", True),
    )
    return PageSection(
        "Whether more rows would help", result.more_rows or "", figures, [table], True
    )


def _equation(result: StudyResult) -> PageSection:
    if not (result.final and (found := result.final.equation)):
        return PageSection("")
    intro = (
        f"In the final model, {found.outcome} is the intercept plus each term times its "
        "coefficient, in the columns' own units."
    )
    if any(each.level is not None for each in found.terms):
        intro += " A term in brackets is 1 where it is true, and else 0."
    listing = insights.equation(found)
    return PageSection(
        "The equation",
        intro,
        tables=[PageTable(listing, "Coefficients", len(listing.rows) > 2 * OPEN_ROWS)],
    )


def _stability(result: StudyResult) -> PageSection:
    protocol = result.protocol
    by_fold = details.validation_folds(result)
    tables = [
        PageTable(by_fold, "The chosen candidate, fold by fold", len(by_fold.rows) > OPEN_ROWS)
    ]
    if len(protocol.test) > 1:
        tested = details.tested_splits(result)
        tables.append(PageTable(tested, "Test splits", len(tested.rows) > OPEN_ROWS))
    figures = variation.score_histograms(result) + variation.learned_figure(result)
    return PageSection("Stability", " ".join(sentences.stability(result)), figures, tables)


def _facts(result: StudyResult) -> dict[str, str]:
    by_type: dict[str, list[str]] = {}
    for name, kind in result.features.items():
        by_type.setdefault(kind, []).append(name)
    facts = {
        "Run": result.run_id,
        "Model": result.model_uri,
        "Registered as": result.registered,
        "Data digest": result.digest,
        "Features": "; ".join(f"{kind}: {listed(names, 30)}" for kind, names in by_type.items()),
        "Seed": str(result.seed),
        "Work": sentences.effort(result),
        "Versions": ", ".join(f"{name} {version}" for name, version in result.versions.items()),
    }
    return {name: value for name, value in facts.items() if value}
