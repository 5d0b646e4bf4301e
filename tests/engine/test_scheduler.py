from valflow.engine.scheduler import Scheduler
from valflow.engine.tasks import FitTask
from valflow.results.candidate import PipelineSpec
from valflow.support.pickled import pickled

QUICK, SLOW = (PipelineSpec(("x",), (), pickled(name)) for name in ("quick", "slow"))


def scheduler(splits, **options):
    made = Scheduler(**options)
    tasks = [
        FitTask(2 * s + i, "", s, (r,)) for s in range(splits) for i, r in enumerate((SLOW, QUICK))
    ]
    for task in tasks:
        made.add(task)
    made.record(tasks[0], 5.0)
    made.record(tasks[1], 0.01)
    return made


def test_workers_keep_to_their_split_slowest_first_and_share_the_last():
    made = scheduler(3)
    taken = [made.take(worker, 0.2, is_idle=True) for worker in "abababa"]
    assert [[task.number for task in batch] for batch in taken] == [
        [0],
        [2],
        [1],
        [3],
        [4],
        [5],
        [],
    ]


def test_a_busy_worker_is_not_given_a_long_task_in_advance():
    assert scheduler(9).take("a", 0.2, is_idle=False) == []


def test_tasks_that_are_no_longer_wanted_are_dropped():
    made = scheduler(1, still_wanted=lambda task: None if task.specs[0] is SLOW else task)
    assert [task.specs[0] for task in made.take("a", 100, is_idle=True)] == [QUICK]
