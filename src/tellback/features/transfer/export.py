"""Builds a new agent folder from what the sender chose, and packs it."""

import json
import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import structs

from tellback.agents.agent import DATABASE, LocalAgent, clean_id, create_agent
from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.agents.staging import deliver, staging
from tellback.archive import copies
from tellback.archive.duplicate_lines import cut_echoes
from tellback.archive.rewrite import Rewritten, Rules, open_copy, rewrite_copy
from tellback.core import times
from tellback.core.errors import InvalidInput, TellbackError
from tellback.core.files import write_atomically, write_json
from tellback.core.results import ExportReport
from tellback.core.run import Run
from tellback.embedding import embedder_id, model_files
from tellback.features.transfer.export_file import Manifest, is_allowed_name, write_archive
from tellback.features.transfer.selection import Selection
from tellback.ingest.batch import Batch
from tellback.ingest.carry import Carrier, carry_vectors, same_spans
from tellback.ingest.rebuild import LOST, lost_row
from tellback.privacy import tombstones
from tellback.privacy.scrub import Scrubber, working_folders
from tellback.privacy.tombstone_filter import Sieve
from tellback.privacy.tombstones import Tombstones, load_tombstones
from tellback.store import history, logs, reading
from tellback.store.database import Database
from tellback.store.history import Held
from tellback.store.logs import LogRow

_CREDENTIAL = re.compile(
    r"(?:key|token|secret|password|passwd|credentials?|auth(?:orization)?)$", re.IGNORECASE
)
_KEYBOARD = re.compile(r"hot_?key|shortcut|binding|leader|prefix", re.IGNORECASE)
_OWN_FILES = ("config.json", "README.txt", "manifest.json", "conversations", tombstones.FILE)
_MOST_HOMES_NAMED = 5

Embed = Callable[[Registry, list[LocalAgent]], None]
"""Works off the backlog of these agents."""


@dataclass
class Choices:
    selection: Selection
    redact: Sequence[str] = ()
    raw: bool = False
    with_model: bool = False


def export_agent(
    registry: Registry,
    agent: LocalAgent,
    target: Path | None,
    choices: Choices,
    embed: Embed,
) -> ExportReport:
    """Without a target it is a dry run."""
    if choices.raw and choices.redact:
        raise InvalidInput("A raw export keeps everything, so it cannot redact; choose one of the two.")
    if target is not None:
        _check_target(target)
        embed(registry, [agent])
    report = ExportReport(agent=agent.id, raw=choices.raw)
    with staging(registry.home.path) as scratch:
        with agent.read() as source:
            exporter = _Exporter(registry, agent, source, choices, report)
            built = exporter.build(scratch / "agents")
        if target is not None:
            _embed_what_changed(scratch, embed)
        manifest = Manifest(agent=built.id, uuid=str(built.uuid), created=times.now(), raw=choices.raw)
        if choices.with_model:
            manifest.model = report.model = _bundle_model(registry, built.path / "model")
        if target is not None:
            write_archive(built.path, manifest, scratch / "export.tar.gz")
            deliver(scratch / "export.tar.gz", target)
            report.file, report.size = str(target), target.stat().st_size
    return report


def export_file(agent: LocalAgent, output: Path) -> Path:
    if str(output) == "-":
        raise InvalidInput("An export cannot go to standard output; name a file or a folder.")
    return output / f"{agent.id}.tar.gz" if output.is_dir() else output


def _check_target(target: Path) -> None:
    if target.exists():
        raise TellbackError(f"{target} exists already; remove it, or name another file.")
    if not target.parent.is_dir():
        raise TellbackError(f"There is no folder {target.parent} to write the export in; make it first.")
    if not os.access(target.parent, os.W_OK):
        raise TellbackError(f"{target.parent} is read-only; write the export somewhere else.")


def _embed_what_changed(scratch: Path, embed: Embed) -> None:
    """A redacted passage cannot keep its vector, which would tell something of the words."""
    registry = Registry(Home(scratch), list)
    try:
        embed(registry, registry.agents())
    finally:
        registry.home.close()


def _bundle_model(registry: Registry, folder: Path) -> str:
    settings = registry.home.settings().embedding
    files = model_files(settings, registry.home.path / "models")
    if files is None:
        raise TellbackError(
            "There is no local embedding model to bundle; run `tellback index`, or export without it."
        )
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
    return embedder_id(settings)


class _Exporter:
    def __init__(
        self, registry: Registry, agent: LocalAgent, source: Database, choices: Choices, report: ExportReport
    ) -> None:
        self._registry, self._agent, self._source = registry, agent, source
        self._choices, self._report = choices, report
        self._config = agent.read_config()
        folders = working_folders(self._config, history.sessions(source).values())
        self._logs = logs.all_logs(source)
        paths = [log.path for log in self._logs]
        self._scrubber = None if choices.raw else Scrubber(folders, choices.redact, paths)
        self._left_out: dict[str, str] = {}
        """The text of each message that stays behind, by its id."""
        self._forgotten = load_tombstones(agent.path, registry.home.path)

    def build(self, parent: Path) -> LocalAgent:
        name = clean_id(self._scrub(self._agent.id))
        built = create_agent(self._agent.home, parent / name, name, self._source.meta("uuid"))
        with Database(built.database) as database:
            batch = Batch(built, database, Run(), atomic=True)
            batch.sieve = Sieve(self._forgotten)
            self._fill(batch)
            batch.commit()
            database.erase_deleted()
        self._write_other_files(built)
        return built

    def _fill(self, batch: Batch) -> None:
        report, scrubber = self._report, self._scrubber
        rows = {log.id or 0: self._start_log(batch, log) for log in self._logs}
        selection = self._choices.selection
        for held in history.messages(self._source):
            self._choose(held)
        rules = self._rules()
        written = {log.id: self._write_copy(batch, log, rows[log.id or 0], rules) for log in self._logs}

        def log_of(number: int, uid: str) -> int | None:
            # A line that is left out can hold a call from within the dates and its result from without.
            if (copy := written.get(number)) and copy.has_dropped_lines and uid not in copy.uids:
                return lost_row(batch.database, rows[number], f"{rows[number].copy}.rest{LOST}")
            return number if number in rows else None

        carrier = Carrier(self._source, batch, self._scrub)
        carrier.carry_messages(log_of, lambda held: held.uid in selection.taken)
        carrier.carry_the_rest()
        move = scrubber.move_spans if scrubber else same_spans
        report.passages = carry_vectors(self._source, batch.database, move)

        for log in self._logs:
            self._finish_log(batch, log, rows[log.id or 0], written[log.id])
        if scrubber:
            report.secrets_masked = scrubber.counts["secrets"]
            report.paths_replaced, report.redactions = scrubber.counts["paths"], scrubber.counts["redactions"]
            report.notices += [
                f"{text!r} was found nowhere, so nothing was redacted for it; check its spelling."
                for text in self._choices.redact
                if not scrubber.has_redacted(text)
            ]
            if homes := [home for home, _ in scrubber.other_homes.most_common(_MOST_HOMES_NAMED)]:
                report.notices.append(
                    f"The export names other home folders, such as {', '.join(homes)}. "
                    "`--redact NAME` takes a name out."
                )
        before, after = reading.summarise(self._source), reading.summarise(batch.database)
        report.sessions, report.sessions_left_out = after.sessions, before.sessions - after.sessions
        report.messages, report.messages_left_out = after.messages, before.messages - after.messages

    def _choose(self, held: Held) -> None:
        if not self._choices.selection.takes_message(held):
            self._left_out[held.uid] = held.message.text
        elif self._scrubber and held.log is None:  # the others are counted in their logs
            self._scrubber.count(self._scrub(held.message.text))

    def _rules(self) -> Rules:
        selection, scrubber = self._choices.selection, self._scrubber
        uids = {
            *self._left_out,
            *(alias for alias, uid in history.aliases(self._source) if uid in self._left_out),
        }
        held_back = self._forgotten | Tombstones(set(selection.sessions_left_out), uids)
        echoes = cut_echoes(self._agent.conversations, Sieve(held_back), self._left_out.values())
        sieve = Sieve(held_back | Tombstones(cuts=echoes))
        return Rules(sieve, selection.takes_line, scrubber.data if scrubber else None, self._scrub)

    def _start_log(self, batch: Batch, log: LogRow) -> LogRow:
        """Nothing of the sender's position in their logs goes along."""
        name = (
            log.copy if self._scrub(log.copy) == log.copy else copies.new_name(batch.copies.folder, "log", "")
        )
        row = LogRow(
            id=log.id, path=self._scrub(log.path), part=log.part, tool=log.tool, copy=name, is_current=False
        )
        logs.save_log(batch.database, row)
        return row

    def _write_copy(self, batch: Batch, log: LogRow, row: LogRow, rules: Rules) -> Rewritten | None:
        copy = open_copy(self._agent.conversations, log.copy, rules.sieve)
        if copy is None:
            return None
        copy.origin = copy.origin if self._scrub(copy.origin) == copy.origin else row.copy
        return rewrite_copy(copy, batch.copies, row.copy, rules, log.copy_size)

    def _finish_log(self, batch: Batch, log: LogRow, row: LogRow, written: Rewritten | None) -> None:
        folder = self._agent.conversations
        has_messages = bool(history.uids_of_log(batch.database, row.id))
        if written is None or written.is_damaged or copies.size_of(folder, log.copy) < log.copy_size:
            if has_messages:
                self._report.notices.append(
                    f"The kept copy of {log.path} is incomplete; its messages still go."
                )
            written = None
        if written and written.lines:
            self._report.logs += 1
            is_exact = log.is_exact and not written.is_changed
            logs.save_log(batch.database, structs.replace(row, copy_size=written.size, is_exact=is_exact))
            return
        batch.copies.remove(row.copy)
        if has_messages:
            lost = row.copy.removesuffix(LOST) + LOST
            logs.save_log(batch.database, structs.replace(row, copy=lost, copy_size=1, is_exact=False))
        else:
            logs.delete_log(batch.database, row)

    def _write_other_files(self, built: LocalAgent) -> None:
        config = self._config
        if self._scrubber:
            harmless = json.dumps(self._without_credentials(config, ""))
            config = json.loads(self._scrubber.data(harmless.encode()))
        write_json(built.path / "config.json", config | {"name": built.id, "uuid": built.uuid})
        if self._choices.raw and (own := load_tombstones(self._agent.path)):
            tombstones.save_tombstones(built.path, structs.replace(own, pending=False))
        for path in sorted(self._agent.path.iterdir()) if self._agent.owns_folder else ():
            if path.name in _OWN_FILES or path.name.startswith(DATABASE):
                continue
            if self._choices.raw and path.is_file() and not path.is_symlink() and is_allowed_name(path.name):
                write_atomically(built.path / path.name, path.read_bytes())
            else:
                self._report.left_out.append(path.name)

    def _without_credentials(self, value: Any, where: str) -> Any:
        if isinstance(value, list):
            return [self._without_credentials(item, where) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {}
        for name, item in value.items():
            if _CREDENTIAL.search(name) and not _KEYBOARD.search(name) and not isinstance(item, bool | None):
                self._report.left_out.append(f"config.json: {where}{name}")
            else:
                kept[name] = self._without_credentials(item, f"{where}{name}.")
        return kept

    def _scrub(self, text: str) -> str:
        return self._scrubber.text(text) if self._scrubber else text
