"""Drives MLflow's UI from the link that `valflow ui` prints, each time in a new browser profile."""

from contextlib import contextmanager

import pytest
from helpers.tracking import MadeUpStudy, new_store, server, shared_server  # noqa: F401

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


@contextmanager
def opened(browser, address):
    """A page in a new profile. Nothing may be asked of any other host."""
    origin, elsewhere = "/".join(address.split("/")[:3]), []
    with browser.new_context(viewport={"width": 1600, "height": 900}) as context:
        context.set_default_timeout(120_000)
        context.route(
            lambda url: not url.startswith((origin, f"blob:{origin}")),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        page = context.new_page()
        page.goto(address)
        yield page
    assert not elsewhere


@pytest.fixture
def page(browser, link, folder):
    """The leaderboard."""
    with opened(browser, link) as page:
        page.get_by_role("link", name="baseline").wait_for()
        yield page
    assert "Traceback" not in (folder / "messages").read_text(encoding="utf-8")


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
    assert column(page, "tags.`valflow.standing`")[0] == "★ CHOSEN"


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
    page = follow(page, "Leaderboard")
    click(page, study.chosen)
    follow(page, "Final model").get_by_text("estimate_roc_auc_low").first.wait_for()
    tested = column(follow(page, "Test folds"), "metrics.`test_roc_auc`")
    assert [float(each) for each in tested] == study.test["roc_auc"].folds


def test_a_study_describes_itself_in_the_users_words(page, study):
    click(page, study.chosen)
    tab = follow(page, "Study")
    tab.get_by_text("Show more").click()
    tab.get_by_role("cell").get_by_role("link", name=ODD_NAME, exact=True).wait_for()
    assert len(column(follow(tab, "Candidate runs"), MEAN)) == len(study.candidates) + 1


def test_studies_can_be_compared(page, study):
    open_view(page, "Studies")
    assert len(column(page, "metrics.`estimate_roc_auc`")) == 3
    assert names(page) == ["tumours #2: seed=0", "tumours #1", "cars #1"]
    assert column(page, "tags.`valflow.estimate`")[2] == "rmse 1.250 (1.000 to 1.500)"
    page.locator(".ag-header-select-all:not(.ag-hidden) input").click()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_text("Comparing 3 Runs").wait_for()


def test_ten_thousand_folds_hide_nothing(page):
    open_view(page, "Leaderboard: cars #1")
    page.get_by_role("link", name="ridge alpha=0", exact=True).wait_for()
    assert names(page)[:8] == [f"ridge alpha={n}" for n in range(8)]
    click(page, "ridge alpha=3")
    tab = follow(page, "Fold runs")
    tab.get_by_text("100 matching runs").wait_for()
    assert names(tab)[0] == "ridge alpha=3 / fold 0" and column(tab, "metrics.`val_rmse`")[0] == "4"


def test_back_and_reload_keep_the_columns_and_the_chart(page, study):
    before = column(page, MEAN)
    click(page, study.chosen)
    page.get_by_text("About this run").wait_for()
    page.go_back()
    assert column(page, MEAN) == before
    page.locator("label:has(input[value=CHART])").click()
    page.get_by_text("Fold by fold").wait_for()
    page.reload()
    page.get_by_text("Fold by fold").wait_for()


def test_back_from_one_view_to_another_shows_its_own_columns(page):
    before = column(page, MEAN)
    open_view(page, "Leaderboard: cars #1")
    page.get_by_role("link", name="ridge alpha=0", exact=True).wait_for()
    page.go_back()
    assert column(page, MEAN) == before


def test_a_reload_after_another_run_shows_that_run(browser, running_ui, project):
    uri = new_store(project)
    MadeUpStudy(candidates=1).run(uri)
    with running_ui(project) as (_, link), opened(browser, link) as page:
        assert len(column(page, "metrics.`val_rmse_mean`")) == 2
        MadeUpStudy(candidates=3).run(uri)
        page.reload()
        page.get_by_role("link", name="ridge alpha=2").wait_for()
        assert "cars #2" in page.get_by_test_id("saved-views-trigger").inner_text()
        page.get_by_role("button", name="Override saved view").click()
        MadeUpStudy(candidates=4).run(uri)
        page.reload()
        page.get_by_role("link", name="ridge alpha=3").wait_for()


@pytest.mark.parametrize("shared_server", ["mlflow"], indirect=True)
def test_a_tracking_server_has_a_leaderboard_in_two_clicks_that_one_more_keeps(browser, server):  # noqa: F811
    MadeUpStudy().run(server.uri, "remote")
    with opened(browser, f"{server.uri}/") as page:
        click(page, "remote")
        page = follow(page, "Latest leaderboard: cars #1")
        assert column(page, "metrics.`val_rmse_mean`") == ["1.125", "2.125", "10.125"]
        page.get_by_role("button", name="Override saved view").click()
        click(page, "ridge alpha=1")
        page.get_by_text("About this run").wait_for()
        page.go_back()
        assert column(page, "metrics.`val_rmse_mean`")[0] == "1.125"
        assert names(page) == ["ridge alpha=0", "ridge alpha=1", "baseline"]
