import gzip
from pathlib import Path

import pytest

from scarcefair.benchmarks.privacy import scrub


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No such file: '/home/ann lee/secret/w.npy'", "No such file: 'w.npy'"),
        ("cannot map /srv/ann/w.npy (errno 5)", "cannot map w.npy (errno 5)"),
        (r'File "C:\Users\ann\m.py", line 3', 'File "m.py", line 3'),
        ("404 for https://ann:pw@host.org/t0ken/w?k=pw now", "404 for https://host.org/.../w now"),
        (
            "Max retries with url: /w.csv?token=pw (refused)",
            "Max retries with url: /w.csv (refused)",
        ),
        ("gap = a / b + x/y/z", "gap = a / b + x/y/z"),
    ],
)
def test_running_text_loses_its_paths_and_secrets(text, expected):
    assert scrub(text) == expected


def test_nothing_stored_names_a_folder_or_a_secret(cli, folder, write, tiny_study):
    weights = write("private place/w.txt", "0.5")
    write(
        "methods/mine.py",
        """
        import warnings
        import scarcefair

        @scarcefair.postprocessor
        def mine(scores, rng, *, path="", url="https://ann:hunter2@127.0.0.1/w?key=hunter2"):
            warnings.warn(f"Reading {path!r} in place of {url}")
            open(path).close()
            open(path + ".missing")
        """,
    )
    write("methods/absent.py", f"open({str(folder / 'private place/gone')!r})")
    methods = f"mine(path='{weights}'),absent,chzhen"
    output = cli(f'run tiny --seeds 1 --jobs 1 --out {folder} --methods "{methods}"', status=1)
    assert 'File "methods/mine.py", line 9, in mine' in output
    for path in filter(Path.is_file, folder.glob("results/**/*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for secret in (bytes(folder), b"hunter2", b"site-packages"):
            assert secret not in content, path
