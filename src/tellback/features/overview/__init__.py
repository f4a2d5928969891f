"""What a project's history amounts to: its decisions, its recurring errors and its most edited files."""

from collections.abc import Iterator
from itertools import islice

from tellback.agents.agent import LocalAgent
from tellback.core.results import EditedFile, Overview
from tellback.features.overview.decisions import decisions
from tellback.features.overview.errors import recurring_errors
from tellback.features.recall.checkout import is_inside
from tellback.store import overview
from tellback.store.database import Database

_MOST_DECISIONS = 60
_MOST_ERRORS = 6
_MOST_FILES = 10


def overview_of(agent: LocalAgent) -> Overview:
    with agent.read() as database:
        return Overview(
            decisions=decisions(database)[:_MOST_DECISIONS],
            errors=list(islice(recurring_errors(database), _MOST_ERRORS)),
            files=list(islice(_own_files(database), _MOST_FILES)),
        )


def _own_files(database: Database) -> Iterator[EditedFile]:
    """Yield the project's files, without a tool's notes and scratch files elsewhere."""
    for path, edits, sessions, last in overview.edited_files(database):
        if is_inside(path):
            yield EditedFile(path=path, edits=edits, sessions=sessions, last=last)
