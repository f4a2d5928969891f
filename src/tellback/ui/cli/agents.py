"""`tellback agents`"""

import re
from collections import Counter

import click

from tellback.core.results import Agent
from tellback.ui.cli import options, output
from tellback.ui.cli.opening import reading_library
from tellback.ui.display import dollars, local_time

_HEADINGS = ("Agent", "Sessions", "Messages", "Tokens", "Cost", "Last active")


@click.command("agents", epilog=options.examples("tellback agents", "tellback agents --json"))
@options.team
@options.no_refresh
@options.as_json
def command(team: bool, no_refresh: bool, as_json: bool) -> None:
    """List the agents: one history a project."""
    with reading_library(no_refresh=no_refresh, team=team) as library:
        agents = library.agents()

    if as_json:
        output.print_json({"agents": agents})
    elif agents and team:
        rows = ([*_row(agent), agent.host or "-"] for agent in agents)
        output.print_table([*_HEADINGS, "Host"], rows, align="<>>>><<")
    elif team:
        output.notice("The team has no agents yet; `tellback team push AGENT` shares one.", style="")
    elif agents:
        output.print_table(_HEADINGS, map(_row, agents), align="<>>>><")
        for agent in _namesakes(agents):
            output.notice(f"{agent.id} is the history of {agent.project}", style="dim")
    else:
        output.notice("There are no agents yet; `tellback index PATH` makes them from logs.", style="")
    for agent in agents:
        if agent.status != "ready":
            output.notice(f"{agent.id}: {agent.detail or agent.status}")


def _namesakes(agents: list[Agent]) -> list[Agent]:
    """Those whose ids differ only by a number, which does not say which project is meant."""
    names = Counter(_without_number(agent.id) for agent in agents)
    return [agent for agent in agents if agent.project and names[_without_number(agent.id)] > 1]


def _without_number(id: str) -> str:
    return re.sub(r"-\d+$", "", id)


def _row(agent: Agent) -> list[str]:
    if agent.status != "ready":
        return [agent.id, "-", "-", "-", "-", f"({agent.status})"]
    return [
        agent.id,
        f"{agent.sessions:,}",
        f"{agent.total_conversations:,}",
        f"{agent.total_tokens:,}",
        dollars(agent.total_cost, partial=agent.unpriced_responses > 0),
        local_time(agent.last_conversation, "%Y-%m-%d") or "-",
    ]
