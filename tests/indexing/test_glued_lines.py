"""An interrupted write leaves the next record on the same line."""

import json
import shutil
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog
from support.keeping import all_bytes, unpack
from support.secrets import fake_key
from support.stored import contents, query

from tellback import Library
from tellback.core.glued import glued_pieces
from tellback.core.records import digest
from tellback.privacy.tombstones import Cut, TombstoneFilter, TombstoneSet

FIXTURES = Path(__file__).parents[1] / "readers" / "fixtures"
RECORD = json.dumps({"id": 1, "message": {"text": 'say "}" or {"a\\', "parts": [{"type": "x"}, {"n": 2}]}})


def glue(path, cut=None):
    first, *rest = path.read_bytes().splitlines()
    path.write_bytes(first[:cut] + b"".join(rest) + b"\n")


def test_wherever_a_record_is_cut_the_next_is_found_and_nothing_nested_is():
    for length in range(1, len(RECORD)):
        cut = RECORD[:length]
        assert glued_pieces(cut) == []
        assert glued_pieces(RECORD + cut + RECORD) == [(RECORD, True), (cut, False), (RECORD, True)]


@pytest.mark.parametrize("tool", ["claude-code", "codex", "gemini", "copilot", "cursor", "plain"])
def test_glued_records_read_as_they_do_apart(tmp_path, tool):
    folder, read = shutil.copytree(FIXTURES / tool, tmp_path / "logs"), []
    for name in ("apart", "glued"):
        with Library(tmp_path / name) as library:
            problems = library.index(folder, embed=False).problems
            rows = query(library, "SELECT uid, kind, content FROM messages")
            read.append(
                (sorted(rows), sorted(query(library, "SELECT key, output FROM responses")), len(problems))
            )
        for path in folder.rglob("*.jsonl"):
            glue(path)
    assert read[0] == read[1]
    assert read[0][0]


def test_a_record_that_is_cut_off_is_reported_and_the_next_is_read(library, logs, log):
    log.prompt("lost in the crash")
    log.prompt("whole")
    glue(log.path, cut=-9)
    (problem,) = library.index(logs, embed=False).problems
    assert (problem.line, "cut off" in problem.reason, contents(library)) == (1, True, ["whole"])


@pytest.mark.parametrize("cut", [None, -3])
def test_masking_forgetting_and_an_export_reach_both(library, logs, log, tmp_path, cut):
    for text in ("first", "second"):
        log.prompt(f'{text} "Quillon"\n{fake_key()} for Vantermoor')
    glue(log.path, cut)
    library.index(logs, embed=False)
    library.forget(text="Quillon")
    library.index(logs, rebuild=True, embed=False)
    assert contents(library)[-1].startswith('second "[forgotten]"\n[masked:')
    assert len(contents(library)) == (1 if cut else 2)
    assert b"quillon" not in all_bytes(library.home)
    library.export("shop", tmp_path / "shop.tar.gz", redact=["Vantermoor"])
    unpack(tmp_path / "shop.tar.gz", tmp_path / "out")
    exported = all_bytes(tmp_path / "out")
    assert b"second" in exported
    assert b"Vantermoor" not in exported
    assert fake_key().encode() not in exported
    with Library(tmp_path / "other") as other:
        other.import_agent(tmp_path / "shop.tar.gz")
        other.index(rebuild=True, embed=False)
        assert query(other, "SELECT uid FROM messages") == query(library, "SELECT uid FROM messages")


def test_forgetting_a_session_spares_another_on_its_line(library, logs, log):
    log.prompt("Quillon")
    ClaudeLog(log.path).prompt("stays")
    glue(log.path)
    library.index(logs, embed=False)
    library.forget(session=log.session_id)
    library.index(logs, rebuild=True, embed=False)
    assert contents(library) == ["stays"]
    assert b"quillon" not in all_bytes(library.home)


def test_a_cut_that_format_1_made_in_such_a_line_holds():
    line, left = b'{"a":"x"}{"a":"Quillon"}', '{"a":"x"}{"a":"[forgotten]"}'
    cut = Cut(len(line), [(0, 15, 22)], digest(left))
    assert TombstoneFilter(TombstoneSet(cut.tombstones())).edit(line) == left.encode()
