"""Takes what was forgotten out of an agent's files.

The kept copies are written again through the tombstones, the database is rebuilt from them, and its free
pages are erased.
"""

import shutil
from pathlib import Path

from msgspec import structs

from tellback.agents.agent import CONVERSATIONS, OWN_FILES, LocalAgent
from tellback.agents.bindings import Bindings
from tellback.agents.combined import without_combined_index
from tellback.agents.registry import find_agent
from tellback.agents.staging import staging
from tellback.archive import copies
from tellback.archive.rewrite import Rules, open_copy, rewrite_copy
from tellback.core.errors import NotFound, TellbackError
from tellback.core.files import wait_until_removable
from tellback.core.run import Run
from tellback.ingest.batch import batch_for
from tellback.ingest.replay import rebuild, replay_unread_copies
from tellback.ingest.swap import Swap, swapping
from tellback.store import logs
from tellback.store.logs import LogRow
from tellback.store.pool import LET_GO_SECONDS
from tellback.store.rescue import rescue_messages
from tellback.store.tombstones import FROM_ELSEWHERE, TombstoneTable, add_tombstones, write_file


def purge(agent: LocalAgent) -> None:
    # The next one leaves this agent out for as long as it awaits its purge.
    with without_combined_index(agent.home), batch_for(agent, Run()) as batch:
        replay_unread_copies(batch)
    forgotten = agent.library_tombstones()
    with swapping(agent) as swap, agent.read() as old:
        batch = swap.batch
        done = TombstoneTable(old.rows).keys("request", FROM_ELSEWHERE, -1)
        # Another machine planned its cuts without the lines that it had not been sent yet.
        is_unseen = any(
            each.kind == "request" and each.key.startswith(FROM_ELSEWHERE) and each.key not in done
            for each in forgotten
        )
        add_tombstones(batch.database, (each for each in forgotten if each.kind != "request"))
        replay_unread_copies(batch)
        batch.flush()
        rescue_messages(batch.database, agent.conversations, batch.tombstones, thorough=True)
        for log in logs.all_logs(batch.database):
            _purge_copy(swap, log, is_unseen)
        swap.move_in()
        rebuild(batch, old, without=swap.retired)
        _remove_strays(agent)
    for path in agent.backups():
        path.unlink()  # backups, and damaged databases that were set aside
    with agent.borrow() as database:
        database.erase_deleted()
        write_file(database, agent.path)
        with database.writing():
            add_tombstones(database, (each for each in forgotten if each.kind == "request"))


def _purge_copy(swap: Swap, log: LogRow, is_unseen: bool) -> None:
    """Write a copy again under a new name, so that the old one is whole until the commit."""
    batch, folder = swap.batch, swap.batch.agent.conversations
    copy, old_size = open_copy(folder, log.copy, batch.tombstones), copies.size_of(folder, log.copy)
    if copy is None:
        if old_size >= 0:
            swap.retire(log.copy)  # what cannot be read may still hold the text
        copies.remove_side_files(folder, log.copy)
        return
    name = copies.new_name(folder, log.path, log.part)
    copy.reader.is_new = is_unseen
    written = rewrite_copy(copy, swap.ready, name, Rules())
    is_whole = not written.is_damaged and old_size >= log.copy_size
    if is_whole and not written.is_changed and _only_headers_follow(folder / log.copy, written.size_read):
        swap.ready.remove(name)
        return
    swap.retire(log.copy)
    if dropped := _dropped_log(folder, log):
        swap.retire(dropped)
    if not written.lines:
        swap.ready.remove(name)
        logs.delete_log(batch.database, log)
        return
    if not is_whole:  # nothing may lead indexing back to it, so that its log is kept anew
        log = structs.replace(log, is_current=False, first_line="", offset=0)
    logs.save_log(batch.database, structs.replace(log, copy=name, copy_size=written.size, is_exact=False))


def _only_headers_follow(path: Path, start: int) -> bool:
    """Tell whether a copy ends cleanly, rather than in a frame that a kill cut short."""
    return max((frame.end for frame in copies.read_frames(path, start)), default=start) == path.stat().st_size


def _dropped_log(folder: Path, log: LogRow) -> str | None:
    """Return the name of this log if someone put it beside the copies. Its path may be anyone's."""
    parent, _, name = log.path.partition("/")
    is_here = parent == CONVERSATIONS and name == Path(name).name and (folder / name).is_file()
    was_read_here = log.offset > 0
    return name if is_here and was_read_here and not copies.read_header(folder / name) else None


def _remove_strays(agent: LocalAgent) -> None:
    """Remove side files whose copy is gone, and files that a killed run left half written."""
    folder = agent.conversations
    if folder.is_symlink():
        return
    for path in [*folder.glob("*.files"), *folder.glob("**/.*.tmp"), *agent.path.glob(".*.tmp")]:
        if path.is_file():
            path.unlink()
        elif not path.with_suffix(copies.SUFFIX).exists():
            shutil.rmtree(path, ignore_errors=True)


def require_closed(agent: LocalAgent) -> None:
    """Fail if the agent is open on Windows, which would then delete its kept copies but not its database."""
    agent.home.close()
    if not wait_until_removable(agent.database, 3 * LET_GO_SECONDS):
        raise _in_use(agent)


def _in_use(agent: LocalAgent) -> TellbackError:
    return TellbackError(
        f"The project {agent.id} was not removed, as {agent.path} is in use or protected; "
        "close the programs that have it open, and try again."
    )


def remove_agent(agent: LocalAgent) -> None:
    if not agent.database.exists():
        raise NotFound(f"The project {agent.id} is gone already; there is nothing to do.")
    require_closed(agent)
    with agent.home.changing_settings() as settings:
        own = Bindings(settings).folders_of(agent.uuid)
        settings.watch.repositories = [path for path in settings.watch.repositories if path not in own]
        if uuid := settings.team.shared.pop(agent.id, None):
            settings.team.forgotten.append(uuid)
        Bindings(settings).move(agent.uuid, None)
        settings.sources = [each for each in settings.sources if not find_agent([agent], each.agent or "")]
        settings.agent_folders = [path for path in settings.agent_folders if path != str(agent.path)]
    with staging(agent.home.path) as scratch:
        if agent.owns_folder and _move_away(agent, scratch / "agent"):
            shutil.rmtree(scratch / "agent")
            return
        if not agent.owns_folder:
            _remove_lone_database(agent)
        # The database goes last: while it is there, forgetting the agent again finds what is left.
        if not agent.conversations.is_symlink():
            shutil.rmtree(agent.conversations, ignore_errors=True)
        for path in sorted(agent.path.glob(f"{agent.database.name}*"), reverse=True):
            path.unlink()
        if agent.path.is_symlink():
            agent.path.unlink()
        elif agent.path.parent == agent.home.agents_folder:
            shutil.rmtree(agent.path)
        elif agent.owns_folder:
            _remove_own_files(agent)


def _move_away(agent: LocalAgent, target: Path) -> bool:
    """Move an agent in one step, so that a kill leaves either all of it or only scratch, which is swept."""
    if agent.path.parent != agent.home.agents_folder or agent.path.is_symlink():
        return False
    try:
        agent.path.rename(target)
    except PermissionError:
        raise _in_use(agent) from None
    except OSError:  # on another disk
        return False
    return True


def _remove_lone_database(agent: LocalAgent) -> None:
    """Remove a database that lies among the user's files, where nothing is matched loosely."""
    parts = [Path(f"{agent.database}{part}") for part in ("-wal", "-shm", "-journal", "")]
    for path in (*agent.backups(), *parts):
        path.unlink(missing_ok=True)
    with agent.home.changing_settings() as settings:
        settings.databases.pop(agent.path.name, None)


def _remove_own_files(agent: LocalAgent) -> None:
    """Remove only Tellback's files from a folder outside the library."""
    for name in OWN_FILES - {CONVERSATIONS}:
        (agent.path / name).unlink(missing_ok=True)
    if not any(agent.path.iterdir()):
        agent.path.rmdir()
