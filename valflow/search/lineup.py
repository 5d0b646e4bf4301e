"""All the models of a study, built and checked before anything is fitted."""

from valflow.models.family import Family
from valflow.models.recipe import Entrant
from valflow.search.proposals import (
    Listed,
    Proposer,
    count_candidates,
    grid_settings,
    random_settings,
)
from valflow.search.tpe import Tpe

_SAMPLES_CHECKED = 20


class Lineup:
    def __init__(self, families: list[Family], seed: int) -> None:
        self.counts = count_candidates(families)
        self._families, self._seed = families, seed
        self.is_adaptive = any(_is_tpe(family) for family in families)
        # TPE's own candidates are not known yet, so a sample stands in for them.
        self._known = {
            family.name: [family.at(setting) for setting in self._settings(family)]
            for family in families
        }
        self.counts |= {f.name: len(self._known[f.name]) for f in families if not _is_tpe(f)}
        self.proposers()  # finds a missing Optuna now

    @property
    def known(self) -> list[Entrant]:
        return [entrant for entrants in self._known.values() for entrant in entrants]

    def proposers(self) -> list[Proposer]:
        """A fresh one for each model."""
        return [
            Tpe(family, self.counts[family.name], self._seed)
            if _is_tpe(family)
            else Listed(self._known[family.name])
            for family in self._families
        ]

    def _settings(self, family: Family) -> list[dict[str, object]]:
        if family.model.search is None:
            return grid_settings(family)
        trials = _SAMPLES_CHECKED if _is_tpe(family) else family.model.search.trials
        return random_settings(family, trials, self._seed)


def _is_tpe(family: Family) -> bool:
    return family.model.search is not None and family.model.search.method == "tpe"
