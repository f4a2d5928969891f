"""Words what happened in one repository as episodes, each summed up by its first line, and records them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from tellback.agents.agent import LocalAgent
from tellback.agents.identity import Project, project_on_disk
from tellback.agents.projects import project_name
from tellback.agents.registry import Registry
from tellback.core.errors import TellbackError
from tellback.core.git import Repository
from tellback.core.records import digest
from tellback.core.results import Explained, Message
from tellback.core.run import Run
from tellback.core.times import now, parse_timestamp
from tellback.features.memory import recent_dialogue
from tellback.features.watch.reflog import Checkout, Operation
from tellback.features.watch.worktree import Save
from tellback.features.why.explain import explain
from tellback.ingest.indexer import index_sources
from tellback.ingest.recording import Recorder, clean, recording
from tellback.store import episodes

MOST_SAVES_AT_ONCE = 50
_MOST_DELETIONS_EXPLAINED = 3
_CATCH_UP_SECONDS = 10.0
# The others only move to commits that were made for another reason.
_MAKE_A_COMMIT = ("commit", "amend", "merge", "rebase", "pull", "cherry-pick", "revert", "am")
MOST_FILES_LISTED = 50
_MOST_COMMITS_LISTED = 10
_MOST_MESSAGE_CHARACTERS = 2000
_DIFF = ("diff-tree", "-r", "-z", "--name-status", "--no-renames", "--no-commit-id", "--root")
_VERBS = {"A": "added", "D": "deleted"}


class EpisodeRecorder:
    def __init__(self, registry: Registry, project: str) -> None:
        self._registry = registry
        self._project = project

    def add_operations(self, operations: Sequence[tuple[Checkout, Operation]]) -> None:
        self._catch_up()
        for checkout, operation in operations:
            root = checkout.root if (checkout.root / ".git").exists() else Path(self._project)
            worktree = None if checkout.name == "HEAD" else checkout.root.name
            metadata = metadata_text(Repository(root), operation, worktree)
            targets = [operation.new] if operation.kind in _MAKE_A_COMMIT else []
            # A reflog has whole seconds, and what was said within that second counts.
            at = parse_timestamp(operation.seconds + 0.999) or now()
            made_at = operation.seconds if operation.kind in ("commit", "amend") else None
            context = self._context(headline(operation), root, targets, at, made_at=made_at)
            # After a kill between the two, the operation is found again and the second is added.
            with self._session("Git history") as (recorder, session_id):
                for tier, text in (("metadata", metadata), ("context", context)):
                    self._add_tier(recorder, session_id, tier, operation.batch_id, text, at)

    def add_deletions(self, root: Path, paths: Sequence[str]) -> None:
        self._catch_up()
        at = now()
        targets = [f"./{path}" for path in paths[:_MOST_DELETIONS_EXPLAINED]]
        text = self._context(files_text("Deleted", paths), root, targets, at, uncommitted=True)
        with self._session("Git history") as (recorder, session_id):
            self._add_tier(recorder, session_id, "context", digest(str(root), at, *paths), text, at)

    def add_saves(self, root: Path, saves: Sequence[Save]) -> None:
        characters = self._registry.home.settings().watch.file_characters
        if len(saves) > MOST_SAVES_AT_ONCE:  # a formatter or a generator
            summary = files_text("Saved", [save.path for save in saves])
            saves = [Save(f"{len(saves):,} files", summary, saves[0].status, is_surely_new=True)]
        bodies = [cut(save.text, characters) for save in saves]
        with self._session("File saves") as (recorder, session_id):
            rows = [
                recorder.add_episode(
                    key=f"save:{digest(str(root), save.path, str(save.status), body)}",
                    session_id=session_id,
                    name=save.path,
                    source="filesystem_watch",
                    body=body,
                    role="tool",
                )
                for save, body in zip(saves, bodies, strict=True)
                if save.is_surely_new
                or episodes.last_text(recorder.database, session_id, clean(save.path))
                != clean(f"{save.path}\n{body}")
            ]
            episodes.embed_last(recorder.database, [row for row in rows if row])

    def _add_tier(
        self, recorder: Recorder, session_id: str, tier: str, batch_id: str, text: str, at: str
    ) -> None:
        name = f"git-{tier}-{batch_id}"
        recorder.add_episode(
            key=f"{digest(self._project)}:{name}",
            session_id=session_id,
            name=name,
            source=f"git_{tier}",
            body=text,
            timestamp=at,
            # A context repeats dialogue, so search must hold it below the original as it does a save.
            role="tool" if tier == "context" else "system",
        )

    def _context(
        self,
        summary: str,
        root: Path,
        targets: list[str],
        at: str,
        *,
        uncommitted: bool = False,
        made_at: int | None = None,
    ) -> str:
        settings = self._registry.home.settings().watch
        linked: dict[str, Explained] = {}
        for target in targets:
            with suppress(TellbackError):  # git knows nothing of it, or no longer does
                for change in explain(self._registry, root, [target], 1, made_at=made_at).commits:
                    if change.links and not (uncommitted and change.sha):
                        linked.setdefault(change.links[0].session_id, change)
        count = settings.context_messages
        dialogue = recent_dialogue(self._registry, self._agent(), count, at=at) if count else []
        return context_text(summary, list(linked.values()), dialogue, settings.context_characters)

    def _catch_up(self) -> None:
        """Read the newest lines of the logs, or wait a while for whoever is reading them."""
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            run = Run(seconds=left)
            index_sources(self._registry, self._registry.home.settings().followed(), run)
            if run.is_complete:
                return
            time.sleep(0.2)

    @cached_property
    def _identity(self) -> Project:
        return project_on_disk(self._project)

    def _agent(self) -> LocalAgent:
        return self._registry.agent_for_project(self._identity, self._project)

    @contextmanager
    def _session(self, title: str) -> Iterator[tuple[Recorder, str]]:
        agent, prefix = self._agent(), f"{title.lower().replace(' ', '-')}-"
        with recording(agent) as recorder:
            session_id = recorder.lasting_session_id(prefix, self._project)
            recorder.describe(
                session_id, title=f"{title} of {project_name(self._project)}", cwd=self._project
            )
            yield recorder, session_id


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
    """Shorten a text. It is masked first, as half a secret is no longer recognised."""
    text = clean(text)
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def _changed(repository: Repository, *revisions: str) -> list[str] | None:
    if (output := repository.attempt(*_DIFF, *revisions, "--")) is None:
        return None
    words = output.split("\0")
    pairs = zip(words[::2], words[1::2], strict=False)
    return [f"{_VERBS.get(status, 'modified')} {path}" for status, path in pairs]
