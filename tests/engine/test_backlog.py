from valflow.engine.backlog import Backlog
from valflow.engine.tasks import Task
from valflow.models.frozen import freeze
from valflow.models.recipe import Recipe

QUICK, SLOW = (Recipe(("x",), (), freeze(name)) for name in ("quick", "slow"))


def backlog(splits, **options):
    made = Backlog(**options)
    tasks = [Task(2 * s + i, s, (r,)) for s in range(splits) for i, r in enumerate((SLOW, QUICK))]
    for task in tasks:
        made.add(task)
    made.record(tasks[0], 5.0)
    made.record(tasks[1], 0.01)
    return made


def test_workers_keep_to_their_split_slowest_first_and_share_the_last():
    made = backlog(3)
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
    assert backlog(9).take("a", 0.2, is_idle=False) == []


def test_tasks_that_are_no_longer_wanted_are_dropped():
    made = backlog(1, still_wanted=lambda task: None if task.recipes[0] is SLOW else task)
    assert [task.recipes[0] for task in made.take("a", 100, is_idle=True)] == [QUICK]
