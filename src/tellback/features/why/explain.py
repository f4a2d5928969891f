"""Answers `why`: finds the commits asked about, links them to sessions, and quotes the reasons."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from msgspec import structs

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.projects import project_name, project_of
from tellback.agents.registry import Registry
from tellback.core.errors import InvalidInput, NotFound
from tellback.core.git import Repository
from tellback.core.patches import line_checksum
from tellback.core.results import Explained, Reason, Why
from tellback.core.times import parse_timestamp
from tellback.features.why.calls import add_commit_calls
from tellback.features.why.commits import FileDiff, is_cut_off, read_diff
from tellback.features.why.edits import add_edits
from tellback.features.why.evidence import Evidence
from tellback.features.why.links import Tie, best_first, judge
from tellback.features.why.reason import Topic, pick_reason
from tellback.features.why.targets import Subject, subjects_of
from tellback.privacy.masking import mask
from tellback.search.query import Query, parse_query
from tellback.search.snippets import Highlighter, make_hit, quotation
from tellback.store import changes
from tellback.store.database import Database
from tellback.store.reading import read_session
from tellback.usage.prices import messages_with_usage, price_table

MOST_COMMITS = 1000
_TRAILER = re.compile(r"^[\w-]+-[\w]+: .*$", re.MULTILINE)
_TELLING_LINE = 0.5
_TOPIC_CHARACTERS = 600
_RELEVANCE = {"certain": 1.0, "likely": 0.8, "possible": 0.4}


def explain(registry: Registry, folder: Path, targets: Sequence[str], limit: int) -> Why:
    if not targets or not 1 <= limit <= MOST_COMMITS:
        raise InvalidInput(f"Give at least one target, and a limit between 1 and {MOST_COMMITS:,}.")
    repository = Repository(folder)
    explainer = _Explainer(registry, repository)
    answer = explainer.answer
    for target in targets:
        subjects = list(subjects_of(repository, folder, target, limit))
        if len(subjects) > limit:
            answer.cut_short[target] = f"{target} has older changes, beyond the limit of {limit}."
            answer.notices.append(answer.cut_short[target])
        for subject in subjects[:limit]:
            explained = explainer.explain(subject)
            if subject.is_guess and not explained.links:
                raise NotFound(_unknown(repository, target))
            answer.commits.append(explained)
    answer.notices = list(dict.fromkeys(answer.notices))
    return answer


def repository_of(registry: Registry, name: str) -> Path:
    agent = registry.agent(name)
    if (folder := registry.repository_of(agent)) is None:
        raise NotFound(
            f"The project of {agent.id} is no git repository on this machine; ask in a clone of it."
        )
    return folder


def _unknown(repository: Repository, target: str) -> str:
    if repository.attempt("rev-parse", "--verify", "-q", "HEAD") is None:
        return f"{repository.root} has no commits yet, and no path {target!r}; ask about a file in it."
    return f"{target!r} is neither a revision nor a path of {repository.root}; check it with `git log`."


class _Explainer:
    def __init__(self, registry: Registry, repository: Repository) -> None:
        self.answer = Why(repository=str(repository.root), commits=[])
        self._registry, self._repository = registry, repository
        self._agents = registry.agents()
        self._project = project_of(str(repository.root))
        remote = (repository.attempt("config", "--get", "remote.origin.url") or "").strip()
        # A clone at another path has only its name in common with the one in the logs.
        self._names = {project_name(self._project), project_name(remote).removesuffix(".git")} - {"root"}
        self._is_home = cache(self._is_checkout)

    def explain(self, subject: Subject) -> Explained:
        commit, files = subject.commit, self._files(subject)
        line = line_checksum(mask(subject.line or "")[0])
        is_telling = any(file.added.get(line or 0, 0) >= _TELLING_LINE for file in files)

        def ask(agent: LocalAgent, database: Database) -> list[Tie]:
            found: defaultdict[str, Evidence] = defaultdict(Evidence)
            add_edits(database, commit, files, self._is_home, found)
            for evidence in found.values():
                if is_telling and any(line in made.change.added for made in evidence.edits.values()):
                    evidence.facts.add("wrote_the_line")
            if commit.sha:
                add_commit_calls(database, commit, self._is_home, found)
            return [tie for item in found.items() if (tie := judge(agent, *item))]

        answers = ask_each(self._agents, ask, self.answer.notices)
        ties = best_first([tie for _, found in answers for tie in found])
        for tie in ties:
            with tie.agent.read() as database:
                session = read_session(database, tie.agent.id, tie.link.session_id)
            tie.link.title = session.title if session else None
        return Explained(
            sha=commit.sha,
            subject=commit.subject,
            author=commit.author,
            timestamp=parse_timestamp(commit.author_time) if commit.sha else None,
            links=[tie.link for tie in ties],
            reason=self._reason(subject, ties) if ties else [],
        )

    def _files(self, subject: Subject) -> list[FileDiff]:
        if subject.files is not None:
            return subject.files
        if is_cut_off(self._repository, subject.commit):
            self.answer.notices.append(
                "This clone is shallow, so its oldest diffs are unknown: `git fetch --unshallow`."
            )
            return []
        files = read_diff(self._repository, subject.commit)
        # Whoever wrote the part asked about counts, however large the rest of the commit is.
        return [file for file in files if f"{file.path}/".startswith(f"{subject.path}/")] or files

    def _is_checkout(self, cwd: str | None) -> bool:
        if not cwd:
            return False
        # An imported agent's folder is a placeholder, which may stand for any project.
        return (
            cwd.startswith("[[")
            or project_of(cwd) == self._project
            or project_name(project_of(cwd)) in self._names
        )

    def _reason(self, subject: Subject, ties: list[Tie]) -> list[Reason]:
        tie, evidence = _author(subject, ties)
        query, topic = _topic(subject)
        agent, session_id = tie.agent.id, tie.link.session_id
        prices = price_table(self._registry.home.settings())
        with tie.agent.read() as database:
            quotes = pick_reason(changes.dialogue(database, session_id), evidence, topic)
            session = read_session(database, agent, session_id)
            messages = messages_with_usage(database, agent, [quote.row for quote in quotes], prices)
        highlighter, reason = Highlighter(query), []
        for row, part, passage in quotes:
            hit = make_hit(messages[row], session, highlighter, passage, _RELEVANCE[tie.link.confidence])
            hit.snippet, hit.highlights = quotation(hit.content, highlighter, passage)
            reason.append(Reason(**structs.asdict(hit), part=part))
        return reason


def _topic(subject: Subject) -> tuple[Query, Topic]:
    """The subject and the line asked about say most. Trailers say nothing."""
    commit = subject.commit
    headline = f"{commit.subject if commit.sha else subject.path or ''} {subject.line or ''}"
    body = _TRAILER.sub("", commit.message.partition("\n")[2])
    queries = [parse_query(mask(text)[0][:_TOPIC_CHARACTERS].replace('"', " ")) for text in (body, headline)]
    stems = {
        term.stems[0]: weight
        for query, weight in zip(queries, (1.0, 3.0), strict=True)
        for term in query.terms
        if len(term.stems) == 1
    }
    return queries[1], Topic(stems, commit.sha, subject.path)


def _author(subject: Subject, ties: list[Tie]) -> tuple[Tie, Evidence]:
    """The session that wrote the part asked about, which need not be the one that committed it."""
    if checksum := line_checksum(mask(subject.line or "")[0]):
        for tie in ties:
            wrote = {row: made for row, made in tie.evidence.edits.items() if checksum in made.change.added}
            if wrote:
                return tie, replace(tie.evidence, edits={min(wrote): wrote[min(wrote)]})

    def share(tie: Tie) -> float:
        return sum(tie.evidence.weight_of(row, subject.path) for row in tie.evidence.edits)

    sure = [tie for tie in ties if tie.link.confidence != "possible"] or ties
    best = max(sure, key=share)
    return best, best.evidence
