"""What macOS does otherwise, played on this system."""

import os
import sys

import pytest
import watchfiles
from support.claude_logs import ClaudeLog
from support.stored import found

from tellback.features.background import open_logs, worker
from tellback.integrations.setup import services
from tellback.integrations.setup.change import SetupFailed

# A job lingers for two more calls after `bootout`, and meanwhile cannot be loaded again.
LAUNCHCTL = """#!/bin/sh
job="$HOME/job"
read -r state <"$job"
case "$state" in
    ending) echo nearly >"$job";;
    nearly) echo gone >"$job";;
esac
case "$1 $state" in
    "bootstrap gone") echo running >"$job";;
    bootstrap*) echo "Bootstrap failed: 5: Input/output error" >&2; exit 5;;
    "bootout running") echo ending >"$job";;
    *gone) exit 113;;
esac
"""


@pytest.fixture
def job(home, monkeypatch):
    (home / "launchctl").write_text(LAUNCHCTL)
    (home / "launchctl").chmod(0o755)
    (home / "job").write_text("running\n")
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(services, "_POLL_SECONDS", 0)
    return home / "job"


def test_a_service_is_loaded_only_when_the_old_one_has_ended(home, job):
    services.install(services.SERVICES[0], home / "library").apply()
    assert job.read_text() == "running\n"
    services.uninstall(services.SERVICES[0], home / "library").apply()
    assert job.read_text() == "gone\n"


def test_a_service_that_never_ends_is_named(home, job, monkeypatch):
    job.write_text("stuck\n")
    monkeypatch.setattr(services, "_WAIT_SECONDS", 1)
    monkeypatch.setattr(services, "_POLL_SECONDS", 0.3)
    with pytest.raises(SetupFailed, match=r"does not stop; `launchctl print gui/\d+/tellback\.watch`"):
        services.install(services.SERVICES[0], home / "library").apply()


class Finished(Exception):
    pass


def test_logs_that_are_held_open_are_followed_without_events(library, logs, log, monkeypatch):
    monkeypatch.setattr(open_logs, "MOST_POLLED", 2)
    for name in "abc":
        ClaudeLog(old := logs / f"{name}.jsonl").prompt("long ago")
        os.utime(old, (1, 1))
    log.prompt("at the start")
    library.index(logs, embed=False)
    rounds = []

    def events(*_, **__):
        yield set()
        log.reply("first")
        yield set()
        assert found(library, "first")
        later = ClaudeLog(logs / "later.jsonl")
        later.prompt("begun")
        yield {(watchfiles.Change.added, str(later.path))}
        later.reply("second")
        yield set()
        assert found(library, "second")
        rounds.clear()
        yield set()
        assert not rounds
        raise Finished

    monkeypatch.setattr(watchfiles, "watch", events)
    monkeypatch.setattr(worker, "tell", rounds.append)
    following = worker.Worker(library.home)
    with pytest.raises(Finished):
        following.follow_sources()
    following.registry.home.close()
