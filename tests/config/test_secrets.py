import pytest

from valflow.support.secrets import redact, redact_message


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at http://ann:pw@host:5000/x failed", "at http://***@host:5000/x failed"),
        ("postgresql://ann:p@ss@host/db", "postgresql://***@host/db"),
        ("postgresql://ann:a/b@host/db", "postgresql://***@host/db"),
        ("https://host/a.csv?v=2&token=abc", "https://host/a.csv?v=2&token=***"),
        ("https://host/a?code=abc&format=csv", "https://host/a?code=***&format=csv"),
        ("https://host/a#access=abc", "https://host/a#access=***"),
        ("https://host/a?0123456789abcdef01", "https://host/a?***"),
        ("https://host:80/@ann/a.csv", "https://host:80/@ann/a.csv"),
        ("models:/credit@champion", "models:/credit@champion"),
    ],
)
def test_credentials_in_uris(text, shown):
    assert redact(text) == shown


def test_the_longest_value_is_hidden_first():
    assert redact("/data/eu/x", {"/data": "${A}", "/data/eu": "${B}"}) == "${B}/x"


def test_a_number_is_hidden_only_where_it_stands_alone():
    assert redact("1250 trees, 0.1250, 12501", {"1250": "${N}"}) == "${N} trees, 0.1250, 12501"


def test_a_message_may_quote_the_start_of_a_value_but_a_like_word_stays():
    text = redact_message("'customers.cs' lacks customer_id", {"customers.csv": "${DATA}"})
    assert text == "'${DATA}' lacks customer_id"
