"""The tools that store messages and notes, and find episodes. Their docstrings are what a model sees."""

from typing import Literal

import msgspec

from tellback.core.errors import GraphUnavailable, InvalidInput
from tellback.core.text import counted
from tellback.ui.display import one_line
from tellback.ui.mcp.answers import FRAME_TOKENS, answer
from tellback.ui.mcp.scope import Scope

_BUDGET = 2000
_CHARACTERS_A_NODE = 600


class MemoryTools:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._library = scope.library

    def track_message(self, group_id: str, role: Literal["user", "assistant", "system"], content: str) -> str:
        """Store one message of this conversation, only if asked to track it. group_id names the
        conversation, such as hostname__abc123.
        """
        self._scope.catch_up()
        return _json(self._library.track_message(group_id, role, content, project=self._scope.project))

    def add_memory(self, name: str, episode_body: str, source: str = "text", group_id: str = "") -> str:
        """Store a note for later sessions, such as a decision and its reason."""
        self._scope.catch_up()
        note = self._library.add_memory(
            name, episode_body, source, group_id or None, project=self._scope.project
        )
        return _json({"status": "stored", "id": note.id, "agent": note.agent})

    def search_memory_nodes(self, query: str, agent: str = "", max_nodes: int = 10) -> str:
        """Search notes, git operations and file saves, in the knowledge graph if there is one."""
        if not query.strip():
            raise InvalidInput("query is empty; give a question or keywords.")
        self._scope.catch_up()
        chosen, where = self._scope.choose(agent)
        notes = []
        try:
            nodes = self._library.graph_search(query, agent=chosen, limit=max_nodes)
        except GraphUnavailable as error:
            nodes = []
            notes.append(f"The graph was not searched: {error}")
        if nodes:
            lines = (
                one_line(f"{node.name} ({node.agent}): {node.summary}")[:_CHARACTERS_A_NODE] for node in nodes
            )
            if waiting := self._library.graph_status().waiting:
                notes.append(
                    f"Not in the graph yet: {counted(waiting, 'episode')}; try search_conversations."
                )
            return answer(
                f"Searched the graph of {where}: {counted(len(nodes), 'node')}.", "\n".join(lines), notes
            )
        found = self._library.context(query, budget=_BUDGET - FRAME_TOKENS, agent=chosen, kind="episode")
        verdict = f"{counted(found.count, 'passage')}{', weak matches only' if found.weak else ''}"
        opening = f"Searched the local episodes of {where}: {verdict if found else 'nothing found'}."
        return answer(opening, found.text if found else "", [*notes, *found.notices])


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
