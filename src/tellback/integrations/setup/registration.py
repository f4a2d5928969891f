"""Adds the MCP server to a client's settings, and takes it out again.

A running client may rewrite its file while the user decides, so each change reads it anew when applied.
"""

from collections.abc import Callable
from pathlib import Path

from tellback.integrations.setup.change import Change
from tellback.integrations.setup.clients import SERVER, Client, Entry
from tellback.integrations.setup.foreign_files import check_writable, read_text, write_text
from tellback.integrations.setup.launch import PYTHON_ARGUMENTS, launch
from tellback.integrations.setup.receipts import load_receipt, make_receipt, save_receipt

# A client would prefer these to the command.
_REMOTE_KEYS = ("type", "url", "httpUrl", "headers", "http_headers", "bearer_token_env_var")


def register(client: Client, home: Path) -> Change | None:
    def registered(text: str | None) -> str:
        return client.with_entry(text, _wanted(client, client.entry(text), home))

    def apply() -> None:
        text = read_text(client.path)
        changed, original = registered(text), _unregistered(client, text, home)
        receipt = make_receipt(
            original, changed, client.entry(original), client.servers(original) is not None
        )
        save_receipt(home, client.path, receipt)
        write_text(client.path, changed)

    text = read_text(client.path)
    if client.entry(text) == _wanted(client, client.entry(text), home):
        return None
    return _change(client, f"Register the MCP server with {client.title}", text, registered(text), apply)


def unregister(client: Client, home: Path) -> Change | None:
    def apply() -> None:
        write_text(client.path, _unregistered(client, read_text(client.path), home))
        save_receipt(home, client.path, None)

    text = read_text(client.path)
    # A file that never names Tellback need not even be valid.
    if text is None or SERVER not in text or (restored := _unregistered(client, text, home)) == text:
        return None
    return _change(client, f"Remove the MCP server from {client.title}", text, restored, apply)


def _wanted(client: Client, present: Entry | None, home: Path) -> Entry:
    """What the user has added to the entry, such as a timeout, is kept."""
    how = launch(home, "mcp")
    entry = {key: value for key, value in (present or {}).items() if key not in _REMOTE_KEYS}
    theirs = {name: value for name, value in entry.get("env", {}).items() if name != "TELLBACK_HOME"}
    entry |= client.fixed | {"command": how.command[0], "args": how.command[1:]}
    if theirs or how.environment or "env" in entry:
        entry["env"] = theirs | how.environment
    return entry


def _unregistered(client: Client, text: str | None, home: Path) -> str | None:
    """The exact former text if nobody has changed the file since; otherwise only the entry is put back."""
    entry = client.entry(text)
    if text is None or entry is None or entry.get("args") != [*PYTHON_ARGUMENTS, "mcp"]:
        return text  # the entry, if any, is the user's own
    receipt = load_receipt(home, client.path)
    if receipt is None:
        return client.with_entry(text, None)
    if receipt.is_of(text):
        return receipt.original(text)
    restored = client.with_entry(text, receipt.entry)
    return restored if receipt.had_section else client.without_empty_section(restored)


def _change(
    client: Client, summary: str, before: str | None, after: str | None, apply: Callable[[], None]
) -> Change:
    def shown(text: str | None) -> str:
        entry = client.entry(text)
        return "" if entry is None else client.format.dump({client.section: {SERVER: entry}})

    check_writable(client.path)
    return Change(
        summary=summary,
        path=client.path,
        before=shown(before),
        after=shown(after),
        apply=apply,
        next_step=f"It takes effect when {client.title} next starts.",
    )
