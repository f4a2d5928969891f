"""Stores messages that come from no log: chat, tracked messages and episodes. No other copy exists."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import structs

from tellback.agents.agent import LocalAgent
from tellback.core.records import RECORDED_TOOLS, Message, Session, Title, digest
from tellback.core.times import now
from tellback.privacy.masking import mask
from tellback.privacy.tombstones import load_tombstones
from tellback.store.database import PATIENCE_SECONDS, Database
from tellback.store.writer import Origin, Writer

TOOL = RECORDED_TOOLS[0]


class Recorder:
    """Writes inside one transaction, in which the caller may read and write more."""

    def __init__(self, database: Database, forgotten: set[str]) -> None:
        self.database = database
        self.writer = Writer(database)
        self._forgotten = forgotten

    def describe(self, session_id: str, *, title: str | None = None, cwd: str | None = None) -> None:
        self.writer.add_session(Session(session_id=session_id, cwd=cwd), TOOL)
        if title:
            self.writer.add_title(Title(text=clean(title), session_id=session_id), TOOL)

    def add(self, message: Message, *, searchable: bool = True) -> int | None:
        """Its row. None if a message with its key is there already, or was forgotten."""
        uid = digest(message.key)
        if uid in self._forgotten or self.writer.find(uid):
            return None
        message = structs.replace(message, text=clean(message.text), timestamp=message.timestamp or now())
        return self.writer.add_message(uid, message, Origin(TOOL), searchable=searchable)


@contextmanager
def recording(agent: LocalAgent, patience: float = PATIENCE_SECONDS) -> Iterator[Recorder]:
    """What was added is on disk when this ends."""
    with agent.write(patience) as database:
        recorder = Recorder(database, load_tombstones(agent.path, agent.home.path).messages)
        yield recorder
        recorder.writer.flush()


def clean(text: str) -> str:
    """Masked, and fit to be stored."""
    return mask(text.encode(errors="replace").decode().replace("\0", "\ufffd"))[0]
