"""What the `team` commands do: make the index, share agents, withdraw them, and report on them."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

import filelock
from psycopg import Connection

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable, InvalidInput, NotFound, TeamUnavailable, TellbackError
from tellback.core.files import make_private_folder
from tellback.core.results import Progress, PushReport, Shared, TeamStatus
from tellback.core.run import Run
from tellback.core.times import parse_timestamp
from tellback.embedding import EmbedderLoader
from tellback.ingest.indexer import mask_anew
from tellback.integrations.team import outgoing, push, schema
from tellback.integrations.team.preview import preview_push
from tellback.integrations.team.server import URL_VARIABLE, Server

_PATIENCE_SECONDS = 120


def initialise(
    server: Server,
    loader: EmbedderLoader,
    members: Sequence[str],
    readers: Sequence[str],
    progress: Callable[[Progress], None],
) -> bool:
    """Make or migrate the index, and let roles in, in one transaction. False if it was there already."""
    with server.connection() as connection, connection.transaction():
        schema.lock(connection)
        if is_new := not schema.exists(connection):
            probe = loader.embedder(on_download=lambda text: None).embed(["How many numbers?"])
            schema.create(connection, loader.model_id(), probe.shape[1])
        found = schema.migrate(connection)
        schema.admit(connection, members, readers)
    if found < schema.FORMAT:
        text = (
            f"Migrated the team index from format {found} to {schema.FORMAT}. Older releases cannot use it."
        )
        progress(Progress("notice", text=text))
    return is_new


def shared_agents(registry: Registry) -> list[LocalAgent]:
    """Return the shared agents. A copied folder has its original's UUID, and is not shared for that."""
    shared = registry.home.settings().team.shared
    return [agent for agent in registry.agents() if shared.get(agent.id) == agent.uuid and agent.uuid]


def push_agents(
    server: Server, registry: Registry, named: Sequence[LocalAgent], progress: Callable[[Progress], None]
) -> PushReport:
    """Share and push the named agents, or push all that are shared. A refused one stops no other."""
    report = PushReport()
    if named and registry.home.settings().service and not registry.home.settings().team.shared:
        text = f"The background service keeps shared projects pushed only if you give it {URL_VARIABLE} too."
        progress(Progress("notice", text=text))
    with _turn(registry, progress), server.connection() as connection:
        team = schema.check_writable(connection)
        if team.format < schema.FORMAT:
            advice = schema.how_to_migrate(connection, team.format)
            progress(Progress("notice", text=f"{advice} Until then, derived tables are not pushed."))
        _remove_forgotten(connection, registry, report)
        for agent in named or shared_agents(registry):
            try:
                mask_anew([agent], Run(progress))
                if mismatch := push.model_mismatch(team.model, agent):
                    report.refused.append(mismatch)
                    push.withdraw_forgotten(connection, registry, agent)
                    continue
                # Before the first row goes, so that a later `forget` reaches even half a push.
                _mark_shared(registry, agent)
                report.pushed.append(push.push_agent(connection, registry, agent, progress))
            except TeamUnavailable:
                raise
            except TellbackError as error:
                report.refused.append(str(error))
        if not named:
            report.refused += _vanished(registry)
    return report


def preview_agents(
    server: Server, registry: Registry, named: Sequence[LocalAgent], *, only_first: bool
) -> PushReport:
    """Return what a push would send of these agents, or of all shared ones. It only reads.

    `only_first` passes over those that the team has a copy of.
    """
    report, agents = PushReport(), named or shared_agents(registry)
    if not only_first and not os.environ.get(URL_VARIABLE, "").strip():
        # One may well look before there is a team index.
        team = schema.TeamSettings(schema.FORMAT, model="")
        return PushReport(previews=[preview_push(agent, team, None) for agent in agents])
    with server.connection() as connection:
        team = schema.check_writable(connection)
        for agent in agents:
            held = push.find_copy(connection, registry, agent)
            if held and only_first:
                continue
            try:
                if mismatch := push.model_mismatch(team.model, agent):
                    report.refused.append(mismatch)
                else:
                    report.previews.append(preview_push(agent, team, held))
            except TeamUnavailable:
                raise
            except TellbackError as error:
                report.refused.append(str(error))
    return report


def _turn(
    registry: Registry, progress: Callable[[Progress], None] = lambda _: None
) -> AbstractContextManager[object]:
    """Take the lock that allows a library one push or removal at a time."""
    path = registry.home.path / "locks" / "team"
    make_private_folder(registry.home.path)
    make_private_folder(path.parent)
    lock = filelock.FileLock(path)
    with suppress(filelock.Timeout):
        return lock.acquire(blocking=False)
    progress(Progress("notice", text="Waiting for another push from this machine."))
    with suppress(filelock.Timeout):
        return lock.acquire(timeout=_PATIENCE_SECONDS)
    raise TeamUnavailable(
        "Another push from this machine is still under way, perhaps by `serve`, `watch` or `mcp`; "
        "stop it, or try again later."
    )


def _mark_shared(registry: Registry, agent: LocalAgent) -> None:
    if agent.uuid is None:
        raise InvalidInput(f"{agent.id} has no UUID in its config.json; run `tellback doctor`.")
    shared = registry.home.settings().team.shared
    if shared.get(agent.id) == agent.uuid:
        return
    # The team knows an agent by its UUID, so two folders with the same one would overwrite each other.
    if twins := [other.id for other in shared_agents(registry) if other.uuid == agent.uuid]:
        raise InvalidInput(
            f"{agent.id} is a copy of {twins[0]}, which is shared already; "
            f"to share it instead, first run `tellback team remove {twins[0]}`."
        )
    with registry.home.changing_settings() as settings:
        # The entry of a renamed folder gives way.
        others = {name: uuid for name, uuid in settings.team.shared.items() if uuid != agent.uuid}
        settings.team.shared = others | {agent.id: agent.uuid}


def _vanished(registry: Registry) -> list[str]:
    """Report shared agents whose folder is gone. Nothing else tells that `forget` misses their copies."""
    present = {agent.id for agent in shared_agents(registry)}
    return [
        f"{name} is shared, but its folder is gone or renamed, so the team's copy stays as it is; "
        f"push it by its new name, or run `tellback team remove {name}`."
        for name in registry.home.settings().team.shared
        if name not in present
    ]


def _remove_forgotten(connection: Connection[Any], registry: Registry, report: PushReport) -> None:
    if not (uuids := set(registry.home.settings().team.forgotten)):
        return
    origins = [push.origin_of(registry, uuid) for uuid in uuids]
    for copy in push.own_agents(connection):
        if copy.origin in origins:
            push.remove_agent(connection, copy.key)
            report.removed.append(copy.id)
    for id, owner in connection.execute("SELECT id, owner FROM agents WHERE origin = ANY(%s)", (origins,)):
        report.refused.append(
            f"{id} was forgotten here, but another role pushed it; "
            f"connect as {owner} and run `tellback team remove {id}`."
        )
    with registry.home.changing_settings() as settings:
        settings.team.forgotten = [uuid for uuid in settings.team.forgotten if uuid not in uuids]


def remove_agents(server: Server, registry: Registry, names: Sequence[str]) -> list[str]:
    """Stop sharing agents, remove their copies, and return the ids that those had.

    A name is the one here, or the team's id of a copy that another machine of this member pushed.
    The index's owner may name anyone's by its id, such as those of a member who has left.
    """
    with _turn(registry), server.connection() as connection:
        schema.check_writable(connection)
        shared = {
            name: push.origin_of(registry, uuid)
            for name, uuid in registry.home.settings().team.shared.items()
        }
        own = push.own_agents(connection)
        foreign = [copy for copy in push.administered_agents(connection) if copy.id in names]
        own_names = [name for name in names if all(name != copy.id for copy in foreign)]
        # All names first, so that a mistyped one removes nothing.
        origins = {_origin_named(name, shared, own) for name in own_names}
        copies = [copy for copy in own if copy.origin in origins] + foreign
        with registry.home.changing_settings() as settings:
            for name, origin in shared.items():
                if origin in origins:
                    settings.team.shared.pop(name, None)
        for copy in copies:
            push.remove_agent(connection, copy.key)
    return [copy.id for copy in copies]


def _origin_named(name: str, shared: dict[str, str], own: list[push.TeamCopy]) -> str:
    for known, origin in (*shared.items(), *((copy.id, copy.origin) for copy in own)):
        if known.casefold() == name.casefold():
            return origin
    for copy in own:
        if copy.name.casefold() == name.casefold():
            raise NotFound(
                f"{name} is not shared from here; to remove the team's copy, name it as {copy.id}."
            )
    raise NotFound(f"You have pushed no project {name!r}", lookup="`tellback team status` lists them.")


def status(server: Server, registry: Registry) -> TeamStatus:
    here = {push.origin_of(registry, str(agent.uuid)): agent for agent in shared_agents(registry)}
    with server.reading() as connection:
        team = schema.read_settings(connection)
        role, is_replica = connection.execute("SELECT current_user::text, pg_is_in_recovery()").fetchall()[0]
        rows = connection.execute(
            """SELECT id, owner, host, sessions, messages, passages, extract(epoch FROM pushed_at)::float,
                      origin, revision
            FROM agents ORDER BY owner, id"""
        ).fetchall()
    answer = TeamStatus(role=role, model=team.model, is_replica=is_replica, agents=[])
    for id, owner, host, sessions, messages, passages, pushed_at, origin, revision in rows:
        shared = Shared(id, owner, host, sessions, messages, passages, parse_timestamp(pushed_at))
        if owner == role and (agent := here.pop(origin, None)):
            shared.local = agent.id
            with suppress(AgentUnavailable), agent.read() as database:
                derived = outgoing.derived_rows(database, team)
                shared.is_current = revision == outgoing.revision(database, derived)
        answer.agents.append(shared)
    answer.not_pushed = [agent.id for agent in here.values()]
    return answer
