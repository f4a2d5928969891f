"""Tells what a push would send, by making its very rows and counting them instead."""

import socket
from collections import Counter

from tellback.agents.agent import LocalAgent
from tellback.core.results import Preview
from tellback.integrations.team.outgoing import Outgoing
from tellback.integrations.team.push import Held
from tellback.integrations.team.schema import TeamSettings
from tellback.privacy.preview import TITLES_SHOWN, Tally


def preview_push(agent: LocalAgent, team: TeamSettings, held: Held | None) -> Preview:
    """Return what the team lacks of an agent. Without a copy there, that is all of it."""
    preview, tally, kinds = Preview(agent=agent.id), Tally(with_addresses=True), Counter[str]()
    theirs, times = held.sessions() if held else {}, set[str]()
    with agent.read() as database:
        outgoing = Outgoing(agent, database, team)
        preview.waiting_for_vectors = outgoing.waiting_for_vectors
        for session_id, fingerprint in outgoing.session_fingerprints().items():
            if theirs.get(session_id) == fingerprint:
                continue
            session = outgoing.session_row(session_id, fingerprint)
            preview.sessions += 1
            if len(preview.titles) < TITLES_SHOWN:
                preview.titles.append(session.title or "")
            tally.add(_text(session))
            responses = set(outgoing.response_rows(session_id, session.tool))
            preview.responses += len(responses - held.responses(session_id) if held else responses)
            for batch in outgoing.batches(session, held.messages(session_id) if held else ()):
                kinds.update(message.kind for message in batch.messages)
                times.update(message.created_at for message in batch.messages if message.created_at)
                preview.passages += len(batch.passages)
                preview.derived_rows += len(batch.derived)
                # The words only repeat the content.
                rows = [*(message._replace(words="") for message in batch.messages), *batch.derived]
                tally.add("\n".join(map(_text, rows)))
    if held is None:
        tally.hosts[socket.gethostname().lower()] += 1  # the team is told which machine an agent is from
    preview.messages = dict(kinds)
    preview.first, preview.last = min(times, default=None), max(times, default=None)
    tally.fill_in(preview)
    return preview


def _text(row: tuple[object, ...]) -> str:
    return "\n".join(column for column in row if isinstance(column, str))
