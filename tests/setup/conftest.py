import pytest


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The only folder on PATH. Its service managers note their arguments in `calls`, and fail on `broken`."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(
            f'#!/bin/sh\necho "$*" >> "{folder}/calls"\n'
            f'if [ -e "{folder}/broken" ]; then echo "No bus" >&2; exit 1; fi\n'
            '[ "$1" != print ]\n'  # launchd has no job loaded
        )
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    return folder
