"""Writes a Codex rollout, one line at a time.

log = CodexLog(tmp_path / "sessions")
log.prompt("Why did we drop Redis?")
log.shell("git status", "nothing to commit")
log.reply("It only held sessions.")
log.usage(input=1000, cached=800, output=50)
"""

import json
import uuid
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from tellback.core.times import to_iso

MODEL = "gpt-5.5"
STEP = timedelta(seconds=10)


class CodexLog:
    def __init__(self, folder, cwd="/work/shop", start="2026-01-15T10:00:00Z", turn_ids=True, **header):
        self.cwd, self.turn_ids = str(cwd), turn_ids
        self.clock = datetime.fromisoformat(start)
        self.session_id = self._timed_id()
        self.path = Path(folder) / f"rollout-{self.clock:%Y-%m-%dT%H-%M-%S}-{self.session_id}.jsonl"
        self.totals = Counter()
        self.record("session_meta", {"id": self.session_id, "cwd": self.cwd, "source": "cli", **header})

    def prompt(self, text, model=MODEL):
        """Starts a turn."""
        turn = {"turn_id": self._timed_id()} if self.turn_ids else {}
        self.event("task_started", **turn)
        self.record("turn_context", {"cwd": self.cwd, "model": model, **turn})
        self.message("user", text)
        self.event("user_message", message=text)

    def reply(self, text, phase="final_answer"):
        self.event("agent_message", message=text)
        self.message("assistant", text, phase=phase)

    def message(self, role, *texts, **fields):
        kind = "output_text" if role == "assistant" else "input_text"
        self.item("message", role=role, content=[{"type": kind, "text": text} for text in texts], **fields)

    def shell(self, command, output="", code=0, **arguments):
        header = f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n"
        return self.tool("exec_command", {"cmd": command, **arguments}, header + output)

    def tool(self, name, arguments, output="ok"):
        """Text as `arguments` makes it a custom tool, such as `apply_patch`. Returns the call's id."""
        call_id = f"call_{uuid.uuid4().hex[:24]}"
        is_custom = isinstance(arguments, str)
        kind = "custom_tool_call" if is_custom else "function_call"
        given = {"input": arguments} if is_custom else {"arguments": json.dumps(arguments)}
        self.item(kind, name=name, call_id=call_id, **given)
        self.item(f"{kind}_output", call_id=call_id, output=output)
        return call_id

    def usage(self, input=100, cached=0, output=20):
        last = {"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output}
        self.totals.update(last)
        self.event("token_count", info={"total_token_usage": self.totals, "last_token_usage": last})

    def replay(self, parent, keep=lambda payload: True):
        """Copies the parent's history under new timestamps, as a fork or a subagent does."""
        self.totals = parent.totals.copy()
        for line in map(json.loads, parent.path.read_bytes().splitlines()):
            if keep(line["payload"]):
                self.record(line["type"], line["payload"])

    def item(self, type, **fields):
        self.record("response_item", {"type": type, **fields})

    def event(self, type, **fields):
        self.record("event_msg", {"type": type, **fields})

    def record(self, type, payload):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"timestamp": to_iso(self.clock), "type": type, "payload": payload}) + "\n")
        self.clock += STEP

    def _timed_id(self):
        return str(uuid.UUID(f"{int(self.clock.timestamp() * 1000):012x}7{uuid.uuid4().hex[13:]}"))
