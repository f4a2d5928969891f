"""What the readers of VS Code and its forks share: their URIs, workspaces and way of writing an edit."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from tellback.core import patches
from tellback.readers.base import BadRecord
from tellback.readers.decoding import decode, text_at
from tellback.readers.entries import Call
from tellback.readers.streams import read_document

_URI = re.compile(r"([a-z][\w+.-]+)://([^/]*)(.*)", re.DOTALL)
_DRIVE = re.compile(r"/?([A-Za-z]):[/\\]")
_UNCHANGED = re.compile(r"^.{0,200}\.\.\. ?existing code ?\.\.\..*$", re.MULTILINE)


def path_of(uri: object) -> str:
    """Return the path in a URI, given as text or as an object, the way its own system spells it."""
    scheme, host, path = (text_at(uri, name) for name in ("scheme", "authority", "path"))
    if parts := _URI.fullmatch(text_at(uri)):
        scheme, host, path = parts[1], parts[2], unquote(parts[3])
    path = path or text_at(uri, "fsPath") or text_at(uri)
    path = path.rstrip("/") or path
    if drive := _DRIVE.match(path):
        return f"{drive[1].upper()}:\\{path[drive.end() :]}".replace("/", "\\")
    return f"//{host}{path}".replace("/", "\\") if scheme == "file" and host else path


def document_beside(path: Path) -> object:
    """Return the JSON in a file that adds to a chat, or None if it is missing or damaged."""
    with suppress(BadRecord, OSError):
        if path.is_file():
            return decode(object, read_document(path))
    return None


def workspace_folder(storage: Path) -> str:
    """Return the project that a folder in `workspaceStorage` belongs to, if it is a single folder."""
    return path_of(text_at(document_beside(storage / "workspace.json"), "folder"))


def as_patch(*file_patches: str) -> Call:
    return "apply_patch", {"patch": "\n".join(file_patches)}


def sketched_edit(path: str, code: str) -> Call:
    """Return an edit given as new code, with `...existing code...` for the stretches that stay."""
    return as_patch(patches.update_file(path, [("", piece.strip("\n")) for piece in _UNCHANGED.split(code)]))
