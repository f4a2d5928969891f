"""Checks the kept copies, and what the readers made of them."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.archive import copies
from tellback.core.records import JOURNAL_TOOL
from tellback.core.run import Run
from tellback.core.text import counted
from tellback.features.doctor import RUN_FIX, Issue, of_each_agent
from tellback.ingest.batch import batch_for
from tellback.ingest.follow import index_agent
from tellback.ingest.log_indexer import load_state
from tellback.ingest.plan import Task, found_file
from tellback.readers.registry import reader_named
from tellback.store import logs, repair
from tellback.store.database import Database
from tellback.store.logs import LogRow
from tellback.store.rescue import rescue_messages

_GIVEN_UP = "given_up:{}"
"""In `meta`, for a broken copy that a repair has dealt with."""
_FROM_BACKUP = "Put it back from a backup if you have one; search still finds its messages."


@of_each_agent
def check_copies(registry: Registry, agent: LocalAgent, database: Database) -> Iterator[Issue]:
    folder, rows = agent.conversations, logs.all_logs(database)
    if folder.is_symlink():
        advice = "Remove the link, and move the folder that it led to into its place."
        yield Issue("fault", f"{folder} is a link, which hides the kept copies.", advice)
        return
    faults = {log.copy: _fault(folder, log) for log in rows}
    whole = [log for log in rows if not faults[log.copy] and log.tool != JOURNAL_TOOL]
    messages = repair.messages_by_log(database)
    kept_up_to = {log.path: log.offset for log in sorted(whole, key=lambda log: log.offset)}
    unkept = set()
    for log in rows:
        if faults[log.copy] and not database.meta(_GIVEN_UP.format(log.copy)):
            advice = "Put it back from a backup, or run `tellback doctor --fix`."
            problem = f"The kept copy {folder / log.copy} {faults[log.copy]}."
            yield Issue("fault", problem, advice, partial(_copy_again, agent, log))
        elif (log.path and log.tool == JOURNAL_TOOL and log.path not in kept_up_to) or (
            log.path
            and faults[log.copy]
            and messages.get(log.id)
            and kept_up_to.get(log.path, -1) < log.offset
        ):  # it stands in for a log
            unkept.add(log.path)
    if unkept:
        problem = (
            f"There is no whole copy of {counted(len(unkept), 'log')}, so `restore` cannot give all back."
        )
        yield Issue("warning", problem, _FROM_BACKUP)
    yield from _other_files(agent, rows)
    if inexact := sum(not log.is_exact for log in whole):
        problem = f"An export, a sync or forgetting has changed the copy of {counted(inexact, 'log')}."
        yield Issue("note", problem, "Nothing to do: `restore` says so when it writes one.")


def _fault(folder: Path, log: LogRow) -> str | None:
    if log.copy_size and (fault := copies.fault(folder, log.copy, log.copy_size)):
        return fault
    names = copies.side_file_names(folder, log.copy)
    if any(copies.read_side_file(folder, log.copy, name) is None for name in names):
        return "has a damaged side file"
    return None


def _other_files(agent: LocalAgent, rows: list[LogRow]) -> Iterator[Issue]:
    folder, known = agent.conversations, {log.copy for log in rows}
    strangers = [name for name in copies.list_copies(folder) if name not in known]
    headers = [header for name in strangers if (header := copies.read_header(folder / name))]
    unread = sum(reader_named(header.tool) is not None for header in headers)
    if unread := unread + sum(_has_unread_lines(folder, log) for log in rows):
        problem = (
            f"The database lacks some or all of the copy of {counted(unread, 'log')}, so search misses it."
        )
        yield Issue("warning", problem, RUN_FIX, partial(_read_copies, agent))
    if hidden := sorted(folder.glob(f".[!_]*{copies.SUFFIX}*")):
        problem = f"{hidden[0]} is hidden, so it is not read; a killed run may have left it."
        yield Issue("note", problem, "Delete it, or rename it to have it indexed.")


def _has_unread_lines(folder: Path, log: LogRow) -> bool:
    """Tell whether a copy has grown behind the database, as when an older agent.db was put back."""
    if copies.size_of(folder, log.copy) > log.copy_size and reader_named(log.tool):
        with suppress(copies.DamagedCopy, OSError):
            return any(frame.data for frame in copies.read_frames(folder / log.copy, log.copy_size))
    return False


def _read_copies(agent: LocalAgent) -> str:
    run = Run()
    index_agent(agent, [], run)
    return f"Indexed {counted(run.report.messages, 'message')} from copies that it had not read."


def _copy_again(agent: LocalAgent, broken: LogRow) -> str:
    """Keep a log anew, or else save its messages. The broken copy stays, as it may be all there is."""
    with batch_for(agent, Run()) as batch:
        log = logs.log_of_copy(batch.database, broken.copy) or broken
        is_ours = log.is_current and not log.part and os.path.isabs(log.path)
        # Neither its path nor its first line may lead indexing back to it.
        log.is_current, log.first_line = False, ""
        logs.save_log(batch.database, log)
        batch.database.set_meta(_GIVEN_UP.format(log.copy), "1")
    # The path comes from the database, so it counts only inside a source of this library.
    path = Path(os.path.realpath(log.path)) if is_ours else None
    sources = agent.home.settings().sources
    if path and path.is_file() and any(path.is_relative_to(source.path) for source in sources):
        run = Run()
        index_agent(agent, [Task(found_file(str(path), path.stat()), log.tool)], run)
        if run.report.files:
            return f"Copied {path} again."
    with batch_for(agent, Run()) as batch:
        rescue_messages(batch.database, agent.conversations, batch.tombstones, thorough=True)
    return f"Nothing more is added to {log.copy}. Its messages were saved in a journal."


@of_each_agent
def check_formats(registry: Registry, agent: LocalAgent, database: Database) -> Iterator[Issue]:
    rows = logs.all_logs(database)
    unknown: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for log in rows:
        unknown[log.tool].update(load_state(log).unknown)
    for tool, types in unknown.items():
        if reader_named(tool) is None:
            yield Issue("warning", f"No reader for {tool} logs is installed.", "Install its package.")
        elif types:
            names = ", ".join(name[:40] for name, _ in types.most_common(5))
            yield Issue(
                "note",
                f"The {tool} format has moved on: {counted(types.total(), 'record')} of unknown type "
                f"({names}), kept but not indexed.",
                "Upgrade Tellback, then run `tellback index --rebuild`.",
            )
    if bad := [log for log in rows if log.bad_lines]:
        lines = counted(sum(log.bad_lines for log in bad), "line")
        problem = f"{lines} in {counted(len(bad), 'log')} could not be read, as in {bad[0].path}."
        yield Issue("warning", problem, "They are kept; `tellback index --rebuild` lists them.")
