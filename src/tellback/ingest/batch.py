"""The transaction that indexing writes in, renewed often enough for others to get their turn."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tellback.agents.agent import LocalAgent
from tellback.archive.copies import CopyWriter
from tellback.core.errors import AgentUnavailable
from tellback.core.run import OutOfTime, Run
from tellback.core.text import TOKENIZER_VERSION
from tellback.privacy.masking import MASKER_VERSION
from tellback.store import reading
from tellback.store.database import Database
from tellback.store.writer import Writer
from tellback.usage.prices import price_table
from tellback.usage.stats import store_prices

# Bounds memory, and how long a chat or another indexer waits for the write lock.
BATCH_BYTES = 16 << 20
# Enough for the pages of a batch, so that each is written once.
_CACHE_BYTES = 24 << 20


class Batch:
    """Writes to one agent. Its write lock also guards the archive, which is synced before each commit."""

    def __init__(
        self,
        agent: LocalAgent,
        database: Database,
        run: Run,
        *,
        atomic: bool = False,
        is_filtered: bool = False,
        patience: float = math.inf,
    ) -> None:
        """Begin a transaction. An `atomic` batch stays one, however much it writes.

        `is_filtered` says that its copies were just written through the tombstones, so none needs a purge.
        """
        self.agent = agent
        self.database = database
        self.run = run
        self.copies = CopyWriter(agent.conversations)
        self.met_forgotten = False
        """A kept copy had something forgotten in it, as one from a backup may."""
        self._patience = 0 if run.is_hurried else patience
        self._prices = price_table(agent.home.settings())
        self._atomic, self._is_filtered = atomic, is_filtered
        database.set_cache(_CACHE_BYTES)
        self._begin()
        if database.meta("masker") is None and not reading.last_row(database):
            self.record_versions()

    def record_versions(self) -> None:
        """Note the masker and the tokenizer of an index that is all this release's work."""
        self.database.set_meta("masker", str(MASKER_VERSION))
        self.database.set_meta("tokenizer", str(TOKENIZER_VERSION))

    def count(self, size: int) -> None:
        self._size += size

    @property
    def is_due(self) -> bool:
        return self._size >= BATCH_BYTES or self.writer.is_full or self.run.is_out_of_time

    def renew_if_due(self) -> None:
        if self.is_due:
            self.renew()

    def renew(self) -> None:
        if self._atomic:
            self.flush()
            return
        self.commit()
        if self.run.is_out_of_time:
            raise OutOfTime
        self._begin()

    def flush(self) -> None:
        self.writer.flush()
        store_prices(self.database, self._prices, self.writer.models)
        self.run.report.sessions += self.writer.new_sessions
        self.writer.new_sessions = self._size = 0

    def commit(self) -> None:
        self.flush()
        self.copies.sync()
        if self.met_forgotten and not self._is_filtered:
            self.agent.request_purge()
            self.met_forgotten = False
        self.database.commit()

    def _begin(self) -> None:
        self.database.begin(self._patience)
        self.writer = Writer(self.database)
        # Read under the lock, so that nothing that was forgotten meanwhile slips in.
        self.tombstones = self.agent.tombstones(self.database)
        self._size = 0


@contextmanager
def batch_for(agent: LocalAgent, run: Run, **options: Any) -> Iterator[Batch]:
    """Lend a `Batch` with these options, which is committed unless the block raises."""
    before = run.report.messages
    with agent.borrow() as database:
        try:
            batch = Batch(agent, database, run, **options)
            yield batch
            batch.commit()
        finally:
            database.roll_back()
            database.set_cache()
            if run.report.messages > before and agent.id not in run.report.agents:
                run.report.agents.append(agent.id)


@contextmanager
def passing_over_faults(agent: LocalAgent, run: Run) -> Iterator[None]:
    """Report an agent that cannot be written, so that the others go on. A full disk stops all."""
    try:
        yield
    except AgentUnavailable as error:
        if error.status == "disk_full":
            raise
        run.is_complete = False
        run.problem(str(agent.database), None, str(error))
