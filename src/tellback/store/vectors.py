"""Passage vectors as blocks of int8, and the backlog of messages that have none yet."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellback.store.database import Database, damaged

PASSAGE = np.dtype([("message", "<u4"), ("start", "<u4"), ("stop", "<u4"), ("text", "<u8")])
PASSAGES_PER_BLOCK = 256


class Vectors(NamedTuple):
    """Row n of `data` is the vector of passage n."""

    passages: NDArray[Any]
    data: NDArray[np.int8]


def quantize(vectors: NDArray[np.floating[Any]]) -> NDArray[np.int8]:
    """Round vectors to int8. Each gets its own scale, which is dropped: cosines do not depend on it."""
    peaks = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    quantized: NDArray[np.int8] = np.rint(vectors * (127 / peaks)).astype(np.int8)
    return quantized


def read_vectors(database: Database) -> Vectors:
    """Read all vectors. Each block goes straight to its place, as copying would take most of the time."""
    blocks = database.rows(
        """SELECT block, CAST(passages AS BLOB), iif(typeof(data) = 'blob', length(data), 0)
        FROM vectors ORDER BY block"""
    )
    data, start = np.empty(sum(size for _, _, size in blocks), np.int8), 0
    for block, _, size in blocks:
        if not size:
            raise damaged(database.path, "some of its vectors are missing")
        with database.connection.blob_open("main", "vectors", "data", block, False) as blob:
            blob.read_into(data.data, start, size)
        start += size
    return _unpack(database, b"".join(passages or b"" for _, passages, _ in blocks), data.data)


def find_vectors(database: Database, texts: Collection[int]) -> dict[int, NDArray[np.int8]]:
    """Return the stored vectors of those passages whose text has one of these digests."""
    found: dict[int, NDArray[np.int8]] = {}
    for block in _blocks_with(database, "text", texts):
        passages, data = _read_block(database, block)
        found.update((text, data[row]) for row, text in enumerate(passages["text"].tolist()) if text in texts)
    return found


def add_vectors(database: Database, new: Vectors) -> None:
    block = database.value("SELECT max(block) FROM vectors")
    if block is not None and len(new.passages):
        last = _read_block(database, block)
        new = Vectors(np.concatenate([last.passages, new.passages]), np.concatenate([last.data, new.data]))
    for number, start in enumerate(range(0, len(new.passages), PASSAGES_PER_BLOCK), block or 0):
        rows = slice(start, start + PASSAGES_PER_BLOCK)
        _write_block(database, number, Vectors(new.passages[rows], new.data[rows]))
    database.mark_changed("vectors")


def remove_messages(database: Database, messages: Collection[int]) -> None:
    for block in _blocks_with(database, "message", messages):
        passages, data = _read_block(database, block)
        kept = ~np.isin(passages["message"], list(messages))
        _write_block(database, block, Vectors(passages[kept], data[kept]))
        database.mark_changed("vectors")


def _blocks_with(database: Database, field: str, values: Collection[int]) -> list[int]:
    blocks = database.rows("SELECT block, passages FROM vectors")
    if not blocks or not values:
        return []
    stored = np.frombuffer(b"".join(passages for _, passages in blocks), PASSAGE)[field]
    owners = np.repeat([block for block, _ in blocks], [len(data) // PASSAGE.itemsize for _, data in blocks])
    matches = np.isin(stored, np.fromiter(values, stored.dtype))
    return sorted(set(owners[matches].tolist()))


def _read_block(database: Database, block: int) -> Vectors:
    return _unpack(database, *database.row("SELECT passages, data FROM vectors WHERE block = ?", (block,)))


def _write_block(database: Database, block: int, vectors: Vectors) -> None:
    if len(vectors.passages):
        row = (block, vectors.passages.tobytes(), vectors.data.tobytes())
        database.run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", row)
    else:
        database.run("DELETE FROM vectors WHERE block = ?", (block,))


def _unpack(database: Database, passages: bytes, data: bytes | memoryview) -> Vectors:
    try:
        rows = np.frombuffer(passages, PASSAGE)
        return Vectors(rows, np.frombuffer(data, np.int8).reshape(len(rows), -1 if len(rows) else 0))
    except (ValueError, TypeError):
        raise damaged(database.path, "its vectors do not match their passages") from None


def each_block(database: Database) -> Iterator[Vectors]:
    for (block,) in database.rows("SELECT block FROM vectors ORDER BY block"):
        yield _read_block(database, block)


def dimensions(database: Database) -> int | None:
    return next((block.data.shape[1] for block in each_block(database)), None)
