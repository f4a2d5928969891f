"""The history tools as a model sees them when they read the team index, where there is no "this project"."""

from typing import Annotated

from pydantic import Field

from tellback.ui.mcp.history import BUDGET, Budget, HistoryTools, Since

Agent = Annotated[str, Field(description="Default: the whole team. Or an agent, as name@owner")]


class TeamTools(HistoryTools):
    def search_conversations(
        self,
        query: str,
        agent: Agent = "",
        session: str = "",
        since: Since = "",
        until: str = "",
        budget: Budget = BUDGET,
    ) -> str:
        """Search the agent conversations that the user's team has shared, by meaning and keyword: has anyone
        decided, hit or solved this? Ask one specific question, or give identifiers or a "quoted phrase".
        Returns the best passages, whose they are, and ids for read_conversation.
        """
        return super().search_conversations(query, agent, session, since, until, budget)

    def list_sessions(self, agent: Agent = "", offset: int = 0) -> str:
        """List the team's sessions, last active first, with owners, titles and ids for read_conversation.
        To find a topic, search instead.
        """
        return super().list_sessions(agent, offset)
