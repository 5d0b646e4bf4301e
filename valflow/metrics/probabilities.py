"""Formulas that read probabilities or decision scores."""

import numpy as np

from valflow.metrics.metric import Formula
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import Ranked, quotient


def log_loss(rows: ScoredRows) -> np.ndarray:
    tiny = float(np.finfo(rows.proba.dtype).eps)
    return -np.log(_proba_of_truth(rows).clip(tiny, 1 - tiny))


def brier(rows: ScoredRows) -> np.ndarray:
    positive = rows.dataset.positive
    if positive is not None:
        return (rows.proba[:, positive].astype(float) - (rows.y == positive)) ** 2
    gaps = rows.proba.astype(float)
    gaps[np.arange(len(rows)), rows.y] -= 1
    return np.vecdot(gaps, gaps)


def _proba_of_truth(rows: ScoredRows) -> np.ndarray:
    return rows.proba[np.arange(len(rows)), rows.y].astype(float)


class FromRanking(Formula):
    """A formula of the rows' order by score; for several classes, the mean against the rest."""

    ranks = True

    def of(self, ranked: Ranked) -> np.ndarray:
        raise NotImplementedError

    def slopes(self, ranked: Ranked) -> np.ndarray:
        """The derivative by each row's weight."""
        raise NotImplementedError

    def value(self, rows: ScoredRows) -> np.ndarray:
        values = np.array([self.of(each) for each in rows.rankings])
        drawn = ~np.isnan(values)  # a resample may lack a class
        return quotient(np.where(drawn, values, 0).sum(axis=0), drawn.sum(axis=0))

    def influence(self, rows: ScoredRows) -> np.ndarray:
        return sum(map(self.slopes, rows.rankings)) * rows.weights / len(rows.rankings)

    def by_class(self, rows: ScoredRows) -> np.ndarray | None:
        if rows.dataset.positive is not None:
            return None
        scores = np.full(len(rows.classes), np.nan)
        scores[np.unique(rows.y)] = [self.of(each) for each in rows.rankings]
        return scores


class RocAuc(FromRanking):
    """The area under the ROC curve."""

    pools = False  # each fit has its own scale, and the mean over folds is not biased

    def of(self, ranked: Ranked) -> np.ndarray:
        members_above = ranked.members_so_far - ranked.members / 2  # a tie counts half
        pairs = ranked.members_so_far[..., -1] * ranked.others_so_far[..., -1]
        return quotient(np.vecdot(ranked.others, members_above), pairs)

    def slopes(self, ranked: Ranked) -> np.ndarray:
        area, members, others = self.of(ranked), ranked.members_so_far, ranked.others_so_far
        outranks = 1 - (others - ranked.others / 2) / others[-1]
        outranked_by = (members - ranked.members / 2) / members[-1]
        return ranked.by_row((outranks - area) / members[-1], (outranked_by - area) / others[-1])


class AveragePrecision(FromRanking):
    """The mean precision at each positive row's score."""

    def of(self, ranked: Ranked) -> np.ndarray:
        called = ranked.members_so_far + ranked.others_so_far
        precision = quotient(ranked.members_so_far, called, otherwise=0.0)
        return quotient(np.vecdot(ranked.members, precision), ranked.members_so_far[..., -1])

    def slopes(self, ranked: Ranked) -> np.ndarray:
        members, others = ranked.members_so_far, ranked.others_so_far
        called = members + others
        # A row changes the precision at its own score and at every lower one.
        raised, lowered = (
            np.cumsum((ranked.members * each / called**2)[::-1])[::-1] for each in (others, members)
        )
        return ranked.by_row(members / called + raised - self.of(ranked), -lowered) / members[-1]
