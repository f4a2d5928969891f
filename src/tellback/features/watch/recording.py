"""Writes what happened in one repository into its project's agent."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tellback.agents.agent import LocalAgent
from tellback.agents.projects import project_name
from tellback.agents.registry import Registry
from tellback.core.errors import TellbackError
from tellback.core.git import Repository
from tellback.core.records import digest
from tellback.core.results import Explained
from tellback.core.run import Run
from tellback.core.times import now, parse_timestamp
from tellback.features.tracking import recent_dialogue
from tellback.features.watch import wording
from tellback.features.watch.checkouts import Checkout
from tellback.features.watch.reflog import Operation
from tellback.features.watch.worktree import Save
from tellback.features.why.explain import explain
from tellback.ingest.episodes import add_episode, lasting_session_id
from tellback.ingest.indexer import index_sources
from tellback.ingest.recording import Recorder, clean, recording
from tellback.store import saves as stored_saves

MOST_SAVES_AT_ONCE = 50
_MOST_DELETIONS_EXPLAINED = 3
_CATCH_UP_SECONDS = 10.0
# The others only move to commits that were made for another reason.
_MAKE_A_COMMIT = ("commit", "amend", "merge", "rebase", "pull", "cherry-pick", "revert", "am")


class Journal:
    def __init__(self, registry: Registry, project: str) -> None:
        self._registry = registry
        self._project = project

    def add_operations(self, operations: Sequence[tuple[Checkout, Operation]]) -> None:
        self._catch_up()
        for checkout, operation in operations:
            root = checkout.root if (checkout.root / ".git").exists() else Path(self._project)
            worktree = None if checkout.name == "HEAD" else checkout.root.name
            metadata = wording.metadata_text(Repository(root), operation, worktree)
            targets = [operation.new] if operation.kind in _MAKE_A_COMMIT else []
            # A reflog has whole seconds, and what was said within that second counts.
            at = parse_timestamp(operation.seconds + 0.999) or now()
            context = self._context(wording.headline(operation), root, targets, at)
            # In one transaction, so that there is never one without the other.
            with self._session("Git history") as (recorder, session_id):
                for tier, text in (("metadata", metadata), ("context", context)):
                    self._add_tier(recorder, session_id, tier, operation.batch_id, text, at)

    def add_deletions(self, root: Path, paths: Sequence[str]) -> None:
        self._catch_up()
        at = now()
        targets = [f"./{path}" for path in paths[:_MOST_DELETIONS_EXPLAINED]]
        text = self._context(wording.files_text("Deleted", paths), root, targets, at, uncommitted=True)
        with self._session("Git history") as (recorder, session_id):
            self._add_tier(recorder, session_id, "context", digest(str(root), at, *paths), text, at)

    def add_saves(self, root: Path, saves: Sequence[Save]) -> None:
        characters = self._registry.home.settings().watch.file_characters
        if len(saves) > MOST_SAVES_AT_ONCE:  # a formatter or a generator
            summary = wording.files_text("Saved", [save.path for save in saves])
            saves = [Save(f"{len(saves):,} files", summary, saves[0].status, is_surely_new=True)]
        bodies = [wording.cut(save.text, characters) for save in saves]
        with self._session("File saves") as (recorder, session_id):
            rows = [
                add_episode(
                    recorder,
                    key=f"save:{digest(str(root), save.path, str(save.status), body)}",
                    session_id=session_id,
                    name=save.path,
                    source="filesystem_watch",
                    body=body,
                    role="tool",
                )
                for save, body in zip(saves, bodies, strict=True)
                if save.is_surely_new
                or stored_saves.last_text(recorder.database, session_id, clean(save.path))
                != clean(f"{save.path}\n{body}")
            ]
            recorder.writer.flush()
            stored_saves.embed_last(recorder.database, [row for row in rows if row])

    def _add_tier(
        self, recorder: Recorder, session_id: str, tier: str, batch_id: str, text: str, at: str
    ) -> None:
        name = f"git-{tier}-{batch_id}"
        add_episode(
            recorder,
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
        self, summary: str, root: Path, targets: list[str], at: str, *, uncommitted: bool = False
    ) -> str:
        settings = self._registry.home.settings().watch
        linked: dict[str, Explained] = {}
        for target in targets:
            with suppress(TellbackError):  # git knows nothing of it, or no longer does
                for change in explain(self._registry, root, [target], 1).commits:
                    if change.links and not (uncommitted and change.sha):
                        linked.setdefault(change.links[0].session_id, change)
        count = settings.context_messages
        dialogue = recent_dialogue(self._registry, self._agent(), count, at=at) if count else []
        return wording.context_text(summary, list(linked.values()), dialogue, settings.context_characters)

    def _catch_up(self) -> None:
        """Read the newest lines of the logs, or wait a while for whoever is reading them."""
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            run = Run(seconds=left)
            index_sources(self._registry, self._registry.home.settings().followed(), run)
            if run.is_complete:
                return
            time.sleep(0.2)

    def _agent(self) -> LocalAgent:
        return self._registry.agent_for_project(self._project)

    @contextmanager
    def _session(self, title: str) -> Iterator[tuple[Recorder, str]]:
        agent, prefix = self._agent(), f"{title.lower().replace(' ', '-')}-"
        session_id = lasting_session_id(agent, prefix, self._project)
        with recording(agent) as recorder:
            recorder.describe(
                session_id, title=f"{title} of {project_name(self._project)}", cwd=self._project
            )
            yield recorder, session_id
