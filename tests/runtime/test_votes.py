import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from valflow.runtime.votes import winners_and_scores


@given(
    seed=st.integers(0, 99),
    classes=st.sampled_from([2, 3, 5]),
    gamma=st.sampled_from([0.1, 5, 1e9]),  # the last makes every new row's margins exactly 0
)
def test_one_pass_gives_what_two_do(seed, classes, gamma):
    X, new = np.random.default_rng(seed).normal(size=(2, 60, 3))
    svc = SVC(gamma=gamma).fit(X, np.arange(60) % classes)
    winners, scores = winners_and_scores(svc, new)
    np.testing.assert_array_equal(winners, svc.predict(new))
    np.testing.assert_allclose(scores, svc.decision_function(new), rtol=1e-12)
