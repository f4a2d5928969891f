"""Checks and repairs each agent.db. No repair deletes anything that cannot be built again."""

import filecmp
import os
import uuid
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from tellback.agents.agent import DATABASE, LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.agents.staging import copy_whole, staging
from tellback.core.errors import AgentUnavailable, TellbackError
from tellback.core.run import Run
from tellback.core.text import TOKENIZER_VERSION, counted
from tellback.embedding.passages import cut_passages
from tellback.embedding.worker import text_digest
from tellback.features.doctor import RUN_FIX, Issue, of_each_agent
from tellback.ingest.replay import rebuild_agents
from tellback.privacy.masking import MASKER_VERSION
from tellback.store import backlog, history, logs, reading, repair, vectors
from tellback.store.database import Database, create_database
from tellback.store.tombstones import add_tombstones, read_file

_VERSIONS = {"masker": MASKER_VERSION, "tokenizer": TOKENIZER_VERSION}
_LEFT_ALONE = "Tellback leaves this file as it is."
_PARTS = ("", "-wal")
_EMBED_AGAIN = "`tellback index` makes its vectors again."


def check_files(registry: Registry) -> Iterator[Issue]:
    for name, path in registry.home.settings().databases.items():
        if not (registry.home.path / path).exists():
            advice = "Bring it back, or start its chat, which builds it again from the journal."
            yield Issue("warning", f"The database {path} is missing.", advice, agent=name)
    for agent in registry.without_database():
        problem = f"{agent.database} is missing, but the kept copies are there."
        yield Issue("fault", problem, RUN_FIX, partial(_restore_database, registry, agent), agent.id)
    registry.home.close()  # an open connection would answer from its cache
    for agent in registry.agents():
        if error := _fault_of(agent):
            yield _explain(agent, error)
        elif set_aside := sorted(path for path in agent.backups() if ".damaged-" in path.name):
            problem = f"A damaged database was set aside as {set_aside[0]}."
            yield Issue("note", problem, "Delete it once you miss nothing.", agent=agent.id)
        elif backups := sorted(path for path in agent.backups() if ".format-" in path.name):
            problem = f"The database from before its upgrade is kept as {backups[0]}."
            yield Issue("note", problem, "Delete it once you miss nothing.", agent=agent.id)


def _fault_of(agent: LocalAgent) -> AgentUnavailable | None:
    try:
        with agent.read() as database:
            repair.check_integrity(database)
            # Reading these checks each value's type, which SQLite does not.
            logs.all_logs(database)
            history.check_values(database)
            if database.upgrade_error:
                raise database.upgrade_error
    except AgentUnavailable as error:
        return error
    except UnicodeDecodeError:
        return AgentUnavailable(f"{agent.database} is damaged (some text is unreadable).", "damaged")
    return None


def _explain(agent: LocalAgent, error: AgentUnavailable) -> Issue:
    if error.status == "busy":
        return Issue("warning", str(error), "It was not checked.", agent=agent.id)
    agent.home.close()
    if error.status not in ("damaged", "foreign") or not repair.may_be_replaced(agent.database):
        if error.status == "damaged":
            problem = f"{agent.database} is damaged, and belongs to a newer Tellback or another program."
            return Issue("fault", problem, _LEFT_ALONE, agent=agent.id)
        return Issue("fault", str(error), _LEFT_ALONE, agent=agent.id)
    problem = str(error).partition("; run `")[0].removesuffix(".") + "."
    if error.status == "foreign":
        problem = f"{agent.database} is empty."
    return Issue("fault", problem, RUN_FIX, partial(replace_database, agent), agent.id)


@of_each_agent
def check_indexes(registry: Registry, agent: LocalAgent, database: Database) -> Iterator[Issue]:
    rebuild = partial(rebuild_index, agent)
    try:
        catalog = repair.catalog_mismatches(database)
    except AgentUnavailable:
        catalog = sum(repair.messages_by_log(database).values()) or 1
    counts = {"keyword index": repair.keyword_mismatches(database), "catalog": catalog}
    wrong = [f"the {name} in {counted(count, 'place')}" for name, count in counts.items() if count]
    older = [name for name, version in _VERSIONS.items() if _is_older(database.meta(name), version)]
    if wrong:
        yield Issue("fault", f"The messages differ from {' and '.join(wrong)}.", RUN_FIX, rebuild)
    elif older:
        effect = "may show secrets that are now masked" if "masker" in older else "may miss some words"
        problem = f"It was indexed with an older {' and '.join(older)}, so search {effect}."
        yield Issue("warning", problem, RUN_FIX, rebuild)


def _is_older(stored: str | None, version: int) -> bool:
    return stored is not None and not (stored.isdecimal() and int(stored) >= version)


@of_each_agent
def check_vectors(registry: Registry, agent: LocalAgent, database: Database) -> Iterator[Issue]:
    if not _vectors_match(database):
        problem = "The vectors do not match the messages."
        yield Issue("fault", problem, RUN_FIX, partial(drop_vectors, agent))


def check_backlog(registry: Registry) -> Iterator[Issue]:
    answers = ask_each(registry.agents(), lambda _, database: backlog.count(database))
    if waiting := sum(count for _, count in answers):
        problem = f"Search by meaning lacks {counted(waiting, 'message')} so far."
        yield Issue("note", problem, "Run `tellback index`.")


def _vectors_match(database: Database) -> bool:
    passages: dict[int, list[tuple[int, int, int]]] = {}
    sizes = set()
    try:
        for block in vectors.each_block(database):
            sizes.add(block.data.shape[1])
            for row, start, stop, text in block.passages.tolist():
                passages.setdefault(row, []).append((start, stop, text))
    except AgentUnavailable:
        return False
    for row, text in repair.embedded_dialogue(database):
        own = passages.pop(row, [])
        if not own and cut_passages(text):
            return False
        if any(text_digest(text[start:stop]) != digest for start, stop, digest in own):
            return False
    return len(sizes) <= 1 and not passages


def drop_vectors(agent: LocalAgent) -> str:
    with agent.write() as database:
        backlog.start_over(database)
    return f"Dropped the vectors. {_EMBED_AGAIN}"


def rebuild_index(agent: LocalAgent) -> str:
    run = Run()
    rebuild_agents([agent], run)
    if not run.is_complete:
        raise TellbackError(run.report.problems[-1].reason)
    return "Rebuilt the index from the kept copies."


def _restore_database(registry: Registry, agent: LocalAgent) -> str:
    registry.restore_databases()
    rebuild_index(registry.agent(agent.id))
    return f"Built the database anew from the archive. {_EMBED_AGAIN}"


def replace_database(agent: LocalAgent) -> str:
    """Set the file aside, build a sound one from the archive and the file's remains, and copy that in."""
    with staging(agent.home.path) as scratch:
        agent.home.close()  # copying the file would drop this process's locks on it
        before, aside = _stamp(agent.database), _set_aside(agent.database)
        _copy(aside, scratch / "wreck.db")
        built = replace(agent, database=scratch / DATABASE)
        create_database(built.database, agent.uuid or str(uuid.uuid4()))
        with built.borrow() as database:
            repair.salvage(scratch / "wreck.db", database, agent.uuid)
            with database.writing():
                add_tombstones(database, (each for each in read_file(agent.path) if each.kind != "request"))
        rebuild_index(built)
        agent.home.close()
        if _stamp(agent.database) != before:
            raise TellbackError(f"another process wrote to {agent.database} meanwhile; stop it.")
        with Database(built.database) as sound:
            identity, messages = sound.meta("uuid"), reading.summarise(sound).messages
            repair.copy_in(sound, agent.database)
    agent.update_config(uuid=identity)
    done = f"Built the database anew, with {counted(messages, 'message')}; the old one is {aside.name}."
    return f"{done} {_EMBED_AGAIN}"


def _set_aside(path: Path) -> Path:
    """Copy a damaged database aside, unless a repair that was cut short has done so already."""
    earlier = None
    for number in count(1):
        aside = Path(f"{path}.damaged-{number}")
        if not any(os.path.lexists(f"{aside}{part}") for part in _PARTS):
            break
        earlier = aside
    if earlier and earlier.is_file() and path.exists() and (repair.is_blank(path) or _same(path, earlier)):
        return earlier
    _copy(path, aside)
    return aside


def _same(database: Path, copy: Path) -> bool:
    return all(
        target.is_file() and filecmp.cmp(source, target, shallow=False)
        for source, target in _parts(database, copy)
    )


def _copy(database: Path, copy: Path) -> None:
    for source, target in _parts(database, copy):
        copy_whole(source, target)


def _parts(database: Path, copy: Path) -> list[tuple[Path, Path]]:
    """Pair the file and its WAL, which holds the latest commits, with their names in the copy."""
    pairs = ((Path(f"{database}{part}"), Path(f"{copy}{part}")) for part in _PARTS)
    return [(source, target) for source, target in pairs if source.exists()]


def _stamp(database: Path) -> list[tuple[int, int]]:
    paths = (Path(f"{database}{part}") for part in _PARTS)
    return [(path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]
