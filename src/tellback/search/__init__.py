"""Search: one engine, over a backend that holds the messages.

`engine` parses a `query`, asks the `Backend` for `candidates`, orders them by `ranking`, and quotes the best
with `snippets`. The backends are `local`, for this machine's agents, and `integrations.team.backend`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from tellback.core.results import Message, Page, Session

if TYPE_CHECKING:
    from tellback.search.candidates import Request, Retrieved
    from tellback.search.query import Term
    from tellback.store.reading import Place

A = TypeVar("A")
K = TypeVar("K")


class Target(NamedTuple, Generic[A]):
    """A message or a session that was found by its id."""

    id: str
    agent: A
    agent_id: str
    session_id: str
    is_message: bool


class Outline(NamedTuple):
    """A session, with the places of its messages and the means to read them by row."""

    session: Session
    places: list["Place"]
    focus: int | None
    """The row of the message that was asked for, if one was."""
    read_times: Callable[[list[int]], dict[int, str]]
    read_messages: Callable[[list[int]], list[Message]]


class Backend(Protocol[A, K]):
    """Some agents' messages, opened for one request. It knows an agent by an `A` and a message by a `K`."""

    oversampling: int
    """How many hits to rank for each one wanted, since several agents may hold one message."""
    notices: list[str]
    """What to tell the user, such as that an agent was left out."""

    def retrieve(self, request: "Request") -> "Retrieved[K]":
        """Return the candidates for the ranker. Raises `EmbeddingUnavailable` if meaning needs a model."""

    def guess_stem(self, term: "Term") -> str | None:
        """Return the commonest stem one typo away from an unmatched term."""

    def read(self, keys: Sequence[K]) -> dict[K, tuple[Message, Session | None]]:
        """Return those of the messages that are still there, each with its session."""

    def counterpart(self, key: K) -> Message | None:
        """Return the last reply of a prompt's turn, or the prompt that opened any other message's turn."""

    def find_ids(self, prefix: str, sessions_only: bool) -> list[Target[A]]:
        """Return the first few sessions and messages whose ids start so."""

    def outline(self, target: Target[A]) -> AbstractContextManager[Outline]:
        """Lend one consistent view of the target's session."""

    def sessions(self, tool: str | None, limit: int, offset: int) -> Page[Session]:
        """Return a page of the sessions, last active first."""
