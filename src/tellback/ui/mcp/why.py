"""The tool that tells why code exists. Its docstring is what a model sees."""

from collections.abc import Iterator

from tellback.core.errors import InvalidInput
from tellback.core.results import Explained
from tellback.core.text import counted
from tellback.ui.display import NO_EVIDENCE, REASON_LABELS, one_line
from tellback.ui.mcp.answers import FRAME_TOKENS, STALE, answer, cost
from tellback.ui.mcp.scope import EVERY_AGENT, Scope

_BUDGET = 2000
_MOST_COMMITS = 10
_MOST_LINKS = 3


class WhyTool:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def why(self, target: str, agent: str = "") -> str:
        """Why code exists or was deleted: the conversation behind a commit, range, path or path:line in this
        project's git repository (or the named agent's). Ask before changing code whose purpose is unclear.
        """
        scope = self._scope
        if agent == EVERY_AGENT:  # all are asked anyway; a name only chooses the repository
            agent = ""
        if not agent and scope.project is None:
            raise InvalidInput("This server runs in no project; give agent, to name one.")
        is_current = scope.catch_up()
        folder = None if agent else scope.project
        found = scope.library.why(target, cwd=folder, agent=agent or None, limit=_MOST_COMMITS)
        blocks: list[str] = []
        for commit in found.commits:
            block = "\n".join(_lines(commit))
            if blocks and cost("".join(blocks) + block) > _BUDGET - FRAME_TOKENS:
                break
            blocks.append(block)
        notes = [notice for notice in found.notices if notice not in found.cut_short.values()]
        if not is_current:
            notes.append(STALE)
        if len(blocks) < len(found.commits) or found.cut_short:
            notes.append("Older changes did not fit; ask about one commit, or path:line.")
        if any(commit.reason for commit in found.commits):
            notes.append("read_conversation(id) opens a quote with the conversation around it.")
        return answer(f"{counted(len(blocks), 'change')}, newest first.", "\n\n".join(blocks), notes)


def _lines(commit: Explained) -> Iterator[str]:
    yield one_line(f"{(commit.sha or 'uncommitted')[:11]} {(commit.timestamp or '')[:10]} {commit.subject}")
    if not commit.links:
        yield NO_EVIDENCE
    for link in commit.links[:_MOST_LINKS]:
        yield one_line(f"{link.confidence}: session {link.session_id} {link.evidence}")
    for said in commit.reason:
        yield f"{REASON_LABELS[said.part]} (id {said.id}): {one_line(said.snippet)}"
