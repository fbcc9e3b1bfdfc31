import pytest

from scarcefair.redaction import redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://me:secret@example.org:8443/a.csv", "https://example.org:8443/a.csv"),
        ("HTTPS://secret@example.org/a.csv#secret", "https://example.org/a.csv"),
        ("https://example.org/s/secret/a.csv;id=secret", "https://example.org/.../a.csv"),
        ("--data=http://example.org/a.csv?to=a@b&sig=se/cr et", "--data=http://example.org/a.csv"),
        ("https://me:se@cret@example.org", "https://example.org"),
        ("https://me:se/cret@example.org/a.csv", "https://..."),
        ("s3://key:secret@bucket/a.csv", "s3://bucket/a.csv"),
        ("data='https://u:secret@example.org/a?b', rows=3", "data='https://example.org/a', rows=3"),
        ("/home/Doe, J/loans.csv", "loans.csv"),
        ("~/private/results/", "results/"),
        (r"--data-dir=C:\Users\me\data", "--data-dir=data"),
        ("edos(features='/home/me/bert', rows=9)", "edos(features='bert', rows=9)"),
    ],
)
def test_secrets_and_folders_go(text, shown):
    assert redact(text) == shown == redact(shown)


@pytest.mark.parametrize(
    "text", ["data/loans.csv", "openml:31", "edos(features='owner/name')", ">50K", "delimiter='/'"]
)
def test_other_text_stays(text):
    assert redact(text) == text
