"""Models compared over several datasets by their ranks (Demsar 2006)."""

import math
from itertools import combinations

import numpy as np
from scipy import stats

from valflow.results.study import Ranking, RankPair, StudyResult
from valflow.stats.bounds import ALPHA


def rank_models(studies: list[StudyResult]) -> Ranking | None:
    """Mean ranks and their tests; None unless two datasets have two models in common."""
    if len(studies) < 2:
        return None
    by_dataset = {study.dataset: _model_scores(study) for study in studies}
    first = by_dataset[studies[0].dataset]
    models = [model for model in first if all(model in own for own in by_dataset.values())]
    if len(models) < 2:
        return None
    scores = {name: {model: own[model] for model in models} for name, own in by_dataset.items()}
    # Scores that differ only by rounding error share a rank.
    losses = [
        [-study.sign * float(f"{each:.12g}") for each in scores[study.dataset].values()]
        for study in studies
    ]
    ranks = stats.rankdata(losses, axis=1).mean(axis=0)

    n, k = len(studies), len(models)
    error = math.sqrt(k * (k + 1) / (6 * n))  # of a difference between two mean ranks
    chi2 = 12 * n / (k * (k + 1)) * float(((ranks - (k + 1) / 2) ** 2).sum())
    if math.isclose(chi2, n * (k - 1)):
        # Every dataset gives the same order. F is infinite, but the chance of that is known.
        f, p = None, math.exp(-(n - 1) * math.lgamma(k + 1))
    else:
        f = (n - 1) * chi2 / (n * (k - 1) - chi2)  # Iman and Davenport
        p = float(stats.f.sf(f, k - 1, (k - 1) * (n - 1)))
    pairs = list(combinations(range(k), 2))
    raw = 2 * stats.norm.sf([abs(ranks[a] - ranks[b]) / error for a, b in pairs])
    return Ranking(
        metrics={study.dataset: study.metric for study in studies},
        scores=scores,
        mean_ranks=dict(zip(models, ranks.tolist(), strict=True)),
        friedman_chi2=chi2,
        friedman_f=f,
        p=p,
        critical_difference=stats.studentized_range.ppf(1 - ALPHA, k, np.inf) * error / 2**0.5,
        left_out={
            model: [name for name, own in by_dataset.items() if model not in own]
            for model in dict.fromkeys(each.model for study in studies for each in study.candidates)
            if model not in models
        },
        pairs=[
            RankPair(first=models[a], second=models[b], p=own, p_adjusted=adjusted)
            for (a, b), own, adjusted in zip(pairs, raw, holm(raw), strict=True)
        ],
    )


def _model_scores(study: StudyResult) -> dict[str, float]:
    if study.per_model:
        return {each.model: each.score for each in study.per_model if each.score is not None}
    means: dict[str, list[float]] = {}
    for each in study.candidates:
        if each.status == "ok" and (mean := each.val[study.metric].mean) is not None:
            means.setdefault(each.model, []).append(mean)
    best = max if study.sign > 0 else min
    return {model: best(own) for model, own in means.items()}


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjustment of a family of p-values."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * (len(p) - np.arange(len(p))))
    return adjusted.clip(max=1.0)
