"""Joins two agents: the logs of one go into the other's archive, and it is then removed.

Each step can be repeated, and the agent that goes is whole until the last, so a killed merge is run again.
"""

import filecmp
import os
import shutil
from pathlib import Path

from msgspec import structs

from tellback.agents.agent import DATABASE, OWN_FILES, LocalAgent
from tellback.agents.bindings import Bindings
from tellback.agents.registry import Registry, find_agent
from tellback.archive import copies
from tellback.archive.rewrite import KeptCopy, Rules, rewrite_copy
from tellback.core.errors import InvalidInput, NotFound, TellbackError
from tellback.core.files import make_private_folder
from tellback.core.records import JOURNAL_TOOL
from tellback.core.results import MergeReport
from tellback.core.run import Run
from tellback.embedding.worker import reuse_vectors
from tellback.features.forget import purge_if_due
from tellback.features.forget.purge import remove_agent
from tellback.ingest.batch import batch_for
from tellback.ingest.replay import replay_at_position, replay_unread_copies
from tellback.ingest.swap import Swap, swapping
from tellback.privacy.tombstones import FORGOTTEN
from tellback.store import episodes, logs, tombstones
from tellback.store.database import Database
from tellback.store.instructions import holds_imports, note_imports
from tellback.store.logs import LogRow
from tellback.store.rescue import rescue_messages


def merge_agents(registry: Registry, source: LocalAgent, target: LocalAgent) -> MergeReport:
    _check(source, target)
    report = MergeReport(agent=target.id, merged=source.id)
    if source.id in registry.home.settings().team.shared:
        report.notices.append(f"The next `tellback team push` takes {source.id} out of the team index.")
    for agent in (source, target):
        purge_if_due(agent)
    with registry.home.lock("forget"):
        _check(source, target)  # another merge may have had the lock
        _carry_tombstones(source, target)
        _redirect(source, target)
        is_copied = False
        while not is_copied:  # another process may have read on in a log meanwhile
            sizes = _carry_history(source, target, report)
            _carry_own_files(source, target)
            is_copied = sizes == copies.list_copies(source.conversations)
        remove_agent(source)
    return report


def _check(source: LocalAgent, target: LocalAgent) -> None:
    if source == target:
        raise InvalidInput(f"{target.id} is one project already; name two different ones.")
    if not source.owns_folder:
        raise InvalidInput(
            f"{source.id} is a chat's own database, {source.database}, which would be deleted; "
            f"merge {target.id} into it instead."
        )
    shared = source.home.settings().team.shared
    if target.id in shared and source.id not in shared:
        raise InvalidInput(
            f"{target.id} is shared with the team and {source.id} is not, so a merge would share it; "
            f"run `tellback team push {source.id}` or `tellback team remove {target.id}` first."
        )
    for agent in (source, target):
        if not agent.database.exists():
            raise NotFound(
                f"The project {agent.id} is gone already", lookup="`tellback projects` lists those left."
            )
        if agent.is_read_only():
            raise TellbackError(f"{agent.path} is read-only; make it writable.")
        with agent.read():  # raises if it is damaged
            pass


def _carry_tombstones(source: LocalAgent, target: LocalAgent) -> None:
    with source.read() as database:
        own = tombstones.TombstoneTable(database.rows).own()
    forgotten = {each for each in (*own, *source.library_tombstones()) if each.kind != "request"}
    if forgotten:
        with target.home.state.writing() as state:
            tombstones.add_tombstones(state, forgotten, target.key, everywhere=False)
        with target.write() as database:
            tombstones.add_tombstones(database, forgotten)
            tombstones.write_file(database, target.path)


def _redirect(source: LocalAgent, target: LocalAgent) -> None:
    """Send new sessions, and whoever asks by an old name, to the target."""
    with target.read() as database:
        uuid = database.meta("uuid") or ""
    with source.read() as database:
        names = [source.id.casefold(), source.uuid, database.meta("imported_uuid")]
    if target.uuid is None:
        target.update_config(uuid=uuid)
    uuid = target.uuid or uuid
    with target.home.changing_settings() as settings:
        Bindings(settings).move(source.uuid, uuid)
        settings.aliases |= {name: uuid for name in names if name and name != uuid}
        for followed in settings.sources:
            if find_agent([source], followed.agent or ""):
                followed.agent = target.id


def _carry_history(source: LocalAgent, target: LocalAgent, report: MergeReport) -> dict[str, int]:
    """Copy and index the source's archive in one transaction. Return the sizes that its copies had."""
    with batch_for(source, Run(), atomic=True) as giving:
        replay_unread_copies(giving)
        giving.flush()
        rescue_messages(giving.database, source.conversations, giving.tombstones, thorough=True)
        with swapping(target) as swap:
            batch, database = swap.batch, swap.batch.database
            replay_unread_copies(batch)
            rows = [_copy(swap, source, log) for log in logs.all_logs(giving.database)]
            added = {row.copy: row for row in rows if row}
            swap.move_in()
            for name, header in copies.in_order(target.conversations, added):
                logs.save_log(database, added[name])
                replay_at_position(batch, added[name], header)
            batch.flush()
            if holds_imports(giving.database):
                note_imports(database)
            reuse_vectors(giving.database, database)
            _carry_outbox(giving.database, database)
            report.sessions += batch.run.report.sessions
            report.messages += batch.run.report.messages
        return copies.list_copies(source.conversations)


def _copy(swap: Swap, source: LocalAgent, log: LogRow) -> LogRow | None:
    """Write a log's copy for the target, and return its row there. None if there is nothing to add."""
    batch, folder = swap.batch, source.conversations
    known = logs.log_of_copy(batch.database, log.copy)
    is_there = known and known.lines >= log.lines and not copies.fault(*_kept(swap, known))
    if is_there or copies.size_of(folder, log.copy) <= 0 or not copies.read_header(folder / log.copy):
        return None
    is_free = not (known or os.path.lexists(batch.agent.conversations / log.copy))
    name = log.copy if is_free else copies.new_name(batch.agent.conversations, log.path, log.part)
    # Only the target's own journal is appended to.
    is_journal = log.tool == JOURNAL_TOOL
    written = rewrite_copy(
        KeptCopy(folder, log.copy, batch.tombstones), swap.ready, name, Rules(closes=is_journal)
    )
    if not written.size:
        return None
    is_followed = is_journal or logs.current_log(batch.database, log.path, log.part)
    return structs.replace(
        log,
        id=None,
        copy=name,
        copy_size=written.size,
        is_current=log.is_current and not (is_followed or written.is_damaged),
        is_exact=log.is_exact and not written.is_changed,
    )


def _kept(swap: Swap, log: LogRow) -> tuple[Path, str, int]:
    return swap.batch.agent.conversations, log.copy, log.copy_size


def _carry_outbox(source: Database, target: Database) -> None:
    """Have Graphiti sent the episodes again, as it keeps each agent's in a group of its own."""
    for entry in episodes.outbox(source, FORGOTTEN):
        episodes.add_to_outbox(target, entry.uid, is_file_save=entry.is_file_save)


def _carry_own_files(source: LocalAgent, target: LocalAgent) -> None:
    """Keep the user's settings and files. The target's stay, and others of the same name go beside them."""
    theirs, ours = source.read_config(), target.read_config()
    lists = (config.get("working_directories") for config in (ours, theirs))
    folders = [
        each for listed in lists if isinstance(listed, list) for each in listed if isinstance(each, str)
    ]
    target.update_config(**theirs | ours | {"working_directories": list(dict.fromkeys(folders))})
    for path in source.path.iterdir():
        if not (path.name in OWN_FILES or path.name.startswith(DATABASE)):
            _carry_file(path, target.path, source.id)
    for path in _beside_copies(source):
        make_private_folder(target.conversations)
        _carry_file(path, target.conversations, source.id)


def _beside_copies(agent: LocalAgent) -> list[Path]:
    """Return what else lies in an archive: logs that someone put there, and copies that no reader knows."""
    folder = agent.conversations
    with agent.read() as database:
        names = [log.copy for log in logs.all_logs(database)]
    own = {path for name in names for path in (folder / name, copies.side_folder(folder, name))}
    return [] if folder.is_symlink() else sorted(set(folder.glob("[!.]*")) - own)


def _carry_file(path: Path, folder: Path, prefix: str) -> None:
    place = folder / path.name
    if path.is_file() and place.is_file() and filecmp.cmp(path, place, shallow=False):
        return
    place = folder / f"{prefix}-{path.name}" if os.path.lexists(place) else place
    if path.is_dir():
        shutil.copytree(path, place, symlinks=True, dirs_exist_ok=True)
    elif path.is_file():
        shutil.copy2(path, place)
