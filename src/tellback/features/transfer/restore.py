"""Writes a kept session back where its tool looks for it, and follows it from there."""

import os
import re
import shlex
import time
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path, PurePath

from msgspec import Struct

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.archive import copies
from tellback.core import times
from tellback.core.errors import AgentUnavailable, NotFound, TellbackError
from tellback.core.files import make_private_folder, write_atomically
from tellback.core.results import RestoreReport, Session
from tellback.core.run import Run, as_text
from tellback.core.settings import Source
from tellback.features.transfer.resuming import (
    TOOLS,
    Codex,
    Restored,
    Tool,
    Version,
    is_plain,
    read_version,
    to_restore,
)
from tellback.ingest.batch import batch_for
from tellback.ingest.replay import replay_unread_copies
from tellback.readers.base import BadRecord
from tellback.readers.decoding import decode
from tellback.readers.paths import pure_path
from tellback.readers.streams import chunks, open_log
from tellback.store import logs, reading
from tellback.store.logs import LogRow

_OFFSET = re.compile(rb'("end_byte_offset"\s*:\s*)\d+')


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
        own, rows = logs.logs_of_session(database, session_id), logs.all_logs(database)
    if session is None:
        raise NotFound(f"{session_id} has just been removed; choose another session.")
    if session.tool not in TOOLS:
        raise TellbackError(
            f"Only Claude Code and Codex sessions can be restored, and this one is from {session.tool}; "
            "`tellback show` prints it."
        )
    if not is_plain(session_id):
        raise TellbackError(f"{session_id!r} cannot be a file's name; `tellback show` prints the session.")
    # A message belongs to the first copy that had it, so a later version may be known by name only.
    names = {pure_path(log.path).name for log in own}
    return session, [
        log
        for log in rows
        if log.tool == session.tool and (session_id in log.path or pure_path(log.path).name in names)
    ]


def _fullest_versions(
    agent: LocalAgent, tool: Tool, candidates: list[LogRow], report: RestoreReport
) -> dict[str | None, Version]:
    """Return the fullest version of each subagent's log. The main log is under None."""
    tombstones = agent.tombstones()
    fullest: dict[str | None, Version] = {}
    messages: set[str] = set()
    for log in candidates:
        version = read_version(agent, log, tombstones, tool.session_id)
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
    """Return the logs to write, the main one last."""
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
        report.notices.append(f"Tellback could not take note of the restored log: {error}")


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


class _Base(Struct):
    thread_id: str
    end_ordinal_exclusive: int
    end_byte_offset: int


class _Payload(Struct):
    history_base: _Base | None = None


class _Header(Struct):
    payload: _Payload


class _Numbered(Struct):
    ordinal: int


class Ancestors:
    """Finds the logs that a Codex fork needs beside its own.

    A fork does not repeat its parent's history. Its header has `history_base`, which names the parent's log
    and the place where the fork leaves it, both as a record's number and as a byte offset. Codex resumes the
    fork only if that log is there, and as long as the offset says.
    """

    def __init__(self, registry: Registry, tool: Codex, cwd: Path, report: RestoreReport) -> None:
        self._registry, self._tool, self._cwd, self._report = registry, tool, cwd, report
        self._planned: list[Restored] = []
        self._visited: set[Path] = set()
        self._found: list[Restored] = []

    def of(self, own: list[Restored]) -> list[Restored]:
        """Return the ancestors that Codex lacks, oldest first.

        A changed parent's offset is mended in its child.
        """
        self._planned = list(own)
        for log in own:
            self._link(log)
        if self._found:
            self._report.notices.append("It is a fork, so the history that it goes on from was restored too.")
        return self._found

    def _link(self, child: Restored) -> None:
        base = _base_of(child.data)
        if base is None or child.path in self._visited:
            return
        self._visited.add(child.path)
        end = self._end_in_parent(base)
        if end is None:
            self._report.notices.append(
                f"Codex cannot resume this without the session {base.thread_id[:40]}, which it was forked "
                "from and of which there is no usable copy. `tellback show` still prints it."
            )
        elif end != base.end_byte_offset:
            child.data, child.is_exact = _OFFSET.sub(rb"\g<1>%d" % end, child.data, count=1), False

    def _end_in_parent(self, base: _Base) -> int | None:
        thread = base.thread_id
        if not is_plain(thread):
            return None
        if parent := next((log for log in self._planned if log.path.stem.endswith(thread)), None):
            self._link(parent)
        elif there := self._tool.existing(thread):
            try:
                with open_log(there) as lines:
                    return _end_of(lines, base)
            except (OSError, BadRecord):
                return None
        elif parent := self._from_library(thread):
            self._planned.append(parent)
            self._link(parent)  # first, since mending its header moves its lines
            self._found.append(parent)
        return _end_of(BytesIO(parent.data), base) if parent else None

    def _from_library(self, thread: str) -> Restored | None:
        """Find a thread's log in any agent, as a fork may have been made in another project."""
        registry = self._registry
        versions: list[Version] = []
        for agent, rows in list(ask_each(registry.agents(), lambda _, db: logs.all_logs(db))):
            for log in rows:
                if log.tool == "codex" and pure_path(log.path).name.partition(".")[0].endswith(thread):
                    tombstones = agent.tombstones()
                    versions += filter(None, [read_version(agent, log, tombstones, thread)])
        fullest = max(versions, key=lambda version: version.fullness, default=None)
        path = fullest and self._tool.path(pure_path(fullest.log.path), thread)
        return to_restore(fullest, path, self._cwd) if fullest and path else None


def _base_of(log: bytes) -> _Base | None:
    try:
        return decode(_Header, BytesIO(log).readline()).payload.history_base
    except BadRecord:
        return None


def _end_of(lines: Iterable[bytes], base: _Base) -> int | None:
    """Return the offset after the last record that the fork has inherited, if there is such a record."""
    end, offset = None, 0
    for line in lines:
        offset += len(line)
        with suppress(BadRecord):
            if decode(_Numbered, line).ordinal >= base.end_ordinal_exclusive:
                break
            end = offset
    return end
