"""Prompts typed while the agent was working.

Such a prompt is first enqueued. It is then dequeued as an ordinary turn, withdrawn, or absorbed into the
running turn. An absorbed one shows as an attachment, as a `remove` with that reason, or as both in either
order. Both are named by the time of enqueueing and the text, which also holds in a copy of the session.
"""

from typing import Any, Literal, TypedDict

from tellback.core.records import digest

_MOST_ENTRIES = 16
_LONGEST_TEXT = 20_000


class _Entry(TypedDict):
    status: Literal["waiting", "removed", "attached"]
    name: str
    typed: bool
    """Whether a person's enqueue line was seen."""
    digest: str
    """Entries are matched by this, since saved text comes back masked."""
    time: str | None
    text: str


def queued_key(time: str | None, text: str) -> str:
    return "queued:" + digest(time or "", text)


class PromptQueue:
    def __init__(self, state: dict[str, Any]) -> None:
        self._entries: list[_Entry] = state.setdefault("queue", [])

    def enqueue(self, time: str | None, text: str, *, typed: bool) -> None:
        """Notices take their place in the queue too, but their text is not worth saving."""
        mark = digest(text)
        self._entries[:] = [e for e in self._entries if e["status"] == "waiting" or e["digest"] != mark]
        entry = self._add(time, text)
        if typed:
            entry["typed"], entry["text"] = True, text[:_LONGEST_TEXT]

    def withdraw_all(self) -> None:
        self._entries[:] = [entry for entry in self._entries if entry["status"] == "removed"]

    def drop(self, text: str) -> None:
        """It was withdrawn, or a line of its own follows."""
        if entry := self._find(text, "waiting", "attached"):
            self._entries.remove(entry)

    def absorb(self, time: str | None, text: str) -> tuple[str, str | None, str] | None:
        """The key, time and text of an absorbed prompt, unless its attachment came first."""
        entry = self._find(text, "waiting", "attached") or (self._add(time, text) if text else None)
        if entry is None:
            return None
        if entry["status"] == "attached":
            self._entries.remove(entry)
            return None
        text = text or entry["text"]
        entry["status"], entry["text"] = "removed", ""
        return entry["name"], entry["time"], text

    def attach(self, time: str | None, text: str) -> str:
        """The key that the queue's own lines give to the prompt in an attachment."""
        entry = self._find(text, "waiting", "removed") or self._add(time, text)
        if entry["status"] == "removed":
            self._entries.remove(entry)
        entry["status"], entry["text"] = "attached", ""
        return entry["name"]

    def _find(self, text: str, *statuses: str) -> _Entry | None:
        """The oldest entry with this text. Many lines give none: then prompts go before notices."""
        entries = [entry for entry in self._entries if entry["status"] in statuses]
        if text:
            mark = digest(text)
            matches = [entry for entry in entries if entry["digest"] == mark]
        else:
            prompts = [entry for entry in entries if entry["typed"]]
            matches = prompts or [entry for entry in entries if entry["status"] == "waiting"]
        return matches[0] if matches else None

    def _add(self, time: str | None, text: str) -> _Entry:
        entry = _Entry(
            status="waiting",
            name=queued_key(time, text),
            typed=False,
            digest=digest(text),
            time=time,
            text="",
        )
        self._entries.append(entry)
        del self._entries[:-_MOST_ENTRIES]
        return entry
