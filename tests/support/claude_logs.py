"""Writes a Claude Code log, one line at a time.

    log = ClaudeLog(tmp_path / "projects" / "-work-shop" / "first.jsonl")
    log.prompt("Why did we drop Redis?")
    log.reply("It only held sessions.", usage={"output_tokens": 400})
    log.tool("Bash", {"command": "git status"}, "nothing to commit")

Each call appends to the file at once and returns the record's uuid. Further keywords become fields
of the record, as in `log.prompt("...", isMeta=True)`.
"""

import json
import uuid
from datetime import datetime, timedelta
from pathlib import Path

from tellback.core.times import to_iso

MODEL = "claude-sonnet-4-5-20250929"
USAGE = {"input_tokens": 10, "output_tokens": 20}
STEP = timedelta(seconds=10)


class ClaudeLog:
    def __init__(self, path, session_id=None, cwd="/work/shop", start="2026-01-15T10:00:00Z"):
        self.path = Path(path)
        self.session_id = session_id or str(uuid.uuid4())
        self.cwd = str(cwd)
        self.clock = datetime.fromisoformat(start)
        self.last_uuid = None

    def prompt(self, text, **fields):
        """`text` may also be a list of blocks."""
        return self.record({"type": "user", "message": {"role": "user", "content": text}}, **fields)

    def reply(self, text, *, model=MODEL, usage=USAGE, message_id=None, **fields):
        """`text` may also be a list of blocks. `usage` has the log's own names; None leaves it out."""
        message = {
            "id": message_id or f"msg_{uuid.uuid4().hex[:24]}",
            "role": "assistant",
            "model": model,
            "content": [{"type": "text", "text": text}] if isinstance(text, str) else text,
        }
        if usage is not None:
            message["usage"] = usage
        return self.record({"type": "assistant", "message": message}, **fields)

    def tool(self, name, input, result="ok", *, is_error=False, **fields):
        """Two lines: a call, whose uuid is returned, and its result, whose uuid is then `last_uuid`."""
        call_id = f"toolu_{uuid.uuid4().hex[:24]}"
        call = self.reply([{"type": "tool_use", "id": call_id, "name": name, "input": input}], **fields)
        block = {"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": is_error}
        call_only = ("uuid", "parentUuid", "model", "usage", "message_id")
        self.prompt([block], **{key: value for key, value in fields.items() if key not in call_only})
        return call

    def record(self, record, **fields):
        """Any record. It gets the usual envelope, less the fields that are set to None."""
        line = {
            "parentUuid": self.last_uuid,
            "isSidechain": False,
            "cwd": self.cwd,
            "sessionId": self.session_id,
            "version": "2.1.200",
            "gitBranch": "main",
            "uuid": str(uuid.uuid4()),
            "timestamp": to_iso(self.clock),
            **record,
            **fields,
        }
        line = {key: value for key, value in line.items() if value is not None or key == "parentUuid"}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            # Half a surrogate pair comes out as its JSON escape, as in real logs.
            file.write(json.dumps(line, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")
        self.clock += STEP
        self.last_uuid = line.get("uuid", self.last_uuid)
        return line.get("uuid")
