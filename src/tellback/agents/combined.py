"""The combined index, which spares a library of many small agents opening each of them for a search.

It is only a cache. It answers for an agent while that agent's database is untouched, and any other is read
from its own folder. It holds the agents' words, so whatever forgets must discard it.
"""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.home import Home
from tellback.core.errors import AgentUnavailable
from tellback.core.files import replacing, wait_until_removable
from tellback.store import reading
from tellback.store.combined import Combiner, Contents, Copy, Member, read_contents, read_copy
from tellback.store.database import Database, UncheckedDatabase, explained

FILE = "combined.db"
# Opening an agent takes a millisecond or two, so fewer are not worth a copy.
FEWEST_AGENTS = 24
# In a larger agent the search takes longer than the opening, and a copy would only cost room.
_MOST_ROWS_OF_A_MEMBER = 2_000
_MOST_ROWS = 200_000
# How long another process may have it open, which on Windows holds up deleting it.
_SEARCH_SECONDS = 10.0
_PARTIAL = f".{FILE}.tmp"
_CHECKSUM = "combined_checksum"


class Combined(NamedTuple):
    database: Database
    contents: Contents
    members: dict[LocalAgent, Member]
    """Those of the agents asked for that it can answer for."""


@contextmanager
def combined_index(agents: Sequence[LocalAgent]) -> Iterator[Combined | None]:
    """Lend the index, if there is one and these agents are many. A fault in it ends the block quietly."""
    path = agents[0].home.path / FILE if len(agents) >= FEWEST_AGENTS else None
    if path is None or (opened := _open(path)) is None:
        yield None
        return
    database, contents = opened
    with database, _removed_if_damaged(path):
        yield Combined(database, contents, _unchanged(agents, contents))


def update_combined_index(home: Home, agents: Sequence[LocalAgent], model: str) -> None:
    """Build the index anew if it leaves out many small agents, or has one that was deleted."""
    if len(agents) < FEWEST_AGENTS and not _exists(home):
        return
    with suppress(AgentUnavailable, OSError), home.lock("combined", wait=False) as is_ours:
        if not is_ours:
            return
        (home.path / _PARTIAL).unlink(missing_ok=True)
        covered = _covered(home, agents, model)
        others = _small(home, [agent for agent in agents if agent not in covered], model)
        sizes = {agent: member.rows for agent, member in covered.items()} | others
        chosen, rows = [], 0
        for agent in sorted(sizes, key=sizes.__getitem__):
            if (rows := rows + sizes[agent]) <= _MOST_ROWS:
                chosen.append(agent)
        if sum(agent in others for agent in chosen) >= FEWEST_AGENTS:
            _build(home, chosen, model)


@contextmanager
def without_combined_index(home: Home) -> Iterator[None]:
    """Delete the index, and let nobody build another until the block ends."""
    with home.lock("combined"):
        wait_until_removable(home.path / FILE, _SEARCH_SECONDS)
        for name in (FILE, _PARTIAL):
            (home.path / name).unlink(missing_ok=True)
        yield


def discard_combined_index(home: Home) -> None:
    """Delete the index, if there is one. A read-only library keeps it."""
    if _exists(home) and os.access(home.path, os.W_OK):
        with without_combined_index(home):
            pass


def discard_if_outlived(home: Home, agents: Sequence[LocalAgent]) -> None:
    """Delete the index if it has the words of an agent that is no longer among these."""
    if opened := _open(home.path / FILE):
        database, contents = opened
        database.close()
        if _is_outlived(contents, agents):
            discard_combined_index(home)


def _is_outlived(contents: Contents, agents: Sequence[LocalAgent]) -> bool:
    return not {agent.path.name for agent in agents}.issuperset(each.folder for each in contents.members)


def _exists(home: Home) -> bool:
    return any((home.path / name).exists() for name in (FILE, _PARTIAL))


def _checksum(home: Home) -> int:
    """Return the file's checksum. SQLite does not notice every damaged byte of a keyword index."""
    checksum = 0
    with (home.path / FILE).open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _open(path: Path) -> tuple[Database, Contents] | None:
    if path.exists():
        with _removed_if_damaged(path):
            database = Database(path)
            return database, read_contents(database)
    return None


@contextmanager
def _removed_if_damaged(path: Path) -> Iterator[None]:
    try:
        with explained(path):
            yield
    except AgentUnavailable:
        with suppress(OSError):
            path.unlink()


def _unchanged(agents: Sequence[LocalAgent], contents: Contents) -> dict[LocalAgent, Member]:
    members = {member.folder: member for member in contents.members}
    pairs = ((agent, members.get(agent.path.name)) for agent in agents)
    return {agent: member for agent, member in pairs if member and member.stamp == _stamp(agent)}


def _covered(home: Home, agents: Sequence[LocalAgent], model: str) -> dict[LocalAgent, Member]:
    """Return the agents that the index answers for. One that is damaged or outlived is deleted."""
    if opened := _open(home.path / FILE):
        database, contents = opened
        database.close()
        is_sound = contents.model == model and home.state.load(_CHECKSUM, int) == _checksum(home)
        if is_sound and not _is_outlived(contents, agents):
            return _unchanged(agents, contents)
        (home.path / FILE).unlink()
    return {}


def _small(home: Home, agents: Sequence[LocalAgent], model: str) -> dict[LocalAgent, int]:
    """Return the rows of each agent that may be a member. Nothing is copied from outside the library."""
    inside = [each for each in agents if each.owns_folder and each.path.parent == home.agents_folder]
    if len(inside) < FEWEST_AGENTS:
        return {}
    home.pool.close()  # which folds this process's journals into their databases

    def rows(agent: LocalAgent, database: Database) -> int | None:
        return reading.last_row(database) + 1 if _can_join(agent, database, model) else None

    answers = ask_each([agent for agent in inside if _stamp(agent)], rows)
    return {agent: count for agent, count in answers if count and count <= _MOST_ROWS_OF_A_MEMBER}


def _can_join(agent: LocalAgent, database: Database, model: str) -> bool:
    is_current = not (database.is_outdated or reading.has_older_masker(database))
    has_model = reading.search_state(database).model in (None, model)
    return is_current and has_model and not agent.awaits_purge(database)


def _build(home: Home, agents: Sequence[LocalAgent], model: str) -> None:
    def read(agent: LocalAgent, database: Database) -> Copy | None:
        return read_copy(database) if _can_join(agent, database, model) else None

    with (
        replacing(home.path / FILE, home.path / _PARTIAL) as file,
        explained(Path(file.name)),
        closing(UncheckedDatabase(Path(file.name))) as target,
    ):
        # By the disk's clock, which may tick slowly: a write in the same tick would not change a stamp.
        started = os.fstat(file.fileno()).st_mtime_ns
        stamps = {agent: stamp for agent in agents if (stamp := _stamp(agent, before=started))}
        combiner = Combiner(target, model)
        for agent, copy in ask_each(list(stamps), read):
            if copy:
                combiner.add(copy, agent.path.name, stamps[agent])
        combiner.finish()
    home.state.save(_CHECKSUM, _checksum(home))


def _stamp(agent: LocalAgent, before: float = float("inf")) -> str | None:
    """Return a value that changes with an agent's database, or None while a part of it is in its journal."""
    path = str(agent.database)
    with suppress(OSError):
        with suppress(FileNotFoundError):
            if os.stat(f"{path}-wal").st_size:
                return None
        status = os.stat(path)
        if status.st_mtime_ns < before:
            return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
    return None
