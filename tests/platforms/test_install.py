"""The Pythons that an install picks are those that scripts/check_platforms.py finds wheels for."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.specifiers import SpecifierSet
from support.needs import REPOSITORY

from scripts.check_platforms import PYTHONS, README_PYTHON, SYSTEMS
from scripts.python_fits import fits
from tellback.readers.locations import VARIABLES

MINORS = range(9, 17)


def test_the_package_admits_only_the_checked_pythons():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    admitted = SpecifierSet(project["requires-python"]).filter(f"3.{minor}" for minor in MINORS)
    assert tuple(admitted) == PYTHONS


def test_the_manual_installs_with_a_python_that_every_system_has_wheels_for():
    pages = [REPOSITORY / "README.md", *(REPOSITORY / "docs").rglob("*.md")]
    commands = [each for page in pages for each in re.findall(r"uv tool install.*", page.read_text("utf-8"))]
    assert commands
    assert [each for each in commands if f"--python {README_PYTHON}" not in each] == []
    assert all(README_PYTHON in system.pythons for system in SYSTEMS)


@pytest.mark.parametrize("system", SYSTEMS, ids=lambda system: system.name)
def test_make_takes_only_the_checked_pythons(system):
    machine = system.platform.split("-")[0]
    assert (
        tuple(f"3.{minor}" for minor in MINORS if fits((3, minor), system.macos, machine)) == system.pythons
    )


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def make(folder, *arguments, **variables):
    environment = {"PATH": f"{folder}:/usr/bin:/bin", "HOME": str(folder), **variables}
    command = [shutil.which("make"), "--file", REPOSITORY / "Makefile", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_make_passes_over_a_python_that_does_not_fit(tmp_path):
    write_program(tmp_path / "python3", "exit 1")
    write_program(tmp_path / "python3.13", 'echo "$*" >> calls')
    assert make(tmp_path, ".venv/bin/pip").returncode == 0
    assert (tmp_path / "calls").read_text().endswith("-m venv .venv\n")
    assert "needs Python 3.11 to 3.14" in make(tmp_path, ".venv/bin/pip", "PYTHON=python3").stderr


def test_the_demo_clears_every_variable_that_leads_to_real_logs(tmp_path):
    write_program(tmp_path / ".venv" / "bin" / "python", f'exec "{sys.executable}" "$@"')
    write_program(tmp_path / ".venv" / "bin" / "tellback", "env")
    done = make(tmp_path, "--old-file=.venv/.installed", "demo", **dict.fromkeys(VARIABLES, "/real/logs"))
    assert "TELLBACK_HOME=" in done.stdout
    assert "/real/logs" not in done.stdout
