"""Adds and removes kept copies together with a transaction, as `forget` and `import` must.

Indexing adopts any copy that the database does not know, so a kill must leave neither a new copy from before
the commit nor an old one from after it. New copies are therefore written in a hidden folder, and a plan is
saved there before any is moved in. Whoever next holds the write lock completes the plan if its token was
committed, and else undoes it.
"""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from tellback.agents.agent import LocalAgent
from tellback.archive import copies
from tellback.core.errors import AgentUnavailable
from tellback.core.files import write_atomically
from tellback.core.run import Run
from tellback.ingest.batch import Batch, batch_for
from tellback.store import logs
from tellback.store.database import Database

_PLAN = "plan.json"
_TOKEN = "swap"
"""Its name in `meta`."""


class _Plan(Struct):
    token: str
    added: list[str]
    retired: list[str]


class Swap:
    def __init__(self, batch: Batch) -> None:
        """The batch must be atomic, and `settle` must follow its end."""
        self.batch = batch
        self._folder = batch.agent.conversations
        self.retired: list[str] = []
        settle(self._folder, batch.database)

    @cached_property
    def ready(self) -> copies.CopyWriter:
        """Writes the new copies."""
        copies.make_folder(self._folder)
        return copies.CopyWriter(self._folder / copies.SWAP)

    def retire(self, name: str) -> None:
        """Have this file removed once the batch is committed."""
        if _is_file_in(self._folder, name):
            self.retired.append(name)

    def move_in(self) -> None:
        hidden = self._folder / copies.SWAP
        plan = _Plan(os.urandom(8).hex(), list(copies.list_copies(hidden)), self.retired)
        if not (plan.added or plan.retired):
            return
        self.ready.sync()
        copies.make_folder(hidden)
        write_atomically(hidden / _PLAN, msgspec.json.encode(plan))
        self.batch.database.set_meta(_TOKEN, plan.token)
        for name in plan.added:
            for path in filter(Path.exists, (copies.side_folder(hidden, name), hidden / name)):
                path.rename(self._folder / path.name)


@contextmanager
def swapping(agent: LocalAgent) -> Iterator[Swap]:
    """Run one transaction, after which the agent has either its new copies or its old ones."""

    def settle_now(patience: float) -> None:
        with agent.write(patience) as database:
            settle(agent.conversations, database)

    try:
        with batch_for(agent, Run(), atomic=True, is_filtered=True) as batch:
            yield Swap(batch)
    except BaseException:
        with suppress(AgentUnavailable, OSError):
            settle_now(patience=0)  # on a full disk, this gives the room back
        raise
    settle_now(patience=math.inf)


def settle(folder: Path, database: Database) -> None:
    """End a swap, and remove what a killed run left half written. Only under the write lock."""
    known = {log.copy for log in logs.followed(database)}
    if plan := _read_plan(folder):
        if database.meta(_TOKEN) == plan.token:
            unwanted = plan.retired
        elif all(_is_file_in(folder, name) for name in plan.retired):
            unwanted = [name for name in plan.added if name not in known]
        else:
            unwanted = []  # it was committed to a database that is lost since
        for name in unwanted:
            if _is_file_in(folder, name):
                (folder / name).unlink()
            copies.remove_side_files(folder, name)
    for path in copies.leftovers(folder, known):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def _read_plan(folder: Path) -> _Plan | None:
    path = folder / copies.SWAP / _PLAN
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Plan) if path.is_file() else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _is_file_in(folder: Path, name: str) -> bool:
    """Tell whether this is a file right in the folder. The name may come from anyone's database or plan."""
    return name == Path(name).name and not folder.is_symlink() and os.path.isfile(folder / name)
