"""valflow's splits, choice and conclusions, run on a generated world."""

from worlds import least_squares

from valflow.config.scoring import SelectSettings
from valflow.config.splits import SplitterSettings
from valflow.results.candidate import Candidate, PipelineSpec
from valflow.results.folds import CandidateFolds, CVResults
from valflow.splits.strategies import make_plan
from valflow.stats.choice import choose
from valflow.stats.conclude import Tested, conclude
from valflow.stats.racing import hopeless
from valflow.support.pickled import pickled

BASELINE = least_squares([])
SELECT = SelectSettings()
SPEC = PipelineSpec((), (), pickled(None))


def plan_of(world, test, validate, seed):
    levels = {"test": test, "validate": validate}
    splitters = {level: SplitterSettings.model_validate(each) for level, each in levels.items()}
    return make_plan(world.dataset, splitters, seed)


def study(world, learners, test, validate, seed, race=False):
    """`learners` maps each candidate's name to its learner. The first metric chooses."""
    plan, dataset, metric = plan_of(world, test, validate, seed), world.dataset, world.metrics[0]

    def entry(name, learner, splits):
        return CandidateFolds(Candidate(name, name, SPEC), [world.fold(learner, s) for s in splits])

    def decide(splits):
        entries = [entry(*each, splits) for each in learners.items()]
        results = CVResults(splits, entries, entry("baseline", BASELINE, splits), plan.pooled)
        for done in range(1, len(splits)) if race else ():
            for loser in hopeless(results, dataset, metric, SELECT, done):
                loser.status, loser.folds[done:] = "dropped", [None] * (len(splits) - done)
        return results, choose(results, dataset, metric, SELECT)

    results, chosen = decide(plan.validation)
    tested = baseline_tested = None
    if plan.test:
        names = [each.candidate.name for each in [decide(s)[1] for s in plan.inner] or [chosen]]
        folds = [world.fold(learners[n], s) for s, n in zip(plan.test, names, strict=True)]
        tested = Tested(names, folds)
        baseline_tested = Tested([], entry("baseline", BASELINE, plan.test).folds)
    return conclude(
        *(dataset, plan, results, chosen, world.metrics, metric, SELECT),
        tested=tested,
        baseline_tested=baseline_tested,
        seed=seed,
    )
