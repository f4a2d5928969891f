"""Exports an agent: copies the logs that the sender chose into a new folder, indexes them, and packs it."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from msgspec import structs

from tellback.agents.agent import DATABASE, OWN_FILES, LocalAgent, clean_id, create_agent
from tellback.agents.home import Home
from tellback.agents.projects import working_folders
from tellback.agents.staging import deliver, staging
from tellback.archive import copies
from tellback.archive.copies import CopyWriter
from tellback.archive.duplicate_lines import cut_duplicates
from tellback.archive.lines import Line
from tellback.archive.rewrite import KeptCopy, Rules
from tellback.core import times
from tellback.core.errors import InvalidInput, TellbackError
from tellback.core.files import write_atomically, write_json
from tellback.core.records import JOURNAL_TOOL, Message, Session, Title, Usage, digest
from tellback.core.results import ExportReport, Preview
from tellback.core.run import Run
from tellback.core.settings import EmbeddingSettings
from tellback.core.times import parse_timestamp
from tellback.embedding import embedder_id, model_files
from tellback.embedding.worker import reuse_vectors
from tellback.features.transfer import Copied, Copier
from tellback.features.transfer.export_file import Manifest, is_allowed_name, write_archive
from tellback.ingest.batch import Batch
from tellback.ingest.replay import replay_unread_copies
from tellback.privacy.preview import TITLES_SHOWN, Tally
from tellback.privacy.scrub import Scrubber
from tellback.privacy.tombstones import Tombstone, TombstoneFilter, TombstoneSet
from tellback.readers.journal import JournalSession
from tellback.store import history, logs, reading
from tellback.store.database import Database
from tellback.store.derived import DERIVED
from tellback.store.tombstones import TombstoneTable, add_tombstones, write_file

_CREDENTIAL = re.compile(
    r"(?:key|token|secret|password|passwd|credentials?|auth(?:orization)?)$", re.IGNORECASE
)
_KEYBOARD = re.compile(r"hot_?key|shortcut|binding|leader|prefix", re.IGNORECASE)
_TIMESTAMP = re.compile(rb'"timestamp"\s*:\s*"([^"]{10,40})"')


@dataclass
class Selection:
    """Which part of an agent's history an export takes."""

    start: str | None = None
    stop: str | None = None
    sessions_left_out: frozenset[str] = frozenset()
    taken: set[str] = field(default_factory=set)
    """The ids of the messages taken so far."""
    taken_sessions: set[str] = field(default_factory=set)

    def takes_message(self, message: Message) -> bool:
        quotes_one = message.kind == "episode" and any(
            f"session {id}" in message.text for id in self.sessions_left_out
        )
        if quotes_one or message.session_id in self.sessions_left_out or not self._covers(message.timestamp):
            return False
        self.taken.add(message.key)
        self.taken_sessions.add(message.session_id)
        return True

    def takes_line(self, line: Line, uids: list[str], place: str) -> bool:
        """Tell whether a line lies within the dates, once all messages are chosen."""
        # A chat without messages would tell only of its host.
        if not (self.start or self.stop or any(isinstance(each, JournalSession) for each in line.records)):
            return True
        if uids:
            return self.taken.issuperset(uids)
        if facts := [record for record in line.records if isinstance(record, Session | Title)]:
            return all(fact.session_id in self.taken_sessions for fact in facts)
        if times := [each.timestamp for each in line.records if isinstance(each, Usage) and each.timestamp]:
            return all(map(self._covers, times))
        # Bookkeeping can repeat a prompt, so it goes only if it is dated within the range.
        dated = _TIMESTAMP.search(line.data)
        return dated is not None and self._covers(parse_timestamp(dated[1].decode(errors="replace")))

    def _covers(self, timestamp: str | None) -> bool:
        if timestamp is None:
            return not (self.start or self.stop)
        return (self.start or "") <= timestamp and (self.stop is None or timestamp < self.stop)


@dataclass
class Choices:
    selection: Selection
    redact: Sequence[str] = ()
    raw: bool = False
    model: EmbeddingSettings | None = None
    """The one to bundle."""
    preview: bool = False


def export_agent(
    agent: LocalAgent, target: Path | None, choices: Choices, embed: Callable[[LocalAgent], None]
) -> ExportReport:
    """Write an agent to a file. Without a target it is a dry run."""
    if choices.raw and choices.redact:
        raise InvalidInput("A raw export keeps everything, so it cannot redact; choose one of the two.")
    if target is not None:
        _check_target(target)
        embed(agent)
    report = ExportReport(agent=agent.id, raw=choices.raw)
    with staging(agent.home.path) as scratch:
        with agent.read() as source:
            built = _Exporter(agent, source, choices, report).build(scratch)
        if target is not None:
            embed(built)  # a redacted passage has lost its vector, which would tell something of the words
        agent.home.close()  # which makes its database one file
        manifest = Manifest(agent=built.id, uuid=str(built.uuid), created=times.now(), raw=choices.raw)
        if choices.model:
            manifest.model = report.model = _bundle_model(agent.home, choices.model, built.path / "model")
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


def _bundle_model(home: Home, settings: EmbeddingSettings, folder: Path) -> str:
    files = model_files(settings, home.path / "models")
    if files is None:
        raise TellbackError(
            "There is no local embedding model to bundle; run `tellback index`, or export without it."
        )
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
    return embedder_id(settings)


def _texts(built: LocalAgent) -> Iterator[bytes]:
    """Yield all that an export's folder holds, unpacked. The database only repeats it, so is left out."""
    folder = built.conversations
    for name in copies.list_copies(folder):
        for frame in copies.read_frames(folder / name):
            yield frame.data or frame.header.path.encode(errors="replace")
        for side_file in copies.side_file_names(folder, name):
            yield copies.read_side_file(folder, name, side_file) or b""
    for path in built.path.iterdir():
        if path.is_file() and not path.name.startswith(DATABASE):
            yield path.read_bytes()


class _Exporter:
    def __init__(self, agent: LocalAgent, source: Database, choices: Choices, report: ExportReport) -> None:
        self._agent, self._source = agent, source
        self._choices, self._report = choices, report
        self._config = agent.read_config()
        self._logs = logs.all_logs(source)
        folders, paths = (
            working_folders(self._config, history.sessions(source)),
            [log.path for log in self._logs],
        )
        self._scrubber = None if choices.raw else Scrubber(folders, choices.redact, paths)

    def build(self, scratch: Path) -> LocalAgent:
        name, scrubber = clean_id(self._scrub(self._agent.id)), self._scrubber
        built = create_agent(self._agent.home, scratch / "agents" / name, name, self._source.meta("uuid"))
        rules = Rules(
            self._choices.selection.takes_line,
            scrubber.data if scrubber else None,
            scrubber.finds_any if scrubber else lambda _: False,
            self._scrub,
            closes=True,
        )
        target = CopyWriter(built.conversations)
        copier = Copier(self._source, self._agent.conversations, target, self._held_back(), rules, self._name)
        copied = copier.copy({log.copy: log.copy_size for log in self._logs}, scratch / "journals")
        with Database(built.database) as database:
            batch = Batch(built, database, Run(), atomic=True, is_filtered=True)
            replay_unread_copies(batch)
            batch.flush()
            reword = scrubber.with_placeholders if scrubber else None
            self._report.passages = reuse_vectors(self._source, database, reword)
            if self._choices.raw and (own := TombstoneTable(self._source.rows).own()):
                add_tombstones(database, own)
                write_file(database, built.path)
            batch.commit()
            database.erase_deleted()
            self._write_other_files(built)
            tally = Tally(with_addresses=self._choices.preview)
            for text in _texts(built) if scrubber or self._choices.preview else ():
                tally.add(text.decode(errors="replace"))
            self._describe(copied, database, tally)
            if self._choices.preview:
                self._report.preview = self._preview(built, database, tally)
        return built

    def _held_back(self) -> TombstoneFilter:
        """Return the agent's tombstones, and more for what the sender leaves out, as if it were forgotten."""
        selection, aliases = self._choices.selection, history.aliases(self._source)
        messages = (message for _, message in history.messages(self._source))
        texts = {message.key: message.text for message in messages if not selection.takes_message(message)}
        left_out = {Tombstone("message", uid) for key in texts for uid in (key, *aliases.get(key, ()))}
        left_out.update(Tombstone("session", session_id) for session_id in selection.sessions_left_out)
        tombstones = self._agent.tombstones(self._source).plus(TombstoneSet(left_out))
        return tombstones.plus(
            TombstoneSet(cut_duplicates(self._agent.conversations, tombstones, texts.values()))
        )

    def _name(self, copy: KeptCopy) -> str:
        # It is made from the log's name, which may have lost the shape of a secret or a path on the way.
        labels = (copy.name, copy.origin, copy.header.part, PureWindowsPath(copy.header.path).name)
        is_harmless = all(self._scrub(label) == label for label in labels)
        name = copy.name if is_harmless else copies.new_name(self._agent.conversations, "log", "")
        copy.header = structs.replace(copy.header, sent=None)  # it names a machine
        copy.origin = copy.origin if is_harmless else digest(copy.origin)
        return name

    def _describe(self, copied: list[Copied], built: Database, tally: Tally) -> None:
        report, scrubber = self._report, self._scrubber
        before, after = reading.summarise(self._source), reading.summarise(built)
        report.sessions, report.sessions_left_out = after.sessions, before.sessions - after.sessions
        report.messages, report.messages_left_out = after.messages, before.messages - after.messages
        report.logs = sum(each.original.header.tool != JOURNAL_TOOL for each in copied)
        rescued = {each.original.header.path for each in copied if each.original.header.tool == JOURNAL_TOOL}
        report.notices += [
            f"The kept copy of {log.path} is incomplete; its messages still go."
            for log in self._logs
            if log.path
            and log.path in rescued
            and copies.fault(self._agent.conversations, log.copy, log.copy_size)
        ]
        if scrubber:
            report.secrets_masked = tally.secrets.total()
            report.paths_replaced, report.redactions = tally.paths, tally.redactions
            report.notices += [
                f"{text!r} was found nowhere, so nothing was redacted for it; check its spelling."
                for text in self._choices.redact
                if not scrubber.has_redacted(text)
            ]

    def _preview(self, built: LocalAgent, database: Database, tally: Tally) -> Preview:
        summary, folder = reading.summarise(database), built.conversations
        newest = reading.recent_sessions(database, built.id, TITLES_SHOWN)
        preview = Preview(
            agent=self._agent.id,
            sessions=summary.sessions,
            titles=[session.title or "" for session in newest],
            first=summary.first,
            last=summary.last,
            messages=reading.count_kinds(database),
            logs=self._report.logs,
            side_files=sum(len(copies.side_file_names(folder, name)) for name in copies.list_copies(folder)),
            passages=self._report.passages,
            waiting_for_vectors=reading.search_state(database).waiting,
            responses=reading.count_rows(database, "responses"),
            derived_rows=sum(reading.count_rows(database, table.name) for table in DERIVED),
        )
        # A chat names its machine, mostly by one word, which nothing in the text marks as a host.
        hosts = {each.hostname.lower() for each in history.sessions(database) if each.hostname}
        tally.hosts.update(hosts - tally.hosts.keys())
        tally.fill_in(preview)
        return preview

    def _write_other_files(self, built: LocalAgent) -> None:
        config = self._config
        if self._scrubber:
            harmless = json.dumps(self._without_credentials(config, ""))
            config = json.loads(self._scrubber.data(harmless.encode()))
        write_json(built.path / "config.json", config | {"name": built.id, "uuid": built.uuid})
        for path in sorted(self._agent.path.iterdir()) if self._agent.owns_folder else ():
            if path.name in OWN_FILES or path.name.startswith(DATABASE):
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
