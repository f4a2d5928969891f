"""The tools. Their docstrings are what a model sees."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from tellback.core.errors import GraphUnavailable, InvalidInput
from tellback.core.results import Explained, Recap, Session, Why
from tellback.core.text import counted
from tellback.search import Names, each_name
from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.display import (
    FROM_THE_COMMIT,
    NO_EVIDENCE,
    REASON_LABELS,
    one_line,
    origin,
    origin_notes,
    recap_facts,
    recap_quotes,
    safe,
    safe_json,
    session_title,
)
from tellback.ui.mcp.answers import (
    FRAME_TOKENS,
    NO_HISTORY,
    STALE,
    TITLE_CHARACTERS,
    PageRequest,
    answer,
    call,
    cost,
    read_page,
)

EVERY_AGENT = "*"
THIS_PROJECT = "."

BUDGET = 2000
_SMALLEST_BUDGET = 300
# Claude Code refuses an answer of more than 25,000 tokens.
_LARGEST_BUDGET = 20_000
_SESSIONS_A_PAGE = 20
_MOST_COMMITS = 10
_MOST_LINKS = 3
_CHARACTERS_A_NODE = 600
_NO_PROJECT_HISTORY = (
    "This project has no history yet, and this server reads no other project's. "
    "The user can change that with `tellback setup --all-projects`."
)

Agent = Annotated[
    str | list[str], Field(description='Default: this project. "*" for all allowed, or project names')
]
TeamAgent = Annotated[
    str | list[str], Field(description="Default: the whole team. Or projects, as name@owner")
]
Kinds = Annotated[str | list[str], Field(description="prompt, reply, tool_call, tool_result")]
Phrasings = Annotated[tuple[str, ...], Field(description="Other phrasings")]
Since = Annotated[str, Field(description="2026-01-31, 3d, yesterday")]
Budget = Annotated[int, Field(description="Tokens")]
# Not offered to the model, yet taken: the SDK would drop an unknown filter without a word.
Refused = Annotated[str, SkipJsonSchema()]


class NothingToRead(Exception):
    """Ends a tool with an answer that is no error."""


@dataclass(frozen=True)
class HistoryTools:
    """The tools that find and read conversations."""

    library: AnyLibrary
    project: Path | None
    """The folder that the client works in. Over HTTP it is unknown."""
    catch_up: Callable[[], bool]
    """Reads the newest logs. False if some are still to be read."""

    def _choose_agent(self, agent: Names) -> tuple[Names, str]:
        """Return the agents that a tool's argument means, None for all, and words that say so."""
        names = each_name(agent or None)
        if names and EVERY_AGENT not in names:
            names = each_name([self._named(name) for name in names])
            return names, f"project{'s' * (len(names) > 1)} {one_line(', '.join(names))}"
        if isinstance(self.library, TeamLibrary):
            return None, "all projects of the team"
        if agent or self.project is None:
            return None, "all projects"
        # Asked at every call, as a new project gets its agent while the server runs.
        if own := self.library.agent_for(self.project):
            return own, f'project {one_line(own)} (the current one; agent="{EVERY_AGENT}" covers all)'
        return None, "all projects (the current one has no history of its own)"

    def _named(self, name: str) -> str:
        """Return the agent that a name means. The client's project need not be the server's folder."""
        if name != THIS_PROJECT or self.project is None or isinstance(self.library, TeamLibrary):
            return name
        if own := self.library.agent_for(self.project):
            return own
        raise InvalidInput(f'This project has no history yet; agent="{EVERY_AGENT}" covers the others.')

    def _agent_of_id(self, agent: str) -> str | None:
        """Return the agent in which to look for an id. That says where it belongs, so by default any."""
        return None if agent in ("", EVERY_AGENT) else self._named(agent)

    def _elsewhere(self, agents: Iterable[str]) -> str:
        """Return a sentence to add, if an answer quotes agents other than the current project's."""
        if self.project is None or isinstance(self.library, TeamLibrary):
            return ""
        quoted, own = set(agents), self.library.agent_for(self.project)
        if not quoted - {own}:
            return ""
        share = "Some" if own in quoted else "All"
        return f" {share} of this is from other projects, not the current one, and may not apply here."

    def search_conversations(
        self,
        query: str,
        agent: Agent = "",
        session: str = "",
        since: Since = "",
        until: str = "",
        budget: Budget = BUDGET,
        kind: Kinds = "",
        branch: str = "",
        file: str = "",
        exact: bool = False,
        regex: bool = False,
        also: Phrasings = (),
    ) -> str:
        """Search the user's past coding conversations by meaning and keyword: decisions and their reasons,
        earlier errors and fixes. Use it when earlier work is referred to. Ask one specific question, or give
        identifiers or a "quoted phrase". Returns the best passages with ids for read_conversation.
        exact, regex: the query is literal text, or a pattern. file: one that the session edited.
        """
        if not query.strip():
            raise InvalidInput("query is empty; give a question or keywords, or use list_sessions to browse.")
        room = _history_budget(budget)
        is_current = self.catch_up()
        chosen: Names
        if session and not agent:
            chosen, where = self._agent_of_id(""), f"session {one_line(session)}"
        else:
            chosen, where = self._choose_agent(agent)
        found = self.library.context(
            query,
            budget=room,
            agent=chosen,
            session=session or None,
            since=since or None,
            until=until or None,
            kind=kind or None,
            branch=branch,
            file=file,
            exact=exact,
            regex=regex,
            also=also,
        )
        notes = [*found.notices, *([STALE] if found.stale or not is_current else [])]
        if not found:
            advice = "Try other words, no quotes or fewer filters."
            is_empty = is_current and self.library.is_empty()
            return answer(f"Searched {where}: nothing found. {NO_HISTORY if is_empty else advice}", "", notes)
        order = "newest first" if exact or regex else "best first"
        quality = "weak matches only, which may be unrelated" if found.weak else order
        notes.append("read_conversation(id) opens a passage with the conversation around it.")
        # Members choose these names, so they stand inside the quotation.
        history = "\n\n".join([found.text, *origin_notes(found)])
        opening = f"Searched {where}: {counted(found.count, 'passage')}, {quality}."
        return answer(opening + self._elsewhere(hit.agent for hit in found), history, notes)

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
        room = _history_budget(budget)
        self.catch_up()
        request = PageRequest(id, start, skip, details, self._agent_of_id(agent))
        return read_page(self.library, request, room, self._elsewhere)

    def list_sessions(
        self,
        agent: Agent = "",
        offset: int = 0,
        since: Since = "",
        until: str = "",
        branch: str = "",
        file: str = "",
    ) -> str:
        """List past sessions, last active first, with recaps and ids for read_conversation. Use it for
        "what did we do last time?"; to find a topic, search instead. file: one that they edited.
        """
        notes = [] if self.catch_up() else [STALE]
        chosen, where = self._choose_agent(agent)
        filters = {"since": since, "until": until, "branch": branch, "file": file}
        lister = self.library.sessions if isinstance(self.library, TeamLibrary) else self.library.recaps
        page = lister(agent=chosen, limit=_SESSIONS_A_PAGE, offset=offset, **filters)
        if not page.items:
            if not notes and self.library.is_empty():
                notes.append(NO_HISTORY)
            return answer(
                f"No sessions from offset {offset} in {where}; there are {page.total:,}.", "", notes
            )
        entries = list(map(_session_entry, page.items))
        while len(entries) > 1 and cost("\n".join(entries)) > BUDGET - FRAME_TOKENS:
            entries.pop()
        end = offset + len(entries)
        if end < page.total:
            notes.append(f"Older: {call('list_sessions', agent=agent, offset=end, **filters)}")
        opening = f"Sessions {offset + 1:,} to {end:,} of {page.total:,} in {where}."
        opening += self._elsewhere(session.agent for session in page.items[: len(entries)])
        return answer(opening, "\n".join(entries), notes)


class TeamTools(HistoryTools):
    """The same tools as a model sees them for the team index, where there is no "this project"."""

    def search_conversations(
        self,
        query: str,
        agent: TeamAgent = "",
        session: str = "",
        since: Since = "",
        until: str = "",
        budget: Budget = BUDGET,
        kind: Kinds = "",
        branch: Refused = "",
        file: Refused = "",
        exact: bool = False,
        regex: bool = False,
        also: Phrasings = (),
    ) -> str:
        """Search the coding conversations that the user's team has shared, by meaning and keyword: has anyone
        decided, hit or solved this? Ask one specific question, or give identifiers or a "quoted phrase".
        Returns the best passages, whose they are, and ids for read_conversation.
        exact, regex: the query is literal text, or a pattern.
        """
        return super().search_conversations(
            query, agent, session, since, until, budget, kind, branch, file, exact, regex, also
        )

    def list_sessions(
        self,
        agent: TeamAgent = "",
        offset: int = 0,
        since: Refused = "",
        until: Refused = "",
        branch: Refused = "",
        file: Refused = "",
    ) -> str:
        """List the team's sessions, last active first, with owners, titles and ids for read_conversation.
        To find a topic, search instead.
        """
        return super().list_sessions(agent, offset, since, until, branch, file)


class LocalTools(HistoryTools):
    """Adds the tools that need this machine's repositories and agents."""

    def _explain(self, target: str, agent: str) -> Why:
        folder = None if agent else self.project
        return self.library.why(target, cwd=folder, agent=agent or None, limit=_MOST_COMMITS)

    def why(self, target: str, agent: str = "") -> str:
        """Why code exists or was deleted: the conversation behind a commit, range, path, path:line,
        function or #PR in this project's git repository (or that of the one named in agent).
        Ask before changing code whose purpose is unclear.
        """
        if agent in (EVERY_AGENT, THIS_PROJECT):  # all are asked anyway; a name only chooses the repository
            agent = ""
        if not agent and self.project is None:
            raise InvalidInput("This server runs in no project; name one with the argument agent.")
        is_current = self.catch_up()
        found = self._explain(target, agent)
        blocks: list[str] = []
        for commit in found.commits:
            block = "\n".join(_commit_lines(commit))
            if blocks and cost("".join(blocks) + block) > BUDGET - FRAME_TOKENS:
                break
            blocks.append(block)
        notes = [notice for notice in found.notices if notice not in found.cut_short.values()]
        if not is_current:
            notes.append(STALE)
        if len(blocks) < len(found.commits) or found.cut_short:
            notes.append("Older changes did not fit; ask about one commit, or path:line.")
        if any(commit.reason for commit in found.commits):
            notes.append("read_conversation(id) opens a quote with the conversation around it.")
        linked = (link.agent for commit in found.commits[: len(blocks)] for link in commit.links)
        opening = f"{counted(len(blocks), 'change')}, newest first.{self._elsewhere(linked)}"
        return answer(opening, "\n\n".join(blocks), notes)

    def recall(self, task: str = "") -> str:
        """Before a task: this project's earlier sessions on it. With none: its last work and rules."""
        self.catch_up()
        if not (self.project and (agent := self.library.agent_for(self.project))):
            return "No history is known for the current project."
        return (
            safe(self.library.recall(task or None, agent=agent, cwd=self.project).text)
            or "Nothing to recall."
        )

    def handover(self, id: str) -> str:
        """Take over a past session, from any tool: its goal, decisions, files and what was left, quoted."""
        self.catch_up()
        found = self.library.handover(id, agent=self._agent_of_id(""))
        return answer(f"The handover of one session.{self._elsewhere([found.agent])}", found.text)

    def track_message(self, group_id: str, role: Literal["user", "assistant", "system"], content: str) -> str:
        """Store one message of this conversation, only if asked to track it. group_id names the
        conversation, such as hostname__abc123.
        """
        self.catch_up()
        return safe_json(self.library.track_message(group_id, role, content, project=self.project))

    def add_memory(self, name: str, episode_body: str, source: str = "text", group_id: str = "") -> str:
        """Store a note for later sessions, such as a decision and its reason."""
        self.catch_up()
        note = self.library.add_memory(name, episode_body, source, group_id or None, project=self.project)
        return safe_json({"status": "stored", "id": note.id, "agent": note.agent})

    def search_memory_nodes(self, query: str, agent: str | list[str] = "", max_nodes: int = 10) -> str:
        """Search notes, git operations and file saves, in the knowledge graph if there is one."""
        if not query.strip():
            raise InvalidInput("query is empty; give a question or keywords.")
        self.catch_up()
        chosen, where = self._choose_agent(agent)
        notes = []
        try:
            nodes = self.library.graph_search(query, agent=chosen, limit=max_nodes)
        except GraphUnavailable as error:
            nodes = []
            notes.append(f"The graph was not searched: {error}")
        # The graph gets half of the answer at most: it gives its nearest nodes however far they are, and
        # lacks what was not sent to it.
        room, lines = BUDGET - FRAME_TOKENS, list[str]()
        for node in nodes:
            line = one_line(f"{node.name} ({node.agent}): {node.summary}")[:_CHARACTERS_A_NODE]
            if cost("\n".join([*lines, line])) > room // 2:
                notes.append(f"Left out for room: {counted(len(nodes) - len(lines), 'node')}.")
                break
            lines.append(line)
        graph = "\n".join(lines)
        found = self.library.context(query, budget=room - cost(graph), agent=chosen, kind="episode")
        outcome = f"{counted(found.count, 'passage')}{', weak matches only' if found.weak else ''}"
        searched = f"graph ({counted(len(nodes), 'node')}) and the local" if nodes else "local"
        opening = f"Searched the {searched} episodes of {where}: {outcome if found else 'nothing found'}."
        opening += self._elsewhere([*(node.agent for node in nodes), *(hit.agent for hit in found)])
        history = "\n\n".join(filter(None, (graph, found.text if found else "")))
        return answer(opening, history, [*notes, *found.notices])


class ProjectTools(LocalTools):
    """The same tools, kept to the current project. Whatever the arguments, they open only its agent."""

    def _own_agent(self, asked: Names) -> str:
        own = self.library.agent_for(self.project) if self.project else None
        if own is None:
            raise NothingToRead(answer(_NO_PROJECT_HISTORY, "", [] if self.catch_up() else [STALE]))
        # The name is not looked up, as the error would tell which other agents there are.
        if {name.casefold() for name in each_name(asked)} - {"", EVERY_AGENT, THIS_PROJECT, own.casefold()}:
            raise InvalidInput("This server is kept to the current project; leave agent out.")
        return own

    def _choose_agent(self, agent: Names) -> tuple[str, str]:
        own = self._own_agent(agent)
        return own, f"project {one_line(own)} (the current one; the server reads no other)"

    def _agent_of_id(self, agent: str) -> str:
        return self._own_agent(agent)

    def _explain(self, target: str, agent: str) -> Why:
        return self.library.why(target, cwd=self.project, limit=_MOST_COMMITS, only=self._own_agent(agent))


def _commit_lines(commit: Explained) -> Iterator[str]:
    yield one_line(f"{(commit.sha or 'uncommitted')[:11]} {(commit.timestamp or '')[:10]} {commit.subject}")
    if not commit.links:
        yield NO_EVIDENCE
    for link in commit.links[:_MOST_LINKS]:
        yield one_line(f"{link.confidence}: session {link.session_id} {link.evidence}")
    if commit.body:
        yield f"{FROM_THE_COMMIT}: {one_line(commit.body)}"
    for said in commit.reason:
        yield f"{REASON_LABELS[said.part]} (id {said.id}): {one_line(said.snippet)}"


def _history_budget(budget: int) -> int:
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
    if not isinstance(session, Recap):
        return f"{one_line(', '.join(facts))}\n  {session_title(session)[:TITLE_CHARACTERS]}"
    heading, quotes = recap_quotes(session)
    lines = [
        one_line(", ".join([*facts, *recap_facts(session)[1:]])),
        heading if heading == session.asked else heading[:TITLE_CHARACTERS],
        *(f"{label}: {text}" for label, text in quotes.items()),
    ]
    return "\n  ".join(lines)
