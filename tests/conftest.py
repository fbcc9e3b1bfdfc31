import os

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=50, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# The suite runs on several workers, which would only fight over the cores with more threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def offline_with_an_empty_cache(monkeypatch, tmp_path_factory):
    """No test reaches a publisher or touches the user's data."""
    monkeypatch.setenv("SCARCEFAIR_SOURCE", "local")
    monkeypatch.setenv("SCARCEFAIR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("SCARCEFAIR_DATA_DIR", raising=False)
