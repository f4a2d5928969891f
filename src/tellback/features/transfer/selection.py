"""Which part of an agent's history an export takes."""

import re
from dataclasses import dataclass, field

from tellback.archive.lines import Line
from tellback.core.records import Session, Title, Usage
from tellback.core.times import parse_timestamp
from tellback.store.history import Held

_TIMESTAMP = re.compile(rb'"timestamp"\s*:\s*"([^"]{10,40})"')


@dataclass
class Selection:
    start: str | None = None
    stop: str | None = None
    sessions_left_out: frozenset[str] = frozenset()
    taken: set[str] = field(default_factory=set)
    """The ids of the messages taken so far."""
    taken_sessions: set[str] = field(default_factory=set)

    def takes_message(self, held: Held) -> bool:
        message = held.message
        quotes_one = message.kind == "episode" and any(
            f"session {id}" in message.text for id in self.sessions_left_out
        )
        if quotes_one or message.session_id in self.sessions_left_out or not self._covers(message.timestamp):
            return False
        self.taken.add(held.uid)
        self.taken_sessions.add(message.session_id)
        return True

    def takes_line(self, line: Line, uids: list[str], place: str) -> bool:
        """For dates only, and once all messages are chosen. Sessions are left out as if forgotten."""
        if not (self.start or self.stop):
            return True
        if uids:
            return self.taken.issuperset(uids)
        if facts := [record for record in line.records if isinstance(record, Session | Title)]:
            return all(fact.session_id in self.taken_sessions for fact in facts)
        if times := [each.timestamp for each in line.records if isinstance(each, Usage) and each.timestamp]:
            return all(map(self._covers, times))
        # Bookkeeping can repeat a prompt, so it goes only if it is dated within the range.
        dated = _TIMESTAMP.search(line.data)
        return dated is not None and self._covers(parse_timestamp(dated[1].decode(errors="replace")))

    def _covers(self, timestamp: str | None) -> bool:
        if timestamp is None:
            return not (self.start or self.stop)
        return (self.start or "") <= timestamp and (self.stop is None or timestamp < self.stop)
