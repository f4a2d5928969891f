"""Moves history out of and into the library. Export and import both copy logs, then index them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tellback.archive import copies
from tellback.archive.copies import CopyWriter
from tellback.archive.rewrite import KeptCopy, Rewritten, Rules, rewrite_copy
from tellback.privacy.tombstones import TombstoneFilter
from tellback.readers.registry import reader_named
from tellback.store import history
from tellback.store.database import Database
from tellback.store.rescue import Dump


class Copied(NamedTuple):
    name: str
    original: KeptCopy
    written: Rewritten


@dataclass
class Copier:
    """`source` and `folder` are the agent's database and archive. `prepare` names each new copy."""

    source: Database
    folder: Path
    target: CopyWriter
    tombstones: TombstoneFilter
    rules: Rules
    prepare: Callable[[KeptCopy], str]
    is_import: bool = False

    def copy(
        self,
        sizes: Mapping[str, int],
        scratch: Path,
        messages: Sequence[tuple[int, str, int | None]] | None = None,
    ) -> list[Copied]:
        """Copy so many bytes of these copies, and then, as journals, the messages that none of them gave.

        Those may have lost their log, or share a line with a message that the rules leave out.
        `messages` are those that must go, as `history.origins` gives them: by default all.
        """
        done = list(self._rewrite(self.folder, sizes))
        uids = set().union(*(each.written.uids for each in done))
        placed = set().union(*(each.written.placed_sessions for each in done))
        lacking = [
            (row, uid, log)
            for row, uid, log in (history.origins(self.source) if messages is None else messages)
            if uid not in uids and not self.tombstones.has("message", uid)
        ]
        # Some tools name a session's folder only in a side file, which an export does not take.
        sessions = set().union(*(each.written.sessions for each in done)) - placed
        known = history.sessions(self.source) if sessions else []
        unplaced = [each for each in known if each.cwd and each.session_id in sessions]
        journals = Dump(self.source, self.folder, self.tombstones).write(
            CopyWriter(scratch), lacking, unplaced
        )
        return done + list(self._rewrite(scratch, {log.copy: log.copy_size for log, _ in journals}))

    def _rewrite(self, folder: Path, sizes: Mapping[str, int]) -> Iterator[Copied]:
        for name, header in copies.in_order(
            folder, (name for name in sizes if copies.size_of(folder, name) > 0)
        ):
            if reader_named(header.tool):
                original = KeptCopy(folder, name, self.tombstones, is_new=self.is_import)
                new_name = self.prepare(original)
                written = rewrite_copy(original, self.target, new_name, self.rules, sizes[name])
                if written.lines:
                    yield Copied(new_name, original, written)
                else:
                    self.target.remove(new_name)
