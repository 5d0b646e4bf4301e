"""A pipeline's steps in words, for the methods of a paper."""

from valflow.estimators.introspection import direct_parts, parts_of
from valflow.results.candidate import PipelineSpec

_OWN = {
    "Numbers": "median imputation and standardisation of numbers",
    "NonNegative": "median imputation and a shift to non-negative numbers",
    "Codes": "coding of levels and ranges as whole numbers",
    "OneHot": "one-hot encoding with rare levels pooled",
    "TargetMeans": "cross-fitted target encoding",
    "DateParts": "trend and calendar parts of dates",
    "Words": "TF-IDF of the commonest words",
}


def steps_in_words(spec: PipelineSpec) -> list[str]:
    """Without containers, and the steps of valflow's own that change no value."""
    parts = (part for step in spec.steps for part in parts_of(step.load()))
    kinds = (type(each) for each in parts if not direct_parts(each) or hasattr(each, "estimator"))
    names = (
        _OWN.get(each.__name__) if each.__module__.startswith("valflow.") else each.__name__
        for each in kinds
    )
    return list(dict.fromkeys(filter(None, names)))
