"""Runs git, only ever to read. It takes no lock, asks nothing and fetches nothing."""

import os
import subprocess
from pathlib import Path

from tellback.core.errors import TellbackError

_LARGEST_OUTPUT = 32 << 20
_SETTINGS = (
    "core.quotePath=false",
    "core.fsmonitor=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "protocol.allow=never",
)
# Set when a hook runs Tellback, and they would override the folder asked about.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
# Git refuses these beside --literal-pathspecs.
_PATHSPEC_VARIABLES = ("GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")


class GitFailed(TellbackError):
    """Git exited with an error."""


class Repository:
    def __init__(self, folder: Path) -> None:
        """Find the repository that the folder lies in."""
        self.root = folder
        try:
            self.root = Path(self.run("rev-parse", "--show-toplevel").removesuffix("\n"))
        except GitFailed:
            raise TellbackError(_refusal(folder)) from None

    def run(self, *arguments: str) -> str:
        """Run git and return its standard output, cut at 32 MB. Raises `GitFailed`."""
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        command = ["git", "--no-optional-locks", "--literal-pathspecs", *settings, "-C", str(self.root)]
        unwanted = (*_LOCATION_VARIABLES, *_PATHSPEC_VARIABLES)
        environment = {name: value for name, value in os.environ.items() if name not in unwanted}
        environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        try:
            process = subprocess.Popen(
                [*command, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment,
            )
        except FileNotFoundError:
            raise TellbackError("Git is not installed, or not on the PATH; install it.") from None
        except (ValueError, OSError) as error:  # a NUL in an argument, or one that is too long
            raise GitFailed(
                f"git {arguments[0]} could not be run: {error}. Check what you asked for."
            ) from None
        with process:
            output = process.stdout.read(_LARGEST_OUTPUT) if process.stdout else b""
            if len(output) == _LARGEST_OUTPUT:
                process.kill()
            elif process.wait():
                raise GitFailed(
                    f"git {arguments[0]} failed in {self.root}. Check it with `git status` there."
                )
        return output.decode(errors="replace")

    def attempt(self, *arguments: str) -> str | None:
        """Run git like `run`, but return None where it fails."""
        try:
            return self.run(*arguments)
        except GitFailed:
            return None


def _refusal(folder: Path) -> str:
    """Say why git found no repository. It also turns down another user's, or one of a newer format."""
    if any(os.path.exists(each / ".git") for each in (folder, *folder.absolute().parents)):
        return f"Git will not read the repository at {folder}; `git status` there says why."
    return f"{folder} is not inside a git repository; use a folder that is."
