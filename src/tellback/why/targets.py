"""Turns what was asked about (a revision, a range, a path, a line) into commits."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tellback.errors import InvalidInput, NotFound
from tellback.git import Repository
from tellback.why.commits import (
    Commit,
    FileDiff,
    read_commits,
    read_text,
    read_uncommitted,
    uncommitted,
    unquoted,
)

_PATH_AND_LINE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?")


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
    return _of_line(repository, path, int(match[2])) if match else _of_path(repository, path, limit)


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


def _of_line(repository: Repository, path: str, number: int) -> Iterator[Subject]:
    options = ("--porcelain", "--no-textconv", "-w", "-M", "-L", f"{number},{number}", "--", path)
    # A blame.ignoreRevsFile that is set for all repositories makes git fail in those without the file.
    blame = repository.attempt("blame", *options) or repository.attempt(
        "blame", "--no-ignore-revs-file", *options
    )
    if blame:
        sha, text = blame.split(maxsplit=1)[0], blame.partition("\n\t")[2]
        if sha.strip("0"):
            then = re.search(r"^filename (.*)$", blame, re.MULTILINE)
            commits = read_commits(repository, "-n", "1", sha, "--")
            return (Subject(commit, unquoted(then[1]) if then else path, text) for commit in commits)
    else:
        if not (repository.root / path).is_file():
            raise NotFound(f"There is no file {path}; for one that was deleted, leave the line out.")
        lines = read_text(repository.root / path).removesuffix("\n").split("\n")
        if not 1 <= number <= len(lines):
            raise InvalidInput(
                f"{path} has {len(lines):,} line{'s' * (len(lines) != 1)}, so there is no line {number}."
            )
        text = lines[number - 1]
    files = read_uncommitted(repository, path)
    return iter(
        [Subject(uncommitted(repository, path, f"Uncommitted change to {path}:{number}"), path, text, files)]
    )
