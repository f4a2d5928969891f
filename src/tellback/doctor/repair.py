"""Repairs of an agent's database. None of them deletes anything that cannot be built again."""

import os
import shutil
import uuid
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

from tellback.agents.folder import DATABASE, AgentFolder
from tellback.agents.registry import Registry
from tellback.display import counted
from tellback.errors import TellbackError
from tellback.indexing.rebuild import LOST, rebuild_agents
from tellback.indexing.run import Run
from tellback.store import health, salvage
from tellback.store.database import Database, create_database
from tellback.transfer.staging import staging

_PARTS = ("", "-wal")
_EMBED_AGAIN = "`tellback index` makes its vectors again."


def drop_vectors(registry: Registry, agent: AgentFolder) -> str:
    with registry.borrow(agent) as database, database.writing():
        health.drop_vectors(database)
    return f"Dropped the vectors. {_EMBED_AGAIN}"


def rebuild_index(registry: Registry, agent: AgentFolder) -> str:
    run = Run()
    rebuild_agents(registry, [agent], run)
    if not run.is_complete:
        raise TellbackError(run.report.problems[-1].reason)
    return "Rebuilt the index from the kept copies."


def replace_database(registry: Registry, agent: AgentFolder) -> str:
    """Set the file aside, build a sound one from the kept copies and its remains, and copy that in."""
    with staging(registry.home) as scratch:
        registry.close()  # copying the file would drop this process's locks on it
        before = _stamp(agent.database)
        aside = _set_aside(agent.database) if agent.database.exists() else None
        built = replace(agent, database=scratch / DATABASE)
        _salvage(aside, built, scratch)
        with closing(Registry(registry.home, list)) as own:
            rebuild_index(own, built)
        if _stamp(agent.database) != before:
            raise TellbackError(f"another process wrote to {agent.database} meanwhile; stop it.")
        with Database(built.database) as sound:
            identity, messages = str(sound.meta("uuid")), health.messages_by_log(sound)
            if aside is None:
                # A journal that was left behind belongs to the file that is gone.
                _set_aside(agent.database)
                for part in ("-wal", "-shm"):
                    Path(f"{agent.database}{part}").unlink(missing_ok=True)
                create_database(agent.database, identity)
            salvage.copy_in(sound, agent.database)
    agent.update_config(uuid=identity)
    done = f"Built the database anew, with {counted(sum(messages.values()), 'message')}."
    if aside is None:
        return f"{done} Chat and episodes, if it had any, are lost. {_EMBED_AGAIN}"
    saved = counted(messages.get(None, 0), "message")
    return f"{done} Of chat and episodes, {saved} could be read from {aside.name}. {_EMBED_AGAIN}"


def _salvage(aside: Path | None, built: AgentFolder, scratch: Path) -> None:
    create_database(built.database, built.uuid or str(uuid.uuid4()))
    if aside is None:
        return
    _copy(aside, scratch / "wreck.db")
    with Database(built.database) as database:
        identity = str(database.meta("uuid"))
        with database.writing():
            health.drop_identity(database)
        salvage.salvage(scratch / "wreck.db", database, LOST)
        with database.writing():
            database.set_meta("uuid", built.uuid or database.meta("uuid") or identity)


def _set_aside(path: Path) -> Path:
    names = (f"{path}.damaged-{number}" for number in count(1))
    aside = Path(next(name for name in names if not any(os.path.lexists(name + part) for part in _PARTS)))
    _copy(path, aside)
    return aside


def _copy(database: Path, target: Path) -> None:
    """With its journal, which holds the latest commits."""
    for part in _PARTS:
        source = Path(f"{database}{part}")
        if source.exists():
            descriptor = os.open(f"{target}{part}", os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
            with open(descriptor, "wb") as copy, source.open("rb") as original:
                shutil.copyfileobj(original, copy)
                copy.flush()
                os.fsync(descriptor)


def _stamp(database: Path) -> list[tuple[int, int]]:
    paths = (Path(f"{database}{part}") for part in _PARTS)
    return [(path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]
