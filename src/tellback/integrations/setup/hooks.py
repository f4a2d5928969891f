"""Adds Tellback's hooks to a tool's settings, after the user's own, and takes them out again.

As with the MCP server, each change reads the file anew when it is applied.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from tellback.integrations.setup.change import (
    PYTHON_ARGUMENTS,
    Change,
    SetupFailed,
    check_writable,
    read_text,
    write_text,
)
from tellback.integrations.setup.formats import JSON
from tellback.integrations.setup.hook_events import EVENTS, Group, hook_command, hook_groups
from tellback.integrations.setup.receipts import Splice, digest, drop_receipt, load_receipt, save_receipt
from tellback.integrations.setup.registration import Client

_OWN_COMMAND = f" {' '.join(PYTHON_ARGUMENTS)} hook "
_ANY_COMMAND = re.compile(r"""\btellback(?:\.exe)?["']? hook """)


class Receipt(msgspec.Struct, kw_only=True):
    digest: str
    """Of the file as `setup` left it."""
    splices: list[Splice]
    had_file: bool
    events: list[str] | None
    """Those that the file had before. None if it had no `hooks`."""


@dataclass(frozen=True)
class Hooks:
    """The hooks in one tool's settings."""

    client: Client
    home: Path

    @property
    def path(self) -> Path:
        return self.client.folder / EVENTS[self.client.name].file

    def add(self) -> Change | None:
        text = read_text(self.path)
        if self._own(text) == self._wanted():
            return None
        if self._runs_another_way(text):
            raise SetupFailed(f"{self.path} runs them already, through the plugin or an entry of your own.")
        summary, title = f"Add the hooks to {self.client.title}", self.client.title
        change = self._change(summary, text, self._with_hooks(text)[0], self._add)
        next_step = EVENTS[self.client.name].next_step or f"They take effect when {title} next starts."
        return replace(change, next_step=next_step)

    def remove(self) -> Change | None:
        text = read_text(self.path)
        # A file that has none of them need not even be valid.
        if text is None or _OWN_COMMAND not in text or not self._own(text):
            return None
        summary = f"Remove the hooks from {self.client.title}"
        return self._change(summary, text, self._without_hooks(text), self._remove)

    def lifted_for(self, change: Change) -> Change:
        """Return a change that is made beneath the hooks if it is to their file.

        Undoing is exact only in the reverse order of doing, and the hooks are undone first.
        """

        def apply() -> None:
            self._remove()
            try:
                change.apply()
            finally:
                self._add()

        return replace(change, apply=apply) if change.path == self.path and self.remove() else change

    @property
    def _subject(self) -> str:
        return f"hooks in {self.path}"

    def _add(self) -> None:
        text, receipt = self._with_hooks(read_text(self.path))
        save_receipt(self.home, self._subject, receipt)
        write_text(self.path, text)

    def _remove(self) -> None:
        write_text(self.path, self._without_hooks(read_text(self.path)))
        drop_receipt(self.home, self._subject)

    def _wanted(self) -> dict[str, list[Group]]:
        return hook_groups(self.client.name, hook_command(self.client.name, self.home))

    def _with_hooks(self, present: str | None) -> tuple[str, Receipt]:
        before = self._without_hooks(present)
        text = before if before and before.strip() else JSON.empty
        splices = [Splice.between(before or "", text)]
        settings = self._load(text)
        events = list(settings["hooks"]) if "hooks" in settings else None
        for event, (group,) in self._wanted().items():
            groups = settings.setdefault("hooks", {}).setdefault(event, [])
            if event in (events or ()):
                changed = JSON.put(text, ("hooks", event, str(len(groups))), group)
            else:
                changed = JSON.put(text, ("hooks", event), [group])
            groups.append(group)
            splices.append(Splice.between(text, changed))
            text = changed
        # The file is another program's, so the edit is checked before it is written.
        with suppress(ValueError):
            if JSON.load(text) == settings:
                had_file = before is not None
                return text, Receipt(digest=digest(text), splices=splices, had_file=had_file, events=events)
        raise SetupFailed(f"{self.path} has a layout that Tellback cannot edit; reformat it, and try again.")

    def _without_hooks(self, text: str | None) -> str | None:
        """Return the exact former text if the file is unchanged since, or else take out only the hooks."""
        if text is None or not self._own(text):
            return text
        receipt = load_receipt(self.home, self._subject, Receipt)
        if receipt and receipt.digest == digest(text):
            for splice in reversed(receipt.splices):
                text = splice.undo(text)
            return text if receipt.had_file else None
        had_events = receipt.events if receipt else None
        while found := next((each for each in self._each(text) if _is_own(each[-1])), None):
            event, position, group, hook = found
            keys = ["hooks", event, str(position)]
            if len(group["hooks"]) > 1:
                keys += ["hooks", str(group["hooks"].index(hook))]
            text = JSON.put(text, keys, None)
            if not self._load(text)["hooks"][event] and event not in (had_events or ()):
                text = JSON.put(text, ("hooks", event), None)
        is_left_empty = had_events is None and not self._load(text)["hooks"]
        return JSON.put(text, ("hooks",), None) if is_left_empty else text

    def _runs_another_way(self, text: str | None) -> bool:
        plugins = self._load(text).get("enabledPlugins")
        if isinstance(plugins, dict) and any(
            on for name, on in plugins.items() if name.startswith("tellback@")
        ):
            return True
        theirs = (hook for *_, hook in self._each(text) if not _is_own(hook))
        return any(_ANY_COMMAND.search(str(hook.get("command"))) for hook in theirs)

    def _own(self, text: str | None) -> dict[str, list[Group]]:
        """Return Tellback's part of `hooks`. The user's own commands may hold keys, and are never shown."""
        own: dict[str, list[Group]] = {}
        for event, _, group, hook in self._each(text):
            if _is_own(hook):
                own.setdefault(event, []).append(group | {"hooks": [hook]})
        return own

    def _each(self, text: str | None) -> Iterator[tuple[str, int, Group, dict[str, Any]]]:
        """Yield each hook after its event, its group's position and its group."""
        for event, groups in self._load(text).get("hooks", {}).items():
            # Gemini CLI once kept switches here too.
            for position, group in enumerate(groups if isinstance(groups, list) else ()):
                if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                    yield from ((event, position, group, h) for h in group["hooks"] if isinstance(h, dict))

    def _load(self, text: str | None) -> dict[str, Any]:
        try:
            settings = JSON.load(text if text and text.strip() else JSON.empty)
        except (ValueError, RecursionError) as error:
            raise SetupFailed(
                f"{self.path} is not valid JSON ({error}); correct it, and try again."
            ) from None
        hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
        events = EVENTS[self.client.name].matchers
        if not isinstance(hooks, dict) or not all(isinstance(hooks.get(each, []), list) for each in events):
            raise SetupFailed(
                f"{self.path} does not hold its hooks in the usual form; correct it, and try again."
            )
        return dict(settings)

    def _change(
        self, summary: str, before: str | None, after: str | None, apply: Callable[[], None]
    ) -> Change:
        def shown(text: str | None) -> str:
            groups = ((event, group) for event, each in self._own(text).items() for group in each)
            return "\n".join(f"{event}: {json.dumps(group, ensure_ascii=False)}" for event, group in groups)

        check_writable(self.path)
        return Change(summary=summary, path=self.path, before=shown(before), after=shown(after), apply=apply)


def _is_own(hook: dict[str, Any]) -> bool:
    return _OWN_COMMAND in str(hook.get("command"))
