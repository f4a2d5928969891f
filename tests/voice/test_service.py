import sys

import pytest
from support.cli import run
from support.speech import need_voice_extra


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_setup_installs_and_removes_the_service(tmp_path, home):
    need_voice_extra()
    systemctl = tmp_path / "systemctl"
    systemctl.write_text("#!/bin/sh\n")
    systemctl.chmod(0o755)
    unit = home / ".config/systemd/user/tellback-voice.service"
    run("setup", "--voice", "--no-mcp", "--yes", env={"PATH": str(tmp_path)})
    assert '"tellback" "voice"\n' in unit.read_text()
    assert list(unit.parent.iterdir()) == [unit]
    run("setup", "--undo", "--yes", env={"PATH": str(tmp_path)})
    assert not unit.exists()
