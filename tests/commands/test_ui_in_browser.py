"""Drives MLflow's UI from the link that `valflow ui` prints, each time in a new browser profile."""

import shutil

import pytest
from helpers.tracking import MadeUpStudy, new_store

import valflow

pytestmark = pytest.mark.browser

ODD_NAME = "<b>*tree*</b> [a](b)"
MEAN = "metrics.`val_roc_auc_mean`"
CONFIG = {
    "name": "crowded",
    "datasets": {"tumours": {"path": "sklearn:breast_cancer", "target": "target"}},
    "models": {
        "logistic": {"estimator": "LogisticRegression", "grid": {"C": [0.001, 0.01, 1]}},
        ODD_NAME: {"estimator": "DecisionTreeClassifier"},
    },
    "execution": {"jobs": 1},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def study(folder):
    """The latest of three studies in one experiment. The first has 10,000 folds."""
    MadeUpStudy(candidates=100, folds=100).run(new_store(folder), "crowded")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        valflow.run(CONFIG | {"seed": 1})
        return valflow.run(CONFIG).studies[0].result


@pytest.fixture(scope="module")
def link(study, folder, running_ui):
    with running_ui(folder) as (_, printed):
        yield printed


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


@pytest.fixture
def page(browser, link):
    """The leaderboard. Nothing may be asked of any other host."""
    origin, elsewhere = link.rpartition("/")[0], []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(120_000)
        context.route(
            lambda url: not url.startswith((origin, f"blob:{origin}")),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        page = context.new_page()
        page.goto(link)
        page.get_by_role("link", name="baseline").wait_for()
        yield page
    assert not elsewhere


def column(page, name):
    """The texts of a column of the runs table, from the top."""
    cells = page.locator(f'.ag-cell[col-id="{name}"]')
    cells.first.wait_for()
    placed = cells.evaluate_all("all => all.map(x => [x.getBoundingClientRect().top, x.innerText])")
    return [text.strip() for _, text in sorted(placed)]


def names(page):
    return [text.splitlines()[-1] for text in column(page, "attributes.`Run Name`")]


def click(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def follow(page, name):
    """A link in a description opens a tab."""
    with page.context.expect_page() as opened:
        click(page, name)
    return opened.value


def open_view(page, name):
    page.get_by_test_id("saved-views-trigger").click()
    page.get_by_text(name, exact=True).click()


def test_the_link_lands_on_the_latest_leaderboard(page, study):
    means = {each.name: each.val["roc_auc"].mean for each in [*study.candidates, study.baseline]}
    assert names(page) == sorted(means, key=means.get, reverse=True)
    assert [float(each) for each in column(page, MEAN)] == sorted(means.values(), reverse=True)
    spread = float(column(page, "metrics.`val_roc_auc_std`")[0])
    assert spread == study.chosen_candidate.val["roc_auc"].std
    assert set(column(page, "params.`C`")) == {"0.001", "0.01", "1", "-"}
    assert column(page, "tags.`valflow.chosen`")[0] == "true"


def test_one_click_shows_every_candidate_fold_by_fold(page, study):
    page.locator("label:has(input[value=CHART])").click()
    page.locator(".scatterlayer .trace").nth(len(study.candidates)).wait_for(state="attached")
    lines = page.locator(".js-plotly-plot").first.evaluate("plot => plot.data.map(x => x.y)")
    folds = [each.val["roc_auc"].folds for each in [*study.candidates, study.baseline]]
    assert set(map(tuple, lines)) == set(map(tuple, folds))  # each is drawn twice


def test_two_clicks_reach_folds_comparisons_the_report_and_the_model(page, study):
    candidate = study.candidates[0]
    click(page, candidate.name)
    scores = column(follow(page, "Fold runs"), "metrics.`val_roc_auc`")
    assert [float(each) for each in scores] == sorted(candidate.val["roc_auc"].folds, reverse=True)
    follow(page, "Compare its folds").get_by_text("Comparing 5 Runs").wait_for()
    follow(page, "Compare with the chosen one").get_by_text("Comparing 2 Runs").wait_for()
    follow(page, "Report").frame_locator("iframe").get_by_text(study.chosen).first.wait_for()
    model_id = study.model_uri.removeprefix("models:/")
    follow(page, "Final model").get_by_text(model_id).first.wait_for()


def test_a_study_describes_itself_in_the_users_words(page, study):
    click(page, study.chosen)
    tab = follow(page, "Study")
    tab.get_by_text("Show more").click()
    tab.get_by_role("cell").get_by_role("link", name=ODD_NAME, exact=True).wait_for()
    assert len(column(follow(tab, "Candidates"), MEAN)) == len(study.candidates) + 1


def test_studies_can_be_compared(page, study):
    open_view(page, "Studies")
    assert len(column(page, "metrics.`estimate_roc_auc`")) == 3
    assert names(page) == ["tumours", "tumours", "cars"]
    assert column(page, "params.`chosen`")[0] == study.chosen
    page.locator(".ag-header-select-all:not(.ag-hidden) input").click()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_text("Comparing 3 Runs").wait_for()


def test_ten_thousand_folds_hide_nothing(page):
    open_view(page, "Leaderboard: cars")
    page.get_by_role("link", name="ridge alpha=0", exact=True).wait_for()
    assert names(page)[:8] == [f"ridge alpha={n}" for n in range(8)]
    click(page, "ridge alpha=3")
    tab = follow(page, "Fold runs")
    tab.get_by_text("100 matching runs").wait_for()
    assert names(tab)[0] == "ridge alpha=3 / fold 0"
