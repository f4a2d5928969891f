"""Gathers what ties a session to a commit.

Edits are matched with the diff by their lines and relative paths. Commands that made commits are matched by
the sha that they printed and the subject that they gave.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from tellback.core.patches import Change
from tellback.core.times import parse_timestamp, to_seconds
from tellback.features.why.commits import Commit, FileDiff
from tellback.store import changes
from tellback.store.changes import Made
from tellback.store.database import Database
from tellback.store.derived import ANY_NAME

_DAY = 86_400
# How long before its commit an edit may lie. Evidence that names no lines is too weak to reach back as far.
_LONGEST_BRANCH = 120 * _DAY
_LONGEST_WAIT = 14 * _DAY
_CLOCK_SLACK = 5

# Strongest first.
FACTS = {
    "printed_sha": "made the commit and printed its sha",
    "subject_at_the_time": "ran a commit with this subject at its time",
    "delegated": "had a subagent at work then, which reported its sha",
    "squashed": "wrote the subject of a commit that was squashed into it",
    "wrote_the_line": "wrote this line",
    "subject_earlier": "ran a commit with this subject earlier",
}

IsCheckout = Callable[[str | None], bool]
"""Tells whether a session's working directory is a checkout of the repository asked about."""

# A generated file of thousands of lines must not outweigh the change that caused it.
_HEAVIEST_FILE = 60.0
_BARE_FILE = 2.0

_LONGEST_CALL = 1800
_SHORTEST_SUBJECT = 8
_TELLING_SUBJECT = 20
_PULL_NUMBER = re.compile(r"\s*\(#\d+\)$")
_SHA = re.compile(r"\b[0-9a-f]{7,64}\b")


@dataclass
class Evidence:
    """What ties one session to a commit."""

    facts: set[str] = field(default_factory=set)
    """Keys of `FACTS`."""
    commit_call: Made | None = None
    edits: dict[int, Made] = field(default_factory=dict)
    """By row, the calls whose changes are in the commit."""
    weights: defaultdict[int, defaultdict[str, float]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(float))
    )
    """By row and path, how much of the commit each of those accounts for."""
    lines: int = 0
    weight: float = 0.0
    coverage: float = 0.0
    whole_files: int = 0
    """Files that it deleted or moved, as the commit does."""
    touched_files: int = 0
    """Files that it changed in a way that the log does not spell out."""

    def weight_of(self, row: int, path: str | None) -> float:
        """Return how much of the commit one call accounts for, within a file or folder if given."""
        within = [
            weight
            for name, weight in self.weights[row].items()
            if not path or f"{name}/".startswith(f"{path}/")
        ]
        # A command that names no lines still counts for something.
        return sum(within) + 0.01 * len(within)


def _window(commit: Commit, reach: float) -> tuple[str, str]:
    """Return the span in which a commit's cause can lie: `reach` seconds up to the commit."""
    start, stop = max(commit.author_time - reach, 0), commit.commit_time + 0.999  # git keeps whole seconds
    return parse_timestamp(start) or "", parse_timestamp(stop) or ""


def add_edits(
    database: Database,
    commit: Commit,
    files: list[FileDiff],
    is_checkout: IsCheckout,
    found: defaultdict[str, Evidence],
) -> None:
    """Add to `found`, by session, the edits whose changes are in the commit."""
    attribution = _Attribution(files)
    # Latest first, so that a line written twice is put down to its last writing.
    for made in reversed(
        changes.changes_named(database, attribution.names(), *_window(commit, _LONGEST_BRANCH))
    ):
        reach = _DAY if made.change.operation == "update" else _LONGEST_WAIT
        is_recent = to_seconds(made.time) >= commit.author_time - reach
        for file in attribution.files_of(made.change):
            # Any project has a README.md to delete.
            may_be_bare = is_recent and (is_checkout(made.cwd) or "/" in file.path)
            if attribution.is_new(made, file, may_be_bare) and not _has_failed(database, made):
                attribution.credit(found[made.session_id], made, file)
    for session_id, evidence in found.items():
        evidence.coverage = attribution.coverage(session_id)


def _has_failed(database: Database, made: Made) -> bool:
    """Return whether an edit was refused, and so changed nothing.

    A failed script may have changed something before it stopped.
    """
    if not (made.change.added or made.change.removed):
        return False
    return any(result.is_error for result in changes.results_from(database, made.row, limit=1))


class _Attribution:
    """Which of a commit's lines each session accounts for."""

    def __init__(self, files: list[FileDiff]) -> None:
        self._files = files
        self._by_name: defaultdict[str, list[FileDiff]] = defaultdict(list)
        for file in files:
            for name in _names(file):
                self._by_name[name].append(file)
        # A line that stands in many files of the diff, such as a licence header, tells little.
        self._spread = Counter(line for file in files for line in (*file.added, *file.removed))
        self._credited: defaultdict[tuple[str, str], tuple[set[int], set[int]]] = defaultdict(
            lambda: (set(), set())
        )
        self._whole: set[tuple[str, str]] = set()
        self._touched: set[tuple[str, str]] = set()

    def names(self) -> list[str]:
        return [*self._by_name, ANY_NAME] if self._files else []

    def files_of(self, change: Change) -> Iterator[FileDiff]:
        name = change.path.rpartition("/")[2]
        for file in self._files if "*" in name else self._by_name.get(name, ()):
            if _is_whole_change(change, file) or any(
                _same_path(change.path, p) for p in (file.path, file.old_path)
            ):
                yield file

    def is_new(self, made: Made, file: FileDiff, may_be_bare: bool) -> bool:
        change, key = made.change, (made.session_id, file.path)
        if change.added or change.removed:
            return any(self._new_lines(made, file))
        if _is_whole_change(change, file):
            return may_be_bare and key not in self._whole
        return may_be_bare and change.operation == "update" and key not in self._touched

    def credit(self, evidence: Evidence, made: Made, file: FileDiff) -> None:
        key = made.session_id, file.path
        added, removed = self._new_lines(made, file)
        weight = self._weigh(file.added, added) + self._weigh(file.removed, removed)
        self._credited[key][0].update(added)
        self._credited[key][1].update(removed)
        if _is_whole_change(made.change, file):
            self._whole.add(key)
            evidence.whole_files += 1
            weight = _BARE_FILE
        elif not (added or removed):
            self._touched.add(key)
            evidence.touched_files += 1
        evidence.lines += len(added) + len(removed)
        evidence.weight += weight
        evidence.edits[made.row] = made
        evidence.weights[made.row][file.path] += weight

    def coverage(self, session_id: str) -> float:
        """Return the share of the commit that a session accounts for.

        Writing a whole file tells nothing of the lines that it removed, so added lines may count alone.
        """
        covered = total = 0.0
        for file in self._files:
            added, removed = self._credited.get((session_id, file.path), (set(), set()))
            of_added, all_added = self._weigh(file.added, added), self._weigh(file.added, file.added)
            of_removed = self._weigh(file.removed, removed)
            all_removed = self._weigh(file.removed, file.removed)
            size = min(all_added + all_removed, _HEAVIEST_FILE) or (_BARE_FILE if file.status in "DR" else 0)
            share = max(of_added / (all_added or 1), (of_added + of_removed) / (all_added + all_removed or 1))
            covered += size * (1 if (session_id, file.path) in self._whole else share)
            total += size
        return covered / total if total else 0.0

    def _new_lines(self, made: Made, file: FileDiff) -> tuple[set[int], set[int]]:
        added, removed = self._credited.get((made.session_id, file.path), (set(), set()))
        change = made.change
        return (file.added.keys() & change.added) - added, (file.removed.keys() & change.removed) - removed

    def _weigh(self, weights: dict[int, float], lines: Iterable[int]) -> float:
        return sum(weights[line] / self._spread[line] for line in lines)


def _names(file: FileDiff) -> set[str]:
    """Return the names to look a file up by. It can also go, or move, with a folder above it."""
    if file.status in "DR":
        return {*file.old_path.split("/"), *file.path.split("/")}
    return {file.path.rpartition("/")[2]}


def _is_whole_change(change: Change, file: FileDiff) -> bool:
    if change.operation == "delete" and file.status in "DR":
        parts = file.old_path.split("/")
        return any(_same_path(change.path, "/".join(parts[:depth])) for depth in range(len(parts), 0, -1))
    return change.operation == "move" and file.status in "AR" and _same_path(change.path, file.path)


def _same_path(logged: str, tracked: str) -> bool:
    """Return whether one path ends in the other.

    The log's may start above the repository, or in a folder inside it.
    """
    pairs = zip(reversed(logged.split("/")), reversed(tracked.split("/")), strict=False)
    is_bare_pattern = logged.strip("*") == ""
    return not is_bare_pattern and all(a == b or ("*" in a and fnmatchcase(b, a)) for a, b in pairs)


def add_commit_calls(
    database: Database, commit: Commit, is_checkout: IsCheckout, found: defaultdict[str, Evidence]
) -> None:
    """Add to `found`, by session, the commands and subagents that made the commit."""
    subject = _plain(_PULL_NUMBER.sub("", commit.subject))
    squashed = _squashed_subjects(commit)
    times = commit.author_time, commit.commit_time  # a rebase keeps the first, and an amend sets the second
    for call in changes.changes_named(database, [""], *_window(commit, _LONGEST_WAIT)):
        is_related = call.session_id in found or is_checkout(call.cwd)
        is_near = any(-_CLOCK_SLACK <= time - to_seconds(call.time) <= _LONGEST_CALL for time in times)
        if call.change.operation not in ("commit", "delegate") or not (is_near or is_related):
            continue
        command = changes.call_text(database, call.row)
        text = _plain(command)
        printed_sha, ran_then = _outcome(database, call, command, commit) if is_near else (False, False)
        # "Initial commit" at the same moment may be another repository's.
        is_telling = is_related or len(subject) >= _TELLING_SUBJECT
        has_subject = bool(subject) and subject in text
        if call.change.operation == "delegate":
            facts = {"delegated": printed_sha}
        else:
            facts = {
                "printed_sha": printed_sha,
                "subject_at_the_time": has_subject and ran_then and is_telling,
            }
            facts["subject_earlier"] = has_subject and is_related and len(subject) >= _SHORTEST_SUBJECT
        facts["squashed"] = is_related and any(each in text for each in squashed)
        if shown := {fact for fact, holds in facts.items() if holds}:
            evidence = found[call.session_id]
            if evidence.commit_call is None or (
                ran_then and not evidence.facts & {"printed_sha", "delegated"}
            ):
                evidence.commit_call = call
            evidence.facts |= shown


def _squashed_subjects(commit: Commit) -> list[str]:
    """Return the subjects of the commits that were squashed into this one.

    A squash lists them, or has the only one with a pull request's number.
    """
    lines = [line for line in commit.message.split("\n")[1:] if line.startswith("* ")]
    if _PULL_NUMBER.search(commit.subject):
        lines.append(_PULL_NUMBER.sub("", commit.subject))
    return [subject for line in lines if len(subject := _plain(line)) >= _TELLING_SUBJECT]


def _outcome(database: Database, call: Made, command: str, commit: Commit) -> tuple[bool, bool]:
    """Return whether the call made the commit and printed its sha, and whether it ran at that time.

    A session that rebases prints shas too, so the commit must have been written while the call ran.
    """
    results = changes.results_from(database, call.row, limit=3)
    started = to_seconds(call.time) - _CLOCK_SLACK
    # A slow command's output can come with a later call.
    ended = max((to_seconds(result.time) for result in results[:1] if result.time), default=started + 60)
    last_ended = max([ended, *(to_seconds(result.time) for result in results if result.time)])
    times = (commit.author_time, commit.commit_time) if "--amend" in command else (commit.author_time,)
    ran_then = any(started <= time <= last_ended + _CLOCK_SLACK for time in times)
    shas = (sha for result in results for sha in _SHA.findall(result.text))
    return ran_then and any(str(commit.sha).startswith(sha) for sha in shas), ran_then


def _plain(text: str) -> str:
    """Return only the words, as quotes and escapes differ between a command and its commit's message."""
    return " ".join(re.findall(r"[^\W_]+", text.replace("\\n", " "))).casefold()
