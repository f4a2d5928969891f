"""The search form: its fields are the parameters of the address."""

from collections.abc import Mapping
from typing import cast

from tellback.core.errors import TeamUnavailable, TellbackError
from tellback.core.results import SearchType
from tellback.team_library import AnyLibrary

FIELDS = ("q", "agent", "kind", "tool", "type", "since", "until", "session")
HITS = 20
MOST_HITS = 200
_RECENT_SESSIONS = 12


def answer(library: AnyLibrary, parameters: Mapping[str, str], limit: int) -> dict[str, object]:
    """What stands below the form: hits, the recent sessions while it is empty, or what to change."""
    form = {name: parameters.get(name, "").strip() for name in FIELDS}
    agent, tool = form["agent"] or None, form["tool"] or None
    values: dict[str, object] = {"form": form, "results": None, "recent": None, "problem": None, "more": 0}
    try:
        if not form["q"]:
            return values | {"recent": library.sessions(agent=agent, tool=tool, limit=_RECENT_SESSIONS)}
        results = library.search(
            form["q"],
            type=cast(SearchType, form["type"] or "hybrid"),
            limit=limit,
            agent=agent,
            tool=tool,
            session=form["session"] or None,
            kind=form["kind"] or None,
            since=form["since"] or None,
            until=form["until"] or None,
        )
    except TeamUnavailable:
        raise  # no change to the form would help
    except TellbackError as error:
        return values | {"problem": str(error)}
    has_more = results.count == limit < MOST_HITS
    return values | {"results": results, "more": min(limit + HITS, MOST_HITS) if has_more else 0}
