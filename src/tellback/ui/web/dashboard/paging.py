"""Cuts a session into parts that load as the reader scrolls.

A part is named by messages, not by positions: a subagent at work adds messages in the middle.
"""

from dataclasses import dataclass

from tellback.core.results import Message, Session
from tellback.team_library import AnyLibrary
from tellback.ui.web.dashboard.conversation import SPOKEN_KINDS

SIZE = 120
_LEAD = 30
"""Messages before the one asked for."""
_SLACK = 60
"""How far an edge may move, so that it splits no run of steps."""


@dataclass
class Part:
    session: Session
    messages: list[Message]
    has_earlier: bool
    next: str | None
    """The id of the message after these."""


@dataclass
class Pager:
    library: AnyLibrary
    agent: str | None
    session_id: str

    def around(self, id: str) -> Part:
        start = max(0, self._position(id) - _LEAD)
        return self._part(start, start + SIZE, loose_start=True, loose_stop=True)

    def last(self) -> Part:
        total = self.library.show(self.session_id, limit=1, agent=self.agent).session.messages
        return self._part(max(0, total - SIZE), total, loose_start=True, loose_stop=True)

    def between(self, start: str | None, stop: str | None) -> Part:
        """From `start` to just before `stop`. With neither, the first part."""
        first = self._position(start) if start else 0
        if not stop:
            return self._part(first, first + SIZE, loose_stop=True)
        end = self._position(stop)
        return self._part(first if start else max(0, end - SIZE), end, loose_start=not start)

    def _position(self, id: str) -> int:
        return self.library.show(id, around=0, limit=1, agent=self.agent).offset

    def _part(self, start: int, stop: int, *, loose_start: bool = False, loose_stop: bool = False) -> Part:
        low = max(0, start - _SLACK * loose_start)
        high = stop + _SLACK * loose_stop
        found = self.library.show(self.session_id, offset=low, limit=high - low + 1, agent=self.agent)
        messages = dict(enumerate(found.messages, low))
        start = _best_edge(messages, range(start, low - 1, -1))
        stop = _best_edge(messages, range(stop, high + 1))
        following = messages[stop].id if stop in messages else None
        return Part(found.session, found.messages[start - low : stop - low], start > 0, following)


def _best_edge(messages: dict[int, Message], positions: range) -> int:
    """The nearest end of the session or turn of dialogue. Failing that, not between a call and its result."""

    def harm(position: int) -> int:
        message = messages.get(position)
        if position == 0 or message is None:
            return 0
        if message.kind in SPOKEN_KINDS:
            return 1 if message.thread else 0
        return 3 if message.kind == "tool_result" else 2

    return min(positions, key=harm)
