"""What can tie a session to a commit, and how far back it is looked for."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from tellback.core.times import parse_timestamp
from tellback.features.why.commits import Commit
from tellback.store.changes import Made

DAY = 86_400
# How long before its commit an edit may lie. Evidence that names no lines is too weak to reach back as far.
LONGEST_BRANCH = 120 * DAY
LONGEST_WAIT = 14 * DAY
CLOCK_SLACK = 5

# Strongest first.
FACTS = {
    "printed_sha": "made the commit and printed its sha",
    "subject_at_the_time": "ran a commit with this subject at its time",
    "delegated": "had a subagent at work then, which reported its sha",
    "squashed": "wrote the subject of a commit that was squashed into it",
    "wrote_the_line": "wrote this line",
    "subject_earlier": "ran a commit with this subject earlier",
}

IsHome = Callable[[str | None], bool]
"""Tells whether a session's working directory is a checkout of the repository asked about."""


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
        """How much of the commit one call accounts for, within a file or folder if one is given."""
        within = [
            weight
            for name, weight in self.weights[row].items()
            if not path or f"{name}/".startswith(f"{path}/")
        ]
        # A command that names no lines still counts for something.
        return sum(within) + 0.01 * len(within)


def window(commit: Commit, reach: float) -> tuple[str, str]:
    """Whatever caused a commit came before it. Git keeps whole seconds only."""
    start, stop = max(commit.author_time - reach, 0), commit.commit_time + 0.999
    return parse_timestamp(start) or "", parse_timestamp(stop) or ""
