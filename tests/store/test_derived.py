"""A table that is declared as derived needs nothing more, and none goes undeclared."""

import re

import pytest
from support.claude_logs import ClaudeLog
from support.keeping import all_bytes, record_chat, unpack
from support.stored import query

from tellback import Library
from tellback.store.database import declared_tables
from tellback.store.derived import DERIVED, DerivedTable

NAMES = DerivedTable(
    "names",
    ("name TEXT NOT NULL",),
    lambda message, _: [(word,) for word in re.findall(r"Z\w+", message.text)],
)


@pytest.fixture
def indexed(library, log, logs):
    """Indexed before the table was declared."""
    log.prompt("call Zorblax")
    ClaudeLog(log.path.with_name("other.jsonl")).prompt("call Zed")
    library.index(logs, embed=False)
    library.close()
    DERIVED.append(NAMES)
    yield library
    DERIVED.remove(NAMES)


def names(library):
    return sorted(name for (name,) in query(library, "SELECT name FROM names"))


def test_every_table_is_declared_and_names_its_source(library, log, logs):
    log.prompt("hello")
    library.index(logs, embed=False)
    tables = query(library, "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual')")
    assert {name for (name,) in tables if not name.startswith("sqlite_")} == set(declared_tables())
    for name, table in declared_tables().items():
        if table.source:
            query(library, f"SELECT {table.source} FROM {name}")
    # A rebuild, and so `forget`, leaves these alone. Add to them only what can hold no text of a message.
    assert {name for name, table in declared_tables().items() if not table.source} == {
        *("meta", "prices", "logs", "outbox", "tombstones"),
        *("dialogue_instances", "dialogue_terms", "tool_terms"),
    }


def test_it_is_filled_from_old_messages_and_new_ones(indexed, log):
    assert names(indexed) == ["Zed", "Zorblax"]
    log.prompt("and Zoe")
    record_chat(indexed, "and Zia")
    for rebuild in (False, True):
        indexed.index(rebuild=rebuild, embed=False)
        assert names(indexed) == ["Zed", "Zia", "Zoe", "Zorblax"]


@pytest.mark.parametrize("what", ["text", "session"])
def test_forget_covers_it(indexed, log, what):
    indexed.forget(**{what: {"text": "zorblax", "session": log.session_id}[what]})
    assert names(indexed) == ["Zed"]
    assert b"zorblax" not in all_bytes(indexed.home)


def test_export_and_import_cover_it(indexed, tmp_path):
    file = indexed.export("shop", tmp_path / "shop.tar.gz", redact=["zorblax"]).file
    assert b"zorblax" not in all_bytes(unpack(file, tmp_path / "unpacked"))
    with Library(tmp_path / "other") as other:
        other.import_agent(file)
        assert names(other) == ["Zed"]
