"""Reads all that a file holds, however it is packed or escaped."""

import gzip
import io
import re
import tarfile
import zipfile
from contextlib import closing

import apsw
import zstandard

_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|.\x2a\x4d\x18", re.DOTALL)
_ESCAPE = re.compile(r"\\+(?:u([0-9a-f]{4})|x([0-9a-f]{2})|[nrt])")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def readable(text):
    """Return the text in lower case, without escapes and colour codes."""
    text = _ESCAPE.sub(lambda match: chr(int(match[1] or match[2] or "20", 16)), text.lower())
    return _COLOUR.sub("", text).lower()


def texts_under(path):
    """Return the readable text of a file, or of each file in a folder, by a name that says where it is."""
    files = [
        file for file in (path, *sorted(path.rglob("*"))) if file.is_file() and not file.name.endswith("-shm")
    ]
    texts = {}
    for file in files:
        name = file.relative_to(path.parent).as_posix()
        for where, data in ((name, name.encode()), *_unpacked(name, file.read_bytes(), file)):
            texts.setdefault(where, []).append(data)
    return {
        where: readable(b"\n".join(pieces).decode("latin-1").replace("\0", ""))
        for where, pieces in texts.items()
    }


def _unpacked(name, data, path=None):
    yield name, data  # with a database's free pages, and the headers between a copy's frames
    if _ZSTD.match(data):
        reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
        yield from _unpacked(name, reader.read())
    elif data.startswith(b"\x1f\x8b\x08"):
        with tarfile.open(fileobj=io.BytesIO(gzip.decompress(data))) as tar:
            for member in tar:
                yield name, member.name.encode()
                if member.isfile():
                    yield from _unpacked(f"{name}/{member.name}", tar.extractfile(member).read())
    elif data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.namelist():
                yield from _unpacked(f"{name}/{member}", archive.read(member))
    elif data.startswith(b"SQLite format 3\0"):
        yield from _tables(name, data, path)


def _tables(name, data, path):
    """Yield each table's values, since a page may end within one, and each keyword index's terms."""
    with closing(apsw.Connection(str(path or ":memory:"))) as connection:
        if not path:
            connection.deserialize("main", data[:18] + b"\x01\x01" + data[20:])  # memory has no WAL mode
        for table, sql in connection.execute(
            "SELECT name, sql FROM sqlite_schema WHERE type = 'table'"
        ).fetchall():
            query = f"SELECT * FROM {table}"
            if "USING fts5(" in sql:
                connection.execute(
                    f"CREATE VIRTUAL TABLE temp.of_{table} USING fts5vocab(main, {table}, row)"
                )
                query = f"SELECT term FROM of_{table}"
            elif "VIRTUAL" in sql:
                continue
            for value in (value for row in connection.execute(query) for value in row):
                is_packed = isinstance(value, bytes) and value.startswith(b"\x28\xb5\x2f\xfd")
                if is_packed:
                    yield from _unpacked(f"{name}#{table}", value)
                elif isinstance(value, str):
                    yield f"{name}#{table}", value.encode()
