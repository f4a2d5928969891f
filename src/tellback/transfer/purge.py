"""Takes what was forgotten out of an agent's files.

The kept copies are written again through the tombstones, the database is rebuilt from them, and its free
pages are erased.
"""

import os
import shutil

from msgspec import structs

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.errors import NotFound
from tellback.indexing import copies
from tellback.indexing.batch import Batch, batch_for
from tellback.indexing.rebuild import LOST, rebuild
from tellback.indexing.replay import replay_unread_copies
from tellback.indexing.run import Run
from tellback.store import logs
from tellback.store.logs import LogRow
from tellback.transfer.rewrite import KeptCopy, Rules, remove_copy, rewrite_copy
from tellback.transfer.staging import staging


def purge(registry: Registry, agent: AgentFolder) -> None:
    with batch_for(registry, agent, Run()) as batch:
        replay_unread_copies(batch)
    with batch_for(registry, agent, Run(), atomic=True) as batch, registry.read(agent) as old:
        replay_unread_copies(batch)
        batch.flush()
        for log in logs.all_logs(batch.database):
            _purge_copy(batch, log)
        rebuild(batch, old)
        _remove_strays(batch)
    for path in agent.path.glob(f"{agent.database.name}.*"):
        path.unlink()  # backups, and damaged databases that were set aside
    with registry.borrow(agent) as database:
        database.erase_deleted()


def _purge_copy(batch: Batch, log: LogRow) -> None:
    """The new copy gets a new name, so that the old one is whole until the commit."""
    folder = batch.agent.conversations
    if copies.size_of(folder, log.copy) <= 0 or not copies.read_header(folder / log.copy):
        return
    name = copies.new_name(folder, log.path, log.part)
    written = rewrite_copy(KeptCopy(folder, log.copy, batch.sieve), batch.copies, name, Rules(batch.sieve))
    batch.copies.sync()
    if not written.is_changed and not written.is_damaged:
        remove_copy(folder, name)
        return
    is_whole = not written.is_damaged and copies.size_of(folder, log.copy) >= log.copy_size
    batch.after_commit.append(lambda: remove_copy(folder, log.copy))
    if not os.path.isabs(log.path) and log.path.startswith(f"{folder.name}/"):
        dropped = folder / log.path.rpartition("/")[2]
        batch.after_commit.append(lambda: dropped.unlink(missing_ok=True))
    if not written.lines and is_whole:
        remove_copy(folder, name)
        logs.delete_log(batch.database, log)
    else:
        # A size that the copy cannot match has the rebuild carry over the messages that it lacks.
        size = written.size if is_whole else written.size + 1
        name = name if written.size else name + LOST
        logs.save_log(batch.database, structs.replace(log, copy=name, copy_size=size, is_exact=False))


def _remove_strays(batch: Batch) -> None:
    """Side files whose copy is gone, and files that a killed run left half written."""
    folder = batch.agent.conversations
    if folder.is_symlink():
        return
    for path in [*folder.glob("*.files"), *folder.glob("**/.*.tmp"), *batch.agent.path.glob(".*.tmp")]:
        if path.is_file():
            path.unlink()
        elif not path.with_suffix(copies.SUFFIX).exists():
            shutil.rmtree(path, ignore_errors=True)


def remove_agent(registry: Registry, agent: AgentFolder) -> None:
    if not agent.database.exists():
        raise NotFound(f"The agent {agent.id} is gone already.")
    registry.close()
    with registry.changing_settings() as settings:
        settings.projects = {path: uuid for path, uuid in settings.projects.items() if uuid != agent.uuid}
        settings.agent_folders = [path for path in settings.agent_folders if path != str(agent.path)]
    with staging(registry.home):
        # The database goes last: while it is there, forgetting the agent again finds what is left.
        if not agent.conversations.is_symlink():
            shutil.rmtree(agent.conversations, ignore_errors=True)
        for path in sorted(agent.path.glob(f"{agent.database.name}*"), reverse=True):
            path.unlink()
        if agent.path.is_symlink():
            agent.path.unlink()
        elif agent.path.parent == registry.home / "agents":
            shutil.rmtree(agent.path)
        elif agent.owns_folder:
            _remove_own_files(agent)


def _remove_own_files(agent: AgentFolder) -> None:
    """Outside the library, the folder may hold things that are none of Tellback's business."""
    for name in ("config.json", "README.txt", "manifest.json", "forgotten.json"):
        (agent.path / name).unlink(missing_ok=True)
    if not any(agent.path.iterdir()):
        agent.path.rmdir()
