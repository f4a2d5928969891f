"""Memory follows neither a file nor its side files, and a long line is held only a few times."""

import random
import tracemalloc
from io import BytesIO

import pytest
from support.stored import contents, found, kept_copies, query

from tellback.archive import copies, lines
from tellback.ingest import evidence, log_indexer, routing
from tellback.readers import streams
from tellback.store import writer

LONG = 8 << 20


def filler(size):
    return ("." * 999 + "\n") * (size // 1000)


@pytest.fixture
def peak_of_indexing(library, logs, log):
    log.tool("Bash", {"command": "git push"}, "done")
    library.index(logs, embed=False)  # so that imports do not count

    def measure():
        tracemalloc.start()
        try:
            library.index(logs, embed=False)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    return measure


def kept(library):
    (path,) = kept_copies(library)
    return b"".join(frame.data for frame in copies.read_frames(path))


def test_long_tool_output_is_held_about_four_times(library, log, peak_of_indexing):
    log.tool("Bash", {"command": "cat big"}, filler(LONG) + "needleAtTheEnd")
    log.prompt("after")
    assert peak_of_indexing() < 4.5 * LONG
    assert len(found(library, "needle")) == 1
    assert query(library, "SELECT line FROM messages WHERE content = 'after'") == [(5,)]
    assert kept(library) == log.path.read_bytes()


def test_what_follows_a_long_line_survives_forgetting_and_a_rebuild(library, logs, log):
    log.prompt("call Zorblax")
    log.tool("Bash", {"command": "cat big"}, filler(3 << 20) + "needle")
    log.prompt("after")
    library.index(logs, embed=False)
    library.forget(text="Zorblax")
    library.index(rebuild=True, embed=False)
    assert query(library, "SELECT line FROM messages") == [(1,), (2,), (3,), (4,)]
    assert kept(library).split(b"\n")[1:] == log.path.read_bytes().split(b"\n")[1:]


def test_an_image_is_held_once(library, log, peak_of_indexing):
    image = {"type": "image", "source": {"data": random.Random(0).randbytes(LONG // 2).hex()}}
    log.prompt([image, {"type": "text", "text": "what is this"}])
    assert peak_of_indexing() < 1.7 * LONG
    assert contents(library)[-1] == "what is this"
    assert kept(library) == log.path.read_bytes()


def test_a_line_over_the_limit_is_kept_piece_by_piece(library, log, peak_of_indexing, monkeypatch):
    for module in (streams, lines, evidence, routing):
        monkeypatch.setattr(module, "LONGEST_LINE", 2 << 20)
    log.prompt(filler(3 * LONG))
    assert peak_of_indexing() < LONG
    assert kept(library) == log.path.read_bytes()


def test_side_files_are_not_all_held_at_once(library, log, peak_of_indexing, monkeypatch):
    monkeypatch.setattr(writer, "_MOST_TEXT_HELD", 1 << 18)
    monkeypatch.setattr(log_indexer, "CHUNK_BYTES", 1 << 18)
    folder = log.path.with_suffix("") / "tool-results"
    folder.mkdir(parents=True)
    for number in range(32):
        (saved := folder / f"{number}.txt").write_text(filler(LONG // 32) + f"needle {number}")
        log.tool("Bash", {"command": "cat big"}, f"<persisted-output>\nFull output saved to: {saved}\n")
    assert peak_of_indexing() < LONG / 2
    assert query(library, "SELECT count(*) FROM tool_words WHERE tool_words MATCH 'needle'") == [(32,)]
    assert len(list(kept_copies(library)[0].parent.glob("*.files/*"))) == 32


def test_chunks_lose_only_a_half_written_line(monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 16)
    monkeypatch.setattr(streams, "LONGEST_LINE", 200)
    chance = random.Random(0)
    for _ in range(500):
        records = [b'{"a":"%s"}' % (b"x" * chance.randrange(60)) for _ in range(chance.randrange(1, 6))]
        whole = b"\n".join(records) + (end := chance.choice([b"", b"\n"]))
        half = records[0][: chance.randrange(len(records[0]))] if end else b""
        pieces = list(streams.chunks(BytesIO(whole + half), chance.randrange(1, 40)))
        assert b"".join(pieces) == whole
        assert [line for piece in pieces for line in piece.split(b"\n") if line] == records
