"""The programs that the MCP server is registered with, and where each keeps its user's servers."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tellback.integrations.setup.change import SetupFailed
from tellback.integrations.setup.formats import JSON, TOML, Format
from tellback.readers import codex, gemini

SERVER = "tellback"

Entry = dict[str, Any]


@dataclass(frozen=True)
class Client:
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
        """None if the settings have no section for them."""
        servers: dict[str, Entry] | None = self._load(text).get(self.section)
        return servers

    def entry(self, text: str | None) -> Entry | None:
        return (self.servers(text) or {}).get(SERVER)

    def with_entry(self, text: str | None, entry: Entry | None) -> str:
        """The settings with Tellback's entry set, or removed for None."""
        expected = self._load(text)
        servers = {name: other for name, other in expected.pop(self.section, {}).items() if name != SERVER}
        try:
            changed = self.format.put(self._or_empty(text), (self.section, SERVER), entry)
            found = self.format.load(changed)
        except ValueError:
            raise self._refusal("has a layout that Tellback cannot edit") from None
        # The file is another program's, so the edit is checked before it is written.
        if found.pop(self.section, {}) != servers | ({SERVER: entry} if entry else {}) or found != expected:
            raise self._refusal("has a layout that Tellback cannot edit")
        return changed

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
    codex_home, gemini_home = codex.home().absolute(), gemini.home().absolute()
    return [
        Client(
            "claude-code", "Claude Code", "claude", claude, claude_file, JSON, "mcpServers", {"type": "stdio"}
        ),
        Client("codex", "Codex", "codex", codex_home, codex_home / "config.toml", TOML, "mcp_servers"),
        Client(
            "gemini", "Gemini CLI", "gemini", gemini_home, gemini_home / "settings.json", JSON, "mcpServers"
        ),
    ]
