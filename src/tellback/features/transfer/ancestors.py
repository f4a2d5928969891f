"""The logs that a Codex fork needs beside its own.

A fork does not repeat its parent's history. Its header has `history_base`, which names the parent's log and
the place where the fork leaves it, both as a record's number and as a byte offset. Codex resumes the fork
only if that log is there, and as long as the offset says.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import msgspec
from msgspec import Struct

from tellback.agents.agent import ask_each
from tellback.agents.registry import Registry
from tellback.core.results import RestoreReport
from tellback.features.transfer.resuming import Codex, is_plain
from tellback.features.transfer.versions import Restored, Version, read_version, to_restore
from tellback.privacy.tombstone_filter import Sieve
from tellback.privacy.tombstones import load_tombstones
from tellback.readers.base import BadRecord
from tellback.readers.decoding import decode
from tellback.readers.paths import pure_path
from tellback.readers.streams import open_log
from tellback.store import logs

_OFFSET = re.compile(rb'("end_byte_offset"\s*:\s*)\d+')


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


_HEADER = msgspec.json.Decoder(_Header)
_NUMBERED = msgspec.json.Decoder(_Numbered)


class Ancestors:
    def __init__(self, registry: Registry, tool: Codex, cwd: Path, report: RestoreReport) -> None:
        self._registry, self._tool, self._cwd, self._report = registry, tool, cwd, report
        self._planned: list[Restored] = []
        self._visited: set[Path] = set()
        self._found: list[Restored] = []

    def of(self, own: list[Restored]) -> list[Restored]:
        """Those that Codex lacks, oldest first. Where a parent has changed, its child's offset is mended."""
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
        """A fork may have been made in another project."""
        registry = self._registry
        versions: list[Version] = []
        for agent, rows in list(ask_each(registry.agents(), lambda _, db: logs.all_logs(db))):
            for log in rows:
                if log.tool == "codex" and pure_path(log.path).name.partition(".")[0].endswith(thread):
                    sieve = Sieve(load_tombstones(agent.path, registry.home.path))
                    versions += filter(None, [read_version(agent, log, sieve, thread)])
        fullest = max(versions, key=lambda version: version.fullness, default=None)
        path = fullest and self._tool.path(pure_path(fullest.log.path), thread)
        return to_restore(fullest, path, self._cwd) if fullest and path else None


def _base_of(log: bytes) -> _Base | None:
    try:
        return decode(_HEADER, BytesIO(log).readline()).payload.history_base
    except BadRecord:
        return None


def _end_of(lines: Iterable[bytes], base: _Base) -> int | None:
    """The offset after the last record that the fork has inherited. None if there is no such record."""
    end, offset = None, 0
    for line in lines:
        offset += len(line)
        with suppress(BadRecord):
            if decode(_NUMBERED, line).ordinal >= base.end_ordinal_exclusive:
                break
            end = offset
    return end
