"""Remembers what the hooks handed to each session. It holds no text, so forgetting need not touch it."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from tellback.agents.agent import ask_each
from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.core.prompts import gist, own_words
from tellback.core.results import Handed, RecallItem, RecallMoment
from tellback.store import reading
from tellback.store.database import Database

_NAME = "recall"
_MOST_SESSIONS = 100
_QUOTED_CHARACTERS = 200


class Entry(Struct):
    time: str
    moment: RecallMoment
    ids: list[str]
    sessions: list[str]


class Page(Struct):
    """One session's."""

    agent: str
    entries: list[Entry] = []
    subject: set[int] = set()
    """Marks of its prompts' words, too short to tell a word by."""


def marks(stems: Iterable[str]) -> set[int]:
    return {zlib.crc32(stem.encode()) & 0xFFF for stem in stems}


def page_of(home: Home, session_id: str, agent: str) -> Page:
    return _load(home).get(session_id) or Page(agent)


@contextmanager
def changing_page(home: Home, session_id: str, agent: str) -> Iterator[Page]:
    """Lend a page as it is now, with other hooks kept out meanwhile."""
    with home.lock(_NAME):
        pages = _load(home)
        pages[session_id] = page = pages.pop(session_id, None) or Page(agent)
        yield page
        home.state.save(_NAME, dict(list(pages.items())[-_MOST_SESSIONS:]))


def handed_lately(registry: Registry, limit: int) -> list[Handed]:
    """Return the last times that a hook spoke, newest first, each item with the start of its message."""
    entries = [(id, page.agent, each) for id, page in _load(registry.home).items() for each in page.entries]
    agents, handed = registry.agents(), []
    for session_id, key, entry in sorted(entries, key=lambda each: each[2].time, reverse=True)[:limit]:
        own = registry.with_any_uuid(agents, [key])
        for agent, items in ask_each(own, lambda _, database: _items(database, entry.ids)):  # noqa: B023
            handed.append(
                Handed(
                    time=entry.time, agent=agent.id, session_id=session_id, moment=entry.moment, items=items
                )
            )
    return [each for each in handed if each.items]


def _items(database: Database, ids: list[str]) -> list[RecallItem]:
    rows = [row for id in dict.fromkeys(ids) for _, row, _ in reading.messages_with_prefix(database, id)]
    found = reading.read_messages(database, "", rows, whole=False)
    return [
        RecallItem(
            id=each.id,
            session_id=each.session_id,
            timestamp=each.timestamp,
            text=gist(own_words(each.content), _QUOTED_CHARACTERS),
        )
        for each in map(found.__getitem__, rows)
    ]


def _load(home: Home) -> dict[str, Page]:
    return home.state.load(_NAME, dict[str, Page]) or {}
