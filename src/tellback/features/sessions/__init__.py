"""Opens sessions and messages by id on any backend, and lists sessions and episodes."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from tellback.agents.agent import LocalAgent, ask_each
from tellback.core.errors import InvalidInput, NotFound
from tellback.core.records import DIALOGUE_KINDS, UNIQUE_ID_LENGTH
from tellback.core.results import Episode, Page, Session, Transcript
from tellback.core.times import When
from tellback.search import A, Backend, K, Target, make_filters
from tellback.search.local import find_ids, merge_pages
from tellback.store import episodes
from tellback.store.activity import Wanted
from tellback.store.database import Database
from tellback.store.reading import Place

_FARTHEST = 1_000_000_000
_SHORTEST_PREFIX = 4
# A turn can hold hundreds of tool calls between two dialogue messages.
_MOST_PER_DIALOGUE_MESSAGE = 12
_RESUMERS = {
    "claude-code": "claude --resume",
    "codex": "codex resume",
    "gemini": "gemini --resume",
    "copilot": "copilot --resume",
    "cursor": "cursor-agent --resume",
    "opencode": "opencode --session",
    "pi": "pi --session",
    "antigravity": "agy --conversation",
    "kiro": "kiro-cli chat --resume-id",
}
_PLAIN_ID = re.compile(r"\w[\w.-]{0,200}", re.ASCII)


def identify(
    find: Callable[[str, bool], list[Target[A]]], wanted: str, *, session: bool = False
) -> Target[A]:
    """Return the message or session that an id, or the start of one, names. `find` is `Backend.find_ids`."""
    wanted = (wanted.strip() or wanted).encode(errors="replace").decode()
    targets = find(wanted, session)
    ids = sorted({target.id for target in targets})
    if wanted not in ids:
        if not ids or len(wanted) < _SHORTEST_PREFIX:
            if session:
                lookup = "`tellback show` with a hit's id prints that of its session."
                raise NotFound(f"There is no session {wanted!r}", lookup=lookup)
            lookup = "`tellback search` prints the ids."
            raise NotFound(f"There is no message or session {wanted!r}", lookup=lookup)
        if len(ids) > 1:
            raise InvalidInput(f"{wanted!r} starts several ids ({', '.join(ids[:3])}); give more of it.")
        wanted = ids[0]
    holders = [target for target in targets if target.id == wanted]
    # A long id in two agents is one session in both. A short one, such as "1", may be anybody's.
    if len(holders) > 1 and len(wanted) < UNIQUE_ID_LENGTH:
        names = ", ".join(target.agent_id for target in holders)
        raise InvalidInput(f"Several projects have a session {wanted!r} ({names}); name the project too.")
    return holders[0]


def resolve(agents: Sequence[LocalAgent], wanted: str, *, session: bool = False) -> Target[LocalAgent]:
    """Return the message or session of local agents that an id, or the start of one, names."""
    return identify(partial(find_ids, agents), wanted, session=session)


def transcript(
    backend: Backend[A, K], id: str, around: int, offset: int, limit: int | None, tail: int | None = None
) -> Transcript:
    """Return a message with `around` dialogue messages on each side, or a page of a session."""
    target = identify(backend.find_ids, id)
    _check_page(offset, 1 if limit is None else limit)
    if around < 0:
        raise InvalidInput(f"around must be 0 or more, not {around}.")
    if tail is not None and tail < 1:
        raise InvalidInput(f"tail must be 1 or more, not {tail}.")
    with backend.outline(target) as outline:
        places = _in_reading_order(outline.places, outline.read_times)
        rows = [place.row for place in places]
        stop = len(rows) if limit is None else offset + limit
        if tail:
            said = [n for n, place in enumerate(places) if place.kind in DIALOGUE_KINDS and not place.thread]
            offset, stop = said[-tail] if tail < len(said) else 0, len(rows)
        elif outline.focus is not None:
            centre = rows.index(outline.focus)
            offset = centre - _reach(places[:centre][::-1], around)
            stop = centre + 1 + _reach(places[centre + 1 :], around)
        messages = outline.read_messages(rows[offset:stop])
    focus = target.id if target.is_message and not tail else None
    return Transcript(session=outline.session, messages=messages, offset=min(offset, len(rows)), focus=focus)


def _reach(places: list[Place], dialogue_messages: int) -> int:
    """Return how many of these it takes to include that many dialogue messages."""
    most = min(len(places), dialogue_messages * _MOST_PER_DIALOGUE_MESSAGE)
    for count, place in enumerate(places[:most], 1):
        dialogue_messages -= place.kind in DIALOGUE_KINDS
        if not dialogue_messages:
            return count
    return most


def _in_reading_order(places: list[Place], times_of: Callable[[list[int]], dict[int, str]]) -> list[Place]:
    """Order the main thread as in its file, with each subagent's messages together where it started."""
    threads: dict[str | None, list[Place]] = {}
    for place in places:
        threads.setdefault(place.thread, []).append(place)
    main = threads.pop(None, [])
    if not threads:
        return main
    times = times_of([place.row for place in (*main, *(t[0] for t in threads.values()))])
    waiting = sorted(threads.values(), key=lambda thread: times[thread[0].row], reverse=True)
    ordered: list[Place] = []
    for place in main:
        while waiting and times[waiting[-1][0].row] < times[place.row]:
            ordered += waiting.pop()
        ordered.append(place)
    return ordered + [place for thread in reversed(waiting) for place in thread]


def wanted_sessions(
    tool: str | None, since: When | None, until: When | None, branch: str | None, file: str | None
) -> Wanted:
    """Check what a user asked for, and parse its dates."""
    filters = make_filters(tool=tool, since=since, until=until, branch=branch, file=file)
    return Wanted(filters.tool, filters.start, filters.stop, filters.branch, filters.file)


def list_sessions(backend: Backend[A, K], wanted: Wanted, limit: int, offset: int) -> Page[Session]:
    _check_page(offset, limit)
    return backend.sessions(wanted, limit, offset)


def resume_command(session: Session) -> list[str] | None:
    """Return the command that resumes a session in its tool, if there is one."""
    # A reader makes up an id like this for a log that does not tell its own.
    start = None if session.session_id.startswith(f"{session.tool}-") else _RESUMERS.get(session.tool)
    # The id comes from a log, and must not pass for an option.
    return [*start.split(), session.session_id] if start and _PLAIN_ID.fullmatch(session.session_id) else None


def list_episodes(agents: Sequence[LocalAgent], limit: int, offset: int) -> Page[Episode]:
    def ask(agent: LocalAgent, database: Database) -> tuple[int, list[Episode]]:
        return episodes.count(database), episodes.newest(database, agent.id, offset + limit)

    _check_page(offset, limit)
    return merge_pages(ask_each(agents, ask), lambda episode: episode.timestamp or "", limit, offset)


def _check_page(offset: int, limit: int) -> None:
    if not 0 <= offset <= _FARTHEST:
        raise InvalidInput(f"offset must be between 0 and {_FARTHEST:,}, not {offset}.")
    if not 1 <= limit <= _FARTHEST:
        raise InvalidInput(f"limit must be between 1 and {_FARTHEST:,}, not {limit}.")
