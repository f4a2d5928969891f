"""Reads commits and their diffs, and finds those that a revision, a range, a path or a line stands for."""

import codecs
import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tellback.core.errors import InvalidInput, NotFound
from tellback.core.git import Repository
from tellback.core.patches import line_checksum
from tellback.core.text import counted
from tellback.features.why import names
from tellback.privacy.masking import mask

_FORMAT = "--format=%H%x00%P%x00%at%x00%ct%x00%an%x00%B"
_FIELDS = 6
# With the whole file as context, to see which of its lines are commonplace in it.
_PATCH = (
    "-p",
    "-U5000",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--src-prefix=a/",
    "--dst-prefix=b/",
)
_MOST_FILES_ONE_BY_ONE = 200
_LARGEST_UNTRACKED = 4 << 20
# A long line is unlikely to be written twice, and one of this length counts in full.
_TELLING_LENGTH = 40

_PATH_AND_LINE = re.compile(r"(.+?):(\d{1,9})(?:[-,](\d{1,9})|:\d+)?")
_HEADERS = r"(?:[^\t\n].*\n)*?"
_BLAME_ENTRY = re.compile(
    rf"^([0-9a-f]{{40,64}}) .*\n{_HEADERS}author-time (\d+)\n{_HEADERS}filename (.*)\n\t(.*)", re.MULTILINE
)


@dataclass
class FileDiff:
    """One file's part of a diff. Lines are checksums, each with how much it tells, from 0 to 1."""

    path: str
    status: str
    old_path: str
    added: dict[int, float] = field(default_factory=dict)
    removed: dict[int, float] = field(default_factory=dict)


@dataclass
class Commit:
    sha: str | None
    """None for what is not committed."""
    parents: list[str]
    author_time: float
    commit_time: float
    author: str | None
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()


def uncommitted(repository: Repository, path: str, subject: str) -> Commit:
    """Return a stand-in commit for uncommitted changes, made at some time since the path's last commit."""
    last = read_commits(repository, "-n", "1", "--", path)
    return Commit(None, [], last[0].commit_time if last else 0, time.time(), None, subject)


def read_commits(repository: Repository, *arguments: str) -> list[Commit]:
    """Return the commits that `git log` lists for these arguments."""
    fields = (
        repository.attempt("log", "-z", "--no-notes", "--encoding=UTF-8", _FORMAT, *arguments) or ""
    ).split("\0")
    rows = (fields[start : start + _FIELDS] for start in range(0, len(fields) - _FIELDS + 1, _FIELDS))
    return [
        Commit(sha, parents.split(), float(written or 0), float(committed or 0), author, mask(message)[0])
        for sha, parents, written, committed, author, message in rows
    ]


def is_cut_off(repository: Repository, commit: Commit) -> bool:
    """Return whether a shallow clone lacks the commit's parents. It then seems to add every file."""
    if commit.parents or not commit.sha:
        return False
    return "\nparent " in repository.run("cat-file", "commit", commit.sha).partition("\n\n")[0]


def read_diff(repository: Repository, commit: Commit) -> list[FileDiff]:
    """Return what a commit changed. For a merge, that is what it brought to its first parent."""
    return _diff(
        repository, ["diff-tree", "-r", "--root", "--no-commit-id"], [*commit.parents[:1], str(commit.sha)]
    )


def read_uncommitted(repository: Repository, path: str) -> list[FileDiff]:
    has_head = repository.attempt("rev-parse", "--verify", "-q", "HEAD") is not None
    files = _diff(repository, ["diff-index"], ["HEAD"], [path]) if has_head else []
    # Without a refreshed index, git also lists files that were only touched.
    files = [file for file in files if file.status != "M" or file.added or file.removed]
    new = repository.run(
        "ls-files", "-z", "--others", "--exclude-standard", *["--cached"] * (not has_head), "--", path
    )
    for name in list(filter(None, new.split("\0")))[:_MOST_FILES_ONE_BY_ONE]:
        files.append(
            FileDiff(name, "A", name, _weighed(_read_text(repository.root / name).split("\n"), Counter()))
        )
    return files


def _read_text(path: Path) -> str:
    try:
        if path.is_symlink() or not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(_LARGEST_UNTRACKED).decode(errors="replace")
    except OSError:
        return ""


def _diff(
    repository: Repository, command: list[str], revisions: list[str], paths: Sequence[str] = ()
) -> list[FileDiff]:
    """Run a git diff command and return its files with their lines.

    A clone can lack large blobs. Then renames are not looked for, and files are read one by one.
    """

    def run(options: Sequence[str], only: Sequence[str]) -> str | None:
        return repository.attempt(*command, *options, *revisions, "--", *only)

    listing, patch = run(["-M", "--name-status", "-z"], paths), run(["-M", *_PATCH], paths)
    if listing is None or patch is None:
        listing, patch = run(["--name-status", "-z"], paths) or "", None
    files = _parse_listing(listing)
    if patch is None:
        patch = "".join(run(_PATCH, [file.path]) or "" for file in files[:_MOST_FILES_ONE_BY_ONE])
    _add_lines({file.path: file for file in files}, patch)
    return files


def _parse_listing(listing: str) -> list[FileDiff]:
    files, words = [], iter(listing.split("\0"))
    for status in filter(None, words):
        old_path = next(words, "")
        files.append(FileDiff(next(words, "") if status[0] in "RC" else old_path, status[0], old_path))
    return files


def _add_lines(files: dict[str, FileDiff], patch: str) -> None:
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, _, hunks = section.partition("\n@@")
        names = [_unquoted(line[4:]) for line in header.split("\n") if line.startswith(("--- ", "+++ "))]
        path = next((name[2:] for name in reversed(names) if name != "/dev/null"), None)
        if file := files.get(path or ""):
            lines = hunks.split("\n")
            context = Counter(line.strip() for line in lines if line.startswith(" "))
            file.added = _weighed([line[1:] for line in lines if line.startswith("+")], context)
            file.removed = _weighed([line[1:] for line in lines if line.startswith("-")], context)


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name.removesuffix("\t")
    return codecs.escape_decode(name.rstrip("\t")[1:-1].encode())[0].decode(errors="replace")


def _weighed(lines: list[str], context: Counter[str]) -> dict[int, float]:
    """Return each line's checksum with how much it tells.

    A line that stands elsewhere in its file too could have come from any earlier edit.
    """
    # Stored edits are masked, so the diff must be too.
    counts = Counter(line.strip() for line in mask("\n".join(lines))[0].split("\n"))
    return {
        checksum: min(len(line) / _TELLING_LENGTH, 1) / (count + 3 * context[line])
        for line, count in counts.items()
        if (checksum := line_checksum(line))
    }


class _Blamed(NamedTuple):
    sha: str | None
    path: str
    """As it was in that commit."""
    text: str
    seconds: int = 0


class Question(NamedTuple):
    """A change to explain."""

    commit: Commit
    path: str | None = None
    """The part of it that was asked about."""
    line: str | None = None
    files: list[FileDiff] | None = None
    """Given for what is not committed."""
    is_guess: bool = False
    """Git knows nothing of it, so it stands only if a session deleted it."""


def questions_about(repository: Repository, folder: Path, target: str, limit: int) -> Iterator[Question]:
    """Return the changes that a target stands for, at most one more than `limit`.

    A name that is both a revision and a path is the revision, as in git.
    """
    if not target:
        raise InvalidInput("The target is empty; give a revision, a range, a path, or path:line.")
    is_surely_a_path = target in (".", "..") or target.startswith(("./", "../", "/", "-"))
    if not is_surely_a_path and (commits := _revisions(repository, target, limit)) is not None:
        return map(Question, commits)
    is_there = os.path.lexists(folder / target)
    if not (is_surely_a_path or is_there) and (named := _of_name(repository, folder, target, limit)):
        return iter(named)
    match = None if is_there else _PATH_AND_LINE.fullmatch(target)
    path = _relative(repository, folder, match[1] if match else target)
    if not match:
        return _of_path(repository, path, limit)
    first, last = sorted((int(match[2]), int(match[3] or match[2])))
    return islice(_of_lines(repository, path, first, last), limit + 1)


def _of_name(repository: Repository, folder: Path, target: str, limit: int) -> list[Question]:
    """Return the commits of a pull request, or the changes that left a function's lines."""
    if number := names.PULL_REQUEST.fullmatch(target):
        revisions = names.pull_request(repository, number[1])
        return list(map(Question, _revisions(repository, revisions, limit) or ())) if revisions else []
    if not (function := names.FUNCTION.fullmatch(target)):
        return []
    found = names.definitions(
        repository, function[2], function[1] and _relative(repository, folder, function[1])
    )
    return list(islice((each for lines in found for each in _of_lines(repository, *lines)), limit + 1))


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


def _of_path(repository: Repository, path: str, limit: int) -> Iterator[Question]:
    part = None if path == "." else path
    if files := read_uncommitted(repository, path):
        yield Question(uncommitted(repository, path, f"Uncommitted changes to {path}"), part, files=files)
    follow = [] if (repository.root / path).is_dir() else ["--follow"]
    commits = read_commits(repository, "-n", str(limit + 1), *follow, "--", path)
    # The file may have gone in a commit that no longer leads to HEAD.
    commits = commits or read_commits(repository, "-n", str(limit + 1), "--branches", "--", path)
    yield from (Question(commit, part) for commit in commits)
    if not files and not commits and not os.path.lexists(repository.root / path):
        deletion = uncommitted(repository, path, f"Deleted, and never committed: {path}")
        yield Question(deletion, part, files=[FileDiff(path, "D", path)], is_guess=True)


def _of_lines(repository: Repository, path: str, first: int, last: int) -> Iterator[Question]:
    """Yield each change that left one of the lines, newest first. Its longest line stands for it."""
    name = f"{path}:{first}" if first == last else f"{path}:{first}-{last}"
    longest: dict[str | None, _Blamed] = {}
    for line in _blame(repository, path, first, last) or _unblamed(repository, path, first, last):
        longest[line.sha] = max(longest.get(line.sha, line), line, key=lambda each: len(each.text.strip()))
    newest_first = sorted(longest.values(), key=lambda each: (each.sha is not None, -each.seconds))
    for sha, then, text, _ in newest_first:
        if sha:
            yield from (
                Question(commit, then, text) for commit in read_commits(repository, "-n", "1", sha, "--")
            )
        else:
            commit = uncommitted(repository, path, f"Uncommitted change to {name}")
            yield Question(commit, path, text, read_uncommitted(repository, path))


def _blame(repository: Repository, path: str, first: int, last: int) -> list[_Blamed]:
    options = ("--line-porcelain", "--no-textconv", "-w", "-M", "-L", f"{first},{last}", "--", path)
    # A blame.ignoreRevsFile that is set for all repositories makes git fail in those without the file.
    blame = repository.attempt("blame", *options) or repository.attempt(
        "blame", "--no-ignore-revs-file", *options
    )
    return [
        _Blamed(sha if sha.strip("0") else None, _unquoted(then), text, int(seconds))
        for sha, seconds, then, text in _BLAME_ENTRY.findall(blame or "")
    ]


def _unblamed(repository: Repository, path: str, first: int, last: int) -> list[_Blamed]:
    """Return the lines of a file that git knows nothing of. Raises if there are no such lines."""
    if not (repository.root / path).is_file():
        raise NotFound(f"There is no file {path}; for one that was deleted, leave the line out.")
    lines = _read_text(repository.root / path).removesuffix("\n").split("\n")
    if not 1 <= first <= len(lines):
        raise InvalidInput(
            f"{path} has {counted(len(lines), 'line')}, so there is no line {first}; give a lower one."
        )
    return [_Blamed(None, path, text) for text in lines[first - 1 : last]]
