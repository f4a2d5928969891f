"""Writes a kept session back where its tool looks for it, and follows it from there."""

import os
import shlex
import time
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path, PurePath

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.archive import copies
from tellback.core import times
from tellback.core.errors import AgentUnavailable, NotFound, TellbackError
from tellback.core.files import make_private_folder, write_atomically
from tellback.core.results import RestoreReport, Session
from tellback.core.run import Run, as_text
from tellback.core.settings import Source
from tellback.features.transfer.ancestors import Ancestors
from tellback.features.transfer.resuming import TOOLS, Codex, Tool, is_plain
from tellback.features.transfer.versions import Restored, Version, read_version, to_restore
from tellback.ingest.batch import batch_for
from tellback.ingest.replay import replay_unread_copies
from tellback.privacy.tombstone_filter import Sieve
from tellback.privacy.tombstones import load_tombstones
from tellback.readers.paths import pure_path
from tellback.readers.streams import chunks
from tellback.store import history, logs, reading
from tellback.store.logs import LogRow


def restore_session(registry: Registry, agent: LocalAgent, session_id: str, cwd: Path) -> RestoreReport:
    if not cwd.is_dir():
        raise NotFound(f"There is no folder {str(cwd)!r} to restore the session for; check the path.")
    cwd = cwd.resolve()
    session, candidates = _look_up(agent, session_id)
    tool = TOOLS[session.tool](session_id, cwd, times.parse_timestamp(session.created_at) or times.now())
    report = RestoreReport(
        session_id=session_id, agent=agent.id, tool=session.tool, cwd=as_text(str(cwd)), command=tool.command
    )
    restored = _prepare(tool, _fullest_versions(agent, tool, candidates, report), cwd, report)
    ancestors = Ancestors(registry, tool, cwd, report).of(restored) if isinstance(tool, Codex) else []
    files = {
        path: data
        for log in restored
        for name, data in log.side_files.items()
        if (path := tool.side_path(name)) and not os.path.lexists(path)
    }
    # The main log comes last: until it is there, the tool sees no session.
    files |= {log.path: log.data for log in (*ancestors, *restored)}
    _write_all(files)
    report.files = [as_text(str(path)) for path in reversed(files)]
    report.exact = all(log.is_exact for log in (*ancestors, *restored))
    if not report.exact:
        report.notices.append(
            "The copy is not exact: an export, forgetting or damage has changed it, and the tool will "
            "see it so."
        )
    own = (log.path for log in candidates if session_id in pure_path(log.path).name)
    if other := next((path for path in own if _lies_elsewhere(path, files)), None):
        report.notices.append(f"The session has two logs now, as one is still at {other}.")
    for ancestor in ancestors:
        _follow(registry, [ancestor], cwd, report)
    _follow(registry, restored, cwd, report)
    return report


def _lies_elsewhere(log: str, written: Iterable[Path]) -> bool:
    return os.path.isfile(log) and not any(os.path.samefile(log, path) for path in written)


def _look_up(agent: LocalAgent, session_id: str) -> tuple[Session, list[LogRow]]:
    with agent.read() as database:
        session = reading.read_session(database, agent.id, session_id)
        numbers, rows = history.logs_of_session(database, session_id), logs.all_logs(database)
    if session is None:
        raise NotFound(f"{session_id} has just been removed.")
    if session.tool not in TOOLS:
        raise TellbackError(
            f"Only Claude Code and Codex sessions can be restored, and this one is from {session.tool}; "
            "`tellback show` prints it."
        )
    if not is_plain(session_id):
        raise TellbackError(f"{session_id!r} cannot be a file's name; `tellback show` prints the session.")
    # A message belongs to the first copy that had it, so a later version may be known by name only.
    names = {pure_path(log.path).name for log in rows if log.id in numbers}
    return session, [
        log
        for log in rows
        if log.tool == session.tool and (session_id in log.path or pure_path(log.path).name in names)
    ]


def _fullest_versions(
    agent: LocalAgent, tool: Tool, candidates: list[LogRow], report: RestoreReport
) -> dict[str | None, Version]:
    """By subagent; the main log is under None."""
    sieve = Sieve(load_tombstones(agent.path, agent.home.path))
    fullest: dict[str | None, Version] = {}
    messages: set[str] = set()
    for log in candidates:
        version = read_version(agent, log, sieve, tool.session_id)
        if version is None or not version.own_messages:
            continue
        messages |= version.own_messages
        thread = tool.thread(pure_path(log.path), version.copy.reader.state.reader)
        if thread not in fullest or version.fullness > fullest[thread].fullness:
            fullest[thread] = version
    if None not in fullest:
        raise TellbackError(
            f"No kept copy holds the log of {tool.session_id}; `tellback show` still prints its messages."
        )
    if lacking := messages.difference(*(version.own_messages for version in fullest.values())):
        report.notices.append(
            f"This is the fullest version of the log. Others hold {len(lacking):,} more of its messages, "
            "which search still finds."
        )
    if any(version.is_damaged for version in fullest.values()):
        report.notices.append("A kept copy is damaged, so only the part before the damage was restored.")
    return fullest


def _prepare(
    tool: Tool, versions: dict[str | None, Version], cwd: Path, report: RestoreReport
) -> list[Restored]:
    """The logs to write, the main one last."""
    restored = []
    for thread, version in sorted(versions.items(), key=lambda item: item[0] is None):
        path = tool.path(pure_path(version.log.path), thread)
        there = path and tool.existing(thread, path)
        if thread is None and there:
            raise TellbackError(
                f"{there} exists already and was left alone; resume it with `{shlex.join(tool.command)}`."
            )
        if thread is None and path is None:
            raise TellbackError(f"{tool.session_id!r} cannot be a log's name; `tellback show` prints it.")
        if path is None:
            report.notices.append("Left out a subagent's log, whose name cannot be a file's.")
        elif not there:
            restored.append(to_restore(version, path, cwd))
    return restored


def _write_all(files: dict[Path, bytes]) -> None:
    written: list[Path] = []
    try:
        for path, data in files.items():
            _write_new(path, data)
            written.append(path)
    except BaseException:
        for path in written:
            with suppress(OSError):
                path.unlink()
        raise


def _write_new(path: Path, data: bytes) -> None:
    make_private_folder(path.parent)
    hidden = path.with_name(f".{os.urandom(8).hex()}.tmp")
    write_atomically(hidden, data)
    try:
        os.link(hidden, path)  # unlike a rename, it never replaces a file
    except OSError:
        if os.path.lexists(path):
            raise
        hidden.rename(path)  # a file system without links
    finally:
        hidden.unlink(missing_ok=True)


def _follow(registry: Registry, restored: list[Restored], cwd: Path, report: RestoreReport) -> None:
    agent, main = restored[-1].agent, os.path.realpath(restored[-1].path)
    with registry.home.changing_settings() as settings:
        covering = [source for source in settings.sources if PurePath(main).is_relative_to(source.path)]
        is_claimed = any(source.agent not in (None, agent.id) for source in covering)
        if is_claimed or not covering:
            others = [source for source in settings.sources if source.path != main]
            settings.sources = [*others, Source(main, agent.id if is_claimed else None)]
    if all(log.is_exact for log in restored):
        return
    try:
        _keep(agent, [log for log in restored if not log.is_exact], report.tool)
        # So that a later export knows to replace this path too.
        listed = agent.read_config().get("working_directories")
        folders = listed if isinstance(listed, list) else []
        agent.update_config(working_directories=folders if str(cwd) in folders else [*folders, str(cwd)])
    except (AgentUnavailable, OSError) as error:
        report.notices.append(f"The agent could not take note of the restored log: {error}")


def _keep(agent: LocalAgent, restored: list[Restored], tool: str) -> None:
    """Begin each log's next copy, whose header tells indexing and rebuilds which messages it repeats."""
    with batch_for(agent, Run()) as batch:
        for log in restored:
            path = as_text(os.path.realpath(log.path))
            name, size = copies.new_name(agent.conversations, path, ""), 0
            header = copies.Header(tool=tool, path=path, kept=time.time_ns(), exact=False, ids=log.ids)
            for side_name, data in log.side_files.items():
                batch.copies.keep_side_file(name, side_name, data)
            for chunk in chunks(BytesIO(log.data)):
                size = batch.copies.append(name, size, chunk, None if size else header)
        replay_unread_copies(batch)
