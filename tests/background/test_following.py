from pathlib import Path

from support.claude_logs import ClaudeLog
from support.stored import found
from support.waiting import wait_until

from tellback import Library
from tellback.core.results import NewMessages


def test_new_lines_are_indexed_embedded_and_told(library, logs, log):
    log.prompt("before")
    library.index(logs, embed=False)
    events = []
    with library.follow(events.append):
        log.reply("the kitten sleeps")
        wait_until(lambda: "the kitten sleeps" in found(library, "cat", type="hybrid"))
        (news,) = wait_until(lambda: [event for event in events if isinstance(event, NewMessages)])
    assert (news.agent, news.sessions) == ("shop", [log.session_id])
    assert [message.content for message in news.messages] == ["the kitten sleeps"]
    folder = Path(library.agents()[0].path)
    library.close()
    assert [path.name for path in folder.glob("agent.db*")] == ["agent.db"]


def test_one_worker_at_a_time_and_none_left_behind(library, logs, tmp_path):
    library.index(logs, embed=False)
    with Library() as other:
        first = library.follow()
        child = wait_until(lambda: first._children.get("worker"))
        with other.follow() as second:
            (tmp_path / "later").mkdir()
            library.index(tmp_path / "later", embed=False)
            assert not second._children
            first.close()
            assert child.returncode == 0
            ClaudeLog(tmp_path / "later" / "a.jsonl").prompt("from a source added since")
            wait_until(lambda: found(other, "source"))
        assert second._children["worker"].returncode == 0
