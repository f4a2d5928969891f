"""The store as the assistant uses it: a fault costs the history, never the answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from tellback.assistant.chat.config import AssistantConfig
from tellback.assistant.chat.servers import Ending
from tellback.assistant.chat.store import LocalConversationStore
from tellback.core.errors import NotFound, TellbackError
from tellback.core.records import digest
from tellback.core.text import estimate_tokens
from tellback.core.times import now
from tellback.ingest.recording import clean
from tellback.store import dialogue
from tellback.store.dialogue import ChatMessage


class Bookmark(Struct):
    """Kept in the database, so that the next process sends the same prefix."""

    first: str | None = None
    """The message with which the prompt's history starts."""
    scale: float = 1.0
    """The model's tokens for each estimated one."""


class Memory:
    def __init__(
        self, config: AssistantConfig, agent: str | None, hostname: str | None, notify: Callable[[str], None]
    ) -> None:
        self._notify = notify
        self.store: LocalConversationStore | None = None
        try:
            self.store = LocalConversationStore._configured(config, agent, hostname)
        except NotFound:
            raise
        except TellbackError as error:
            notify(f"Answering without history: {error}")
        if self.store and self.store.backup:
            notify(f"Adopted {self.store.path}; the old database is kept as {self.store.backup.name}.")

    def close(self) -> None:
        if self.store:
            self.store.close()

    def start_session(self) -> None:
        with self._warning("No new session was started"):
            if self.store:
                self.store.new_session()

    def add_question(self, text: str) -> ChatMessage:
        """Store a question. Its `id` is empty if it could not be stored."""
        with self._warning("Answering without history"):
            if self.store:
                return self.store.add_message("user", text)
        text = clean(text)
        return ChatMessage("", "", "user", text, estimate_tokens(text), now())

    def add_answer(self, question: ChatMessage, text: str, model: str, ending: Ending) -> None:
        with self._warning("The answer was not stored"):
            if self.store and question.id:
                self.store.add_message(
                    "assistant",
                    text,
                    session_id=question.session_id,
                    model=model,
                    tokens_input=ending.prompt_tokens - ending.cached_tokens,
                    tokens_output=ending.answer_tokens,
                    tokens_cached=ending.cached_tokens,
                )

    def before(self, question: ChatMessage | None) -> tuple[list[ChatMessage], bool]:
        """Return the newest of the session's other messages, and whether they are all."""
        with self._warning("Answering without history"):
            if store := self.store:
                with store._agent.read() as database:
                    session_id = question.session_id if question else store._live_session(database)
                    budget = store.max_context_tokens + (question.tokens if question else 0)
                    newest, is_whole = dialogue.newest_within(database, session_id or "", budget)
                return [each for each in newest if not question or each.id != question.id], is_whole
        return [], True

    def bookmark(self, model: str) -> Bookmark:
        if store := self.store:
            try:
                with store._agent.read() as database:
                    found = msgspec.json.decode(database.meta(_name(store, model)) or "{}", type=Bookmark)
                return Bookmark(found.first, min(max(found.scale, 1.0), 8.0))
            except (TellbackError, msgspec.MsgspecError):
                pass  # it only saves time
        return Bookmark()

    def save_bookmark(self, model: str, bookmark: Bookmark) -> None:
        if (store := self.store) and bookmark != self.bookmark(model):
            try:
                with store._agent.write(patience=1) as database:
                    database.set_meta(_name(store, model), msgspec.json.encode(bookmark).decode())
            except TellbackError:
                pass  # it only saves time

    @contextmanager
    def _warning(self, effect: str) -> Iterator[None]:
        try:
            yield
        except TellbackError as error:
            self._notify(f"{effect}: {error}")


def _name(store: LocalConversationStore, model: str) -> str:
    return f"chat_{digest(store.hostname, model)}"
