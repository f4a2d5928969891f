import json

import pytest

from tellback.core.records import Message, Session
from tellback.readers.cursor import CursorReader


def text(role, words):
    return {"role": role, "message": {"content": [{"type": "text", "text": words}]}}


def reads(path):
    call = {"type": "tool_use", "name": "Read", "input": {"path": path}}
    return {"role": "assistant", "message": {"content": [call]}}


def write(root, *records, folder="work-my-shop"):
    path = root / "projects" / folder / "agent-transcripts/s1/s1.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_repeats_stay_apart_and_keys_survive_a_move(tmp_path, read_log):
    turn = [
        text("user", "<open_files>a</open_files><user_query>\ngo\n</user_query>"),
        text("assistant", "Ok"),
    ]
    here, there = (
        [r for r in read_log(CursorReader, write(tmp_path, *turn * 2, folder=name)) if isinstance(r, Message)]
        for name in ("here", "there")
    )
    assert [message.kind for message in here] == ["injected", "prompt", "reply"] * 2
    assert here[1].text == "go"
    assert len({message.key for message in here}) == 6
    assert here == there


@pytest.mark.parametrize(
    ("folder", "path", "expected"),
    [
        ("work-my-shop", "/work/my.shop/src/a.py", ["/work/my.shop"]),
        ("c-code-shop", "C:\\code\\shop\\a.py", ["C:\\code\\shop"]),
        ("work-my-shop", "/work/other/a.py", []),
        ("work-shop", "/work/shop/_/a.py", []),
    ],
)
def test_the_working_directory_needs_evidence(tmp_path, read_log, folder, path, expected):
    records = read_log(CursorReader, write(tmp_path, text("user", "go"), reads(path), folder=folder))
    assert records[0].project == folder
    assert [record.cwd for record in records if isinstance(record, Session) and record.cwd] == expected


def test_the_standard_folder_is_read_without_its_side_files(home, library):
    path = write(home / ".cursor", text("user", "<user_query>tidy the cart</user_query>"))
    (path.parents[2] / "worker.log").write_text("started")
    report = library.index(embed=False)
    assert (report.messages, report.problems) == (1, [])
