import pytest

from valflow.secrets import redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at http://ann:pw@host:5000/x failed", "at http://***@host:5000/x failed"),
        ("postgresql://ann:p@ss@host/db", "postgresql://***@host/db"),
        ("postgresql://ann:a/b@host/db", "postgresql://***@host/db"),
        ("https://host/a.csv?v=2&token=abc", "https://host/a.csv?v=2&token=***"),
        ("https://host:80/@ann/a.csv", "https://host:80/@ann/a.csv"),
        ("models:/credit@champion", "models:/credit@champion"),
    ],
)
def test_credentials_in_uris(text, shown):
    assert redact(text) == shown


def test_the_longest_value_is_hidden_first():
    assert redact("/data/eu/x", {"/data": "${A}", "/data/eu": "${B}"}) == "${B}/x"
