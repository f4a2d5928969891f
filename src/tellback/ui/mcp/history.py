"""The tools that find and read conversations. Their docstrings are what a model sees."""

from typing import Annotated

from pydantic import Field

from tellback.core.errors import InvalidInput
from tellback.core.results import Session
from tellback.core.text import counted
from tellback.ui.display import one_line, origin, session_title
from tellback.ui.mcp import pages
from tellback.ui.mcp.answers import FRAME_TOKENS, NO_HISTORY, STALE, answer, call
from tellback.ui.mcp.scope import Scope

BUDGET = 2000
_SMALLEST_BUDGET = 300
# Claude Code refuses an answer of more than 25,000 tokens.
_LARGEST_BUDGET = 20_000
_SESSIONS_A_PAGE = 20
_TITLE_CHARACTERS = 100

Agent = Annotated[str, Field(description='Default: this project. "*" for all, or an agent\'s name')]
Since = Annotated[str, Field(description="2026-01-31, 3d, yesterday")]
Budget = Annotated[int, Field(description="Tokens")]


class HistoryTools:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._library = scope.library

    def search_conversations(
        self,
        query: str,
        agent: Agent = "",
        session: str = "",
        since: Since = "",
        until: str = "",
        budget: Budget = BUDGET,
    ) -> str:
        """Search the user's past agent conversations by meaning and keyword: decisions and their reasons,
        earlier errors and fixes. Use it when earlier work is referred to. Ask one specific question, or give
        identifiers or a "quoted phrase". Returns the best passages with ids for read_conversation.
        """
        if not query.strip():
            raise InvalidInput("query is empty; give a question or keywords, or use list_sessions to browse.")
        room = _room(budget)
        is_current = self._scope.catch_up()
        if session and not agent:
            chosen, where = None, f"session {one_line(session)}"
        else:
            chosen, where = self._scope.choose(agent)
        found = self._library.context(
            query,
            budget=room,
            agent=chosen,
            session=session or None,
            since=since or None,
            until=until or None,
        )
        notes = [*found.notices, *([STALE] if found.stale or not is_current else [])]
        if not found:
            advice = "Try other words, no quotes or fewer filters."
            is_empty = is_current and self._library.is_empty()
            return answer(f"Searched {where}: nothing found. {NO_HISTORY if is_empty else advice}", "", notes)
        verdict = "weak matches only, which may be unrelated" if found.weak else "best first"
        notes.append("read_conversation(id) opens a passage with the conversation around it.")
        # Members choose these names, so they stand inside the quotation.
        origins = {hit.agent: f"{hit.agent} is from {origin(hit)}." for hit in found if hit.owner}
        history = "\n\n".join([found.text, *map(one_line, origins.values())])
        return answer(f"Searched {where}: {counted(found.count, 'passage')}, {verdict}.", history, notes)

    def read_conversation(
        self,
        id: str,
        start: Annotated[int, Field(description="Number of the session's message to read on from")] = 0,
        skip: Annotated[int, Field(description="Characters to skip, to go on in a cut message")] = 0,
        details: Annotated[bool, Field(description="Include tool calls, results and subagents")] = False,
        agent: str = "",
        budget: Budget = BUDGET,
    ) -> str:
        """Read past conversation. A message id from a search opens that message and those around it; a
        session id opens the session from its start. The answer ends with the call that reads more.
        """
        if start < 0 or skip < 0:
            raise InvalidInput(
                "start and skip cannot be negative; leave them out to read from the beginning."
            )
        room = _room(budget)
        self._scope.catch_up()
        # An id says where it belongs, so the current project is no limit here.
        named = self._scope.choose(agent)[0] if agent else None
        request = pages.Request(id, start, skip, details, named)
        return pages.read(self._library, request, room)

    def list_sessions(self, agent: Agent = "", offset: int = 0) -> str:
        """List past sessions, last active first, with titles and ids for read_conversation. Use it for
        "what did we do last time?"; to find a topic, search instead.
        """
        notes = [] if self._scope.catch_up() else [STALE]
        chosen, where = self._scope.choose(agent)
        page = self._library.sessions(agent=chosen, limit=_SESSIONS_A_PAGE, offset=offset)
        if not page.items:
            if not notes and self._library.is_empty():
                notes.append(NO_HISTORY)
            return answer(
                f"No sessions from offset {offset} in {where}; there are {page.total:,}.", "", notes
            )
        end = offset + len(page.items)
        if end < page.total:
            notes.append(f"Older: {call('list_sessions', agent=agent, offset=end)}")
        opening = f"Sessions {offset + 1:,} to {end:,} of {page.total:,} in {where}."
        return answer(opening, "\n".join(map(_session_entry, page.items)), notes)


def _room(budget: int) -> int:
    if not _SMALLEST_BUDGET <= budget <= _LARGEST_BUDGET:
        raise InvalidInput(f"budget must be from {_SMALLEST_BUDGET} to {_LARGEST_BUDGET}, not {budget}.")
    return budget - FRAME_TOKENS


def _session_entry(session: Session) -> str:
    facts = (
        session.agent,
        *([f"from {origin(session)}"] if session.owner else []),
        (session.last_activity or "undated")[:10],
        session.tool,
        counted(session.messages, "message"),
        f"id {session.session_id}",
    )
    return f"{one_line(', '.join(facts))}\n  {session_title(session)[:_TITLE_CHARACTERS]}"
