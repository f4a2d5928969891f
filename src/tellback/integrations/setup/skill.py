"""Installs the skill that tells an agent when to search, and takes it out again."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from tellback.integrations.setup.change import Change, SetupFailed, check_writable, read_text, write_text
from tellback.integrations.setup.receipts import digest, drop_receipt, load_receipt, save_receipt
from tellback.integrations.setup.registration import Client

# The Claude Code plugin's manifest points at the same file.
_FILE = "skills/tellback/SKILL.md"


def add_skill(client: Client, home: Path) -> Change | None:
    path, text = client.folder / _FILE, _text()

    def apply() -> None:
        save_receipt(home, str(path), digest(text))
        write_text(path, text)

    before = read_text(path)
    if before == text:
        return None
    if before is not None and not _is_unedited(path, before, home):
        raise SetupFailed(f"{path} is your own, and is left as it is; delete it to get Tellback's.")
    check_writable(path)
    summary = f"Add the skill to {client.title}"
    return Change(summary=summary, path=path, before=before or "", after=text, apply=apply)


def remove_skill(client: Client, home: Path) -> Change | None:
    path = client.folder / _FILE

    def apply() -> None:
        path.unlink(missing_ok=True)
        drop_receipt(home, str(path))
        with suppress(OSError):  # a folder that holds anything else stays
            path.parent.rmdir()
            path.parent.parent.rmdir()

    before = read_text(path)
    if before is None or not _is_unedited(path, before, home):
        return None
    summary = f"Remove the skill from {client.title}"
    return Change(summary=summary, path=path, before=before, after="", apply=apply)


def _text() -> str:
    return files(__package__).joinpath(_FILE).read_text(encoding="utf-8")


def _is_unedited(path: Path, text: str, home: Path) -> bool:
    return text == _text() or digest(text) == load_receipt(home, str(path), str)
