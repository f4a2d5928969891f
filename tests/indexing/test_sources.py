import json
import time
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog
from support.stored import found

from tellback import InvalidInput, TellbackError
from tellback.ingest.indexer import Planner


def test_a_bad_line_that_a_catch_up_met_is_named_by_the_next_index(library, logs, log):
    log.prompt("fine")
    library.index(logs, embed=False)
    with log.path.open("a") as file:
        file.write("garbage{\n")
    library.refresh()
    assert [problem.line for problem in library.index(embed=False).problems] == [2]
    assert library.index(embed=False).problems == []


@pytest.mark.parametrize("content", [b"notes", b'{"a": 1}\r{"a": 2}\r'])
def test_a_named_file_of_no_known_format_fails_and_is_not_followed(library, logs, content):
    (logs / "a.jsonl").write_bytes(content)
    with pytest.raises(TellbackError, match="any known format"):
        library.index(logs / "a.jsonl", embed=False)
    assert library.is_empty()


def test_two_programs_may_both_have_a_session_1(library, logs):
    for name in ("alpha", "beta"):
        (logs / name).mkdir()
        line = {"role": "user", "content": f"hello {name}", "session_id": "1"}
        (logs / name / "chat.jsonl").write_text(json.dumps(line) + "\n")
        library.index(logs / name, embed=False)
    assert [message.content for message in library.show("1", agent="beta").messages] == ["hello beta"]
    with pytest.raises(InvalidInput, match="alpha, beta"):
        library.show("1")


def test_an_agent_answers_to_the_name_that_made_it(library, logs, log):
    log.prompt("\x1b[32mpelican\x1b[0m")
    library.index(logs, embed=False)
    report = library.index(logs, agent="R&D bot", embed=False)
    assert "now goes into R-D-bot" in report.notices[0]
    assert found(library, "pelican", agent="R&D bot") == ["pelican"]


def test_a_rebuild_finds_an_agent_whose_database_is_gone(library, logs, log):
    log.prompt("only the copy has this")
    library.index(logs, embed=False)
    database = Path(library.agents()[0].db_path)
    library.close()
    database.unlink()
    log.path.unlink()
    library.index(rebuild=True, embed=False)
    assert found(library, "copy") == ["only the copy has this"]


def test_folders_of_worktrees_do_not_merge_projects(library, logs):
    folders = [
        ".worktrees/one",
        ".worktrees/two",
        ".codex/worktrees/ab12/shop",
        ".codex/worktrees/cd34/shop/src",
    ]
    for number, folder in enumerate([*folders, ".cursor/worktrees/blog/x"]):
        ClaudeLog(logs / f"{number}.jsonl", cwd=f"/home/dev/{folder}").prompt("hello")
    library.index(logs, embed=False)
    assert {agent.id: agent.sessions for agent in library.agents()} == {
        "one": 1,
        "two": 1,
        "shop": 2,
        "blog": 1,
    }


def test_a_catch_up_reaches_the_logs_however_long_the_agents_take(library, logs, log, monkeypatch):
    log.prompt("otters")
    library.index(logs, embed=False)
    log.prompt("badgers")
    late, look, clock = [0], Planner._look_at_agents, time.monotonic

    def look_slowly(planner):
        look(planner)
        late[0] = 3600

    monkeypatch.setattr(Planner, "_look_at_agents", look_slowly)
    monkeypatch.setattr(time, "monotonic", lambda: clock() + late[0])
    assert library.refresh(seconds=60)
    assert library.search("badgers", type="keyword")
