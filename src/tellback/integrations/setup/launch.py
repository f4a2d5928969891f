"""How another program starts this Tellback, whatever its own PATH, folder and environment are."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

# Where the model and the tools' logs are. Services and Codex do not pass on the shell's environment.
_FOLDER_VARIABLES = (
    "HF_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "COPILOT_HOME",
    "CURSOR_DATA_DIR",
)
# -P keeps the working directory, which may be any project, off the import path.
PYTHON_ARGUMENTS = ("-P", "-m", "tellback")


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str]


def launch(home: Path, *arguments: str) -> Launch:
    environment = {
        name: str(Path(value).expanduser().absolute())
        for name in _FOLDER_VARIABLES
        if (value := os.environ.get(name))
    }
    if os.environ.get("TELLBACK_HOME") or os.environ.get("XDG_DATA_HOME"):
        environment["TELLBACK_HOME"] = str(home)
    # Links are not resolved: a virtual environment's Python is one.
    return Launch([os.path.abspath(sys.executable), *PYTHON_ARGUMENTS, *arguments], environment)
