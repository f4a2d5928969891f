"""Reads commits and their diffs."""

import codecs
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tellback.core.git import Repository
from tellback.core.patches import line_checksum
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


@dataclass
class FileDiff:
    """Lines are checksums, each with how much it tells, from 0 to 1."""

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
    """It was made at some time since the path's last commit."""
    last = read_commits(repository, "-n", "1", "--", path)
    return Commit(None, [], last[0].commit_time if last else 0, time.time(), None, subject)


def read_commits(repository: Repository, *arguments: str) -> list[Commit]:
    """`arguments` are those of `git log`."""
    fields = (
        repository.attempt("log", "-z", "--no-notes", "--encoding=UTF-8", _FORMAT, *arguments) or ""
    ).split("\0")
    rows = (fields[start : start + _FIELDS] for start in range(0, len(fields) - _FIELDS + 1, _FIELDS))
    return [
        Commit(sha, parents.split(), float(written or 0), float(committed or 0), author, mask(message)[0])
        for sha, parents, written, committed, author, message in rows
    ]


def is_cut_off(repository: Repository, commit: Commit) -> bool:
    """In a shallow clone, the oldest commits seem to add every file."""
    if commit.parents or not commit.sha:
        return False
    return "\nparent " in repository.run("cat-file", "commit", commit.sha).partition("\n\n")[0]


def read_diff(repository: Repository, commit: Commit) -> list[FileDiff]:
    """Of a merge, what it brought to its first parent."""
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
            FileDiff(name, "A", name, _weighed(read_text(repository.root / name).split("\n"), Counter()))
        )
    return files


def read_text(path: Path) -> str:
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
    """A clone can lack large blobs. Then renames are not looked for, and files are read one by one."""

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
        names = [unquoted(line[4:]) for line in header.split("\n") if line.startswith(("--- ", "+++ "))]
        path = next((name[2:] for name in reversed(names) if name != "/dev/null"), None)
        if file := files.get(path or ""):
            lines = hunks.split("\n")
            context = Counter(line.strip() for line in lines if line.startswith(" "))
            file.added = _weighed([line[1:] for line in lines if line.startswith("+")], context)
            file.removed = _weighed([line[1:] for line in lines if line.startswith("-")], context)


def unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name.removesuffix("\t")
    return codecs.escape_decode(name.rstrip("\t")[1:-1].encode())[0].decode(errors="replace")


def _weighed(lines: list[str], context: Counter[str]) -> dict[int, float]:
    """A line that stands elsewhere in its file too could have come from any earlier edit."""
    # Stored edits are masked, so the diff must be too.
    counts = Counter(line.strip() for line in mask("\n".join(lines))[0].split("\n"))
    return {
        checksum: min(len(line) / _TELLING_LENGTH, 1) / (count + 3 * context[line])
        for line, count in counts.items()
        if (checksum := line_checksum(line))
    }
