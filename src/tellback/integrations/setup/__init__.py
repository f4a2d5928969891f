"""Connects Tellback to other programs: the MCP server, hooks, a skill, and user services.

Planning changes nothing. It gives a list of changes, each of which can be shown and then applied. All are
worked out before any is made, so that one bad file leaves everything as it was.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tellback.core.errors import InvalidInput
from tellback.core.settings import load_settings
from tellback.ingest.sources import HOW_TO_FOLLOW, unfollowed_logs
from tellback.integrations.setup.change import Change, SetupFailed
from tellback.integrations.setup.hooks import Hooks
from tellback.integrations.setup.registration import (
    Client,
    all_clients,
    register,
    starts_in_one_folder,
    unregister,
)
from tellback.integrations.setup.services import SERVICES, install, secret_warnings, uninstall
from tellback.integrations.setup.skill import add_skill, remove_skill


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What the changes leave for the user to do."""

    def add(self, change: Change | None, otherwise: str = "") -> None:
        if change:
            self.changes.append(change)
        elif otherwise:
            self.notes.append(otherwise)

    def add_if_possible(self, planner: Callable[[], Change | None], warning: str) -> Change | None:
        """Add a change that the rest can do without. What stands in its way is only warned of."""
        try:
            change = planner()
        except (SetupFailed, OSError) as error:
            self.warnings.append(f"{warning}: {error}")
            return None
        self.add(change)
        return change


def plan_setup(
    home: Path,
    tools: Collection[str],
    services: Collection[str],
    *,
    mcp: bool = True,
    hooks: bool = True,
    all_projects: bool = False,
) -> Plan:
    """Plan to register with the tools and install the services. No tools means those installed.

    Without `mcp`, no tool's settings are touched. Without `hooks`, those of an earlier run are taken out.
    """
    plan = Plan()
    clients = [client for client in _named(tools) if mcp and (tools or client.is_installed())]
    if mcp and not clients:
        problem = "Found none of Claude Code, Codex and Gemini CLI; name one, as in `tellback setup codex`."
        if not services:
            raise SetupFailed(problem)
        plan.notes.append(problem)
    adds_hooks = False
    for client in clients:
        its_hooks = Hooks(client, home)
        change = register(client, home, all_projects=all_projects)
        plan.add(change and its_hooks.lifted_for(change), f"{client.title} has the MCP server already.")
        if not hooks:
            plan.add(its_hooks.remove())
        elif plan.add_if_possible(its_hooks.add, f"{client.title} gets no hooks"):
            adds_hooks = True
        plan.add_if_possible(partial(add_skill, client, home), f"{client.title} gets no skill")
        if not all_projects and starts_in_one_folder(client):
            plan.warnings.append(
                f"Your entry for {client.title} sets `cwd`, so the server reads only that folder's project; "
                "remove it, or add --all-projects."
            )
    if plan.changes and not all_projects:
        plan.notes.append(
            "Your tools will read only the history of the project they work in; --all-projects lifts that."
        )
    if adds_hooks:
        plan.notes.append(
            "Hooks hand a tool quotations from its project's history, unasked; --no-hooks leaves them out."
        )
    for service in SERVICES:
        if service.name in services:
            plan.add(install(service, home), f"The service that {service.purpose} is installed already.")
            plan.warnings += secret_warnings(service, home)
    if (adds_hooks or "watch" in services) and (unfollowed := unfollowed_logs(load_settings(home))):
        plan.warnings.append(f"{unfollowed} {HOW_TO_FOLLOW}")
    return plan


def plan_undo(home: Path, tools: Collection[str], services: Collection[str], *, mcp: bool = True) -> Plan:
    """Plan to take back what setup did. With no tools and no services named, that is everything."""
    plan = Plan()
    for client in _named(tools) if mcp else ():
        plan.add(remove_skill(client, home))
        plan.add(Hooks(client, home).remove())
        plan.add(unregister(client, home))
    for service in SERVICES:
        if service.name in services or not (tools or services):
            plan.add(uninstall(service, home))
    return plan


def _named(tools: Collection[str]) -> list[Client]:
    clients = all_clients()
    for tool in tools:
        if not any(tool in (client.name, client.program) for client in clients):
            names = ", ".join(client.name for client in clients)
            raise InvalidInput(f"Tellback cannot set up {tool!r}; choose from {names}.")
    return [client for client in clients if not tools or client.name in tools or client.program in tools]
