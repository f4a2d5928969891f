"""Lists the files and folders of a worktree, without what git ignores or what may hold secrets."""

import fnmatch
import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from tellback.core.git import Repository

FOLDERS = frozenset({".git", "node_modules", ".venv", "__pycache__", ".ssh", ".aws", ".gnupg", ".kube"})
# Coding agents keep settings, logs and worktrees in these.
AGENT_FOLDERS = frozenset({".claude", ".codex", ".gemini", ".cursor", ".copilot", ".opencode"})
_SECRETS = """
    .env .env.* *.env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.gpg
    *.asc *.tfvars *.tfstate *.tfstate.* kubeconfig credentials secrets *.secret *.secrets
    *credentials*.json *secret*.json *secret*.yml *secret*.yaml *secret*.toml *secret*.txt
    service*account*.json
"""
_SCRATCH = "*~ *.swp *.swo *.swx *.tmp *.tmp.* .#* #*# 4913 .ds_store *.orig"
_NAMES = re.compile("|".join(map(fnmatch.translate, f"{_SECRETS} {_SCRATCH}".split())), re.IGNORECASE)


class Status(NamedTuple):
    modified: int
    changed: int
    size: int


class Listing(NamedTuple):
    files: dict[str, Status]
    """By relative path."""
    folders: set[str]
    ignored: set[str]
    """These two hold full paths."""


def list_worktree(repository: Repository, library_home: Path) -> Listing:
    root = repository.root
    output = repository.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = {name.rstrip("/") for name in output.split("\0") if name}
    # Git also names a folder that merely holds nothing but ignored files so far.
    ignored -= {posixpath.dirname(name) for name in ignored}
    listing = Listing({}, set(), {str(root / name) for name in ignored})
    waiting = [("", str(root))]
    while waiting:
        prefix, folder = waiting.pop()
        try:
            with os.scandir(folder) as scan:
                entries = list(scan)
        except OSError:
            continue
        # Another repository, an agent or the library itself.
        if prefix and (Path(folder) == library_home or any(e.name in (".git", "agent.db") for e in entries)):
            continue
        listing.folders.add(folder)
        for entry in entries:
            path = prefix + entry.name
            # Git's output cannot be matched with a name that is not UTF-8, so it might be ignored.
            if path in ignored or entry.is_symlink() or path.encode(errors="replace").decode() != path:
                continue
            if entry.is_dir():
                if not is_skipped_folder(entry.name):
                    waiting.append((f"{path}/", entry.path))
            elif entry.is_file() and not is_skipped_file(entry.name) and (status := _status(entry)):
                listing.files[path] = status
    return listing


def _status(entry: os.DirEntry[str]) -> Status | None:
    try:
        status = entry.stat(follow_symlinks=False)
    except OSError:
        return None
    return Status(status.st_mtime_ns, status.st_ctime_ns, status.st_size)


def is_skipped_file(name: str) -> bool:
    return name == ".git" or bool(_NAMES.match(name))


def is_skipped_folder(name: str) -> bool:
    return name in FOLDERS or name in AGENT_FOLDERS


def text_of(data: bytes) -> str | None:
    """Return a file's text, or None for what is binary, or a private key under any name."""
    if b"\0" in data or re.search(rb"^-----BEGIN [A-Z ]*PRIVATE KEY", data, re.MULTILINE):
        return None
    text = data.decode("utf-8-sig", errors="replace")
    return None if text.count("\ufffd") > len(text) / 10 else text
