"""What holds for the Cursor editor, Copilot Chat in VS Code and Cline alike."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from privacy.every_byte import texts_under
from support import samples
from support.needs import real_logs
from support.stored import contents, everything, found, query

from tellback import Library, TellbackError
from tellback.readers.base import BadRecord
from tellback.readers.registry import reader_named
from tellback.readers.streams import take_sample

TOOLS = ("cursor-editor", "vscode-copilot", "cline")
PROMPTS = "SELECT content FROM messages WHERE kind = 'prompt'"
SESSIONS = "SELECT session_id FROM conversation_sessions"


def written(tool, folder, *, later=False):
    samples.write(samples.load(tool), folder, later=later)
    return folder


@pytest.mark.parametrize(
    ("tool", "sessions", "prompts"), [("cursor-editor", 1, 2), ("vscode-copilot", 4, 7), ("cline", 1, 5)]
)
def test_real_logs(library, tool, sessions, prompts):
    assert not library.index(real_logs(f"../more-tools/{tool}"), embed=False).problems
    assert (len(query(library, SESSIONS)), len(query(library, PROMPTS))) == (sessions, prompts)
    assert query(library, "SELECT 1 FROM messages WHERE tool_action = 'edit'")
    assert {Path(cwd).name for (cwd,) in query(library, "SELECT cwd FROM conversation_sessions") if cwd} == {
        {"cursor-editor": "git-ai", "vscode-copilot": "testing-git", "cline": "cline"}[tool]
    }


@pytest.mark.parametrize("tool", TOOLS)
def test_a_turn_is_read_with_its_calls_and_usage(library, tmp_path, tool):
    library.index(written(tool, tmp_path / "logs"), embed=False)
    (hit,) = library.search("otters", type="keyword")
    sql = "SELECT kind, tool_action, content FROM messages WHERE session_id = ? AND kind != 'injected'"
    rows = query(library, f"{sql} ORDER BY id", hit.session_id)
    assert rows[:2] == [("prompt", None, hit.content), ("thinking", None, "The survey will say.")]
    assert rows[-1] == ("reply", None, "They sleep in holts.")
    assert ("tool_call", "edit", "*** Update File: /work/shop/survey.txt\n-Two holts\n+Three holts") in rows
    paired = """SELECT call.content, result.content FROM messages call JOIN messages result USING (call_id)
    WHERE call.tool_action = 'shell' AND result.kind = 'tool_result'"""
    assert ("cat survey.txt", "Two holts by the weir") in query(library, paired)
    usage = "SELECT input + cache_read, output FROM responses WHERE session_id = ?"
    assert query(library, usage, hit.session_id) == [(900, 40)]
    assert (hit.agent, hit.timestamp[:16]) == ("shop", "2026-02-01T09:00")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_rewritten_file_and_lone_copies_add_only_what_is_new(library, tmp_path, tool):
    logs = tmp_path / "logs"
    library.index(written(tool, logs), embed=False)
    assert library.index(written(tool, logs, later=True), embed=False).messages == 1
    before = everything(library)[0], query(library, "SELECT count(*) FROM responses")
    chats = [path for path in logs.rglob("*") if path.is_file() and path.name != "ui_messages.json"]
    for number, path in enumerate(chats):
        report = library.index(shutil.copy(path, tmp_path / f"copy {number}.bak"), embed=False)
        assert (report.problems, report.messages) == ([], 0)
    library.index(rebuild=True, embed=False)
    assert sorted(row[0] for row in everything(library)[0]) == sorted(row[0] for row in before[0])
    assert query(library, "SELECT count(*) FROM responses") == before[1]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_forgotten_session_stays_forgotten(library, tmp_path, tool):
    library.index(written(tool, tmp_path / "logs"), embed=False)
    library.forget(session=library.search("otters", type="keyword")[0].session_id)
    library.index(written(tool, tmp_path / "logs", later=True), embed=False)
    assert not any("otters" in text or "badgers" in text for text in texts_under(library.home).values())


@pytest.mark.parametrize("tool", TOOLS)
def test_an_export_holds_the_chat_and_resume_says_that_it_cannot(library, tmp_path, tool):
    library.index(written(tool, tmp_path / "logs"), embed=False)
    library.export("shop", tmp_path / "shop.tar.gz")
    with Library(tmp_path / "other") as other:
        other.import_agent(tmp_path / "shop.tar.gz")
        other.index(rebuild=True, embed=False)
        assert sorted(text.replace("[[projectdir]]", "/work/shop") for text in contents(other)) == sorted(
            contents(library)
        )
    with pytest.raises(TellbackError, match=f"No command resumes this {tool} session"):
        library.resume(library.search("otters", type="keyword")[0].session_id)


@pytest.mark.parametrize("tool", TOOLS[1:])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saved_on_windows(library, tmp_path, tool, encoding):
    for path in written(tool, tmp_path / "logs").rglob("*.json*"):
        text = path.read_text()
        text = text if path.suffix == ".jsonl" else json.dumps(json.loads(text), indent=2, sort_keys=True)
        path.write_text(f"\n{text}\n \n", encoding=encoding, newline="\r\n")
    assert not library.index(tmp_path / "logs", embed=False).problems
    assert sorted(query(library, PROMPTS)) == [("Is the weir frozen?",), ("Where do the otters sleep?",)]


@pytest.mark.parametrize("tool", TOOLS[1:])
def test_a_cut_off_document_is_named_and_costs_only_itself(library, tmp_path, tool):
    path = next(path for path in sorted(written(tool, tmp_path / "logs").rglob("*.json")))
    path.write_bytes(path.read_bytes()[:-30])
    assert [problem.file for problem in library.index(tmp_path / "logs", embed=False).problems] == [str(path)]
    assert len(query(library, PROMPTS)) == 1


@pytest.mark.parametrize(
    ("time", "problems"), [("1/31/2026 9:00:00 AM", 0), (1769850000_000_000, 0), ("01/02/2026 10:00", 1)]
)
def test_other_spellings_of_a_time(library, tmp_path, time, problems):
    message = {"id": "m", "role": "user", "content": "Hello", "ts": time, "more": float("nan")}
    (tmp_path / "s.messages.json").write_text(json.dumps({"messages": [message]}))
    assert len(library.index(tmp_path / "s.messages.json", embed=False).problems) == problems
    assert (query(library, "SELECT created_at FROM messages") == [("2026-01-31T09:00:00.000Z",)]) != problems


@pytest.mark.parametrize(
    "editor",
    [
        ".config/Cursor",
        "Library/Application Support/Cursor",
        "AppData/Roaming/Cursor",
        ".config/Code - Insiders",
        ".vscode-server/data",
    ],
)
def test_only_the_chats_of_an_editor_become_sources(library, home, tmp_path, monkeypatch, editor):
    monkeypatch.delenv("APPDATA")
    user = written("vscode-copilot", home / editor / "User")
    tasks = user / "globalStorage/rooveterinaryinc.roo-cline/tasks"
    shutil.move(written("cline", home / ".cline/data") / "tasks", tasks)
    shutil.move(written("cursor-editor", tmp_path) / "state.db", user / "globalStorage/state.vscdb")
    task = next(tasks.iterdir())
    (task / "checkpoints").mkdir()
    others = (
        "settings.json",
        "workspaceStorage/0a1b/state.vscdb",
        task / "checkpoints/HEAD",
        task / "notes.md",
    )
    for name in others:
        (user / name).write_text("{}")
    assert not library.index(embed=False).problems
    expected = {home / ".cline/data/sessions", tasks, user / "workspaceStorage/0a1b/chatSessions"}
    expected |= {user / "globalStorage/state.vscdb"} if editor.endswith("Cursor") else set()
    sources = json.loads((Path(library.home) / "config.json").read_text())["sources"]
    assert {Path(source["path"]) for source in sources} == expected
    assert len(found(library, "otters")) >= 1
    assert len(query(library, SESSIONS)) == 4 + editor.endswith("Cursor")


def test_kilo_codes_database_is_read_as_opencodes(library, home, tmp_path):
    (home / ".local/share/kilo").mkdir(parents=True)
    shutil.move(written("opencode", tmp_path) / "opencode.db", home / ".local/share/kilo/kilo.db")
    assert not library.index(embed=False).problems
    assert {session.tool for session in library.sessions().items} == {"opencode"}


def with_each_value_replaced(value, junk):
    yield junk
    if isinstance(value, dict) and "$format" not in value:
        for key, item in value.items():
            yield from (value | {key: each} for each in with_each_value_replaced(item, junk))
    elif isinstance(value, list):
        for n, item in enumerate(value):
            yield from ([*value[:n], each, *value[n + 1 :]] for each in with_each_value_replaced(item, junk))


@pytest.mark.parametrize("tool", TOOLS[1:])
@pytest.mark.parametrize("junk", [-7, [[]], {"a": {}}], ids=str)
def test_no_value_of_a_wrong_type_stops_the_unpacking(tmp_path, tool, junk):
    reader, parts = reader_named(tool), []
    for name, content in samples.load(tool).items():
        for changed in list(with_each_value_replaced(content, junk))[1:]:
            samples.write({name: changed}, tmp_path)
            with suppress(BadRecord):
                parts += reader.unpack(take_sample(tmp_path / name))
        samples.write({name: content}, tmp_path)
    assert sum(b"otters" in part.lines for part in parts) > 50
