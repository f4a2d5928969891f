"""Where Copilot CLI keeps its files."""

import os
import re
from pathlib import Path, PurePath

from tellback.readers.homes import path_inside

_IN_SESSION = re.compile(
    r"""/session-state/[^/]+/(?: workspace\.yaml | plan\.md | session\.db(?:-wal|-shm)? | inuse\.[^/]+
    | vscode\.[^/]+\.json | (?:checkpoints|files|research|rewind-snapshots)/.+ )$""",
    re.VERBOSE,
)
_IN_HOME = re.compile(
    r"""(?:config|settings|mcp-config|lsp-config|permissions-config|command-history-state)\.json
    | copilot-instructions\.md | [^/]+\.db(?:-wal|-shm)?
    | (?:logs|pkg|ide|agents|skills|hooks|instructions|installed-plugins|plugin-data|mcp-oauth-config
        |mcp-secrets|history-session-state)/.+""",
    re.VERBOSE,
)


def homes() -> list[Path]:
    if override := os.environ.get("COPILOT_HOME"):
        return [Path(override).expanduser()]
    # Earlier versions followed these two.
    bases = filter(None, (os.environ.get(name) for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME")))
    return [base / ".copilot" for base in (Path.home(), *map(Path, bases))]


def is_side_file(path: PurePath) -> bool:
    if _IN_SESSION.search(path.as_posix()):
        return True
    inside = path_inside(path, ".copilot", "COPILOT_HOME")
    return inside is not None and _IN_HOME.fullmatch(inside) is not None


def session_of(path: PurePath) -> str:
    name = path.name.partition(".")[0]
    return path.parent.name if name == "events" else name
