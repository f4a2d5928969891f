"""Tells which folders are one project, by their repository: its root commit, or its remote."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from tellback.agents.projects import (
    folder_key,
    holds_many_projects,
    holds_worktrees,
    is_no_project,
    project_name,
)
from tellback.core.errors import TellbackError

T = TypeVar("T", bound=Hashable)

ROOT_COMMIT = "commit:"
_REMOTE = re.compile(
    r"(?:[a-z+]{3,9}://)?(?:[^@/\s]+@)?(?P<host>[\w-]{2,}(?:\.[\w-]+)*)(?::\d+/|:/?|/)"
    r"(?P<path>[\w.~%-]+(?:/[\w.~%-]+)*)/?"
)
_LONGEST_REMOTE = 500


class Evidence(NamedTuple):
    """What one session says of its project."""

    folder: str
    repositories: Sequence[str] = ()
    """Remotes and root commits that git, the tool or a push from this very folder named."""
    linked: Sequence[str] = ()
    """The remotes of its pull requests, which may be another project's."""


class Project(NamedTuple):
    folders: tuple[str, ...]
    """The first one names it."""
    repositories: tuple[str, ...] = ()


def normal_remote(url: str) -> str | None:
    """Return a remote as `host/owner/name`, whatever its protocol and login. None for a local path."""
    match = _REMOTE.fullmatch(url.strip().lower()[:_LONGEST_REMOTE])
    return f"{match['host']}/{match['path'].removesuffix('.git')}" if match else None


def repositories_on_disk(folder: str, *, with_root: bool = True) -> list[str]:
    """Return a checkout's root commit and its remote, as far as it has them."""
    has_git = os.path.isabs(folder) and os.path.exists(os.path.join(folder, ".git"))
    if not has_git or is_no_project(folder):
        return []
    from tellback.core.git import Repository

    found: list[str | None] = []
    with suppress(TellbackError):
        repository = Repository(Path(folder))
        # The oldest commit of a shallow clone is no root.
        if with_root and repository.run("rev-parse", "--is-shallow-repository") == "false\n":
            root = repository.attempt("rev-list", "--first-parent", "--max-parents=0", "HEAD")
            found.append(root and ROOT_COMMIT + root.strip())
        listed = repository.attempt("config", "--get-regexp", r"^remote\..*\.url$") or ""
        urls = dict(line.partition(" ")[::2] for line in listed.splitlines())
        found.append(normal_remote(urls.get("remote.origin.url") or next(iter(urls.values()), "")))
    return list(filter(None, found))


def project_on_disk(folder: str) -> Project:
    return Project((folder,), tuple(repositories_on_disk(folder)))


def group(evidence: Sequence[Evidence]) -> list[Project]:
    """Return the project of each session. Folders are one project if a repository ties them."""
    by_place: defaultdict[tuple[str, ...], list[Evidence]] = defaultdict(list)
    for each in evidence:
        by_place[_place(each)].append(each)
    repositories = {place: _repositories_of(sessions) for place, sessions in by_place.items()}
    projects: dict[tuple[str, ...], Project] = {}
    for places in connected(repositories):
        folders = Counter(each.folder for place in places for each in by_place[place])
        names = dict.fromkeys(name for place in places for name in repositories[place])
        projects |= dict.fromkeys(places, _project(folders, list(names)))
    return [projects[_place(each)] for each in evidence]


def connected(labels: dict[T, list[str]]) -> list[list[T]]:
    """Split the keys into groups, joining any two that share a label."""
    holders: defaultdict[str, list[T]] = defaultdict(list)
    for key, own in labels.items():
        for label in own:
            holders[label].append(key)
    groups, waiting = [], dict(labels)
    while waiting:
        members, reached = [], [next(iter(waiting))]
        while reached:
            if (key := reached.pop()) in waiting:
                members.append(key)
                reached += [other for label in waiting.pop(key) for other in holders.pop(label, ())]
        groups.append(members)
    return groups


def are_different(first: Collection[str], second: Collection[str]) -> bool:
    """Tell whether these name two repositories: they share nothing, though both have a remote or a root."""
    ours, theirs = ({name.startswith(ROOT_COMMIT) for name in each} for each in (first, second))
    return bool(ours & theirs) and set(first).isdisjoint(second)


def _project(folders: Counter[str], repositories: list[str]) -> Project:
    names = {name.rpartition("/")[2] for name in repositories}

    def rank(folder: str) -> tuple[bool, bool, int]:
        return project_name(folder).casefold() not in names, holds_worktrees(folder), -folders[folder]

    return Project(tuple(sorted(folders, key=rank)), tuple(repositories))


def _place(evidence: Evidence) -> tuple[str, ...]:
    """Return what a session shares with all others of its folder."""
    apart = evidence.repositories[:1] if holds_many_projects(evidence.folder) else ()
    return folder_key(evidence.folder), *apart


def _repositories_of(sessions: list[Evidence]) -> list[str]:
    """Return a folder's commonest repository, and the other names that its sessions have for it.

    A path such as `/workspace` holds one repository after another, and must not tie them all together.
    """
    if is_no_project(sessions[0].folder):
        return []
    named = Counter(name for each in sessions for name in each.repositories)
    linked = Counter(name for each in sessions for name in each.linked)
    if not (named or linked):
        return []
    [(main, count)] = (named or linked).most_common(1)
    found = [main] + [name for each in sessions if main in each.repositories for name in each.repositories]
    # After a rename, git goes on pushing to the old name, and pull requests have the new one.
    beside = Counter(name for each in sessions if main in each.repositories for name in each.linked)
    found += [name for name, times in beside.most_common(1) if 2 * times >= count]
    return list(dict.fromkeys(found))
