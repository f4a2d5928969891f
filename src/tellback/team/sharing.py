"""Which agents are shared, and keeping their copies current."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from psycopg import Connection

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.embedding.shelf import Shelf
from tellback.errors import AgentUnavailable, InvalidInput, NotFound, TeamUnavailable, TellbackError
from tellback.files import locked
from tellback.models import Progress, PushReport, Shared, TeamStatus
from tellback.team import push, schema
from tellback.team.server import Server
from tellback.times import parse_timestamp


def initialise(server: Server, shelf: Shelf, members: Sequence[str], readers: Sequence[str]) -> bool:
    """False if the index was there already."""
    with server.connection() as connection, connection.transaction():
        if is_new := not schema.exists(connection):
            probe = shelf.embedder(on_download=lambda text: None).embed(["How many numbers?"])
            schema.create(connection, schema.TeamSettings(shelf.model_id(), probe.shape[1]))
        schema.read_settings(connection)
        schema.admit(connection, members, readers)
    return is_new


def shared_agents(registry: Registry) -> list[AgentFolder]:
    """A copied folder has its original's UUID, and is not shared for that."""
    shared = registry.settings().team.shared
    return [agent for agent in registry.agents() if shared.get(agent.id) == agent.uuid and agent.uuid]


def push_agents(
    server: Server, registry: Registry, named: Sequence[AgentFolder], progress: Callable[[Progress], None]
) -> PushReport:
    """Those named become shared. With none, all shared agents are pushed. A refused one stops no other."""
    report = PushReport()
    with locked(registry.home / "locks" / "team"), server.connection() as connection:
        schema.check_writable(connection)
        report.removed = _remove_forgotten(connection, registry)
        for agent in named or shared_agents(registry):
            try:
                if agent.uuid is None:
                    raise InvalidInput(f"{agent.id} has no UUID in its config.json; run `tellback doctor`.")
                push.check_model(connection, registry, agent)
                # Before the first row goes, so that a later `forget` reaches even half a push.
                with registry.changing_settings() as settings:
                    settings.team.shared[agent.id] = agent.uuid
                report.pushed.append(push.push_agent(connection, registry, agent, progress))
            except TeamUnavailable:
                raise
            except TellbackError as error:
                report.refused.append(str(error))
    return report


def _remove_forgotten(connection: Connection[Any], registry: Registry) -> list[str]:
    if not (uuids := set(registry.settings().team.forgotten)):
        return []
    origins = {push.origin_of(registry, uuid) for uuid in uuids}
    removed = []
    for key, team_id, origin in push.own_agents(connection):
        if origin in origins:
            push.remove_agent(connection, key)
            removed.append(team_id)
    with registry.changing_settings() as settings:
        settings.team.forgotten = [uuid for uuid in settings.team.forgotten if uuid not in uuids]
    return removed


def remove_agents(server: Server, registry: Registry, names: Sequence[str]) -> list[str]:
    """By the name here, or by the team's id for one that another machine of this member pushed."""
    removed = []
    with locked(registry.home / "locks" / "team"), server.connection() as connection:
        schema.check_writable(connection)
        shared = registry.settings().team.shared
        here = {push.origin_of(registry, uuid): name for name, uuid in shared.items()}
        own = push.own_agents(connection)
        for name in names:
            found = [
                row for row in own if name.casefold() in (row[1].casefold(), here.get(row[2], "").casefold())
            ]
            if not found and name not in shared:
                raise NotFound(f"You have pushed no agent {name!r}; `tellback team status` lists them.")
            with registry.changing_settings() as settings:
                for local in (name, *(here.get(origin, "") for _, _, origin in found)):
                    settings.team.shared.pop(local, None)
            for key, team_id, _ in found:
                push.remove_agent(connection, key)
                removed.append(team_id)
    return removed


def status(server: Server, registry: Registry) -> TeamStatus:
    here = {push.origin_of(registry, str(agent.uuid)): agent for agent in shared_agents(registry)}
    with server.reading() as connection:
        model = schema.read_settings(connection).model
        role, is_replica = connection.execute("SELECT current_user::text, pg_is_in_recovery()").fetchall()[0]
        rows = connection.execute(
            """SELECT id, owner, host, sessions, messages, passages, extract(epoch FROM pushed_at)::float,
                      origin, revision
            FROM agents ORDER BY owner, id"""
        ).fetchall()
    answer = TeamStatus(role=role, model=model, is_replica=is_replica, agents=[])
    for id, owner, host, sessions, messages, passages, pushed_at, origin, revision in rows:
        shared = Shared(id, owner, host, sessions, messages, passages, parse_timestamp(pushed_at))
        if owner == role and (agent := here.pop(origin, None)):
            shared.local = agent.id
            with suppress(AgentUnavailable):
                shared.is_current = revision == push.revision_of(registry, agent)
        answer.agents.append(shared)
    answer.not_pushed = [agent.id for agent in here.values()]
    return answer
