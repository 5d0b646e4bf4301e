"""Candidates and results for tests that fit nothing."""

from valflow.results.candidate import Candidate, PipelineSpec
from valflow.results.study import RunIds, StudyResult
from valflow.support.pickled import pickled


def made_up_candidate(name, model, *fields, **named):
    return Candidate(name, model, PipelineSpec((), (), pickled(None)), *fields, **named)


def changed(result, **fields):
    return result.model_copy(update=fields)


def as_stored(conclusions, study_id="0123456789abcdef" * 2):
    run_ids = RunIds(study_id, "b" * 32, [f"{n:032x}" for n in range(len(conclusions.candidates))])
    return StudyResult.of(conclusions, run_ids)
