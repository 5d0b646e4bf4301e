from dataclasses import replace

from helpers.candidates import changed
from helpers.tracking import MadeUpStudy

from valflow.tracking.redaction import Redactor
from valflow.tracking.store.stored import read_study
from valflow.tracking.tracker import Tracker


def test_no_secret_reaches_the_store(project):
    url = "https://ann:hunter2@example.com/cars.csv?token=abcdef"
    study = MadeUpStudy(params={"key": "swordfish", "source": url})
    study.candidates[0] = replace(study.candidates[0], name="ridge key=swordfish")
    study.start = replace(
        study.start, source=url, config_yaml=f"path: {url}\n", params={"key": "swordfish"}
    )
    result = study.result()
    result.candidates[1].error = f"swordfish was refused by {url}"
    result = changed(result, verdict=result.candidates[1].error)
    result = changed(result, warnings={"swordfish is weak": 2})
    with Tracker(None, "cars", secrets={"swordfish": "${KEY}"}) as tracker:
        log = tracker.start_study(study.start)
        study.log_folds(log)
        log.artifacts(
            {"report.html": f"<p>swordfish {url}</p>".encode(), "a.csv": b"a\nswordfish\n"}
        )
        study.conclude(log, result=result)
    everything = b"".join(path.read_bytes() for path in project.rglob("*") if path.is_file())
    assert not [secret for secret in (b"swordfish", b"hunter2", b"abcdef") if secret in everything]
    assert read_study("latest", None).result.chosen_candidate.params["key"] == "${KEY}"


def test_hiding_leaves_numbers_and_markup_alone():
    redactor = Redactor(
        {"1250": "${TREES}", "color": "${COLUMN}", "regression": "${TASK}", "a&b<": "${KEY}"}
    )
    table = b"color,score\ncolor,0.12501\nhttps://example.com/?key=x,2\n"
    assert (
        redactor.file("folds.csv", table)
        == b"color,score\n${COLUMN},0.12501\nhttps://example.com/?key=***,2\n"
    )
    page = '<style>p {color: red}</style><p class="color" title="%s">1250 %s</p>'
    hidden = redactor.file("report.html", (page % ("color", "a&amp;b&lt;")).encode())
    assert hidden.decode() == page % ("${COLUMN}", "${KEY}")
    assert redactor.result(MadeUpStudy().result()) == MadeUpStudy().result()
