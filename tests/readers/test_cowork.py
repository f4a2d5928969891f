import json
import shutil
import sys

import pytest
from privacy.every_byte import texts_under
from support.stored import contents

from tellback.readers.registry import standard_folders

BASES = {"linux": ".config", "darwin": "Library/Application Support", "win32": "."}


def write_session(root, number, cwd, **about):
    folder = root / "Claude/local-agent-mode-sessions/account/team" / f"local_{number}"
    session = f"5e1f0000-0000-4000-8000-00000000060{number}"
    line = {"type": "user", "message": {"content": f"Task {number}"}}
    files = {
        f".claude/projects/-sessions/{session}.jsonl": line | {"sessionId": session, "cwd": cwd},
        "audit.jsonl": line | {"session_id": f"local_{number}"},
        "outputs/table.jsonl": {"role": "user", "content": "a file that it made"},
        f"../local_{number}.json": {"emailAddress": "private@example.com", **about},
    }
    for name, record in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(record) + "\n")


def test_sessions_go_to_their_chosen_folder_or_else_together(home, library):
    write_session(
        home, 1, "/sessions/calm-busy-otter", title="Sort receipts", userSelectedFolders=["/work/tax"]
    )
    write_session(home, 2, "/sessions/keen-slow-badger")
    write_session(home, 3, "C:\\Users\\a\\Claude\\local-agent-mode-sessions\\a\\t\\local_3\\outputs")
    assert library.index(home / "Claude", embed=False).problems == []
    shutil.rmtree(home / "Claude")
    library.index(rebuild=True, embed=False)
    assert sorted(contents(library)) == ["Task 1", "Task 2", "Task 3"]
    assert sorted(agent.id for agent in library.agents()) == ["cowork", "tax"]
    assert [(each.title, each.cwd) for each in library.sessions(agent="tax").items] == [
        ("Sort receipts", "/work/tax")
    ]
    assert not any("private@" in text for text in texts_under(library.home).values())


@pytest.mark.parametrize(
    ("system", "base"), [*BASES.items(), ("win32", "Packages/Claude_abc/LocalCache/Roaming")]
)
def test_the_folder_on_each_system(home, monkeypatch, system, base):
    write_session(home / base, 1, "/sessions/calm-busy-otter")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        folders = standard_folders(with_plug_ins=False)
    assert home / base / "Claude" / "local-agent-mode-sessions" in folders
