"""Whose a line is, and what to call it.

Forks and subagents start with a copy of their parent's history, often under new timestamps and with
some items left out. So an item without an id is named by its turn and its place among its like.
"""

import re
from pathlib import PurePath
from typing import Any

from tellback.core.records import digest
from tellback.core.times import parse_timestamp
from tellback.readers.codex.schema import Meta
from tellback.readers.fields import at, text_at
from tellback.readers.written_times import read_time

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIMED_UUID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
# Words that masking and moving leave alone: no path or key looks like one.
_PLAIN_WORD = re.compile(r"(?<!\S)(?:[A-Za-z']{1,14}|\d{1,3}|[^\x00-\x7f][^\s!-~]*)(?=[.,:;!?]?(?:\s|$))")
_MOST_REMEMBERED = 8


class Lineage:
    def __init__(self, state: dict[str, Any], path: PurePath) -> None:
        self._state = state
        self._path = path

    @property
    def session_id(self) -> str:
        if "session" not in self._state:  # the header is lost
            found = _UUID.search(self._path.name)
            self._state["session"] = found[0] if found else self._path.name.partition(".")[0]
        return str(self._state["session"])

    def add_header(self, meta: Meta) -> bool:
        """True for the file's own header. Later ones repeat it or belong to its ancestors."""
        state, thread_id = self._state, text_at(meta.id)
        parent = text_at(meta.parent_thread_id) or text_at(
            meta.source, "subagent", "thread_spawn", "parent_thread_id"
        )
        is_subagent = bool(parent or at(meta.source, "subagent"))
        state["origin"] = text_at(meta.forked_from_id) or thread_id
        subagents = state.setdefault("subagents", [])
        if is_subagent and thread_id not in subagents and len(subagents) < _MOST_REMEMBERED:
            subagents.append(thread_id)
        if "own" in state or not thread_id:
            return False
        root = text_at(meta.session_id)
        state["own"] = thread_id
        state["session"] = (root if is_subagent and root != thread_id else "") or parent or thread_id
        return True

    def enter_turn(self, turn_id: object) -> None:
        # Some versions number their turns, which names nothing outside the file.
        if isinstance(turn_id, str) and turn_id:
            self._state["turn"] = turn_id if _UUID.fullmatch(turn_id) else ""

    @property
    def is_replay(self) -> bool:
        return self._turn_precedes(self._state.get("own", ""))

    @property
    def thread(self) -> str | None:
        """A replayed turn is not the subagent's own."""
        subagents = self._state.get("subagents", ())
        return next((thread for thread in subagents if not self._turn_precedes(thread)), None)

    def time(self, written: object) -> str | None:
        """A line that was stamped when it was copied gets the time of its turn."""
        time = read_time(written)
        if time and self.is_replay and time >= (_time_of(self._state["own"]) or ""):
            return _time_of(self._state["turn"])
        return time

    def name(self, group: str, text: str, *, by_place_alone: bool = False) -> str:
        """Without turn ids, only the words tell where a fork parts from its parent."""
        turn = self._state.get("turn")
        scope = digest(turn or self._state.get("origin") or self.session_id)
        scopes = self._state.setdefault("places", {})
        places = scopes[scope] = scopes.pop(scope, {})
        if len(scopes) > _MOST_REMEMBERED:
            del scopes[next(iter(scopes))]
        places[group] = places.get(group, 0) + 1
        words = [] if turn and by_place_alone else _PLAIN_WORD.findall(text[:2000].partition("-----")[0])
        return digest(scope, group, str(places[group]), *words[:40])

    def _turn_precedes(self, thread_id: str) -> bool:
        turn = self._state.get("turn", "")
        return bool(_TIMED_UUID.match(turn) and _TIMED_UUID.match(thread_id) and turn[:13] < thread_id[:13])


def _time_of(uuid: str) -> str | None:
    match = _TIMED_UUID.match(uuid)
    return parse_timestamp(int(match[1] + match[2], 16) / 1000) if match else None
