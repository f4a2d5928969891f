"""Presents as much of a conversation as fits a budget, with the calls that read the rest."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

from tellback.core.errors import InvalidInput
from tellback.core.records import DIALOGUE_KINDS, UNIQUE_ID_LENGTH
from tellback.core.results import Message, Transcript
from tellback.core.text import counted
from tellback.team_library import AnyLibrary
from tellback.ui.display import body, origin, session_title, speaker
from tellback.ui.mcp.answers import answer, call, cost

_MESSAGES_FETCHED = 600
_DIALOGUE_AROUND = 20
_HEADING_TOKENS = 20
_ABOUT_TOKENS = 60
_TITLE_CHARACTERS = 100
_PLAIN_ID = re.compile(r"[0-9a-fA-F-]{,40}")
# A neighbour of the message asked for is cut to this share of the room, so that several fit.
_NEIGHBOUR_SHARE = 5
# With less, its heading and the call that reads on leave room for a few letters only.
_FEWEST_NEIGHBOUR_TOKENS = 100


@dataclass(frozen=True)
class Request:
    id: str
    start: int
    """Counts from 1. With 0, the id says where to start."""
    skip: int
    details: bool
    agent: str | None


class _Entry(NamedTuple):
    number: int
    text: str
    read_to: int = 0
    """Where the message was cut for the budget, if it was."""

    @property
    def tokens(self) -> int:
        return cost(self.text) + _HEADING_TOKENS


def read(library: AnyLibrary, request: Request, room: int) -> str:
    """Answer `read_conversation` in about `room` tokens."""
    offset = max(request.start - 1, 0)
    transcript = library.show(
        request.id, around=_DIALOGUE_AROUND, offset=offset, limit=_MESSAGES_FETCHED, agent=request.agent
    )
    session = transcript.session
    if transcript.focus and request.start:
        transcript = library.show(
            session.session_id, offset=offset, limit=_MESSAGES_FETCHED, agent=session.agent
        )
    if not transcript.messages:
        raise InvalidInput(f"The session has {counted(session.messages, 'message')}; give a lower start.")

    wanted = _shown_messages(transcript, request)
    room -= _ABOUT_TOKENS
    first, last = transcript.offset + 1, transcript.offset + len(transcript.messages)
    if transcript.focus and not request.skip:
        entries = _around(wanted, transcript.focus, room)
    else:
        if transcript.focus:
            first = _number_of(wanted, transcript.focus)
        entries = _onward({n: m for n, m in wanted.items() if n >= first}, request.skip, room)
    # Details next to the entries count as read, unless the budget ended the page there.
    if entries and transcript.focus and entries[0].number != min(wanted):
        first = entries[0].number
    if entries and (entries[-1].number != max(wanted) or entries[-1].read_to):
        last = entries[-1].number

    source = f"{session.agent}, from {origin(session)}" if session.owner else session.agent
    about = f"{source}, {session.tool}: {session_title(session)[:_TITLE_CHARACTERS]}"
    history = "\n\n".join([about, *(entry.text for entry in entries)])
    opening = f"Messages {first} to {last} of {session.messages}."
    if hidden := last - first + 1 - len(entries):
        opening += f" {hidden} of them (tool use and the like) are left out; details=true shows them."
    return answer(opening, history, _next_calls(transcript, request, first, last, entries))


def _shown_messages(transcript: Transcript, request: Request) -> dict[int, Message]:
    """Return the messages to show, by number. A subagent's count as details, unless one is asked for."""
    thread = _thread_asked_for(transcript)
    return {
        number: message
        for number, message in enumerate(transcript.messages, transcript.offset + 1)
        if request.details
        or message.id == transcript.focus
        or (request.skip and number == request.start)
        or (message.kind in DIALOGUE_KINDS and message.thread in (None, thread))
    }


def _thread_asked_for(transcript: Transcript) -> str | None:
    return next((each.thread for each in transcript.messages if each.id == transcript.focus), None)


def _number_of(messages: dict[int, Message], id: str) -> int:
    return next(number for number, message in messages.items() if message.id == id)


def _onward(messages: dict[int, Message], skip: int, room: int) -> list[_Entry]:
    """Fit messages in order. One that does not fit waits for the next page, unless this is half empty."""
    entries: list[_Entry] = []
    whole_room = room
    for number, message in messages.items():
        entry = _entry(number, message, whole_room, skip=skip, whole=skip > 0)
        if entry.tokens > room > whole_room // 2:
            entry = _entry(number, message, room, skip=skip, whole=skip > 0)
        if entries and entry.tokens > room:
            break
        entries.append(entry)
        room, skip = room - entry.tokens, 0
        if entry.read_to:
            break
    return entries


def _around(messages: dict[int, Message], focus: str, room: int) -> list[_Entry]:
    """Fit the message asked for, then its neighbours, nearest first, until each side runs out of room."""
    centre, share = _number_of(messages, focus), room // _NEIGHBOUR_SHARE
    entries = [_entry(centre, messages[centre], room - share, whole=True, mark=", the one asked for")]
    room -= entries[0].tokens
    before = [number for number in reversed(messages) if number < centre]
    after = [] if entries[0].read_to else [number for number in messages if number > centre]
    while before or after:
        for side in filter(None, (before, after)):
            number = side.pop(0)
            entry = _entry(number, messages[number], max(share, _FEWEST_NEIGHBOUR_TOKENS))
            if entry.tokens > room:
                side.clear()
            else:
                entries.append(entry)
                room -= entry.tokens
    return sorted(entries)


def _entry(
    number: int, message: Message, room: int, *, skip: int = 0, whole: bool = False, mark: str = ""
) -> _Entry:
    text, shortened = body(message, full=whole)
    if skip and skip >= len(text):
        raise InvalidInput(f"Message {number} has only {len(text)} characters; give a lower skip.")
    text = text[skip:]
    heading = f"#{number} {speaker(message)}, {(message.timestamp or 'undated')[:10]}{mark}"

    def cut_at(length: int) -> _Entry:
        # Indented, so that no text can pass for another speaker's heading.
        lines = [heading, *(f"  {line}" if line else "" for line in text[:length].split("\n"))]
        is_cut = length < len(text)
        if is_cut or shortened:
            lines.append(f"[cut; the rest: {call('read_conversation', id=message.id, skip=skip + length)}]")
        return _Entry(number, "\n".join(lines), skip + length if is_cut else 0)

    # No token is taken to be longer than four characters.
    if len(text) <= room * 4 and (entry := cut_at(len(text))).tokens <= room:
        return entry
    lengths = range(1, max(min(len(text), room * 4), 2))
    return cut_at(max(bisect_right(lengths, room, key=lambda length: cut_at(length).tokens), 1))


def _next_calls(
    transcript: Transcript, request: Request, first: int, last: int, entries: list[_Entry]
) -> list[str]:
    session = transcript.session
    # A log chooses its session's id, so only a plain one may stand outside the quotation.
    is_plain = len(session.session_id) >= UNIQUE_ID_LENGTH and _PLAIN_ID.fullmatch(session.session_id)
    id = session.session_id if is_plain else transcript.messages[0].id

    # A subagent's conversation goes on only among the details.
    details = request.details or _thread_asked_for(transcript) is not None

    def read_from(start: int, skip: int = 0) -> str:
        return call(
            "read_conversation",
            id=id,
            start=start,
            skip=skip,
            details=details,
            agent=request.agent or "",
        )

    calls = []
    if first > 1 and not request.start and not request.skip:
        calls.append(f"Earlier: {read_from(max(first - max(last - first, 10), 1))}")
    if entries and entries[-1].read_to:
        calls.append(f"More: {read_from(last, entries[-1].read_to)}")
    elif last < session.messages:
        calls.append(f"More: {read_from(last + 1)}")
    else:
        calls.append("The session ends here.")
    return calls
