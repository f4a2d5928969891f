"""Repairs of an agent's database. None of them deletes anything that cannot be built again."""

import filecmp
import os
import uuid
from dataclasses import replace
from itertools import count
from pathlib import Path

from tellback.agents.agent import DATABASE, LocalAgent
from tellback.agents.staging import copy_whole, staging
from tellback.core.errors import TellbackError
from tellback.core.run import Run
from tellback.core.text import counted
from tellback.ingest.rebuild import LOST, rebuild_agents
from tellback.store import backlog, health, salvage
from tellback.store.database import Database, create_database

_PARTS = ("", "-wal")
_EMBED_AGAIN = "`tellback index` makes its vectors again."


def drop_vectors(agent: LocalAgent) -> str:
    with agent.write() as database:
        backlog.start_over(database)
    return f"Dropped the vectors. {_EMBED_AGAIN}"


def rebuild_index(agent: LocalAgent) -> str:
    run = Run()
    rebuild_agents([agent], run)
    if not run.is_complete:
        raise TellbackError(run.report.problems[-1].reason)
    return "Rebuilt the index from the kept copies."


def replace_database(agent: LocalAgent) -> str:
    """Set the file aside, build a sound one from the kept copies and its remains, and copy that in."""
    with staging(agent.home.path) as scratch:
        agent.home.close()  # copying the file would drop this process's locks on it
        before = _stamp(agent.database)
        aside = _set_aside(agent.database) if agent.database.exists() else None
        built = replace(agent, database=scratch / DATABASE)
        _salvage(aside, built, scratch)
        rebuild_index(built)
        agent.home.close()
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


def _salvage(aside: Path | None, built: LocalAgent, scratch: Path) -> None:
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
    """A repair that was cut short has done so already, and may have emptied the file since."""
    earlier = None
    for number in count(1):
        aside = Path(f"{path}.damaged-{number}")
        if not any(os.path.lexists(f"{aside}{part}") for part in _PARTS):
            break
        earlier = aside
    if earlier and earlier.is_file() and path.exists() and (salvage.is_blank(path) or _same(path, earlier)):
        return earlier
    _copy(path, aside)
    return aside


def _same(database: Path, copy: Path) -> bool:
    return all(
        target.is_file() and filecmp.cmp(source, target, shallow=False)
        for source, target in _parts(database, copy)
    )


def _copy(database: Path, copy: Path) -> None:
    for source, target in _parts(database, copy):
        copy_whole(source, target)


def _parts(database: Path, copy: Path) -> list[tuple[Path, Path]]:
    """The file and its journal, which holds the latest commits, each with its name in the copy."""
    pairs = ((Path(f"{database}{part}"), Path(f"{copy}{part}")) for part in _PARTS)
    return [(source, target) for source, target in pairs if source.exists()]


def _stamp(database: Path) -> list[tuple[int, int]]:
    paths = (Path(f"{database}{part}") for part in _PARTS)
    return [(path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]
