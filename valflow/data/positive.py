"""Which of two labels is the positive class, where the words say so."""

import re

NO_AND_YES = [("false", "true"), ("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("f", "t")]
# The words for the negative class, and those for the positive class beside them.
_OPPOSITES = [
    (
        "negative neg negativ negativo negativa négatif negatif -",
        "positive pos positiv positivo positiva positif +",
    ),
    ("no nein non não nao nee nej", "yes ja oui sí si sim"),
    ("false absent absence undetected", "true present presence detected"),
    (
        "control controls ctrl healthy normal",
        "case cases patient patients disease diseased sick ill unhealthy affected infected "
        "abnormal anomaly anomalous tumor tumour cancer attack",
    ),
    ("benign", "malignant malicious attack"),
    ("alive living censored", "dead died death deceased event"),
    ("ham legit legitimate genuine", "spam fraud fraudulent phishing"),
]
_PAIRS = {(no, yes) for noes, yeses in _OPPOSITES for no in noes.split() for yes in yeses.split()}
_GOOD_NEWS = {no for no, _ in _PAIRS}
_NEGATIONS = {"no", "not", "non", "without"}


def positive_by_name(labels: list[str]) -> int | None:
    """Its position. The labels may share other words, as in `tested_positive`."""
    lowered = [each.casefold() for each in labels]
    for positive in (0, 1):
        no, yes = lowered[1 - positive], lowered[positive]
        if (no, yes) in NO_AND_YES or _is_opposite(_words(no), _words(yes)):
            return positive
    return None


def _words(label: str) -> list[str]:
    """A sign at either end is a word, as in `HIV-` or `+ve`. Between words it is a hyphen."""
    return re.findall(r"[^\W_]+|^[+-]|[+-]$", label.replace("\N{MINUS SIGN}", "-"))


def _is_opposite(no: list[str], yes: list[str]) -> bool:
    if _negates(no, yes):
        return not _GOOD_NEWS & set(yes)
    if _negates(yes, no):  # as `not healthy` does
        return bool(_GOOD_NEWS & set(no))
    if no[1:] == ["free"]:
        return yes == no[:1] or any(no[0] == bad for _, bad in _PAIRS)
    differing = [pair for pair in zip(no, yes, strict=False) if pair[0] != pair[1]]
    return len(no) == len(yes) and len(differing) == 1 and differing[0] in _PAIRS


def _negates(label: list[str], other: list[str]) -> bool:
    is_prefixed = "".join(label) in {negation + "".join(other) for negation in _NEGATIONS}
    return is_prefixed or [word for word in label if word not in _NEGATIONS] == other != label
