"""The command line. Each command imports what it needs, so that `--help` is instant."""

import contextlib
import gc
import io
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from valflow import __version__
from valflow.errors import InputError, ValflowError
from valflow.support.secrets import redact
from valflow.support.tracebacks import own_fault

if TYPE_CHECKING:
    from rich.console import Console

    from valflow.config.datasets import ReadSettings

REFUSED = 3  # by `require`, or by `promote`
INTERRUPTED = 130
NOT_HTML = ".csv .docx .eps .jpeg .jpg .json .md .pdf .png .svg .tex .tif .tiff .xlsx".split()

app = typer.Typer(
    help="Train, validate and test models from one YAML file, with every fold in MLflow.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML file.")]
DataPath = Annotated[str, typer.Argument(metavar="DATA", help="A data file, folder or URL.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a config key, as in --set seed=1."),
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")]
Reading = Annotated[
    list[str] | None,
    typer.Option("--read", metavar="KEY=VALUE", help="A `read` key, as in encoding=cp1252."),
]
TrackingUri = Annotated[
    str | None, typer.Option(help="The store. Default: MLFLOW_TRACKING_URI, else ./mlflow.db.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
_RUN_HELP = "A study's run id, the start of one, a model's URI, or `latest`."
Model = Annotated[str, typer.Argument(metavar="MODEL", help=f"{_RUN_HELP} Or a model's folder.")]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"valflow {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def init(
    data: DataPath,
    target: Annotated[str, typer.Option(help="The column to predict.")],
    output: Output = None,
    task: Annotated[str | None, typer.Option(help="classification or regression.")] = None,
    group: Annotated[str | None, typer.Option(help="The column that names each subject.")] = None,
    time: Annotated[
        str | None, typer.Option(help="The column that orders the rows, or row_order.")
    ] = None,
    read: Reading = None,
) -> None:
    """Write a first config for a data file."""
    from valflow.commands.init import starter_config

    stem = Path(data.rpartition(":")[2].partition("?")[0]).name.partition(".")[0]
    output = output or Path(f"{stem or 'study'}.yaml")
    if output.exists():
        raise InputError(f"{output} exists already. Name another file with -o.")
    keys = {"task": task, "group": group, "time": time, "read": _read_keys(read)}
    starter = starter_config(data, target, output.resolve().parent, **keys)
    _write(output, starter.text.encode())
    if starter.decisions:
        from valflow.report.terminal.screen import print_decisions

        print_decisions(starter.decisions, _console(stderr=True))
    print(
        f"Wrote {output}. Next: valflow check {output}, then valflow run {output}", file=sys.stderr
    )


@app.command()
def check(config: ConfigPath, as_json: AsJson = False, overrides: Overrides = None) -> None:
    """Show the columns, splits, number of fits and findings, without fitting."""
    from valflow.config.config import load_config

    loaded = load_config(config, overrides or [])
    from valflow.commands.check import check_config

    check_config(loaded, None if as_json else _console())


@app.command()
def run(
    config: ConfigPath,
    as_json: AsJson = False,
    overrides: Overrides = None,
    jobs: Annotated[int | None, typer.Option(help="Fits at once. Default: all cores.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse no cached fold.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Finish an interrupted run.")] = False,
) -> None:
    """Validate the candidates, choose one, test it, refit it, and log it all to MLflow."""
    from valflow import api

    try:
        with contextlib.redirect_stdout(sys.stderr):  # whatever the user's own code prints
            done = api.run(config, overrides=overrides or [], jobs=jobs, fresh=fresh, resume=resume)
    except KeyboardInterrupt:
        again = [word for word in sys.argv[1:] if word not in ("--fresh", "--resume")]
        command = redact(shlex.join(["valflow", *again, "--resume"]))
        print(f"Stopped. Finished folds are kept. Go on with: {command}", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    if as_json:
        print(done.to_json())
    else:
        from valflow.report.terminal.summary import print_run

        print_run(done.result, _console())
    unmet = [sentence for study in done.studies for sentence in study.unmet]
    refusals = [" ".join(["`require` was missed.", *unmet])] if unmet else []
    refusals += [
        s.promotion.sentence for s in done.studies if s.promotion and not s.promotion.moved
    ]
    if refusals:
        print(*refusals, sep="\n", file=sys.stderr)
        raise typer.Exit(REFUSED)


@app.command()
def predict(
    model: Model,
    data: DataPath,
    output: Output = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column to the output.")
    ] = None,
    read: Reading = None,
    tracking_uri: TrackingUri = None,
) -> None:
    """Predict for new rows, as CSV."""
    from valflow.commands.predict import predict_file

    predict_file(model, data, output, keep or [], tracking_uri, _read_settings(read))


@app.command()
def score(
    model: Model,
    data: DataPath,
    as_json: AsJson = False,
    read: Reading = None,
    tracking_uri: TrackingUri = None,
) -> None:
    """Score a stored model on new rows with labels, and log that as a run."""
    from valflow.commands.score_model import score_data
    from valflow.report.terminal.score_summary import print_score

    with contextlib.redirect_stdout(sys.stderr):
        done = score_data(model, data, tracking_uri, _read_settings(read))
    if as_json:
        print(done.to_json())
    else:
        print_score(done.result, _console())


@app.command()
def ui(
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1.")] = 5000,
    browser: Annotated[bool, typer.Option(help="Open the link in a browser.")] = True,
    tracking_uri: TrackingUri = None,
) -> None:
    """Open MLflow's UI on the latest study's leaderboard."""
    from valflow.commands.ui import serve_ui

    serve_ui(tracking_uri, port, browser)


@app.command()
def report(
    run: Annotated[str, typer.Argument(metavar="RUN", help=_RUN_HELP)] = "latest",
    output: Output = None,
    files: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Write its figures and tables as files, in a new folder."
        ),
    ] = None,
    identifiers: Annotated[
        bool,
        typer.Option("--identifiers", help="Name held-out groups and the words of text columns."),
    ] = False,
    tracking_uri: TrackingUri = None,
) -> None:
    """Write a study's HTML report again, from the store alone."""
    if output and output.suffix.lower() in NOT_HTML:
        raise InputError(
            f"The report is HTML, so {output} would mislead. Name a .html file, or write its "
            "figures (PNG and SVG) and tables (CSV) with --files FOLDER. For a PDF, print the page."
        )
    if files and files.exists() and not (files.is_dir() and not any(files.iterdir())):
        raise InputError(f"{files} exists already. Name a new or empty folder with --files.")
    from valflow.commands.report import stored_files, stored_report

    if files:
        for name, content in list(stored_files(run, tracking_uri, identifiers)):
            _write(files / name, content, in_new_folder=True)
        print(files)
    if output or not files:
        output = output or Path("report.html")
        _write(output, stored_report(run, tracking_uri, identifiers).encode())
        print(output)


@app.command()
def compare(
    runs: Annotated[list[str], typer.Argument(metavar="RUN RUN...", help=_RUN_HELP)],
    as_json: AsJson = False,
    tracking_uri: TrackingUri = None,
) -> None:
    """Show what differs between studies, and their scores."""
    if len(runs) < 2:
        raise InputError("Name two or more studies to compare.")
    from valflow.commands.compare import comparison_json, print_comparison
    from valflow.tracking.store.stored import read_study

    studies = [read_study(each, tracking_uri) for each in runs]
    if as_json:
        print(comparison_json(studies))
    else:
        print_comparison(studies, _console())


@app.command()
def schema() -> None:
    """Print the config's JSON Schema, for completion in editors."""
    import json

    from valflow.config.json_schema import json_schema

    print(json.dumps(json_schema(), indent=2))


@app.command()
def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove every cached fold.")] = False,
) -> None:
    """Show the size of this folder's cache of folds."""
    from valflow.engine.cache import Cache

    folds = Cache(Path.cwd())
    sizes = [size for _, size, _ in folds.entries()]
    if clear:
        folds.clear()
    held = f"{len(sizes):,} folds, {sum(sizes) / 1e6:,.1f} MB, in {folds.folder}"
    print(f"Removed {held}" if clear else held)


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr)


def _read_keys(assignments: list[str] | None) -> dict[str, Any]:
    from valflow.config.layers import assignment

    return {
        k: v for text in assignments or [] for k, v in assignment(text, "--read").values.items()
    }


def _read_settings(assignments: list[str] | None) -> "ReadSettings | None":
    from valflow.config.datasets import ReadSettings
    from valflow.config.validation import validated

    return validated(ReadSettings, _read_keys(assignments)) if assignments else None


def _write(path: Path, content: bytes, in_new_folder: bool = False) -> None:
    try:
        if in_new_folder:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _interrupt_once(number: int, frame: object) -> NoReturn:
    """SIGTERM is a scheduler's way to say Ctrl-C. It may come twice: to us, and to our group."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> NoReturn:
    from valflow.support.processes import allow_fork

    allow_fork()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe gets UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the workers fill the cores
    gc.set_threshold(100_000)  # importing makes millions of objects and no garbage
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _interrupt_once)
    status = invoke(sys.argv[1:])
    gc.freeze()  # or the exit would sweep them all
    sys.exit(status)


def invoke(words: list[str]) -> int:
    """Runs one command, and returns its exit code."""
    try:
        app(words, prog_name="valflow")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        known = error if isinstance(error, ValflowError) else own_fault(error, {})
        print(f"Error: {redact(str(known))}", file=sys.stderr)
        return known.exit_code
    return 0
