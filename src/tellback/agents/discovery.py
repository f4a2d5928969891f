"""Finds the agents that this machine can see: any folder that holds an agent.db."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from tellback.agents.agent import DATABASE, IN_PLACE_FOLDER, LocalAgent, clean_id, read_config, unique_id
from tellback.agents.home import Home
from tellback.core.errors import NotFound
from tellback.core.settings import Settings

_DEEPEST = 4
_NEVER_AGENTS = frozenset({"subagents", "tool-results", "memory", "node_modules"})


def discover(home: Home, settings: Settings, unpacked: Sequence[Path]) -> list[LocalAgent]:
    """Earlier folders keep their names: the library's own, then remembered ones, then `unpacked`."""
    folders = [*agent_folders_under(home.agents_folder), *map(Path, settings.agent_folders), *unpacked]
    elsewhere = {
        home.agents_folder / clean_id(name): home.path / path for name, path in settings.databases.items()
    }
    agents: dict[str, LocalAgent] = {}
    seen, folded = set(), set()
    places = [*elsewhere.items(), *((folder, folder / DATABASE) for folder in folders)]
    for folder, database in places:
        try:
            status = os.stat(database)
        except OSError:
            continue
        identity = (status.st_dev, status.st_ino or folder)
        if identity in seen:
            continue
        seen.add(identity)
        config = read_config(folder)
        name, uuid = config.get("name"), config.get("uuid")
        is_in_place = folder.name == IN_PLACE_FOLDER and folder.parent != home.agents_folder
        agent_id = clean_id(name if is_in_place and isinstance(name, str) else folder.name)
        if agent_id.casefold() in folded:  # rare, and slow among a thousand agents
            agent_id = unique_id(agent_id, agents)
        folded.add(agent_id.casefold())
        agents[agent_id] = LocalAgent(
            home, agent_id, folder, database, uuid if isinstance(uuid, str) else None
        )
    return sorted(agents.values(), key=lambda agent: agent.id.casefold())


def agent_folders_under(root: str | Path, depth: int = 0) -> Iterator[Path]:
    """Every command walks all of Claude Code's folders here, so paths stay strings until one is found."""
    try:
        with os.scandir(root) as entries:
            folders = sorted((entry.name, entry.path) for entry in entries if entry.is_dir())
    except OSError:
        return
    for name, path in folders:
        if name.startswith(".") or (depth and name in _NEVER_AGENTS):
            continue
        if os.path.isfile(path + os.sep + DATABASE):
            yield Path(path)
        elif depth + 1 < _DEEPEST:
            yield from agent_folders_under(path, depth + 1)


def find_agent(agents: Sequence[LocalAgent], name: str) -> LocalAgent | None:
    wanted = name.casefold()
    return next((agent for agent in agents if agent.id.casefold() == wanted), None)


def require_agent(agents: Sequence[LocalAgent], name: str) -> LocalAgent:
    # `--agent "My Shop"` made the agent My-Shop, but a path must never name one.
    if agent := find_agent(
        agents, name if "/" in name or "\\" in name or not name.strip(". ") else clean_id(name)
    ):
        return agent
    import difflib

    nearest = difflib.get_close_matches(name, [agent.id for agent in agents], n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else "`tellback agents` lists them."
    raise NotFound(f"There is no agent {name!r}; {advice}")
