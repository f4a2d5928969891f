"""Checks each agent.db: the file, and what is built from its messages."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tellback.agents.agent import CONVERSATIONS, DATABASE, LocalAgent, ask_each, clean_id, read_config
from tellback.agents.registry import Registry
from tellback.archive import copies
from tellback.core.errors import AgentUnavailable
from tellback.core.text import TOKENIZER_VERSION, counted
from tellback.embedding.backlog import text_digest
from tellback.embedding.passages import cut_passages
from tellback.features.doctor.issues import RUN_FIX, Issue, of_each_agent
from tellback.features.doctor.repair import drop_vectors, rebuild_index, replace_database
from tellback.privacy.masking import MASKER_VERSION
from tellback.store import backlog, health, history, logs, salvage, vectors
from tellback.store.database import Database

_VERSIONS = {"masker": MASKER_VERSION, "tokenizer": TOKENIZER_VERSION}
_LEFT_ALONE = "Tellback leaves this file as it is."


def check_files(registry: Registry) -> Iterator[Issue]:
    for name, path in registry.home.settings().databases.items():
        if not (registry.home.path / path).exists():
            advice = "Bring it back, or take it out of `databases` in config.json."
            yield Issue("warning", f"The database {path} is missing.", advice, agent=name)
    for agent in _without_database(registry):
        problem = f"{agent.database} is missing, but the kept copies are there."
        yield Issue("fault", problem, RUN_FIX, partial(replace_database, agent), agent.id)
    registry.home.close()  # an open connection would answer from its cache
    for agent in registry.agents():
        if error := _fault_of(agent):
            yield _explain(agent, error)
        elif set_aside := sorted(path for path in agent.backups() if ".damaged-" in path.name):
            problem = f"A damaged database was set aside as {set_aside[0]}."
            yield Issue("note", problem, "Delete it once you miss nothing.", agent=agent.id)


def _without_database(registry: Registry) -> Iterator[LocalAgent]:
    for folder in (
        *sorted(registry.home.path.glob("agents/[!.]*")),
        *map(Path, registry.home.settings().agent_folders),
    ):
        if folder.name in registry.home.settings().databases:
            continue
        if not (folder / DATABASE).exists() and copies.list_copies(folder / CONVERSATIONS):
            uuid = read_config(folder).get("uuid")
            yield LocalAgent(
                registry.home,
                clean_id(folder.name),
                folder,
                folder / DATABASE,
                uuid if isinstance(uuid, str) else None,
            )


def _fault_of(agent: LocalAgent) -> AgentUnavailable | None:
    try:
        with agent.read() as database:
            health.check_integrity(database)
            # Reading these checks each value's type, which SQLite does not.
            logs.all_logs(database)
            history.sessions(database)
            for rows in (history.messages(database), history.responses(database)):
                for _ in rows:
                    pass
    except AgentUnavailable as error:
        return error
    except UnicodeDecodeError:
        return AgentUnavailable(f"{agent.database} is damaged (some text is unreadable).", "damaged")
    return None


def _explain(agent: LocalAgent, error: AgentUnavailable) -> Issue:
    if error.status == "busy":
        return Issue("warning", str(error), "It was not checked.", agent=agent.id)
    agent.home.close()
    if error.status not in ("damaged", "foreign") or not salvage.may_be_replaced(agent.database):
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
    repair = partial(rebuild_index, agent)
    try:
        catalog = health.catalog_mismatches(database)
    except AgentUnavailable:
        catalog = sum(health.messages_by_log(database).values()) or 1
    counts = {"keyword index": health.keyword_mismatches(database), "catalog": catalog}
    wrong = [f"the {name} in {counted(count, 'place')}" for name, count in counts.items() if count]
    older = [name for name, version in _VERSIONS.items() if _is_older(database.meta(name), version)]
    if wrong:
        yield Issue("fault", f"The messages differ from {' and '.join(wrong)}.", RUN_FIX, repair)
    elif older:
        effect = "may show secrets that are now masked" if "masker" in older else "may miss some words"
        problem = f"It was indexed with an older {' and '.join(older)}, so search {effect}."
        yield Issue("warning", problem, RUN_FIX, repair)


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
    for row, text in health.embedded_dialogue(database):
        own = passages.pop(row, [])
        if not own and cut_passages(text):
            return False
        if any(text_digest(text[start:stop]) != digest for start, stop, digest in own):
            return False
    return len(sizes) <= 1 and not passages
