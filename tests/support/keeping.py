"""Looks into every byte of a folder or an export, and sets up what is kept in unusual places."""

import io
import json
import os
import tarfile
from contextlib import contextmanager, suppress
from pathlib import Path

import apsw
import zstandard

from support.stored import query
from tellback.core.records import digest
from tellback.ingest.recording import recording
from tellback.readers.journal import Activation, JournalMessage, JournalSession, JournalTitle, JournalUsage
from tellback.store.database import Database


def all_bytes(folder):
    """Names and contents, decompressed too, with long tool text and the keyword indexes' terms."""
    pieces = []
    for path in sorted(Path(folder).rglob("*")):
        pieces.append(str(path.relative_to(folder)).encode())
        if path.suffix == ".zst":
            pieces.append(unzstd(path))
        if path.name == "agent.db":
            pieces += _inside_database(path)
        elif path.is_file() and not path.name.endswith("-shm"):
            pieces.append(path.read_bytes())
    return b"\n".join(pieces).lower()


def _inside_database(path):
    connection = apsw.Connection(str(path))
    pieces = [connection.serialize("main")]
    pieces += [
        zstandard.decompress(rest) for (rest,) in connection.execute("SELECT rest FROM messages") if rest
    ]
    for index in ("dialogue_words", "tool_words"):
        connection.execute(f"CREATE VIRTUAL TABLE temp.{index}_terms USING fts5vocab(main, {index}, row)")
        pieces += [term.encode() for (term,) in connection.execute(f"SELECT term FROM {index}_terms")]
    connection.close()
    return pieces


def unzstd(path):
    data = io.BytesIO(path.read_bytes())
    return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder


def identities(library):
    """What rebuilds, exports and imports must leave as it is."""
    return [
        sorted(query(library, sql), key=repr)
        for sql in (
            "SELECT uid, session_id, thread, kind, created_at, line FROM messages",
            "SELECT key, session_id, model, input, output, cache_read FROM responses",
        )
    ]


def record_chat(library, text, session="chat-1"):
    """A message in an active chat, with a title and usage."""
    when, key = "2026-02-01T09:00:00.000Z", digest(session, "message")
    with recording(library._registry.agents()[0]) as recorder:
        recorder.append(
            JournalSession(session_id=session, hostname=session),
            Activation(session_id=session, is_active=True),
            JournalTitle(session_id=session, text=f"About {text}"),
            JournalMessage(
                key=key, session_id=session, role="user", kind="prompt", text=text, timestamp=when
            ),
            JournalUsage(
                key=key, message_key=key, session_id=session, model="local", input=7, output=9, timestamp=when
            ),
        )


def long_output(log, text):
    """A tool result that Claude Code moved to a side file."""
    path = log.path.with_suffix("") / "tool-results" / "big.txt"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    notice = f"Output too large (99KB). Full output saved to: {path}\n\nPreview (first 2KB):\nstart\n..."
    log.tool("Bash", {"command": "cat big"}, f"<persisted-output>\n{notice}\n</persisted-output>")


def write_lines(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def fork(log, name="fork"):
    """A later log that repeats this one under a new session id."""
    copy = type(log)(log.path.with_name(f"{name}.jsonl"), start="2026-03-01T10:00:00Z")
    copy.path.write_text(log.path.read_text().replace(log.session_id, copy.session_id))
    return copy


class Killed(BaseException):
    pass


@contextmanager
def killed_at(monkeypatch, step):
    """Stops at the nth commit, sync, rename or removal. The list that it yields says whether it did."""
    left, fired = [step], []

    def mortal(original):
        def call(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:  # and again in any clean-up, which a real kill would not reach
                fired.append(True)
                raise Killed
            return original(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for owner, name in ((os, "fsync"), (os, "replace"), (Path, "unlink"), (Database, "commit")):
            patch.setattr(owner, name, mortal(getattr(owner, name)))
        patch.setattr(Database, "erase_deleted", mortal(Database.erase_deleted))
        with suppress(Killed):
            yield fired
