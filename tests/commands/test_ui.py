import json
import signal
import socket
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from helpers.tracking import MadeUpStudy, client_of, new_store, shared_server  # noqa: F401

from valflow.commands import ui
from valflow.commands.ui import serve_ui
from valflow.errors import InputError, ValflowError
from valflow.tracking.internals.landing_page import latest_page
from valflow.tracking.internals.views import VIEW_TAG, view_key
from valflow.tracking.store.store import Store


def test_without_a_store_none_is_made(project):
    with pytest.raises(InputError, match="no MLflow store"):
        serve_ui(None, 5000, False)
    assert not list(project.iterdir())


def test_a_port_out_of_range_is_refused():
    with pytest.raises(InputError, match="70000 is not a port"):
        serve_ui(None, 70_000, False)


def test_when_every_port_is_busy_it_says_so(monkeypatch):
    monkeypatch.setattr(ui, "PORTS_TRIED", 1)
    with socket.create_server((ui.HOST, 0)) as busy, pytest.raises(ValflowError, match="--port"):
        ui._listen(busy.getsockname()[1])


def test_the_link_leads_to_the_study_that_finished_last(project):
    store = Store(new_store(project))
    client = store.client
    assert latest_page(store).startswith("#/experiments?")
    ids = {}
    for dataset, status, end in [("a", "FINISHED", 2), ("b", "FINISHED", 1), ("c", "FAILED", 3)]:
        run = client.create_run("0", tags={"valflow.kind": "study", "valflow.dataset": dataset})
        client.set_terminated(run.info.run_id, status, end)
        ids[dataset] = run.info.run_id
    assert latest_page(store).startswith(f"#/experiments/0/runs/{ids['a']}?")
    client.set_experiment_tag("0", VIEW_TAG + "any", json.dumps({"state": f"id = '{ids['a']}'"}))
    assert latest_page(store).startswith("#/experiments/0/runs?viewStateShareKey=any&")


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_is_one_process_on_loopback_and_stops_cleanly(project, running_ui, stop):
    new_store(project)
    with (
        socket.create_server((ui.HOST, 0)) as busy,
        running_ui(project, busy.getsockname()[1]) as (process, link),
    ):
        address = urlsplit(link)
        assert address.hostname == "127.0.0.1" and address.port != busy.getsockname()[1]
        assert requests.get(link).ok
        assert requests.get(link, headers={"Host": "other.example"}).status_code == 403
        telemetry = requests.get(f"http://{address.netloc}/ajax-api/3.0/mlflow/ui-telemetry")
        assert telemetry.json()["disable_ui_telemetry"]
        assert not psutil.Process(process.pid).children()
        process.send_signal(stop)
        assert process.wait(60) in (0, -signal.SIGTERM)
    messages = (project / "messages").read_text(encoding="utf-8")
    assert "is in use" in messages and "Traceback" not in messages


@pytest.mark.slow
def test_a_tracking_server_needs_only_a_link(shared_server, project, capsys):  # noqa: F811
    shared_server.start()
    run_id = MadeUpStudy().run(shared_server.uri, "linked").run_id
    serve_ui(shared_server.uri.replace("://", "://ann:hunter2@"), 5000, False)
    printed = capsys.readouterr()
    assert printed.out.startswith(f"{shared_server.uri}/#/experiments/")
    assert view_key(run_id) in printed.out and "hunter2" not in printed.out + printed.err
