"""The public API. It finds the agents and calls the part that does the work.

Parts are imported in the methods that need them, so that each command starts as fast as it can.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from tellback.agents.agent import LocalAgent
from tellback.base_library import BaseLibrary, PathLike
from tellback.core.errors import AgentUnavailable, EmbeddingUnavailable, InvalidInput
from tellback.core.results import (
    Agent,
    Backtest,
    DoctorReport,
    Episode,
    ExportReport,
    ForgetReport,
    GraphNode,
    GraphStatus,
    Handed,
    Handover,
    ImportReport,
    IndexReport,
    MergeReport,
    Message,
    NewMessages,
    Overview,
    Page,
    Progress,
    Recall,
    RecallMoment,
    Recap,
    RestoreReport,
    Rule,
    Stats,
    StatsBy,
    SyncReport,
    Tracked,
    Watched,
    Why,
)
from tellback.core.run import Run
from tellback.core.times import When, parse_range
from tellback.features.forget import finish_forgetting, purge_before_reading
from tellback.search import Filters, Names, check_choice, each_name

if TYPE_CHECKING:
    from tellback.features.background.follower import Follower
    from tellback.search.cache import SearchCache
    from tellback.search.local import LocalBackend


class Library(BaseLibrary):
    """The agents that this machine can see, and the sources that it follows. Threads may share one."""

    def is_empty(self) -> bool:
        """Tell whether there are neither agents nor sources."""
        return not self._registry.home.settings().followed() and not self._registry.agents()

    def index(
        self,
        paths: Sequence[PathLike] | PathLike = (),
        *,
        embed: bool = True,
        agent: str | None = None,
        in_place: bool = False,
        rebuild: bool = False,
        progress: Callable[[Progress], None] | None = None,
        model: str | None = None,
    ) -> IndexReport:
        """Read what is new in these files and folders, and remember them as sources.

        With no paths, read the remembered sources and each tool's standard folder.
        With `embed`, it returns once all dialogue has vectors; without a model it says so in `notices`.
        `rebuild` first builds every agent's index anew from its kept copies.
        `model` switches the library to "multilingual", "small", a Hugging Face repository or a folder.
        """
        from tellback.agents.combined import update_combined_index
        from tellback.features.doctor.retention import first_reminder
        from tellback.ingest.indexer import index_sources, mask_anew
        from tellback.ingest.sources import remember_sources
        from tellback.usage.stats import update_stored_prices

        paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        run = Run(progress)
        if model:
            from tellback.embedding.worker import switch_model

            switch_model(self._registry.home, model, run)
        sources = remember_sources(self._registry, paths, agent, in_place, run)
        if rebuild:
            from tellback.features.doctor.examine import repair_databases
            from tellback.ingest.replay import rebuild_agents

            run.report.notices += repair_databases(self._registry)
            rebuild_agents(self._registry.agents(), run)
        purge_before_reading(self._registry.home, self._registry.agents())
        index_sources(self._registry, sources, run, thorough=bool(paths))
        for folder, reason in finish_forgetting(self._registry).items():
            run.notice(f"Forgetting is not finished in {folder.id}: {reason}")
        mask_anew(self._registry.agents(), run)
        update_stored_prices(self._registry, self._registry.agents())
        self._stale = not run.is_complete
        run.tell(Progress("keyword_ready"))
        if embed:
            from tellback.embedding.worker import embed_backlog

            embed_backlog(self._loader, self._registry.agents(), run)
        with suppress(EmbeddingUnavailable):
            update_combined_index(self._registry.home, self._registry.agents(), self._loader.model_id())
        run.report.notices += first_reminder(self._registry)
        return run.report

    def refresh(self, seconds: float = 1.0) -> bool:
        """Catch up with the remembered sources, without embedding. False if it did not finish in time."""
        from tellback.ingest.indexer import index_sources

        run = Run(seconds=seconds)
        try:
            self._select(None)  # a backup that was put back is purged before its logs are read on
            index_sources(self._registry, self._registry.home.settings().followed(), run)
            self._select(None)
        except (OSError, AgentUnavailable):
            run.is_complete = False  # a full or read-only disk must not stop anyone from reading
        self._stale = not run.is_complete
        return run.is_complete

    def recaps(
        self,
        *,
        agent: Names = None,
        tool: str | None = None,
        since: When | None = None,
        until: When | None = None,
        branch: str | None = None,
        file: str | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> Page[Recap]:
        """Return what `sessions` does, each with its length, cost, files, commits and a quoted recap."""
        from tellback.features.sessions import list_sessions, wanted_sessions
        from tellback.features.sessions.recap import recaps

        agents, wanted = self._select(agent), wanted_sessions(tool, since, until, branch, file)
        page = list_sessions(self._backend(agents), wanted, limit, offset)
        items = recaps(agents, page.items, wanted, self._prices())
        return Page(items=items, total=page.total, offset=offset, limit=limit)

    def rules(
        self, *, agent: Names = None, since: When | None = None, until: When | None = None
    ) -> list[Rule]:
        """Return the standing instructions that the person gave, the most repeated first."""
        from tellback.features.rules import list_rules

        return list_rules(self._select(agent), *parse_range(since, until))

    def overview(self, agent: str = ".") -> Overview:
        """Return a project's decisions, its recurring errors with their fixes, and its most edited files."""
        from tellback.features.overview import overview_of

        own, *_ = self._select(agent)
        return overview_of(own)

    def recall(
        self,
        prompt: str | None = None,
        *,
        agent: str = ".",
        until: When | None = None,
        cwd: PathLike | None = None,
    ) -> Recall:
        """Return the earlier sessions on a prompt's subject, if there are any, or with no prompt a brief.

        It uses only what was said by `until`. Without that, it checks what it says against the files in
        `cwd`, which is by default the project's folder.
        """
        from tellback.features.recall.brief import brief
        from tellback.features.recall.checkout import Checkout
        from tellback.features.recall.items import Scope, framed
        from tellback.features.recall.related import related

        own, *_ = self._select(agent)
        folder = _folder(cwd) or (Path.cwd() if agent == "." else self._registry.repository_of(own))
        stop = parse_range(None, until)[1]
        scope = Scope(own, stop, Checkout(folder) if folder and not stop else None)
        if prompt is None:
            return framed("start", brief(scope))
        return framed("prompt", related(self._backend([own]), scope, prompt))

    def backtest(self, *, agent: str = ".", limit: int = 50) -> Backtest:
        """Replay a project's last sessions, and return what recall would have said in them."""
        from tellback.features.recall.backtest import backtest

        own, *_ = self._select(agent)
        return backtest(self._backend([own]), own, limit)

    def recalled(self, limit: int = 20) -> list[Handed]:
        """Return what the hooks handed over lately, newest first."""
        from tellback.features.recall.ledger import handed_lately

        self._select(None)
        return handed_lately(self._registry, limit)

    def switch_recall(
        self, *, on: Sequence[RecallMoment] = (), off: Sequence[RecallMoment] = ()
    ) -> list[RecallMoment]:
        """Have the hooks speak or keep silent at these moments, and return all at which they are silent."""
        for moment in (*on, *off):
            check_choice("moment", moment, get_args(RecallMoment))
        with self._registry.home.changing_settings() as settings:
            settings.recall.off = [
                each for each in dict.fromkeys([*settings.recall.off, *off]) if each not in on
            ]
        return settings.recall.off

    def handover(self, id: str, *, agent: Names = None) -> Handover:
        """Quote a session's goal, decisions, files and end, in 2,000 tokens."""
        from tellback.features.sessions import resolve
        from tellback.features.sessions.handover import hand_over

        target = resolve(self._select(agent), id)
        return hand_over(target.agent, target.session_id, self._prices())

    def resume(self, id: str, *, cwd: PathLike | None = None, agent: Names = None) -> RestoreReport:
        """Return the command that resumes a session in its tool, restoring its log if the tool lacks it.

        It is for `cwd`, or else the session's own folder, or else the current one.
        """
        from tellback.features.sessions import resolve
        from tellback.features.sessions.resume import prepare

        target = resolve(self._select(agent), id)
        return prepare(self._registry, target.agent, target.session_id, _folder(cwd))

    def episodes(self, *, agent: Names = None, limit: int = 50, offset: int = 0) -> Page[Episode]:
        """Return the episodes, newest first."""
        from tellback.features.sessions import list_episodes

        return list_episodes(self._select(agent), limit, offset)

    def recent(self, project_or_agent: PathLike, count: int = 10) -> list[Message]:
        """Return the last dialogue messages, oldest first, of an agent or of the project in a folder."""
        from tellback.features.memory import agent_meant, last_dialogue

        self.refresh()
        return last_dialogue(self._registry, agent_meant(self._registry, project_or_agent), count)

    def track_message(
        self, group_id: str, role: str, content: str, *, project: PathLike | None = None
    ) -> Tracked:
        """Store a message of a client that writes no logs. Without a project, the group names the agent."""
        from tellback.features.memory import track_message

        self.refresh()  # whether logs cover it depends on their last lines
        return track_message(self._registry, _folder(project), group_id, role, content)

    def add_memory(
        self,
        name: str,
        episode_body: str,
        source: str = "text",
        group_id: str | None = None,
        *,
        project: PathLike | None = None,
    ) -> Episode:
        """Store a note as an episode. Without a project, the group names the agent."""
        from tellback.features.memory import add_note

        return add_note(self._registry, _folder(project), name, episode_body, source, group_id)

    def graph_status(self) -> GraphStatus:
        """Return what waits to go to Graphiti, and what it would cost."""
        from tellback.integrations.graphiti.status import graph_status

        return graph_status(self._registry)

    def graph_send(self, *, file_saves: bool = False) -> GraphStatus:
        """Send what waits now, within the daily cap, and remove from the graph what was forgotten."""
        from tellback.integrations.graphiti.sending import send_now

        return send_now(self._registry, file_saves=file_saves)

    def graph_search(self, query: str, *, agent: Names = None, limit: int = 10) -> list[GraphNode]:
        """Return the nodes that match, if there is a graph. Raises `GraphUnavailable` if it is down."""
        from tellback.integrations.graphiti.status import search_graph

        return search_graph(self._registry, self._select(agent), query, limit)

    def agent_for(self, folder: PathLike) -> str | None:
        """Return the id of the agent whose project this folder lies in, if there is one."""
        agent = self._registry.agent_of_folder(Path(folder))
        return agent.id if agent else None

    def follow(self, listener: Callable[[Progress | NewMessages], None] | None = None) -> "Follower":
        """Follow the sources and embed in the background, until the result is closed.

        The listener is called from other threads.
        """
        from tellback.features.background.follower import Follower

        return Follower(self._registry, listener, lambda stale: setattr(self, "_stale", stale))

    def watch(
        self, repositories: Sequence[PathLike] | PathLike | None = None, *, files: bool | None = None
    ) -> Watched:
        """Enrol repositories, by default the current one if there is one. `follow` records their episodes.

        `files` switches the recording of saved files on or off, for all of them.
        """
        from tellback.features.watch.watching import enrol

        return enrol(self._registry, _folders(repositories), files)

    def unwatch(self, repositories: Sequence[PathLike] | PathLike | None = None) -> Watched:
        """Stop watching repositories, by default the current one. Their episodes stay."""
        from tellback.features.watch.watching import withdraw

        return withdraw(self._registry, _folders(repositories))

    def agents(self) -> list[Agent]:
        from tellback.usage.stats import describe_agent

        prices = self._prices()
        return [describe_agent(self._registry, agent, prices) for agent in self._registry.agents()]

    def why(
        self,
        targets: Sequence[str] | str,
        *,
        cwd: PathLike | None = None,
        agent: str | None = None,
        limit: int = 20,
        only: str | None = None,
    ) -> Why:
        """Return the conversations behind revisions, ranges, paths or lines (`path:line`) of a repository.

        That is the one around `cwd`, or the one of `agent`'s project, or else the one around the current
        folder. All agents are asked, or `only` one. `limit` is the most commits of a range or a path.
        """
        from tellback.features.why.explain import explain, repository_of

        folder = repository_of(self._registry, agent) if agent and not cwd else Path(cwd or ".").expanduser()
        answer = explain(self._registry, folder.absolute(), _listed(targets), limit, only)
        answer.stale = self._stale
        return answer

    def export(
        self,
        agent: str,
        output: PathLike | None = None,
        *,
        since: When | None = None,
        until: When | None = None,
        exclude_sessions: Sequence[str] = (),
        redact: Sequence[str] = (),
        with_model: bool = False,
        raw: bool = False,
        dry_run: bool = False,
        preview: bool = False,
        embed: bool = True,
        progress: Callable[[Progress], None] | None = None,
    ) -> ExportReport:
        """Write an agent as one .tar.gz, by default AGENT.tar.gz, without secrets or this machine's paths.

        `dry_run` writes nothing. Nor does `preview`, whose report also lists what would go and stay in.
        Without `embed`, it takes the vectors that there are, and leaves the rest to whoever imports it.
        """
        from tellback.embedding.worker import embed_backlog
        from tellback.features.sessions import resolve
        from tellback.features.transfer.export import Choices, Selection, export_agent, export_file

        folder, run = self._registry.agent(agent), Run(progress)
        left_out = [resolve([folder], id, session=True).id for id in _listed(exclude_sessions)]
        selection = Selection(*parse_range(since, until), frozenset(left_out))
        target = None if dry_run or preview else export_file(folder, Path(output or ".").expanduser())

        def add_vectors(agent: LocalAgent) -> None:
            if embed:
                embed_backlog(self._loader, [agent], run)

        choices = Choices(
            selection, _listed(redact), raw, self._registry.embedding() if with_model else None, preview
        )
        report = export_agent(folder, target, choices, add_vectors)
        report.notices += run.report.notices
        return report

    def import_agent(
        self, file: PathLike, *, name: str | None = None, workdir: PathLike | None = None
    ) -> ImportReport:
        """Verify an export and add it, or merge it into the same agent. New sessions in `workdir` join it."""
        from tellback.features.transfer.importing import import_archive

        folder = None if workdir is None else Path(workdir).expanduser()
        return import_archive(self._registry, Path(file).expanduser(), name, folder)

    def merge(self, agent: str, into: str) -> MergeReport:
        """Move all of an agent's history into another, and remove it. Its id then stands for that one."""
        from tellback.features.transfer.merge import merge_agents

        return merge_agents(self._registry, self._registry.agent(agent), self._registry.agent(into))

    def sync(
        self, folder: PathLike, *, embed: bool = True, progress: Callable[[Progress], None] | None = None
    ) -> SyncReport:
        """Exchange history, masked, and what was forgotten with every machine that syncs with this folder.

        It first reads what is new in the remembered sources. With `embed`, it returns once all has vectors.
        """
        from tellback.embedding.worker import embed_backlog
        from tellback.features.sync import sync_folder

        report = sync_folder(self._registry, Path(folder).expanduser().resolve(), run := Run(progress))
        if embed:
            embed_backlog(self._loader, self._registry.agents(), run)
        report.notices += run.report.notices
        return report

    def forget(
        self,
        *,
        session: str | None = None,
        agent: str | None = None,
        text: str | None = None,
        dry_run: bool = False,
        fingerprint: str | None = None,
    ) -> ForgetReport:
        """Remove a session, an agent or a text from every byte kept, for good. The tools' own logs stay.

        With a session, `agent` only says where to find it. Given the `fingerprint` of a dry run, it removes
        nothing if something else would go by now, and the report is not `done`.
        """
        from tellback.agents.combined import discard_combined_index
        from tellback.features.forget.plan import (
            carry_out,
            find_agent,
            find_session,
            find_text,
            reach_every_archive,
        )
        from tellback.features.sessions import resolve
        from tellback.features.sync.folder import folders_used

        if (session is None and agent is None) == (text is None):
            raise InvalidInput(
                "Name a session, a project or a text to forget; a text goes from every project."
            )
        registry = self._registry
        if not dry_run:
            discard_combined_index(registry.home)  # it may have words that no agent has any more
        reach_every_archive(registry)
        if session is not None:
            holders = registry.agents() if agent is None else [registry.agent(agent)]
            target = resolve(holders, session, session=True)
            plan = find_session(registry, target.agent, target.id)
        elif agent is not None:
            plan = find_agent(registry, agent)
        else:
            plan = find_text(registry, text or "")
        plan.report.sync_folders = folders_used(registry.home) if plan.tombstones else []
        plan.report.fingerprint = plan.fingerprint()
        if not dry_run and fingerprint in (None, plan.report.fingerprint):
            carry_out(registry, plan)
        return plan.report

    def restore(self, session: str, *, cwd: PathLike | None = None) -> RestoreReport:
        """Write a kept Claude Code or Codex session where its tool resumes it, for `cwd` or this folder."""
        from tellback.features.sessions import resolve
        from tellback.features.transfer.restore import restore_session

        target = resolve(self._registry.agents(), session, session=True)
        return restore_session(self._registry, target.agent, target.id, Path(cwd or ".").expanduser())

    def doctor(self, *, fix: bool = False) -> DoctorReport:
        """Check the agents, the model, the sources and the settings. `fix` repairs what can be rebuilt."""
        from tellback.features.doctor.examine import examine

        return examine(self._registry, fix=fix)

    def _select(self, agent: Names) -> list[LocalAgent]:
        named = (each for name in each_name(agent) or [None] for each in self._registry.select(name))
        agents = list({each.id: each for each in named}.values())
        purge_before_reading(self._registry.home, agents)
        return agents

    def _open(self, agent: Names) -> "nullcontext[LocalBackend]":
        return nullcontext(self._backend(self._select(agent)))

    def _backend(self, agents: Sequence[LocalAgent]) -> "LocalBackend":
        from tellback.search.local import LocalBackend

        return LocalBackend(agents, self._prices, self._loader, lambda: self._cache)

    @cached_property
    def _cache(self) -> "SearchCache":
        from tellback.search.cache import SearchCache

        return SearchCache()

    def _stats(self, by: StatsBy, agent: Names, filters: Filters) -> Stats:
        from tellback.usage.stats import compute_stats, update_stored_prices

        agents = self._select(agent)
        stats = compute_stats(
            self._prices(), agents, by, filters.start, filters.stop, filters.tool, self._registry.agents
        )
        update_stored_prices(self._registry, agents)
        return stats


def _folder(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path).expanduser().resolve()


def _folders(paths: Sequence[PathLike] | PathLike | None) -> list[Path] | None:
    if paths is None:
        return None
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [Path(path).expanduser().absolute() for path in listed]


def _listed(texts: Sequence[str]) -> list[str]:
    """Return the texts as a list. One string is one item, not its letters."""
    return [texts] if isinstance(texts, str) else list(texts)
