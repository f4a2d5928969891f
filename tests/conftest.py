import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tellback.readers import locations

# Fixed before any test moves HOME, so that the model is downloaded once.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests that share a module's fixture on one worker, or each worker would start it again."""
    for item in items:
        fixtures = item._fixtureinfo.name2fixturedefs.values()
        is_shared = any(each[-1].scope == "module" for each in fixtures)
        if is_shared and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))


def isolate(patch, home):
    for name in list(os.environ):
        if name in locations.VARIABLES or name.startswith("XDG_"):
            patch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        patch.setenv(name, str(home))
    patch.setenv("PAGER", "cat")  # a real one would wait for a key
    patch.setenv("TELLBACK_HOME", str(home / "tellback"))


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Keeps fixtures of a wider scope away from the real home too."""
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, tmp_path_factory.mktemp("home"))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a home of its own, and never sees the user's history."""
    folder = tmp_path / "home"
    folder.mkdir()
    isolate(monkeypatch, folder)
    return folder


@pytest.fixture
def library():
    from tellback import Library

    with Library() as opened:
        yield opened


@pytest.fixture
def logs(tmp_path):
    """An empty folder laid out like Claude Code's `projects/`."""
    folder = tmp_path / "projects"
    folder.mkdir()
    return folder


@pytest.fixture
def log(logs):
    """A session of the project /work/shop, in `logs`."""
    from support.claude_logs import ClaudeLog

    return ClaudeLog(logs / "-work-shop" / "first.jsonl")
