"""Gives a test a network of its own, in which there is only loopback."""

import os
import shutil
import subprocess
import sys

from support.needs import REPOSITORY, missing

_ISOLATED = "TELLBACK_TEST_OWN_NETWORK"


def has_run_in_own_network(request, *programs):
    """Run this test again in a network namespace. There it returns False, and the test goes on."""
    if os.environ.get(_ISOLATED):
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return False
    needed = ("unshare", "ip", *programs)
    if not all(map(shutil.which, needed)):
        missing(f"needs {', '.join(needed)} on PATH")
    unshare = ["unshare", "-n" if os.getuid() == 0 else "-rn"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        missing("needs to make a network namespace")
    scratch = request.getfixturevalue("tmp_path") / "isolated"
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={scratch}"]
    done = subprocess.run(
        [*unshare, *pytest, f"{request.path}::{request.node.originalname}"],
        env=os.environ | {_ISOLATED: "1"},
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
    )
    assert "1 passed" in done.stdout, done.stdout + done.stderr
    return True
