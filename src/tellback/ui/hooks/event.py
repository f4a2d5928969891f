"""What the three tools' events have in common, and the moments that they make."""

import json
from typing import Any, Literal

from tellback.features.hook_failures import UnusableEvent
from tellback.features.recall.hooks import Moment


class Event:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.name = self.text("hook_event_name")
        self.folder = self.text("cwd")
        self.tool = self.text("tool_name")
        self._is_of_subagent = bool(fields.get("agent_id"))

    @classmethod
    def parse(cls, data: bytes) -> "Event":
        try:
            fields = json.loads(data.decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            raise UnusableEvent("its input was not JSON") from None
        event = cls(fields if isinstance(fields, dict) else {})
        if missing := [name for name in ("hook_event_name", "session_id", "cwd") if not event.text(name)]:
            raise UnusableEvent(f"its input had no {missing[0]}")
        return event

    def text(self, *names: str) -> str:
        """Return a nested field if it is a string, or else an empty one."""
        value: object = self.fields
        for name in names:
            value = value.get(name) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""

    def start(self) -> Moment | None:
        """Return the moment of a `SessionStart`. A resumed or forked session has had its brief."""
        source = self.text("source") or "startup"
        if self._is_of_subagent or source not in ("startup", "clear", "compact"):
            return None
        return self._moment("compaction" if source == "compact" else "start")

    def prompt(self, typed: str) -> Moment | None:
        """Return the moment of a prompt, unless no person typed it."""
        return self._moment("prompt", typed) if typed and not self._is_of_subagent else None

    def result(self, output: str, has_failed: bool) -> Moment:
        return self._moment("failure", output, has_failed)

    def edit(self, arguments: object) -> Moment | None:
        from tellback.readers.tool_calls import describe_call

        patch, action = describe_call(self.tool, arguments)
        return self._moment("edit", patch) if action == "edit" else None

    def _moment(
        self,
        kind: Literal["start", "prompt", "failure", "compaction", "edit"],
        text: str = "",
        has_failed: bool = False,
    ) -> Moment:
        # JavaScript cuts text between a pair of surrogates.
        text, session_id = (
            each.encode(errors="replace").decode() for each in (text, self.text("session_id"))
        )
        return Moment(kind, self.folder, session_id, text, has_failed)
