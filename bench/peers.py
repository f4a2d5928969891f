"""Installs the peers from their registries, into the benchmark's own folder."""

import shutil
import subprocess
import sys
from pathlib import Path

AGENTSVIEW = "agentsview==0.46.1"
CCUSAGE = "ccusage@20.0.24"
ENVIRONMENT = {
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
}


def install(folder: Path) -> None:
    if not (folder / "python" / "bin" / "agentsview").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "python"], check=True)
        subprocess.run([folder / "python" / "bin" / "pip", "install", "--quiet", AGENTSVIEW], check=True)
    if not (folder / "node_modules").exists():
        options = ["--prefix", str(folder), "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([_required("npm"), "install", *options, CCUSAGE], check=True)
    _required("rg")


def programs(folder: Path) -> dict[str, str]:
    """The native programs, so that no peer pays for its Python or Node launcher."""
    native = {
        "agentsview": list(folder.glob("python/lib/*/site-packages/agentsview/**/agentsview")),
        "ccusage": list(folder.glob("node_modules/@ccusage/*/bin/ccusage")),
    }
    launchers = {
        "agentsview": folder / "python/bin/agentsview",
        "ccusage": folder / "node_modules/.bin/ccusage",
    }
    found = {
        name: next((path for path in paths if path.is_file()), launchers[name])
        for name, paths in native.items()
    }
    for path in found.values():
        path.chmod(0o755)
    return {name: str(path) for name, path in found.items()} | {"rg": _required("rg")}


def _required(name: str) -> str:
    if not (path := shutil.which(name)):
        raise SystemExit(f"The benchmark needs {name} on the PATH; on Debian, `apt-get install npm ripgrep`.")
    return path
