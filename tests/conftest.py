import os

import pytest

pytest.register_assert_rewrite("harness")
from harness import build  # noqa: E402


@pytest.fixture(autouse=True)
def scratch(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, away from the user's caches and settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    for name in ("DEBUGINFOD_URLS", "TARE_OUTPUT", "TARE_STATS", "NO_COLOR", "COLUMNS",
                 "NOTIFY_SOCKET"):
        monkeypatch.delenv(name, raising=False)
    for name in ("COLUMNS", "LINES"):  # pytest loads readline, which sets them behind os.environ
        os.unsetenv(name)


@pytest.fixture
def obedient():
    """A program that does as its arguments say. Each `work` calls `step` 1,000 times."""
    return build("tests/programs/obedient.c")
