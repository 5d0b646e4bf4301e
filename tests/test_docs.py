"""The manual says what the product does: its configs, commands and programs are run here.

test_recipes.py runs the recipes' configs, and .ci/run the README's test command.
"""

import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from helpers.tracking import free_port, wait_until

import valflow
from valflow import limits
from valflow.cli import invoke
from valflow.config.config import load_config
from valflow.config.document import parse_document

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "experiments/README.md", *sorted(ROOT.glob("docs/*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def with_blocks(language, but=()):
    pages = [page.relative_to(ROOT) for page in PAGES if page.name not in but]
    return [page.as_posix() for page in pages if blocks(page, language)]


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)]+)\)", text_of(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, link))
    assert broken == []


def test_the_reference_of_keys_is_the_schemas():
    assert runpy.run_path(str(ROOT / "docs/reference.py"))["page"]() == text_of("docs/config.md")


def test_every_limit_is_stated():
    values = [value for name, value in vars(limits).items() if name.isupper()]
    assert [value for value in values if f" {value:,} " not in text_of("docs/limits.md")] == []


def test_ci_runs_the_readmes_test_command():
    assert blocks("README.md", "sh")[0].splitlines()[1] in text_of(".ci/run")


def test_the_readme_shows_the_quickstart_and_its_output(project, capsys, monkeypatch):
    quickstart = ROOT / "configs/quickstart.yaml"
    shown = load_config(parse_document(blocks("README.md", "yaml")[0], "README").values).settings
    real = load_config(quickstart).settings
    assert (shown.datasets, shown.models, shown.metrics) == (
        real.datasets,
        real.models,
        real.metrics,
    )
    monkeypatch.setenv("COLUMNS", "80")
    assert invoke(["run", str(quickstart)]) == 0
    printed = capsys.readouterr().out.splitlines()
    assert set(blocks("README.md", "text")[0].splitlines()) - {"..."} <= {*map(str.rstrip, printed)}


def any_table(rows=600):
    """Has every column that a config in the manual names."""
    random, row = np.random.default_rng(0), np.arange(rows)
    x = random.normal(size=rows)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(row, "D")
    table = pd.DataFrame({"x": x, "day": days, "date": days, "sold": days})
    for name in ("amount", "price", "units", "area", "fare", "party"):
        table[name] = 50 + 5 * x + random.normal(size=rows)
    for name in ("bmi", "age", "bp"):
        table[name] = random.normal(size=rows)
    for name in ("survived", "readmitted"):
        table[name] = x + random.normal(size=rows) > 0
    for name, values in {
        "status": ["paid", "shipped", "open"],
        "sale": ["normal", "partial"],
        "part": ["train", "val", "test"],
        "name": ["Mr. A", "Dr. B"],
        "notes": ["fine"],
        "district": ["north", "south"],
        "store": [1, 2, 3],
    }.items():
        table[name] = random.choice(values, rows)
    return table.assign(patient=row // 3, hospital=row // 150)


@pytest.mark.slow
@pytest.mark.parametrize("page", with_blocks("yaml", but=("README.md", "recipes.md")))
def test_configs_run(page, project):
    table = any_table()
    (project / "data").mkdir()
    for name in ("data/sales", "passengers", "admissions", "demand"):
        table.to_csv(f"{name}.csv", index=False)
    table.to_parquet("houses.parquet")
    (project / "features.py").write_text(blocks("docs/data.md", "python")[0])
    for block in blocks(page, "yaml"):
        written = parse_document(block, page).values
        is_about_classes = re.search("roc_auc|costs|survived|readmitted", block)
        target = "survived" if is_about_classes else "price"
        features = ["x", "district", "bmi", "age", "bp"]
        datasets = {"d": {"path": "demand.csv", "target": target, "features": features}}
        models = {"m": "LogisticRegression" if is_about_classes else "Ridge"}
        config = {"datasets": datasets, "models": models, **written}
        load_config(config)
        # Servers and clusters have tests of their own, which start them.
        done = valflow.run(config, overrides={"tracking.uri": None, "execution.cluster": None})
        assert set(done.studies[0].candidates["status"]) == {"ok"}, block


@pytest.fixture(scope="module")
def churn_project(tmp_path_factory):
    """A clone in which a study named churn has run and been registered."""
    folder = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "configs", folder / "configs")
    shutil.copytree(ROOT / "experiments/data", folder / "experiments/data")
    shutil.copy(ROOT / "experiments/data/churn.csv", folder / "new.csv")
    pd.read_csv(folder / "new.csv").head(600).to_csv(folder / "past.csv", index=False)
    (folder / "churn.yaml").write_text(
        "datasets: {churn: {path: past.csv, target: outcome}}\nmodels: {m: LogisticRegression}\n"
        "tracking: {register: churn, alias: champion}"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        valflow.run("churn.yaml")
    shutil.copy(next(folder.rglob("splits.parquet")), folder)
    return folder


@pytest.fixture
def clone(churn_project, project, monkeypatch):
    shutil.copytree(churn_project, project, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("BROWSER", "true")


def started(line, port):
    """Runs a command that serves, on a port of the test's choosing."""
    words = [*shlex.split(re.sub(r" --port \d+", "", line)), "--port", str(port)]
    process = subprocess.Popen(words, start_new_session=True)

    def answers():
        assert process.poll() is None, line
        try:
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=5).ok
        except requests.RequestException:
            return False

    wait_until(answers)
    return process


@pytest.mark.slow
@pytest.mark.usefixtures("clone")
@pytest.mark.parametrize("page", [each for each in with_blocks("sh") if each != "README.md"])
def test_commands_run(page, monkeypatch):
    port, servers = free_port(), []
    if page.endswith("recipes.md"):  # which registers a champion of its own
        Path("mlflow.db").unlink()
    try:
        for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
            if line.startswith("export "):
                monkeypatch.setenv(*line.removeprefix("export ").split("=", 1))
            elif line.startswith(("valflow ui", "mlflow models serve")):
                servers.append(started(line, port))
            else:
                line = line.replace(":5001", f":{port}").replace("curl ", "curl --fail ")
                done = subprocess.run(line, shell=True, capture_output=True, text=True)
                assert done.returncode == (3 if line.endswith("# exits 3") else 0), done.stderr
    finally:
        for server in servers:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


@pytest.mark.slow
@pytest.mark.usefixtures("clone")
@pytest.mark.parametrize("page", with_blocks("python", but=("scaling.md", "recipes.md")))
def test_programs_run(page):
    program = "import pandas, valflow\nnew_rows = pandas.read_csv('new.csv')\n"
    Path("program.py").write_text(program + "\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
