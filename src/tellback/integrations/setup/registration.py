"""Adds the MCP server to the settings of a client, such as Codex, and takes it out again.

A running client may rewrite its file while the user decides, so each change reads it anew when applied.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from tellback.integrations.setup.change import (
    PYTHON_ARGUMENTS,
    Change,
    SetupFailed,
    check_writable,
    launch,
    read_text,
    write_text,
)
from tellback.integrations.setup.formats import JSON, TOML, Format
from tellback.integrations.setup.receipts import Splice, digest, drop_receipt, load_receipt, save_receipt
from tellback.readers import locations

SERVER = "tellback"

Entry = dict[str, Any]

# Every client here starts a server in the folder that its user works in, which is what this flag goes by.
_PROJECT_ONLY = "--project-only"
_OWN_ARGUMENTS = ([*PYTHON_ARGUMENTS, "mcp"], [*PYTHON_ARGUMENTS, "mcp", _PROJECT_ONLY])
# A client would prefer these to the command.
_REMOTE_KEYS = ("type", "url", "httpUrl", "headers", "http_headers", "bearer_token_env_var")


@dataclass(frozen=True)
class Client:
    """A program that the MCP server can be registered with, and where it keeps its user's servers."""

    name: str
    title: str
    program: str
    folder: Path
    """The program makes it when it first runs."""
    path: Path
    format: Format
    section: str
    fixed: Entry = field(default_factory=dict)
    """What its entries have besides a command, arguments and an environment."""

    def is_installed(self) -> bool:
        return bool(shutil.which(self.program)) or self.folder.is_dir() or self.path.exists()

    def servers(self, text: str | None) -> dict[str, Entry] | None:
        """Return the servers in the settings, or None if they have no section for them."""
        servers: dict[str, Entry] | None = self._load(text).get(self.section)
        return servers

    def entry(self, text: str | None) -> Entry | None:
        return (self.servers(text) or {}).get(SERVER)

    def with_entry(self, text: str | None, entry: Entry | None) -> str:
        """Return the settings with Tellback's entry set, or removed for None."""
        expected = self._load(text)
        servers = {name: other for name, other in expected.pop(self.section, {}).items() if name != SERVER}
        wanted = servers | ({SERVER: entry} if entry else {})
        with suppress(ValueError):
            changed = self.format.put(self._or_empty(text), (self.section, SERVER), entry)
            # The file is another program's, so the edit is checked before it is written.
            found = self.format.load(changed)
            if found.pop(self.section, {}) == wanted and found == expected:
                return changed
        raise self._refusal("has a layout that Tellback cannot edit")

    def without_empty_section(self, text: str) -> str:
        return self.format.put(text, (self.section,), None) if self.servers(text) == {} else text

    def _or_empty(self, text: str | None) -> str:
        return text if text and text.strip() else self.format.empty

    def _load(self, text: str | None) -> dict[str, Any]:
        try:
            settings = self.format.load(self._or_empty(text))
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"is not valid {self.format.name} ({error})") from None
        part = settings
        for key in (self.section, SERVER, "env", None):
            if not isinstance(part, dict):
                raise self._refusal(f"does not hold its servers under {self.section} in the usual form")
            part = part.get(key, {})
        return dict(settings)

    def _refusal(self, problem: str) -> SetupFailed:
        return SetupFailed(f"{self.path} {problem}, and is left as it is. Mend it, or name the other tools.")


def all_clients() -> list[Client]:
    override = os.environ.get("CLAUDE_CONFIG_DIR")
    claude = Path(override).expanduser().absolute() if override else Path.home() / ".claude"
    claude_file = (claude if override else Path.home()) / ".claude.json"
    codex_home, gemini_home = locations.codex_home().absolute(), locations.gemini_home().absolute()
    return [
        Client(
            "claude-code", "Claude Code", "claude", claude, claude_file, JSON, "mcpServers", {"type": "stdio"}
        ),
        Client("codex", "Codex", "codex", codex_home, codex_home / "config.toml", TOML, "mcp_servers"),
        Client(
            "gemini", "Gemini CLI", "gemini", gemini_home, gemini_home / "settings.json", JSON, "mcpServers"
        ),
    ]


class Receipt(msgspec.Struct, kw_only=True):
    """What it takes to undo a registration."""

    entry: Entry | None
    """The user's own entry of the same name, if there was one."""
    had_section: bool
    digest: str
    """Of the file as `setup` left it."""
    start: int
    end: int
    replaced: str | None
    """What stood between `start` and `end`. None if there was no file."""

    def original(self, text: str) -> str | None:
        return None if self.replaced is None else Splice(self.start, self.end, self.replaced).undo(text)


def _make_receipt(client: Client, before: str | None, after: str) -> Receipt:
    start, end, replaced = Splice.between(before or "", after)
    return Receipt(
        entry=client.entry(before),
        had_section=client.servers(before) is not None,
        digest=digest(after),
        start=start,
        end=end,
        replaced=None if before is None else replaced,
    )


def starts_in_one_folder(client: Client) -> bool:
    """Tell whether the user has had the client start the server in a fixed folder."""
    return os.path.isabs(str((client.entry(read_text(client.path)) or {}).get("cwd", "")))


def register(client: Client, home: Path, *, all_projects: bool) -> Change | None:
    def wanted(text: str | None) -> Entry:
        return _wanted_entry(client, client.entry(text), home, [] if all_projects else [_PROJECT_ONLY])

    def registered(text: str | None) -> str:
        return client.with_entry(text, wanted(text))

    def apply() -> None:
        text = read_text(client.path)
        changed = registered(text)
        receipt = _make_receipt(client, _unregistered(client, text, home), changed)
        save_receipt(home, str(client.path), receipt)
        write_text(client.path, changed)

    text = read_text(client.path)
    if client.entry(text) == wanted(text):
        return None
    return _change(client, f"Register the MCP server with {client.title}", text, registered(text), apply)


def unregister(client: Client, home: Path) -> Change | None:
    def apply() -> None:
        write_text(client.path, _unregistered(client, read_text(client.path), home))
        drop_receipt(home, str(client.path))

    text = read_text(client.path)
    # A file that never names Tellback need not even be valid.
    if text is None or SERVER not in text or (restored := _unregistered(client, text, home)) == text:
        return None
    return _change(client, f"Remove the MCP server from {client.title}", text, restored, apply)


def _wanted_entry(client: Client, present: Entry | None, home: Path, flags: list[str]) -> Entry:
    """Return Tellback's entry as it should be, keeping what the user added, such as a timeout."""
    (program, *arguments), environment = launch(home, "mcp")
    entry = {key: value for key, value in (present or {}).items() if key not in _REMOTE_KEYS}
    theirs = {name: value for name, value in entry.get("env", {}).items() if name != "TELLBACK_HOME"}
    entry |= client.fixed | {"command": program, "args": [*arguments, *flags]}
    if theirs or environment or "env" in entry:
        entry["env"] = theirs | environment
    return entry


def _unregistered(client: Client, text: str | None, home: Path) -> str | None:
    """Return the exact former text if the file is unchanged since, or else put back only the entry."""
    entry = client.entry(text)
    if text is None or entry is None or entry.get("args") not in _OWN_ARGUMENTS:
        return text  # the entry, if any, is the user's own
    receipt = load_receipt(home, str(client.path), Receipt)
    if receipt is None:
        return client.with_entry(text, None)
    if receipt.digest == digest(text):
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
