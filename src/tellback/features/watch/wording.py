"""The text of the episodes that watching records. The first line of each sums it up."""

from collections.abc import Sequence

from tellback.core.git import Repository
from tellback.core.results import Explained, Message
from tellback.features.watch.reflog import Operation
from tellback.ingest.recording import clean

MOST_FILES_LISTED = 50
_MOST_COMMITS_LISTED = 10
_MOST_MESSAGE_CHARACTERS = 2000
_DIFF = ("diff-tree", "-r", "-z", "--name-status", "--no-renames", "--no-commit-id", "--root")
_VERBS = {"A": "added", "D": "deleted"}


def headline(operation: Operation) -> str:
    message = operation.message
    if operation.kind in ("commit", "amend", "checkout", "reset"):
        message = message.partition(": ")[2]
    if operation.kind == "rebase" or message.startswith(operation.kind):
        return cut(f"git {message}", 300)
    return cut(f"git {operation.kind}: {message}", 300)


def metadata_text(repository: Repository, operation: Operation, worktree: str | None) -> str:
    is_stash = operation.kind.startswith("stash")
    old, new = operation.old, operation.new
    if is_stash:
        old = (repository.attempt("rev-parse", f"{new}^") or "").strip() or None
    files = _changed(repository, *filter(None, (old, new)))
    if is_stash and files is not None:
        files += _changed(repository, f"{new}^3") or []
    lines = [headline(operation)]
    if is_stash:
        lines.append(f"Stash {new}, made on {old or 'a commit that is gone'}")
    else:
        lines.append(f"HEAD moved from {old or 'nothing'} to {new}")
    if worktree:
        lines.append(f"Worktree: {worktree}")
    if operation.kind in ("commit", "amend"):
        body = (repository.attempt("log", "-1", "--format=%b", new, "--") or "").strip()
        lines += [cut(body, _MOST_MESSAGE_CHARACTERS)] if body else []
    elif operation.kind in ("merge", "rebase", "pull") and old:
        log = repository.attempt("log", f"-{_MOST_COMMITS_LISTED}", "--format=%h %s", f"{old}..{new}", "--")
        lines += ["Latest commits gained:", cut(log.strip(), _MOST_MESSAGE_CHARACTERS)] if log else []
    if files is None:
        return "\n".join([*lines, "The files are unknown: git no longer has these commits."])
    return "\n".join([*lines, f"Files changed: {len(files):,}", *listed(files)])


def context_text(
    summary: str, explained: Sequence[Explained], dialogue: Sequence[Message], characters: int
) -> str:
    lines = [summary]
    for change in explained:
        link = change.links[0]
        lines += ["", f"Reason, from session {link.session_id} ({link.confidence}: {link.evidence}):"]
        lines += [f"{quote.part}: {quote.snippet}" for quote in change.reason]
    if dialogue:
        lines += ["", f"Conversation at the time, in session {dialogue[-1].session_id}:"]
        lines += [f"{message.role}: {cut(message.content, characters)}" for message in dialogue]
    if not explained and not dialogue:
        lines.append("No conversation is known for it.")
    return "\n".join(lines)


def files_text(verb: str, paths: Sequence[str]) -> str:
    if len(paths) == 1:
        return f"{verb} {paths[0]}"
    return "\n".join([f"{verb} {len(paths):,} files", *listed(paths)])


def listed(files: Sequence[str]) -> list[str]:
    rest = len(files) - MOST_FILES_LISTED
    return [*files[:MOST_FILES_LISTED], *([f"and {rest:,} more"] if rest > 0 else [])]


def cut(text: str, characters: int) -> str:
    """Masked first, as half a secret is no longer recognised."""
    text = clean(text)
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def _changed(repository: Repository, *revisions: str) -> list[str] | None:
    if (output := repository.attempt(*_DIFF, *revisions, "--")) is None:
        return None
    words = output.split("\0")
    pairs = zip(words[::2], words[1::2], strict=False)
    return [f"{_VERBS.get(status, 'modified')} {path}" for status, path in pairs]
