"""The list of a library's agents: finds them by name or by project, and makes new ones."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from tellback.agents.agent import (
    CONVERSATIONS,
    DATABASE,
    IN_PLACE_FOLDER,
    LocalAgent,
    clean_id,
    create_agent,
    read_config,
    unique_id,
)
from tellback.agents.bindings import Bindings
from tellback.agents.home import Home
from tellback.agents.identity import Project, project_on_disk
from tellback.agents.projects import holds_many_projects, project_name, project_of
from tellback.core.errors import NotFound, TellbackError
from tellback.core.files import make_private_folder
from tellback.core.run import as_text
from tellback.core.settings import DEFAULT_MODEL, SMALL_MODEL, EmbeddingSettings, Settings
from tellback.readers.locations import claude_projects
from tellback.store.database import create_database

HERE = "."

# Scanning another tool's whole log folder is too slow to repeat for every search.
_RESCAN_SECONDS = 5.0
_RECENT_SECONDS = 1.0
# A thousand agents take a tenth of a second to discover.
_RECENT_SECONDS_PER_AGENT = 0.005
_DEEPEST = 4
_NEVER_AGENTS = frozenset({"subagents", "tool-results", "memory", "node_modules"})


class _Discovery(NamedTuple):
    stamp: object
    good_until: float
    agents: list[LocalAgent]


_FIRST_MODEL = "first_model"


class Registry:
    def __init__(self, home: Home, drop_folders: Callable[[], list[Path]] = claude_projects) -> None:
        """`drop_folders` are scanned for agents that someone unpacked there."""
        self.home = home
        self._drop_folders = drop_folders
        self._last = _Discovery(None, 0, [])
        self._discovering = threading.Lock()
        self._unpacked: list[Path] = []
        self._scanned_at = -_RESCAN_SECONDS

    def agents(self) -> list[LocalAgent]:
        if time.monotonic() - self._scanned_at >= _RESCAN_SECONDS:
            self._unpacked = [found for root in self._drop_folders() for found in agent_folders_under(root)]
            self._scanned_at = time.monotonic()
        settings = self.home.settings()
        stamp = self.stamp(settings)
        agents = discover(self.home, settings, self._unpacked)
        seconds = max(_RECENT_SECONDS, len(agents) * _RECENT_SECONDS_PER_AGENT)
        self._last = _Discovery(stamp, time.monotonic() + seconds, agents)
        return list(agents)

    def agent(self, name: str) -> LocalAgent:
        """Return the agent with this id, now or before a merge. A dot is the current folder's project."""
        if name == HERE:
            return self.select(name)[0]
        agents = self.agents()
        return self.find(agents, name) or require_agent(agents, name)

    def select(self, name: str | None) -> list[LocalAgent]:
        """Return all agents, or those that a name means, for reading.

        A folder that someone copied in may take a moment to show.
        """
        if name == HERE:
            if found := self.agents_of_folder(Path.cwd()):
                return found
            raise NotFound(
                f"The project in {Path.cwd()} has no history yet",
                lookup="name another with --project. `tellback projects` lists them.",
            )
        agents = self._recent_agents(self.home.settings())
        return agents if name is None else [find_agent(agents, name) or self.agent(name)]

    def find(self, agents: Sequence[LocalAgent], name: str) -> LocalAgent | None:
        """Return the one of these agents that has this id, or had it before a merge."""
        uuid = self.home.settings().aliases.get(name.casefold())
        return find_agent(agents, name) or next(iter(_with_uuids(agents, filter(None, [uuid]))), None)

    def embedding(self) -> EmbeddingSettings:
        """Return the settings of the library's model. If they name none, it keeps the one it began with."""
        settings = self.home.settings().embedding
        model = settings.model
        if not model:
            with suppress(TellbackError):  # searches go on while that file is damaged
                model = self.home.state.load(_FIRST_MODEL, str) or ""
        if not model:
            used = [agent.read_config().get("embedding_model") for agent in self.agents()]
            is_older = settings.url or (SMALL_MODEL in used and DEFAULT_MODEL not in used)
            model = SMALL_MODEL if is_older else DEFAULT_MODEL
            if model in used:
                with suppress(TellbackError, OSError):  # a read-only library finds it out each time
                    self.home.state.save(_FIRST_MODEL, model)
        return structs.replace(settings, model=model)

    def uuids_of(self, agent: LocalAgent) -> list[str]:
        """Return an agent's UUID, and those that it had before a merge or has on other machines."""
        aliases = (name for name, uuid in self.home.settings().aliases.items() if uuid == agent.uuid)
        # The others are old ids, which another machine may use for another project.
        return [agent.key, *(name for name in aliases if list(map(len, name.split("-"))) == [8, 4, 4, 4, 12])]

    def with_any_uuid(self, agents: Sequence[LocalAgent], uuids: Iterable[str]) -> list[LocalAgent]:
        """Return those of these agents that have one of the UUIDs: here, elsewhere, or before a merge."""
        aliases = self.home.settings().aliases
        keys = [key for uuid in uuids for key in (aliases.get(uuid), uuid)]
        return list(dict.fromkeys(agent for key in keys for agent in agents if agent.key == key))

    def agents_of_folder(self, folder: Path) -> list[LocalAgent]:
        """Return the agents of a folder's project: one, unless it is split, and then the main one first.

        Outside a repository, the nearest project above counts.
        """
        agents, bindings = self.agents(), Bindings(self.home.settings())
        project = Path(as_text(project_of(str(folder.resolve()))))
        places = [project] if (project / ".git").exists() else [project, *project.parents]
        for place in (
            str(each) for each in places if each == project or not Path.home().is_relative_to(each)
        ):
            found = _with_uuids(agents, bindings.agents_for(Project((place,))))
            # Git is asked only if it can tell more, as that takes longer than the rest of a search.
            if not (found and bindings.repositories_of(found[0].uuid)) or holds_many_projects(place):
                found = _with_uuids(agents, bindings.agents_for(project_on_disk(place)))
            if found:
                return found
        return []

    def agent_of_folder(self, folder: Path) -> LocalAgent | None:
        return next(iter(self.agents_of_folder(folder)), None)

    def repository_of(self, agent: LocalAgent) -> Path | None:
        """Return an agent's repository, by the library's bindings and never by what the agent says."""
        projects = map(Path, Bindings(self.home.settings()).folders_of(agent.uuid))
        return next((path for path in projects if path.is_absolute() and os.path.exists(path / ".git")), None)

    def agent_named(self, name: str, beside: Path | None = None) -> LocalAgent:
        """Return the agent of this name, made if need be."""
        if agent := self.find(self.agents(), clean_id(name)):
            return agent
        self.restore_databases()
        with self.home.changing_settings() as settings:
            agents = self.agents()
            return find_agent(agents, clean_id(name)) or self._create(name, agents, settings, beside)

    def new_agent(self, name: str, uuid: str) -> LocalAgent:
        """Return the agent with this UUID, made under this name or a free one like it if need be."""
        with self.home.changing_settings() as settings:
            agents = self.agents()
            return next(iter(_with_uuids(agents, [uuid])), None) or self._create(
                name, agents, settings, None, uuid
            )

    def agent_for_project(
        self, project: Project, folder: str | None = None, beside: Path | None = None
    ) -> LocalAgent:
        """Return the agent that a project's new sessions in `folder` join, made if need be."""
        with self.home.changing_settings() as settings:
            bindings, agents = Bindings(settings), self._recent_agents(settings)
            name, bound = project_name(project.folders[0]), bindings.agents_for(project, folder)
            found = _with_uuids(agents, bound[:1])
            place = self.home.agents_folder / _free_id(name, agents, settings) / DATABASE
            # Either means that another process has been at work, and no database may be replaced.
            if not (found and found[0].database.exists()) and (bound or place.exists()):
                agents = self.agents()
            # Derived rather than random, so that a run killed before it saved the binding finds its agent.
            uuids = bound or [self._uuid_for(project)]
            agent = next(iter(_with_uuids(agents, uuids)), None)
            if agent is None:
                agent = self._create(name, agents, settings, beside, uuids[0])
                agents = sorted([*agents, agent], key=lambda each: each.id.casefold())
            if not bindings.folders_of(agent.uuid):
                agent.update_config(working_directories=[project.folders[0]])
            bindings.bind(str(agent.uuid), project)
            # A first index makes one agent after another, and must not discover them all anew for each.
            self._last = self._last._replace(stamp=self.stamp(settings), agents=agents)
            return agent

    def agent_for_database(self, database: Path, name: str) -> LocalAgent:
        """Return the agent of a database that stays where it is.

        Its other files get a folder in the library.
        """
        with self.home.pool.borrow(database) as opened:  # not migrated until its archive is known
            uuid = opened.meta("uuid")
        with self.home.changing_settings() as settings:
            agents = self.agents()
            agent = next((agent for agent in agents if agent.database.resolve() == database), None)
            if agent and not agent.owns_folder and agent.uuid not in (None, uuid):
                # The archive of the database that lay here before becomes an agent of its own.
                del settings.databases[
                    next(each for each in settings.databases if clean_id(each) == agent.path.name)
                ]
                agent = None
            if agent is None:
                moved = next((each for each in self.lost_chat_databases() if each.uuid == uuid), None)
                agent_id = moved.id if moved else _free_id(name, agents, settings)
                if moved:  # its backups go along, so that `forget` finds them
                    for backup in moved.backups():
                        shutil.move(backup, f"{database}{backup.name.removeprefix(moved.database.name)}")
                home = self.home.path.resolve()
                place = database.relative_to(home) if database.is_relative_to(home) else database
                settings.databases[agent_id] = str(place)
                agent = LocalAgent(
                    self.home, agent_id, self.home.agents_folder / agent_id, self.home.path / place, uuid
                )
            if not agent.owns_folder:
                for folder in (agent.path.parent, agent.path, agent.conversations):
                    make_private_folder(folder)
                agent.update_config(name=agent.id, uuid=uuid)
            return replace(agent, uuid=uuid)

    def lost_chat_databases(self) -> list[LocalAgent]:
        """Return the agents whose database lay elsewhere, and was moved or deleted."""
        places = (
            (clean_id(name), self.home.path / path) for name, path in self.home.settings().databases.items()
        )
        return [
            _described(self.home, self.home.agents_folder / name, path)
            for name, path in places
            if not path.exists()
        ]

    def without_database(self) -> list[LocalAgent]:
        """Return the agents whose archive is there while their agent.db is not."""
        settings = self.home.settings()
        own = (path for path in self.home.agents_folder.glob("[!.]*") if path.name not in settings.databases)
        bare = [path for path in (*own, *map(Path, settings.agent_folders)) if not (path / DATABASE).exists()]
        return [
            _described(self.home, folder, folder / DATABASE)
            for folder in sorted(bare)
            if any(folder.glob(f"{CONVERSATIONS}/*.jsonl.zst"))
        ]

    def restore_chat_databases(self, only: Path | None = None) -> None:
        """Make lost chat databases anew where they lay, empty, if their folder is still there."""
        with self.home.changing_settings():
            for agent in self.lost_chat_databases():
                if (
                    agent.uuid
                    and only in (None, agent.database.resolve())
                    and os.access(agent.database.parent, os.W_OK)
                ):
                    create_database(agent.database, agent.uuid)
                    agent.adopt_tombstones()

    def restore_databases(self) -> None:
        """Give each of those an empty database, which the next run of indexing fills from the archive."""
        if any(os.access(agent.path, os.W_OK) for agent in self.without_database()):
            with self.home.changing_settings():  # under whose lock all agents are made
                for agent in self.without_database():
                    if os.access(agent.path, os.W_OK):
                        create_agent(self.home, agent.path, agent.id, agent.uuid).adopt_tombstones()

    def stamp(self, settings: Settings) -> object:
        """Return a value that changes when Tellback adds or removes an agent."""
        try:
            return settings, os.stat(self.home.agents_folder).st_mtime_ns
        except OSError:
            return settings, None

    def _recent_agents(self, settings: Settings) -> list[LocalAgent]:
        """Return the agents as last discovered. The list is shared between callers, so not to be changed."""
        with self._discovering:  # one thread looks for all that ask at once
            last, stamp = self._last, self.stamp(settings)
            is_recent = time.monotonic() <= last.good_until
            return last.agents if is_recent and stamp == last.stamp else self.agents()

    def _uuid_for(self, project: Project) -> str:
        import uuid

        folder = project.folders[0]
        repository = "".join(project.repositories[:1]) if holds_many_projects(folder) else ""
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self.home.library_id()}:{folder!a}{repository}"))

    def _create(
        self,
        name: str,
        agents: list[LocalAgent],
        settings: Settings,
        beside: Path | None,
        uuid: str | None = None,
    ) -> LocalAgent:
        agent_id = _free_id(name, agents, settings)
        folder = self.home.agents_folder / agent_id
        if beside is not None and not (beside / IN_PLACE_FOLDER / DATABASE).exists():
            folder = beside / IN_PLACE_FOLDER
            settings.agent_folders.append(str(folder))
        agent = create_agent(self.home, folder, agent_id, uuid)
        agent.adopt_tombstones()
        return agent


def _free_id(name: str, agents: Sequence[LocalAgent], settings: Settings) -> str:
    return unique_id(name, [*(agent.id for agent in agents), *settings.databases, *settings.aliases])


def _with_uuids(agents: Sequence[LocalAgent], uuids: Iterable[str]) -> list[LocalAgent]:
    return [agent for uuid in uuids for agent in agents if agent.uuid == uuid]


def discover(home: Home, settings: Settings, unpacked: Sequence[Path]) -> list[LocalAgent]:
    """Find all agents. In a clash of names the library's own win, then remembered ones, then `unpacked`."""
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
        agent = _described(home, folder, database)
        if agent.id.casefold() in folded:  # rare, and slow among a thousand agents
            agent = replace(agent, id=unique_id(agent.id, agents))
        folded.add(agent.id.casefold())
        agents[agent.id] = agent
    return sorted(agents.values(), key=lambda agent: agent.id.casefold())


def _described(home: Home, folder: Path, database: Path) -> LocalAgent:
    config = read_config(folder)
    name, uuid = config.get("name"), config.get("uuid")
    is_in_place = folder.name == IN_PLACE_FOLDER and folder.parent != home.agents_folder
    agent_id = clean_id(name if is_in_place and isinstance(name, str) else folder.name)
    return LocalAgent(home, agent_id, folder, database, uuid if isinstance(uuid, str) else None)


def agent_folders_under(root: str | Path, depth: int = 0) -> Iterator[Path]:
    """Yield the folders that hold an agent.db. Every command comes here, so paths stay strings."""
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
    if nearest:
        raise NotFound(f"There is no project {name!r}; did you mean {nearest[0]!r}?")
    raise NotFound(f"There is no project {name!r}", lookup="`tellback projects` lists them.")
