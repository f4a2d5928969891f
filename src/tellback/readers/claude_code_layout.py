"""Tells Claude Code's transcripts from its other files."""

import re
from pathlib import Path, PurePath
from typing import Any, TypeVar

from tellback.readers import cowork
from tellback.readers.base import UUID, Sample
from tellback.readers.locations import claude_homes

AnyPath = TypeVar("AnyPath", bound=PurePath)

# No other program has these, wherever they were copied to.
_SIDE_FILE = re.compile(
    rf"""/(?: sessions-index\.json | agent-[^/]+\.meta\.json | \.claude\.json(?:\.backup[^/]*)?
        | subagents/workflows/[^/]+/journal\.jsonl
        | (?:{UUID.pattern}|projects/(?:[A-Za-z]-)?-[^/]*/[^/]+)/(?:tool-results|session-memory|workflows)/.+
        | projects/(?:[A-Za-z]-)?-[^/]*/memory/.+
        | todos/{UUID.pattern}-agent-[^/]+\.json )$""",
    re.VERBOSE,
)
# These names are common, so they count only at the top of a config folder.
_CONFIG_FILES = frozenset(
    {"history.jsonl", "settings.json", "settings.local.json", "stats-cache.json", "keybindings.json"}
    | {".credentials.json", "mcp-needs-auth-cache.json", "policy-limits.json", "CLAUDE.md", "__store.db"}
)
_CONFIG_FOLDERS = frozenset(
    {"agents", "backups", "cache", "chrome", "commands", "debug", "downloads", "file-history", "hooks"}
    | {"ide", "image-cache", "local", "output-styles", "paste-cache", "plans", "plugins", "rules"}
    | {"session-env", "shell-snapshots", "skills", "statsig", "tasks", "teams", "telemetry", "todos"}
    | {"usage-data"}
)
_PROCESS_FILE = re.compile(r"sessions/\d+\.json")

# A field that marks each of the records with which a transcript can start.
_MARKS = {
    "summary": "leafUuid",
    "file-history-snapshot": "snapshot",
    "file-history-delta": "messageId",
    "queue-operation": "operation",
    "ai-title": "aiTitle",
    "custom-title": "customTitle",
    "agent-name": "agentName",
    "agent-setting": "agentSetting",
    "permission-mode": "permissionMode",
    "bridge-session": "bridgeSessionId",
    "last-prompt": "sessionId",
    "mode": "sessionId",
    "pr-link": "prUrl",
    "attachment": "isSidechain",
    "progress": "isSidechain",
    "system": "isSidechain",
}
_CUT_LINE = re.compile(
    rb"""^\{\s*(?: "parentUuid":\s*(?:null|"[^"]*"),.{0,200}"isSidechain"
        | "type":\s*"(?:file-history-snapshot|queue-operation)"
        | "type":\s*"(?:user|assistant)",.{0,600}"message":\s*\{.{0,200}"content" )""",
    re.MULTILINE | re.VERBOSE,
)


def is_transcript(sample: Sample) -> bool:
    if any("projectHash" in record for record in sample.records):  # Gemini CLI also has type "user"
        return False
    if sample.records:
        return any(_is_own_record(record) for record in sample.records)
    return _CUT_LINE.search(sample.head) is not None


def _is_own_record(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind not in ("user", "assistant"):
        return isinstance(kind, str) and kind in _MARKS and _MARKS[kind] in record
    if isinstance(record.get("message"), dict):
        return "content" in record["message"]
    return "content" in record and ("uuid" in record or not record.keys() & {"id", "role"})


def is_side_file(path: PurePath) -> bool:
    if _SIDE_FILE.search("/" + path.as_posix()) or cowork.is_side_file(path):
        return True
    parts = path.parts
    for depth, name in enumerate(parts):
        if depth == len(parts) - 1:
            known = name in _CONFIG_FILES
        else:
            known = name in _CONFIG_FOLDERS or bool(_PROCESS_FILE.fullmatch("/".join(parts[depth:])))
        if known and _is_config_folder(PurePath(*parts[:depth])):
            return True
    return False


def _is_config_folder(folder: PurePath) -> bool:
    return folder.name == ".claude" or folder.parts[-2:] == (".config", "claude") or folder in claude_homes()


def stem(path: PurePath) -> str:
    """Return a log's file name without `.jsonl` and `.zst`."""
    return path.name.removesuffix(".zst").removesuffix(".jsonl")


def parent_session_folder(path: AnyPath) -> AnyPath | None:
    """Return the `<session>` folder of `<session>/subagents/[workflows/<id>/]agent-<id>.jsonl`."""
    if not path.name.startswith("agent-"):
        return None
    return next((folder.parent for folder in path.parents[:3] if folder.name == "subagents"), None)


def session_folder(path: Path) -> Path | None:
    """Return the folder that holds the side files of a log's session."""
    name = stem(path)
    return parent_session_folder(path) or (path.parent / name if name.strip(".") else None)
