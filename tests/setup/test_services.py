import json
import os
import plistlib
import shutil
import subprocess
import sys

import pytest
from support.cli import run
from support.needs import missing

from tellback.core.settings import load_settings
from tellback.integrations.setup.change import SetupFailed
from tellback.integrations.setup.services import SERVICES, install, uninstall

WATCH = SERVICES[0]
UNIT = ".config/systemd/user/tellback-watch.service"
ANALYZE = shutil.which("systemd-analyze")
INSTALL = ("setup", "--service", "--no-mcp", "--yes")

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


def calls(programs):
    return (programs / "calls").read_text().splitlines()


@on_linux
def test_install_twice_and_undo(home, programs):
    assert "restart tellback-watch.service" in run(*INSTALL, "--dry-run").stdout
    assert not (home / UNIT).exists()
    run(*INSTALL)
    assert "installed already" in run(*INSTALL).stdout
    assert f'ExecStart="{sys.executable}" "-P" "-m" "tellback" "watch"\n' in (home / UNIT).read_text()
    assert load_settings(home / "tellback").service
    assert "Nothing to undo" in run("setup", "codex", "--undo", "--yes").stdout
    run("setup", "--undo", "--yes")
    assert not (home / UNIT).exists()
    assert not load_settings(home / "tellback").service
    assert [call.split()[1] for call in calls(programs)] == [
        "daemon-reload",
        "enable",
        "restart",
        "disable",
        "daemon-reload",
    ]


@on_linux
def test_it_names_the_secrets_that_the_service_is_not_given(home, monkeypatch):
    monkeypatch.delenv("TELLBACK_TEAM_URL", raising=False)
    assert run(*INSTALL, "--dry-run").stderr == ""

    monkeypatch.setenv("TELLBACK_TEAM_URL", "postgresql://alice:hunter2@127.0.0.1/team")
    done = run(*INSTALL)
    assert "TELLBACK_TEAM_URL, as with `systemctl --user edit tellback-watch" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr + (home / UNIT).read_text()

    monkeypatch.delenv("TELLBACK_TEAM_URL")
    model = {"url": "http://127.0.0.1/v1", "model": "small"}
    graph_model = model | {"api_key_env": "GRAPH_KEY"}
    settings = {
        "service": True,
        "team": {"shared": {"shop": "its uuid"}},
        "embedding": model | {"api_key_env": "EMBED_KEY"},
        "graphiti": {"url": "falkor://127.0.0.1", "llm": graph_model, "embedder": graph_model},
    }
    (home / "tellback" / "config.json").write_text(json.dumps(settings))
    told = run(*INSTALL).stderr
    assert [told.count(name) for name in ("TELLBACK_TEAM_URL", "EMBED_KEY", "GRAPH_KEY")] == [1, 1, 1]


@on_linux
def test_a_service_that_does_not_start_leaves_nothing(home, programs):
    (programs / "broken").touch()
    assert "No bus" in run(*INSTALL, code=1).stderr
    assert not (home / UNIT).exists()
    assert not load_settings(home / "tellback").service
    (programs / "systemctl").unlink()
    assert "`tellback watch`" in run(*INSTALL, code=1).stderr


@on_linux
def test_systemd_reads_paths_with_spaces_and_percent_signs(home, monkeypatch):
    python = home / "100%h of $HOME"
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    install(WATCH, home / 'my "50%" \\ library').apply()
    assert rf'Environment="TELLBACK_HOME={home}/my \"50%%\" \\ library"' in (home / UNIT).read_text()
    if not ANALYZE:
        missing("needs systemd-analyze")
    # It only reads the file, and fails unless ExecStart names a program that exists.
    done = subprocess.run([ANALYZE, "verify", "--man=no", home / UNIT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "tellback-watch" not in done.stderr


def test_launchd(home, programs, monkeypatch):
    library = home / "R&D <100%>"
    monkeypatch.setattr(sys, "platform", "darwin")
    install(WATCH, library).apply()
    path = home / "Library" / "LaunchAgents" / "tellback.watch.plist"
    job = plistlib.loads(path.read_bytes())
    assert job["ProgramArguments"] == [sys.executable, "-P", "-m", "tellback", "watch"]
    assert job["EnvironmentVariables"]["TELLBACK_HOME"] == str(library)
    assert calls(programs)[-1] == f"bootstrap gui/{os.getuid()} {path}"
    uninstall(WATCH, library).apply()
    assert calls(programs)[-2] == f"bootout gui/{os.getuid()}/tellback.watch"
    assert not path.exists()


def test_windows_is_told_what_to_do(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SetupFailed, match="Task Scheduler"):
        install(WATCH, home)
