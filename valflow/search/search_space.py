"""All the models of a study, built and checked before anything is fitted."""

from valflow.candidates.model_space import ModelSpace
from valflow.results.candidate import Candidate
from valflow.search import samplers
from valflow.search.tpe import TpeSampler

_SAMPLES_CHECKED = 20


class SearchSpace:
    """The model spaces of one study."""

    def __init__(self, spaces: list[ModelSpace], seed: int) -> None:
        self.counts = samplers.count_candidates(spaces)
        self._spaces, self._seed = spaces, seed
        self.is_adaptive = any(_is_tpe(space) for space in spaces)
        # TPE's own candidates are not known yet, so a sample stands in for them.
        self._known = {
            space.name: [space.at(setting) for setting in self._settings(space)] for space in spaces
        }
        self.counts |= {f.name: len(self._known[f.name]) for f in spaces if not _is_tpe(f)}
        self.samplers()  # finds a missing Optuna now

    @property
    def known(self) -> list[Candidate]:
        return [candidate for candidates in self._known.values() for candidate in candidates]

    @property
    def only_candidate(self) -> Candidate | None:
        return self.known[0] if sum(self.counts.values()) == 1 and not self.is_adaptive else None

    def samplers(self) -> list[samplers.Sampler]:
        """A fresh one for each model."""
        return [
            TpeSampler(space, self.counts[space.name], self._seed)
            if _is_tpe(space)
            else samplers.ListSampler(self._known[space.name])
            for space in self._spaces
        ]

    def _settings(self, space: ModelSpace) -> list[dict[str, object]]:
        if space.model.search is None:
            return samplers.grid_settings(space)
        trials = _SAMPLES_CHECKED if _is_tpe(space) else space.model.search.trials
        return samplers.random_settings(space, trials, self._seed)


def _is_tpe(space: ModelSpace) -> bool:
    return space.model.search is not None and space.model.search.method == "tpe"
