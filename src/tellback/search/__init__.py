"""Search: one engine, over a backend that holds the messages.

`engine` parses a `query`, asks the `Backend` for `candidates`, measures their `evidence`, orders them by
`ranking`, completes the best as `hits`, and quotes them with `snippets`.
`patterns` finds literal text and regular expressions instead.
The backends are `local`, for this machine's agents, and `integrations.team.backend`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from tellback.core.errors import InvalidInput
from tellback.core.records import KINDS, ROLES
from tellback.core.results import Fix, Message, Page, Session
from tellback.core.times import When, parse_range
from tellback.readers.registry import all_readers, reader_named

if TYPE_CHECKING:
    from tellback.search.candidates import Request, Retrieved
    from tellback.search.patterns import Pattern
    from tellback.search.query import Term
    from tellback.store.activity import Wanted
    from tellback.store.reading import Place

A = TypeVar("A")
K = TypeVar("K")
Names = str | Sequence[str] | None
"""One name or several. None, or an empty sequence, leaves nothing out."""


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

    def scan(self, pattern: "Pattern", filters: "Filters", limit: int) -> list[K]:
        """Return the newest messages that have the pattern. One that two agents hold comes once."""

    def read(self, keys: Sequence[K]) -> dict[K, tuple[Message, Session | None]]:
        """Return those of the messages that are still there, each with its session."""

    def counterpart(self, key: K) -> Message | None:
        """Return the last reply of a prompt's turn, or the prompt that opened any other message's turn."""

    def error(self, key: K, stop: str | None) -> tuple[str, Fix | None]:
        """Return the signature of a tool result's error, or "", and what fixed it before `stop`."""

    def find_ids(self, prefix: str, sessions_only: bool) -> list[Target[A]]:
        """Return the first few sessions and messages whose ids start so."""

    def outline(self, target: Target[A]) -> AbstractContextManager[Outline]:
        """Lend one consistent view of the target's session."""

    def sessions(self, wanted: "Wanted", limit: int, offset: int) -> Page[Session]:
        """Return a page of the sessions, last active first."""


class Filters(Struct, frozen=True):
    session: str | None = None
    role: str | None = None
    kinds: tuple[str, ...] = ()
    tool: str | None = None
    start: str | None = None
    stop: str | None = None
    min_relevance: float = 0.0
    branch: str | None = None
    file: str | None = None

    @property
    def picks_sessions(self) -> bool:
        return any(each is not None for each in (self.session, self.tool, self.branch, self.file))


def make_filters(
    session: str | None = None,
    role: str | None = None,
    kind: Names = None,
    tool: str | None = None,
    since: When | None = None,
    until: When | None = None,
    min_relevance: float = 0.0,
    branch: str | None = None,
    file: str | None = None,
) -> Filters:
    """Check what a user asked for, and parse its dates."""
    check_choice("role", role, ROLES)
    for each in (kinds := each_name(kind)):
        check_choice("kind", each, KINDS)
    if tool is not None and not reader_named(tool):
        check_choice("tool", tool, [reader.tool for reader in all_readers()])
    if not 0 <= min_relevance <= 1:
        raise InvalidInput(f"min_relevance must be between 0 and 1, not {min_relevance}.")
    branch, file = (name.encode(errors="replace").decode() if name else None for name in (branch, file))
    return Filters(session, role, kinds, tool, *parse_range(since, until), min_relevance, branch, file)


def each_name(names: Names) -> tuple[str, ...]:
    """Return the names, each once. One string is one name, not its letters."""
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names or ()))


def check_choice(name: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise InvalidInput(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
