"""What the library remembers of the graph: today's tokens, the last error, and which groups it made."""

from pathlib import Path

import msgspec
from msgspec import Struct

from tellback.agents.agent import LocalAgent
from tellback.core.errors import InvalidInput
from tellback.core.files import read_json_object, write_atomically
from tellback.core.records import digest
from tellback.core.times import now

_FILE = "graphiti.json"


class Ledger(Struct):
    day: str = ""
    tokens: int = 0
    last_error: str | None = None
    groups: dict[str, set[str]] = {}
    """The sessions sent to each group. Their tombstones tell a forgotten agent from one that was moved."""


def group_of(agent: LocalAgent) -> str:
    """Graphiti takes only letters, digits, `_` and `-`, and an agent's name can change."""
    return f"tellback_{digest(agent.uuid or agent.id)}"


def load_ledger(home: Path) -> Ledger:
    try:
        ledger = msgspec.convert(read_json_object(home / _FILE), Ledger)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{home / _FILE} has a wrong value ({error}); mend or remove it.") from None
    if ledger.day != (today := now()[:10]):
        ledger.day, ledger.tokens = today, 0
    return ledger


def save_ledger(home: Path, ledger: Ledger) -> None:
    write_atomically(home / _FILE, msgspec.json.encode(ledger))
