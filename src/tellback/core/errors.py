"""Errors meant for people: each message says what happened and what to do next."""


class TellbackError(Exception):
    """Something that the user can understand and act on."""


class InvalidInput(TellbackError, ValueError):
    """An argument or a setting has a value that cannot be used."""


class NotFound(TellbackError, LookupError):
    """A path, agent, session or message does not exist.

    `lookup` says which command lists those that do. A front end without commands gives its own advice.
    """

    def __init__(self, problem: str = "", *, lookup: str = "") -> None:
        super().__init__(f"{problem}; {lookup}" if lookup else problem)
        self.problem, self.lookup = problem, lookup


class AgentUnavailable(TellbackError):
    """An agent's database cannot be used. `status` is the word that `agents` lists for it."""

    def __init__(self, message: str, status: str) -> None:
        super().__init__(message)
        self.status = status


class EmbeddingUnavailable(TellbackError):
    """The embedding model cannot be had or does not answer. Keyword search still works."""


class EmbeddingRefused(EmbeddingUnavailable):
    """An endpoint failed a request in a way that one of its texts may have caused."""


class GraphUnavailable(TellbackError):
    """Graphiti is not installed, or its database or model failed. Episodes stay in the outbox."""


class TeamUnavailable(TellbackError):
    """The team's server is not set, cannot be reached, or refused. Local work goes on without it."""


def how_to_add(extra: str) -> str:
    """Return the advice for installing an extra from the clone.

    Installing by name would fetch whatever a registry has under it.
    """
    what = f"'.[{extra}]'"
    return f"in Tellback's clone, run `uv tool install --python 3.13 {what}` or `pip install {what}`"
