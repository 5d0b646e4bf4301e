import pytest
from helpers.tracking import client_of
from hypothesis import given
from hypothesis import strategies as st
from mlflow.entities import Metric

from valflow.tracking.keys import param_key, safe_key

REFUSED = [">50K", "<=50K", "50%", "f(x)", "a,b", "it's", "e\u0301", "a\n", "x" * 300]
REFUSED += ["a//b", "a/", "/a", "..a", "", ".", "a/./b"]


@pytest.mark.parametrize("key", ["a/b", "é", "中", "cat__city_New York", "a-b.c", "x" * 250])
def test_a_legal_key_is_unchanged(key):
    assert safe_key(key) == key


def test_mlflow_accepts_what_it_would_have_refused(store):
    client = client_of(store)
    run_id = client.create_run("0").info.run_id
    client.log_batch(run_id, [Metric(safe_key(key), 1.0, 0, 0) for key in REFUSED])
    assert len(client.get_run(run_id).data.metrics) == len(REFUSED)


@given(st.sets(st.text("a/.<> é", max_size=4), min_size=10))
def test_distinct_texts_get_distinct_keys_that_need_no_second_pass(texts):
    keys = {safe_key(text) for text in texts}
    assert len(keys) == len(texts)
    assert {safe_key(key) for key in keys} == keys


def test_a_hyperparameter_keeps_its_name_unless_valflow_uses_it():
    assert param_key("svc__C") == "svc__C"
    assert param_key("fold") == "hyperparameter.fold"
