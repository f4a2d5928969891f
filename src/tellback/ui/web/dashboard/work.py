"""Gathers the sessions that the lists show, and groups the last days' by project."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tellback.core.results import Page, Recap, Session
from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.display import dollars, local_time

_DAYS = 5
"""Only days with work count, so that the front page is not empty after a holiday."""
_MOST_SESSIONS = 200


@dataclass
class ProjectWork:
    """A project's sessions, last active first, and their sums."""

    project: str
    sessions: list[Session]

    @property
    def _recaps(self) -> list[Recap]:
        return [session for session in self.sessions if isinstance(session, Recap)]

    @property
    def branches(self) -> list[str]:
        """The latest first."""
        names = (name for session in self.sessions for name in reversed(_branches(session)))
        return list(dict.fromkeys(names))

    @property
    def commits(self) -> int:
        return len({commit for recap in self._recaps for commit in recap.commits})

    @property
    def seconds(self) -> int:
        return sum(recap.active_seconds for recap in self._recaps)

    @property
    def cost(self) -> str:
        """Empty if no response was logged."""
        costs = [recap.cost for recap in self._recaps if recap.cost is not None]
        is_partial = any(recap.unpriced_responses for recap in self._recaps)
        return dollars(sum(costs) if costs else None, partial=is_partial) if costs or is_partial else ""


@dataclass
class RecentWork:
    since: str
    """The first day. It is empty if no session has a date."""
    projects: list[ProjectWork]
    is_cut: bool
    """Those days may have more sessions than these."""


def list_sessions(library: AnyLibrary, **wanted: Any) -> Page[Session] | Page[Recap]:
    """Return a page of sessions, with their recaps. The team index has none."""
    return library.sessions(**wanted) if isinstance(library, TeamLibrary) else library.recaps(**wanted)


def recent_work(library: AnyLibrary) -> RecentWork:
    latest = library.sessions(limit=_MOST_SESSIONS)
    since = min(sorted({_day(session) for session in latest.items} - {""})[-_DAYS:], default="")
    sessions: Sequence[Session]
    if isinstance(library, TeamLibrary):
        sessions = [session for session in latest.items if _day(session) >= since]
    else:
        sessions = library.recaps(since=since or None, limit=_MOST_SESSIONS).items
    projects: dict[str, ProjectWork] = {}
    for session in sessions:
        projects.setdefault(session.agent, ProjectWork(session.agent, [])).sessions.append(session)
    return RecentWork(since, list(projects.values()), is_cut=len(sessions) == _MOST_SESSIONS < latest.total)


def _day(session: Session) -> str:
    return local_time(session.last_activity, "%Y-%m-%d")


def _branches(session: Session) -> Sequence[str]:
    if isinstance(session, Recap):
        return session.branches
    return [session.branch] if session.branch else []
