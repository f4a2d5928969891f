"""Optional services and data. A test skips without them, except in CI, where it fails."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
# Fixed before any test moves HOME.
_CACHES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
# Where .ci/run installs the programs that stay off the PATH.
CACHE = Path(os.environ.setdefault("TELLBACK_TEST_CACHE", str(_CACHES / "tellback-ci")))


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def real_logs(name=""):
    """A folder of published third-party logs, which are not part of this repository."""
    default = REPOSITORY.parent / "shared" / "data" / "logs"
    folder = Path(os.environ.get("TELLBACK_TEST_LOGS", default)) / name
    if not folder.exists():
        missing("needs the corpus of real logs; set TELLBACK_TEST_LOGS to its folder")
    return folder
