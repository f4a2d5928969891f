"""Evidence from edits: the lines written and removed, matched by content and by relative path."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

from tellback.core.patches import Change
from tellback.core.times import to_seconds
from tellback.features.why.commits import Commit, FileDiff
from tellback.features.why.evidence import DAY, LONGEST_BRANCH, LONGEST_WAIT, Evidence, IsHome, window
from tellback.store import changes
from tellback.store.changes import Made
from tellback.store.database import Database
from tellback.store.derived import ANY_NAME

# A generated file of thousands of lines must not outweigh the change that caused it.
_HEAVIEST_FILE = 60.0
_BARE_FILE = 2.0


def add_edits(
    database: Database,
    commit: Commit,
    files: list[FileDiff],
    is_home: IsHome,
    found: defaultdict[str, Evidence],
) -> None:
    tally = _Tally(files)
    # Latest first, so that a line written twice is put down to its last writing.
    for made in reversed(changes.changes_named(database, tally.names(), *window(commit, LONGEST_BRANCH))):
        reach = DAY if made.change.operation == "update" else LONGEST_WAIT
        is_recent = to_seconds(made.time) >= commit.author_time - reach
        for file in tally.files_of(made.change):
            # Any project has a README.md to delete.
            may_be_bare = is_recent and (is_home(made.cwd) or "/" in file.path)
            if tally.is_news(made, file, may_be_bare) and not _has_failed(database, made):
                tally.credit(found[made.session_id], made, file)
    for session_id, evidence in found.items():
        evidence.coverage = tally.coverage(session_id)


def _has_failed(database: Database, made: Made) -> bool:
    """A refused edit changed nothing. A failed script may have, before it stopped."""
    if not (made.change.added or made.change.removed):
        return False
    return any(result.is_error for result in changes.results_from(database, made.row, limit=1))


class _Tally:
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

    def is_news(self, made: Made, file: FileDiff, may_be_bare: bool) -> bool:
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
        """Writing a whole file tells nothing of the lines that it removed, so added lines may count alone."""
        covered = total = 0.0
        for file in self._files:
            added, removed = self._credited.get((session_id, file.path), (set(), set()))
            of_added, all_added = self._weigh(file.added, added), self._weigh(file.added, set(file.added))
            of_removed, all_removed = (
                self._weigh(file.removed, removed),
                self._weigh(file.removed, set(file.removed)),
            )
            size = min(all_added + all_removed, _HEAVIEST_FILE) or (_BARE_FILE if file.status in "DR" else 0)
            share = max(of_added / (all_added or 1), (of_added + of_removed) / (all_added + all_removed or 1))
            covered += size * (1 if (session_id, file.path) in self._whole else share)
            total += size
        return covered / total if total else 0.0

    def _new_lines(self, made: Made, file: FileDiff) -> tuple[set[int], set[int]]:
        added, removed = self._credited.get((made.session_id, file.path), (set(), set()))
        return (file.added.keys() & made.change.added) - added, (
            file.removed.keys() & made.change.removed
        ) - removed

    def _weigh(self, weights: dict[int, float], lines: set[int]) -> float:
        return sum(weights[line] / self._spread[line] for line in lines)


def _names(file: FileDiff) -> set[str]:
    """A file can also go, or move, with a folder above it."""
    if file.status in "DR":
        return {*file.old_path.split("/"), *file.path.split("/")}
    return {file.path.rpartition("/")[2]}


def _is_whole_change(change: Change, file: FileDiff) -> bool:
    if change.operation == "delete" and file.status in "DR":
        parts = file.old_path.split("/")
        return any(_same_path(change.path, "/".join(parts[:depth])) for depth in range(len(parts), 0, -1))
    return change.operation == "move" and file.status in "AR" and _same_path(change.path, file.path)


def _same_path(logged: str, tracked: str) -> bool:
    """One ends in the other: the log's may start above the repository, or in a folder inside it."""
    pairs = zip(reversed(logged.split("/")), reversed(tracked.split("/")), strict=False)
    is_bare_pattern = logged.strip("*") == ""
    return not is_bare_pattern and all(a == b or ("*" in a and fnmatchcase(b, a)) for a, b in pairs)
