"""The run that records a stored model's scores on new rows."""

import threading
from pathlib import PurePath

from valflow.results.later_score import ScoreResult
from valflow.tracking.messages import now
from valflow.tracking.store.store import Store
from valflow.tracking.writer import layout
from valflow.tracking.writer.descriptions import score_description
from valflow.tracking.writer.run_record import RunRecord
from valflow.tracking.writer.runs import ClientRuns


class ScoreRun:
    """It stands beside the model's study, and is none of its children."""

    def __init__(self, store: Store, experiment: str, result: ScoreResult) -> None:
        self._store, self._experiment_id = store, store.experiment(experiment).experiment_id
        tags = {"valflow.kind": "score", "valflow.dataset": result.dataset, **layout.user_tag()}
        tags |= {layout.FORMAT_TAG: str(layout.FORMAT), layout.MODEL_TAG: result.model_uri}
        tags |= {"valflow.scored_study": result.study_run_id} if result.study_run_id else {}
        name = f"score: {result.dataset} on {PurePath(result.source).name}"[:250]
        self.info = store.client.create_run(self._experiment_id, now(), tags, name).info

    def finish(self, result: ScoreResult, files: dict[str, bytes]) -> None:
        metrics = layout.estimate_metrics(result) | {
            "rows": result.rows,
            "seen_rows": result.seen_rows,
        }
        metrics |= {f"promised_{name}": each.value for name, each in result.promised.items()}
        metrics |= {f"baseline_{name}": value for name, value in result.baseline.items()}
        tags = {"valflow.verdict": result.verdict, **layout.finding_tags(result.findings)}
        tags[layout.DESCRIPTION_TAG] = score_description(result, self._experiment_id)
        params = {"model": result.model_uri, "data": result.source, "metric": result.metric}
        self._store.log_files(self.info.artifact_uri, files)
        record = RunRecord(
            "", self._experiment_id, "", "FINISHED", params, tags, metrics, run_id=self.info.run_id
        )
        ClientRuns(self._store.client, 1, threading.Event()).write([record])
