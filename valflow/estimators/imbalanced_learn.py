"""imbalanced-learn."""

from typing import ClassVar

from valflow.estimators.adapter import Adapter


class ImbalancedLearn(Adapter):
    """Its samplers, its Pipeline and its ensembles."""

    package = "imblearn"
    modules: ClassVar = {
        **dict.fromkeys(("SMOTEENN", "SMOTETomek"), "imblearn.combine"),
        **dict.fromkeys(("SMOTE", "ADASYN", "RandomOverSampler"), "imblearn.over_sampling"),
        "RandomUnderSampler": "imblearn.under_sampling",
        "Balanced": "imblearn.ensemble",
    }

    def makes_new_rows(self) -> bool:
        module = type(self.estimator).__module__
        only_picks = "under_sampling" in module or self.name == "RandomOverSampler"
        return super().makes_new_rows() and not only_picks

    def routes_metadata(self) -> bool:
        return self.name == "Pipeline"
