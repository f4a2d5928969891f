"""Writes a kept session back where its tool looks for it, and follows it from there."""

import os
import re
import shlex
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path, PurePath

from tellback import times
from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.errors import AgentUnavailable, NotFound, TellbackError
from tellback.files import make_private_folder, write_atomically
from tellback.indexing import copies
from tellback.indexing.batch import batch_for
from tellback.indexing.lines import Line, LineReader, pure_path
from tellback.indexing.replay import replay_unread_copies
from tellback.indexing.run import Run, as_text
from tellback.indexing.sieve import Sieve
from tellback.indexing.tombstones import Tombstones, load_tombstones
from tellback.models import RestoreReport, Session
from tellback.readers.streams import chunks
from tellback.records import Message
from tellback.rewording import reword
from tellback.settings import Source
from tellback.store import history, logs, reading
from tellback.store.logs import LogRow
from tellback.transfer.placeholders import PLACEHOLDER
from tellback.transfer.resuming import TOOLS, Tool, folder_name, is_plain
from tellback.transfer.rewrite import KeptCopy


@dataclass
class _Version:
    """One kept copy of one of the session's logs."""

    log: LogRow
    copy: KeptCopy
    is_exact: bool
    is_damaged: bool = False
    frames: list[list[tuple[bytes, list[str]]]] = field(default_factory=list)
    """Each line, with the ids of its messages."""
    side_files: dict[str, bytes] = field(default_factory=dict)
    own_messages: set[str] = field(default_factory=set)

    @property
    def fullness(self) -> tuple[int, bool, int]:
        return len(self.own_messages), self.is_exact, self.log.id or 0


@dataclass
class _Restored:
    path: Path
    data: bytes
    side_files: dict[str, bytes]
    is_exact: bool
    ids: dict[str, str] = field(default_factory=dict)
    """Ids that follow from text which has changed, and what they were."""


def restore_session(registry: Registry, agent: AgentFolder, session_id: str, cwd: Path) -> RestoreReport:
    if not cwd.is_dir():
        raise NotFound(f"There is no folder {str(cwd)!r} to restore the session for; check the path.")
    cwd = cwd.resolve()
    session, candidates = _look_up(registry, agent, session_id)
    tool = TOOLS[session.tool](session_id, cwd, times.parse_timestamp(session.created_at) or times.now())
    report = RestoreReport(
        session_id=session_id, agent=agent.id, tool=session.tool, cwd=as_text(str(cwd)), command=tool.command
    )
    restored = _prepare(tool, _fullest_versions(registry, agent, tool, candidates, report), cwd, report)
    files = {
        path: data
        for log in restored
        for name, data in log.side_files.items()
        if (path := tool.side_path(name)) and not os.path.lexists(path)
    }
    # The main log comes last: until it is there, the tool sees no session.
    files |= {log.path: log.data for log in restored}
    _write_all(files)
    report.files = [as_text(str(path)) for path in reversed(files)]
    report.exact = all(log.is_exact for log in restored)
    if not report.exact:
        report.notices.append(
            "The copy is not exact: an export, forgetting or damage has changed it, and the tool will "
            "see it so."
        )
    _follow(registry, agent, restored, cwd, report)
    return report


def _look_up(registry: Registry, agent: AgentFolder, session_id: str) -> tuple[Session, list[LogRow]]:
    with registry.read(agent) as database:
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
    registry: Registry, agent: AgentFolder, tool: Tool, candidates: list[LogRow], report: RestoreReport
) -> dict[str | None, _Version]:
    """By subagent; the main log is under None."""
    sieve = Sieve(load_tombstones(agent.path, registry.home))
    fullest: dict[str | None, _Version] = {}
    messages: set[str] = set()
    for log in candidates:
        version = _read(agent, log, sieve, tool.session_id)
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


def _read(agent: AgentFolder, log: LogRow, sieve: Sieve, session_id: str) -> _Version | None:
    folder = agent.conversations
    if copies.size_of(folder, log.copy) <= 0 or not copies.read_header(folder / log.copy):
        return None
    version, end = _Version(log, KeptCopy(folder, log.copy, sieve), log.is_exact), 0
    try:
        for frame, lines in version.copy.frames():
            version.is_exact &= frame.header.exact
            version.frames.append([_take(version, line, session_id) for _, line in lines])
            end = frame.end
    except copies.DamagedCopy:
        version.is_damaged = True
    version.is_damaged |= max(end, copies.size_of(folder, log.copy)) < log.copy_size
    version.is_exact &= not version.is_damaged
    return version


def _take(version: _Version, line: Line, session_id: str) -> tuple[bytes, list[str]]:
    uids = version.copy.uids(line)
    version.is_exact &= not line.is_changed
    version.side_files |= line.side_files or {}
    if any(isinstance(record, Message) and record.session_id == session_id for record in line.records):
        version.own_messages.update(uids)
    return line.data, uids


def _prepare(
    tool: Tool, versions: dict[str | None, _Version], cwd: Path, report: RestoreReport
) -> list[_Restored]:
    """The logs to write, the main one last."""
    restored = []
    for thread, version in sorted(versions.items(), key=lambda item: item[0] is None):
        path = tool.path(pure_path(version.log.path), thread)
        there = path and tool.existing(path, thread)
        if thread is None and there:
            raise TellbackError(
                f"{there} exists already and was left alone; resume it with `{shlex.join(tool.command)}`."
            )
        if thread is None and path is None:
            raise TellbackError(f"{tool.session_id!r} cannot be a log's name; `tellback show` prints it.")
        if path is None:
            report.notices.append("Left out a subagent's log, whose name cannot be a file's.")
        elif not there:
            restored.append(_as_kept(version, path) if version.is_exact else _expanded(version, path, cwd))
    return restored


def _as_kept(version: _Version, path: Path) -> _Restored:
    data = b"".join(b"\n".join(line for line, _ in frame) for frame in version.frames)
    return _Restored(path, data, version.side_files, is_exact=True)


def _expanded(version: _Version, path: Path, cwd: Path) -> _Restored:
    expand = partial(_expand, cwd=cwd)
    side_files = {name: expand(data) for name, data in version.side_files.items()}
    # Reads the new lines as indexing will, to learn which messages would come out under a new id.
    echo = LineReader(version.copy.format, str(path), side_files.get, Sieve(Tombstones()))
    ids: dict[str, str] = {}
    lines = []
    for data, uids in (line for frame in version.frames for line in frame if line[0].strip()):
        lines.append(expand(data))
        now = [echo.uids(each)[0] for each in echo.read(lines[-1]).records if isinstance(each, Message)]
        ids.update((new, old) for new, old in zip(now, uids, strict=False) if new != old)
    return _Restored(path, b"\n".join([*lines, b""]), side_files, is_exact=False, ids=ids)


def _expand(data: bytes, cwd: Path) -> bytes:
    """An agent's numbered projects are checkouts of the same work, so they all become `cwd`."""

    def place(match: re.Match[str]) -> str:
        folder = Path.home() if match[1] == "home" else cwd
        return str(folder) if match[2] == "dir" else folder_name(folder)

    return reword(data, lambda text, _: PLACEHOLDER.sub(place, text)) if b"[[" in data else data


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


def _follow(
    registry: Registry, agent: AgentFolder, restored: list[_Restored], cwd: Path, report: RestoreReport
) -> None:
    main = os.path.realpath(restored[-1].path)
    with registry.changing_settings() as settings:
        covering = [source for source in settings.sources if PurePath(main).is_relative_to(source.path)]
        is_claimed = any(source.agent not in (None, agent.id) for source in covering)
        if is_claimed or not covering:
            others = [source for source in settings.sources if source.path != main]
            settings.sources = [*others, Source(main, agent.id if is_claimed else None)]
    if report.exact:
        return
    try:
        _keep(registry, agent, [log for log in restored if not log.is_exact], report.tool)
        # So that a later export knows to replace this path too.
        listed = agent.read_config().get("working_directories")
        folders = listed if isinstance(listed, list) else []
        agent.update_config(working_directories=folders if str(cwd) in folders else [*folders, str(cwd)])
    except (AgentUnavailable, OSError) as error:
        report.notices.append(f"The agent could not take note of the restored log: {error}")


def _keep(registry: Registry, agent: AgentFolder, restored: list[_Restored], tool: str) -> None:
    """Begin each log's next copy, whose header tells indexing and rebuilds which messages it repeats."""
    with batch_for(registry, agent, Run()) as batch:
        for log in restored:
            path = as_text(os.path.realpath(log.path))
            name, size = copies.new_name(agent.conversations, path, ""), 0
            header = copies.Header(tool=tool, path=path, kept=time.time_ns(), exact=False, ids=log.ids)
            for side_name, data in log.side_files.items():
                batch.copies.keep_side_file(name, side_name, data)
            for chunk in chunks(BytesIO(log.data)):
                size = batch.copies.append(name, size, chunk, None if size else header)
        replay_unread_copies(batch)
