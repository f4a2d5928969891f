"""Checks that on each supported system and Python, an install needs no compiler. Nothing is installed.

An installer takes the newest release even if only its source fits, so it is not enough that some older one
has a wheel. The dependencies are resolved as for a user, and then each must have one.
"""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
README_PYTHON = "3.13"
"""The one that the README's command picks. The extras and constraints.txt are checked with it too."""
EXTRAS = ("--extra=graphiti", "--extra=team", "--extra=voice")


class System(NamedTuple):
    name: str
    platform: str
    macos: str = ""
    pythons: tuple[str, ...] = PYTHONS
    extras: tuple[str, ...] = EXTRAS


SYSTEMS = (
    System("Linux on x86", "x86_64-manylinux_2_28"),
    System("Linux on Arm", "aarch64-manylinux_2_28"),
    System("Windows on x86", "x86_64-pc-windows-msvc"),
    System("macOS 14 on Arm", "aarch64-apple-darwin", "14.0"),
    # ONNX Runtime left these two before Python 3.14 came, and some of voice's dependencies have too.
    System("macOS 13 on Arm", "aarch64-apple-darwin", "13.0", PYTHONS[:-1], EXTRAS[:-1]),
    System("macOS 13 on Intel", "x86_64-apple-darwin", "13.0", PYTHONS[:-1], EXTRAS[:-1]),
)


def fault(system: System, python: str, *options: str) -> str | None:
    """Return why this install would fail, or need a compiler."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--no-config", "--quiet"]
    command += ["--format=pylock.toml", f"--python-platform={system.platform}", f"--python-version={python}"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": system.macos}
    done = subprocess.run(
        [*command, *options], cwd=REPOSITORY, env=environment, capture_output=True, text=True
    )
    where = " ".join([f"{system.name}, Python {python}", *options])
    if done.returncode:
        return f"{where}: {done.stderr}"
    packages = tomllib.loads(done.stdout)["packages"]  # each with only the wheels that fit
    sources = [f"{each['name']} {each['version']}" for each in packages if not each.get("wheels")]
    return f"{where}: no wheel of {', '.join(sources)}" if sources else None


def main() -> None:
    installs = [
        (system, python, *(system.extras if python == README_PYTHON else ()))
        for system in SYSTEMS
        for python in system.pythons
    ]
    installs += [(system, README_PYTHON, "--constraint=constraints.txt") for system in SYSTEMS]
    with ThreadPoolExecutor(4) as threads:
        faults = list(filter(None, threads.map(lambda install: fault(*install), installs)))
    if faults:
        sys.exit("\n".join(faults))
    print(f"All {len(installs)} installs resolve to wheels.")


if __name__ == "__main__":
    main()
