import os
import tempfile

import pytest

# Tests share a cache of their own, so they neither read nor fill the user's.
if "ACTSIM_TEST_CACHE" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="actsim-tests-")
    os.environ["ACTSIM_TEST_CACHE"] = _cache.name
os.environ["ACTSIM_CACHE_DIR"] = os.environ["ACTSIM_TEST_CACHE"]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ACTSIM_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
