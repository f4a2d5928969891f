"""What a server's tools work on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.display import one_line

EVERY_AGENT = "*"


@dataclass(frozen=True)
class Scope:
    library: AnyLibrary
    project: Path | None = None
    """The folder that the client works in. Over HTTP it is unknown."""
    catch_up: Callable[[], bool] = lambda: True
    """Reads the newest logs. False if some are still to be read."""

    @property
    def is_team(self) -> bool:
        return isinstance(self.library, TeamLibrary)

    def choose(self, agent: str) -> tuple[str | None, str]:
        """The agent that a tool's argument means, None for all, and words that say so."""
        if agent and agent != EVERY_AGENT:
            return agent, f"agent {one_line(agent)}"
        if self.is_team:
            return None, "all agents of the team"
        if agent or self.project is None:
            return None, "all agents"
        # Asked at every call, as a new project gets its agent while the server runs.
        if own := self.library.agent_for(self.project):
            return own, f'agent {one_line(own)} (this project; agent="{EVERY_AGENT}" covers all)'
        return None, "all agents (this project has no history of its own)"
