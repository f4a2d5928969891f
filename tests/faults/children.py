"""Runs part of a test in a forked child, which can be killed or given limits of its own."""

import itertools
import os
import signal
import sys
import traceback

import pytest

from tellback import LocalConversationStore
from tellback.store.database import Database


def in_child(action):
    """Whether it ran to its end rather than being killed. Close every library before calling."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    if (child := os.fork()) == 0:
        try:
            action()
            os._exit(0)
        except BaseException:
            os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), "the child failed; see its stderr"
    return code == 0


def survives(action, point):
    """Kills it at the nth point: before a sync, rename or removal, or before or after a commit."""
    passed = itertools.count()

    def reach_point():
        if next(passed) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    tree = ""

    def audit(event, arguments):
        nonlocal tree
        if event == "shutil.rmtree":
            tree = str(arguments[0])
        elif event in ("os.rename", "os.remove", "os.rmdir"):
            is_in_tree = arguments[-1] != -1
            # One step of clearing a scratch folder is like the next.
            if "staging" not in tree if is_in_tree else os.path.lexists(arguments[0]):
                reach_point()

    def run(database, sql, values=(), original=Database.run):
        if is_commit := sql in ("COMMIT", "VACUUM"):
            reach_point()
        original(database, sql, values)
        if is_commit:
            reach_point()

    def mortal():
        sys.addaudithook(audit)
        Database.run = run
        os.fsync = lambda descriptor: reach_point()
        action()

    return in_child(mortal)


def leave_in_journal(home):
    """A killed process leaves its last commits in agent.db-wal."""

    def say_and_die():
        store = LocalConversationStore(agent="shop", home=home)
        store.add_message("user", "herons")
        os.kill(os.getpid(), signal.SIGKILL)

    assert not in_child(say_and_die)
    assert (home / "agents/shop/agent.db-wal").stat().st_size
