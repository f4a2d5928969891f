"""Turns what was asked about (a revision, a range, a path, a line) into commits."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tellback.core.errors import InvalidInput, NotFound
from tellback.core.git import Repository
from tellback.features.why.commits import (
    Commit,
    FileDiff,
    read_commits,
    read_text,
    read_uncommitted,
    uncommitted,
    unquoted,
)

_PATH_AND_LINE = re.compile(r"(.+?):(\d{1,9})(?:[-,](\d{1,9})|:\d+)?")
_HEADERS = r"(?:[^\t\n].*\n)*?"
_BLAME_ENTRY = re.compile(
    rf"^([0-9a-f]{{40,64}}) .*\n{_HEADERS}author-time (\d+)\n{_HEADERS}filename (.*)\n\t(.*)", re.MULTILINE
)


class _Blamed(NamedTuple):
    sha: str | None
    path: str
    """As it was in that commit."""
    text: str
    seconds: int = 0


class Subject(NamedTuple):
    """A change to explain."""

    commit: Commit
    path: str | None = None
    """The part of it that was asked about."""
    line: str | None = None
    files: list[FileDiff] | None = None
    """Given for what is not committed."""
    is_guess: bool = False
    """Git knows nothing of it, so it stands only if a session deleted it."""


def subjects_of(repository: Repository, folder: Path, target: str, limit: int) -> Iterator[Subject]:
    """At most one more than `limit`. A name that is both a revision and a path is the revision, as in git."""
    if not target:
        raise InvalidInput("The target is empty; give a revision, a range, a path, or path:line.")
    is_surely_a_path = target in (".", "..") or target.startswith(("./", "../", "/", "-"))
    if not is_surely_a_path and (commits := _revisions(repository, target, limit)) is not None:
        return map(Subject, commits)
    match = None if os.path.lexists(folder / target) else _PATH_AND_LINE.fullmatch(target)
    path = _relative(repository, folder, match[1] if match else target)
    if not match:
        return _of_path(repository, path, limit)
    first, last = sorted((int(match[2]), int(match[3] or match[2])))
    return islice(_of_lines(repository, path, first, last), limit + 1)


def _revisions(repository: Repository, target: str, limit: int) -> list[Commit] | None:
    if ".." in target:
        if repository.attempt("rev-list", "-n", "1", "--end-of-options", target, "--") is None:
            return None
        return read_commits(repository, "-n", str(limit + 1), "--end-of-options", target, "--")
    return read_commits(repository, "-n", "1", "--end-of-options", f"{target}^{{commit}}", "--") or None


def _relative(repository: Repository, folder: Path, name: str) -> str:
    full = Path(os.path.normpath(folder.resolve() / name))
    for candidate in (full, Path(os.path.realpath(full))) if "\0" not in name else ():
        if candidate.is_relative_to(repository.root.resolve()):
            return candidate.relative_to(repository.root.resolve()).as_posix()
    raise NotFound(f"{name!r} lies outside the repository {repository.root}; give a path inside it.")


def _of_path(repository: Repository, path: str, limit: int) -> Iterator[Subject]:
    part = None if path == "." else path
    if files := read_uncommitted(repository, path):
        yield Subject(uncommitted(repository, path, f"Uncommitted changes to {path}"), part, files=files)
    follow = [] if (repository.root / path).is_dir() else ["--follow"]
    commits = read_commits(repository, "-n", str(limit + 1), *follow, "--", path)
    # The file may have gone in a commit that no longer leads to HEAD.
    commits = commits or read_commits(repository, "-n", str(limit + 1), "--branches", "--", path)
    yield from (Subject(commit, part) for commit in commits)
    if not files and not commits and not os.path.lexists(repository.root / path):
        yield Subject(
            uncommitted(repository, path, f"Deleted, and never committed: {path}"),
            part,
            None,
            [FileDiff(path, "D", path)],
            True,
        )


def _of_lines(repository: Repository, path: str, first: int, last: int) -> Iterator[Subject]:
    """Each change that left one of the lines, newest first. Its longest line stands for it."""
    name = f"{path}:{first}" if first == last else f"{path}:{first}-{last}"
    longest: dict[str | None, _Blamed] = {}
    for line in _blame(repository, path, first, last) or _unblamed(repository, path, first, last):
        longest[line.sha] = max(longest.get(line.sha, line), line, key=lambda each: len(each.text.strip()))
    newest_first = sorted(longest.values(), key=lambda each: (each.sha is not None, -each.seconds))
    for sha, then, text, _ in newest_first:
        if sha:
            yield from (
                Subject(commit, then, text) for commit in read_commits(repository, "-n", "1", sha, "--")
            )
        else:
            commit = uncommitted(repository, path, f"Uncommitted change to {name}")
            yield Subject(commit, path, text, read_uncommitted(repository, path))


def _blame(repository: Repository, path: str, first: int, last: int) -> list[_Blamed]:
    options = ("--line-porcelain", "--no-textconv", "-w", "-M", "-L", f"{first},{last}", "--", path)
    # A blame.ignoreRevsFile that is set for all repositories makes git fail in those without the file.
    blame = repository.attempt("blame", *options) or repository.attempt(
        "blame", "--no-ignore-revs-file", *options
    )
    return [
        _Blamed(sha if sha.strip("0") else None, unquoted(then), text, int(seconds))
        for sha, seconds, then, text in _BLAME_ENTRY.findall(blame or "")
    ]


def _unblamed(repository: Repository, path: str, first: int, last: int) -> list[_Blamed]:
    """Git knows nothing of the file, or there are no such lines."""
    if not (repository.root / path).is_file():
        raise NotFound(f"There is no file {path}; for one that was deleted, leave the line out.")
    lines = read_text(repository.root / path).removesuffix("\n").split("\n")
    if not 1 <= first <= len(lines):
        raise InvalidInput(
            f"{path} has {len(lines):,} line{'s' * (len(lines) != 1)}, so there is no line {first}."
        )
    return [_Blamed(None, path, text) for text in lines[first - 1 : last]]
