"""Where Codex keeps its files, and which of them are rollouts."""

import os
import re
from pathlib import Path, PurePath

from tellback.readers.base import Sample
from tellback.readers.homes import path_inside

_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# The header holds the instructions, so it can be longer than a sample.
_CUT_HEADER = re.compile(rb'\{[^\n]{0,200}"type":\s*"session_meta",\s*"payload"')
_SIDE_FILE = re.compile(
    r"""(?:auth|version|internal_storage|models_cache|config|hooks)\.json | (?:history|session_index)\.jsonl
    | [^/]*config\.toml | AGENTS(?:\.override)?\.md | instructions\.md | installation_id | \.[^/]+
    | [^/]+\.sqlite(?:-wal|-shm)?
    | (?:log|tmp|\.tmp|cache|skills|prompts|rules|plugins|memories|agents|automations|shell_snapshots|sqlite
        |vendor_imports|generated_images|worktrees|packages|secrets|\.sandbox[^/]*)/.+""",
    re.VERBOSE,
)


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").expanduser()


def is_rollout(sample: Sample) -> bool:
    own = (r.get("type") in _TYPES and isinstance(r.get("payload"), dict) for r in sample.records)
    return any(own) or _CUT_HEADER.match(sample.head) is not None


def is_side_file(path: PurePath) -> bool:
    inside = path_inside(path, ".codex", "CODEX_HOME")
    return inside is not None and _SIDE_FILE.fullmatch(inside) is not None
