import pytest

from valflow.data.positive import positive_by_name


@pytest.mark.parametrize(
    "pair",
    "negative/positive NEG/POS Control/Case absent/present benign/malignant alive/dead -/+ -ve/+ve "
    "HIV-/HIV+ tested_negative/tested_positive nonsmoker/smoker non-responder/responder "
    "no-recurrence-events/recurrence-events Not_Churned/Churned nein/ja healthy/sick "
    "Healthy/Not_Healthy benign/non-benign disease-free/relapsed pain-free/pain -1/1".split(),
)
def test_the_usual_pairs_are_known_in_either_order(pair):
    labels = pair.split("/")
    assert (positive_by_name(labels), positive_by_name(labels[::-1])) == (1, 0)


@pytest.mark.parametrize("pair", "good/bad F/M 1/2 north/south a-b/a+b table/stable".split())
def test_other_words_say_nothing(pair):
    assert positive_by_name(pair.split("/")) is None
