"""Answers `why`: finds the commits asked about, links them to sessions, and quotes the reasons."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from msgspec import structs

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.bindings import Bindings
from tellback.agents.projects import folder_key, project_name, project_of
from tellback.agents.registry import Registry
from tellback.core.errors import InvalidInput, NotFound
from tellback.core.git import Repository
from tellback.core.patches import line_checksum
from tellback.core.results import Explained, Reason, Why
from tellback.core.times import parse_timestamp
from tellback.features.why.commits import FileDiff, Question, is_cut_off, questions_about, read_diff
from tellback.features.why.evidence import Evidence, add_commit_calls, add_edits
from tellback.features.why.links import Match, best_first, judge
from tellback.features.why.reason import Topic, pick_reason
from tellback.privacy.masking import mask
from tellback.search.query import Query, parse_query
from tellback.search.snippets import Highlighter, make_hit
from tellback.store import changes
from tellback.store.database import Database
from tellback.store.reading import read_session
from tellback.usage.prices import messages_with_usage, price_table

MOST_COMMITS = 1000
_TRAILER = re.compile(r"^[\w-]+-[\w]+: .*$", re.MULTILINE)
_TELLING_LINE = 0.5
_TOPIC_CHARACTERS = 600
_BODY_CHARACTERS = 700
_RELEVANCE = {"certain": 1.0, "likely": 0.8, "possible": 0.4}


def explain(
    registry: Registry,
    folder: Path,
    targets: Sequence[str],
    limit: int,
    only: str | None = None,
    made_at: float | None = None,
) -> Why:
    """Explain the targets from the history of all agents, or `only` of one.

    `made_at` is when a commit was really made, for a caller that saw it happen: its dates may say anything.
    """
    if not targets or not 1 <= limit <= MOST_COMMITS:
        raise InvalidInput(f"Give at least one target, and a limit between 1 and {MOST_COMMITS:,}.")
    repository = Repository(folder)
    explainer = _Explainer(registry, repository, [registry.agent(only)] if only else registry.agents())
    answer = explainer.answer
    for target in targets:
        questions = list(questions_about(repository, folder, target, limit))
        if len(questions) > limit:
            answer.cut_short[target] = f"{target} has older changes, beyond the limit of {limit}."
            answer.notices.append(answer.cut_short[target])
        for question in questions[:limit]:
            explained = explainer.explain(_redated(question, made_at) if made_at else question)
            if question.is_guess and not explained.links:
                raise NotFound(_unknown(repository, target))
            answer.commits.append(explained)
    answer.notices = list(dict.fromkeys(answer.notices))
    return answer


def _redated(question: Question, seconds: float) -> Question:
    commit = question.commit
    commit = replace(commit, author_time=min(commit.author_time, seconds), commit_time=seconds)
    return question._replace(commit=commit)


def repository_of(registry: Registry, name: str) -> Path:
    agent = registry.agent(name)
    if (folder := registry.repository_of(agent)) is None:
        raise NotFound(f"The project {agent.id} is no git repository on this machine; ask in a clone of it.")
    return folder


def _unknown(repository: Repository, target: str) -> str:
    if repository.attempt("rev-parse", "--verify", "-q", "HEAD") is None:
        return f"{repository.root} has no commits yet, and no path {target!r}; ask about a file in it."
    return (
        f"{target!r} is neither a revision nor a path, function or merged pull request of "
        f"{repository.root}; check it with `git log`."
    )


class _Explainer:
    def __init__(self, registry: Registry, repository: Repository, agents: Sequence[LocalAgent]) -> None:
        self.answer = Why(repository=str(repository.root), commits=[])
        self._registry, self._repository = registry, repository
        self._agents = agents
        self._project = project_of(str(repository.root))
        bindings, own = Bindings(registry.home.settings()), registry.agents_of_folder(repository.root)
        bound = (folder for agent in own for folder in bindings.folders_of(agent.uuid))
        self._folders = {folder_key(folder) for folder in (self._project, *bound)}
        remote = (repository.attempt("config", "--get", "remote.origin.url") or "").strip()
        # Logs that never name their remote have only a name in common with a clone at another path.
        self._names = {project_name(self._project), project_name(remote).removesuffix(".git")} - {"root"}
        self._is_checkout = cache(self._matches_repository)

    def explain(self, question: Question) -> Explained:
        commit, files = question.commit, self._files(question)
        line = line_checksum(mask(question.line or "")[0])
        is_telling = any(file.added.get(line or 0, 0) >= _TELLING_LINE for file in files)

        def ask(agent: LocalAgent, database: Database) -> list[Match]:
            found: defaultdict[str, Evidence] = defaultdict(Evidence)
            add_edits(database, commit, files, self._is_checkout, found)
            for evidence in found.values():
                if is_telling and any(line in made.change.added for made in evidence.edits.values()):
                    evidence.facts.add("wrote_the_line")
            if commit.sha:
                add_commit_calls(database, commit, self._is_checkout, found)
            return [match for item in found.items() if (match := judge(agent, *item))]

        answers = ask_each(self._agents, ask, self.answer.notices)
        matches = best_first([match for _, found in answers for match in found])
        for match in matches:
            with match.agent.read() as database:
                session = read_session(database, match.agent.id, match.link.session_id)
            match.link.title = session.title if session else None
        reason = self._reason(question, matches) if matches else []
        body = mask(_TRAILER.sub("", commit.message.strip().partition("\n")[2]))[0].strip()
        return Explained(
            sha=commit.sha,
            subject=commit.subject,
            author=commit.author,
            timestamp=parse_timestamp(commit.author_time) if commit.sha else None,
            links=[match.link for match in matches],
            reason=reason,
            body=None
            if any(each.part != "explanation" for each in reason)
            else body[:_BODY_CHARACTERS] or None,
        )

    def _files(self, question: Question) -> list[FileDiff]:
        if question.files is not None:
            return question.files
        if is_cut_off(self._repository, question.commit):
            self.answer.notices.append(
                "This clone is shallow, so its oldest diffs are unknown: `git fetch --unshallow`."
            )
            return []
        files = read_diff(self._repository, question.commit)
        # Whoever wrote the part asked about counts, however large the rest of the commit is.
        return [file for file in files if f"{file.path}/".startswith(f"{question.path}/")] or files

    def _matches_repository(self, cwd: str | None) -> bool:
        if not cwd:
            return False
        # An imported agent's folder is a placeholder, which may stand for any project.
        return (
            cwd.startswith("[[")
            or folder_key(project_of(cwd)) in self._folders
            or project_name(project_of(cwd)) in self._names
        )

    def _reason(self, question: Question, matches: list[Match]) -> list[Reason]:
        match, evidence = _author(question, matches)
        query, topic = _topic(question)
        agent, session_id = match.agent.id, match.link.session_id
        prices = price_table(self._registry.home.settings())
        with match.agent.read() as database:
            quotes = pick_reason(changes.dialogue(database, session_id), evidence, topic)
            session = read_session(database, agent, session_id)
            messages = messages_with_usage(database, agent, [quote.row for quote in quotes], prices)
        highlighter, reason = Highlighter(query), []
        for row, part, passage in quotes:
            hit = make_hit(messages[row], session, _RELEVANCE[match.link.confidence])
            hit.snippet, hit.highlights = highlighter.quote(hit.content, passage)
            reason.append(Reason(**structs.asdict(hit), part=part))
        return reason


def _topic(question: Question) -> tuple[Query, Topic]:
    """Return the words that a change is about, to highlight and to score passages by.

    The subject and the line asked about say most. Trailers say nothing.
    """
    commit = question.commit
    headline = f"{commit.subject if commit.sha else question.path or ''} {question.line or ''}"
    body = _TRAILER.sub("", commit.message.partition("\n")[2])
    queries = [parse_query(mask(text)[0][:_TOPIC_CHARACTERS].replace('"', " ")) for text in (body, headline)]
    stems = {
        term.stems[0]: weight
        for query, weight in zip(queries, (1.0, 3.0), strict=True)
        for term in query.terms
        if len(term.stems) == 1
    }
    return queries[1], Topic(stems, commit.sha, question.path)


def _author(question: Question, matches: list[Match]) -> tuple[Match, Evidence]:
    """Return the session that wrote the part asked about, which need not be the one that committed it."""
    if checksum := line_checksum(mask(question.line or "")[0]):
        for match in matches:
            wrote = {row: made for row, made in match.evidence.edits.items() if checksum in made.change.added}
            if wrote:
                return match, replace(match.evidence, edits={min(wrote): wrote[min(wrote)]})

    def share(match: Match) -> float:
        return sum(match.evidence.weight_of(row, question.path) for row in match.evidence.edits)

    sure = [match for match in matches if match.link.confidence != "possible"] or matches
    best = max(sure, key=share)
    return best, best.evidence
