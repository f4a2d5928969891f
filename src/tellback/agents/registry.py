"""A library's agents and their open databases: what every capability starts from."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from tellback.agents.discovery import agent_folders_under, discover, find_agent, require_agent
from tellback.agents.folder import (
    DATABASE,
    IN_PLACE_FOLDER,
    AgentFolder,
    clean_id,
    create_agent,
    read_config,
    unique_id,
)
from tellback.agents.projects import project_name, project_of
from tellback.core.errors import AgentUnavailable
from tellback.core.files import locked, make_private_folder, write_atomically
from tellback.core.settings import Settings, changing_settings, load_settings
from tellback.core.threads import side_by_side
from tellback.store.database import Database
from tellback.store.pool import Pool

T = TypeVar("T")

# Scanning another tool's whole log folder is too slow to repeat for every search.
_RESCAN_SECONDS = 5.0
_RECENT_SECONDS = 1.0
# A thousand agents take a tenth of a second to discover.
_RECENT_SECONDS_PER_AGENT = 0.005
# More only fight over Python's lock and over the open databases, and all of them finish later.
_MOST_ROUNDS_AT_ONCE = 2


class _Discovery(NamedTuple):
    stamp: object
    good_until: float
    agents: list[AgentFolder]


class Registry:
    def __init__(self, home: Path, drop_folders: Callable[[], list[Path]]) -> None:
        """`drop_folders` are scanned for agents that someone unpacked there."""
        self.home = home
        self.pool = Pool()
        self._drop_folders = drop_folders
        self._settings: tuple[bytes, Settings] | None = None
        self._last = _Discovery(None, 0, [])
        self._discovering = threading.Lock()
        self._rounds = threading.Semaphore(_MOST_ROUNDS_AT_ONCE)
        self._unpacked: list[Path] = []
        self._scanned_at = -_RESCAN_SECONDS

    def settings(self) -> Settings:
        """Shared between callers, so not to be changed."""
        try:
            saved = (self.home / "config.json").read_bytes()
        except OSError:
            return load_settings(self.home)
        known = self._settings
        if known is None or known[0] != saved:
            known = self._settings = saved, load_settings(self.home)
        return known[1]

    def changing_settings(self) -> AbstractContextManager[Settings]:
        make_private_folder(self.home)
        return changing_settings(self.home)

    def agents(self) -> list[AgentFolder]:
        if time.monotonic() - self._scanned_at >= _RESCAN_SECONDS:
            self._unpacked = [found for root in self._drop_folders() for found in agent_folders_under(root)]
            self._scanned_at = time.monotonic()
        settings = self.settings()
        stamp = self.stamp(settings)
        agents = discover(self.home, settings, self._unpacked)
        seconds = max(_RECENT_SECONDS, len(agents) * _RECENT_SECONDS_PER_AGENT)
        self._last = _Discovery(stamp, time.monotonic() + seconds, agents)
        return list(agents)

    def agent(self, name: str) -> AgentFolder:
        return require_agent(self.agents(), name)

    def select(self, name: str | None) -> list[AgentFolder]:
        """For reading. Tellback's own new agents show at once, and a folder copied in soon after."""
        agents = self._recent_agents(self.settings())
        return agents if name is None else [find_agent(agents, name) or self.agent(name)]

    def read(self, agent: AgentFolder) -> AbstractContextManager[Database]:
        return self.pool.read(agent.database)

    def borrow(self, agent: AgentFolder) -> AbstractContextManager[Database]:
        return self.pool.borrow(agent.database)

    def ask_each(
        self,
        agents: Sequence[AgentFolder],
        question: Callable[[AgentFolder, Database], T],
        notices: list[str] | None = None,
    ) -> Iterator[tuple[AgentFolder, T]]:
        """One damaged agent never stops the others: it is left out, and `notices` says so."""
        for agent in agents:
            try:
                with self.read(agent) as database:
                    answer = question(agent, database)
            except AgentUnavailable as error:
                if notices is not None:
                    notices.append(f"Left out the agent {agent.id}: {error}")
            else:
                yield agent, answer

    def ask_together(
        self,
        agents: Sequence[AgentFolder],
        question: Callable[[AgentFolder, Database], T],
        notices: list[str] | None = None,
    ) -> dict[AgentFolder, T]:
        """Like `ask_each`, on several cores. For questions that spend their time inside SQLite."""
        # Kept apart, so that they come in the order of the agents, whichever thread is first.
        own_notices: dict[AgentFolder, list[str]] = {agent: [] for agent in agents}
        # A question to one agent need not queue behind those to a thousand.
        with self._rounds if len(agents) > 1 else nullcontext():
            answers = side_by_side(
                lambda agent: list(self.ask_each([agent], question, own_notices[agent])), agents
            )
        if notices is not None:
            notices += chain.from_iterable(own_notices.values())
        return dict(chain.from_iterable(answers))

    def agent_of_folder(self, folder: Path) -> AgentFolder | None:
        """Outside a repository, the nearest folder above that is a project counts."""
        agents, settings, project = self.agents(), self.settings(), Path(project_of(str(folder.resolve())))
        places = [project] if (project / ".git").exists() else [project, *project.parents]
        near = [place for place in places if place == project or not Path.home().is_relative_to(place)]
        return next(filter(None, (bound_agent(agents, settings, str(place)) for place in near)), None)

    def repository_of(self, agent: AgentFolder) -> Path | None:
        """By the library's own bindings, never by what an agent says of itself."""
        projects = (Path(path) for path, uuid in self.settings().projects.items() if uuid == agent.uuid)
        return next((path for path in projects if path.is_absolute() and os.path.exists(path / ".git")), None)

    def agent_named(self, name: str, beside: Path | None = None) -> AgentFolder:
        """The agent of this name, made if need be."""
        if agent := find_agent(self.agents(), clean_id(name)):
            return agent
        with self.changing_settings() as settings:
            agents = self.agents()
            return find_agent(agents, clean_id(name)) or self._create(name, agents, settings, beside)

    def agent_for_project(self, project: str, beside: Path | None = None) -> AgentFolder:
        """The agent that a project's new sessions join, made if need be."""
        with self.changing_settings() as settings:
            name, agents = project_name(project), self._recent_agents(settings)
            if (agent := bound_agent(agents, settings, project)) and agent.database.exists():
                return agent
            place = self.home / "agents" / _free_id(name, agents, settings) / DATABASE
            # Either means that another process has been at work, and no database may be replaced.
            if project in settings.projects or place.exists():
                agents = self.agents()
            # Derived rather than random, so that a run killed before it saved the binding finds its agent.
            uuid = settings.projects.get(project) or self._uuid_for(project)
            agent = next((agent for agent in agents if agent.uuid == uuid), None)
            if agent is None:
                agent = self._create(name, agents, settings, beside, uuid)
                agents = sorted([*agents, agent], key=lambda each: each.id.casefold())
            settings.projects[project] = uuid
            agent.update_config(working_directories=[project])
            # A first index makes one agent after another, and must not discover them all anew for each.
            self._last = self._last._replace(stamp=self.stamp(settings), agents=agents)
            return agent

    def agent_for_database(self, database: Path, name: str) -> AgentFolder:
        """The agent of a database that stays where it is. Its other files get a folder in the library."""
        with self.read(AgentFolder(name, database.parent, database, None)) as opened:
            uuid = opened.meta("uuid")
        with self.changing_settings() as settings:
            agents = self.agents()
            agent = next((agent for agent in agents if agent.database.resolve() == database), None)
            if agent is None:
                agent_id = self._id_of_moved(uuid, settings) or _free_id(name, agents, settings)
                home = self.home.resolve()
                place = database.relative_to(home) if database.is_relative_to(home) else database
                settings.databases[agent_id] = str(place)
                agent = AgentFolder(agent_id, self.home / "agents" / agent_id, self.home / place, uuid)
            if not agent.owns_folder:
                for folder in (agent.path.parent, agent.path, agent.conversations):
                    make_private_folder(folder)
                agent.update_config(name=agent.id, uuid=uuid)
            return replace(agent, uuid=uuid)

    def _id_of_moved(self, uuid: str | None, settings: Settings) -> str | None:
        gone = (name for name, path in settings.databases.items() if not (self.home / path).exists())
        return next(
            (name for name in gone if read_config(self.home / "agents" / name).get("uuid") == uuid), None
        )

    def library_id(self) -> str:
        """Random, and the same for as long as this library exists."""
        path = self.home / "library-id"
        if not path.exists():
            with locked(self.home / "locks" / "library-id"):
                if not path.exists():
                    write_atomically(path, os.urandom(16).hex().encode())
        return path.read_text()

    def stamp(self, settings: Settings) -> object:
        """It changes when Tellback adds or removes an agent."""
        try:
            return settings, os.stat(self.home / "agents").st_mtime_ns
        except OSError:
            return settings, None

    def close(self) -> None:
        self.pool.close()

    def _recent_agents(self, settings: Settings) -> list[AgentFolder]:
        """Shared between callers, so not to be changed."""
        with self._discovering:  # one thread looks for all that ask at once
            last, stamp = self._last, self.stamp(settings)
            is_recent = time.monotonic() <= last.good_until
            return last.agents if is_recent and stamp == last.stamp else self.agents()

    def _uuid_for(self, project: str) -> str:
        import uuid

        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self.library_id()}:{project!a}"))

    def _create(
        self,
        name: str,
        agents: list[AgentFolder],
        settings: Settings,
        beside: Path | None,
        uuid: str | None = None,
    ) -> AgentFolder:
        agent_id = _free_id(name, agents, settings)
        if beside is not None and not (beside / IN_PLACE_FOLDER / DATABASE).exists():
            settings.agent_folders.append(str(beside / IN_PLACE_FOLDER))
            return create_agent(beside / IN_PLACE_FOLDER, agent_id, uuid)
        return create_agent(self.home / "agents" / agent_id, agent_id, uuid)


def _free_id(name: str, agents: Sequence[AgentFolder], settings: Settings) -> str:
    return unique_id(name, [*(agent.id for agent in agents), *settings.databases])


def bound_agent(agents: Sequence[AgentFolder], settings: Settings, project: str) -> AgentFolder | None:
    uuid = settings.projects.get(project)
    return next((agent for agent in agents if uuid and agent.uuid == uuid), None)
