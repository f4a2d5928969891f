import pytest
from support.claude_logs import ClaudeLog


@pytest.fixture
def log(tmp_path):
    """One short session, not yet indexed."""
    log = ClaudeLog(tmp_path / "logs" / "first.jsonl")
    log.prompt("Why did we drop Redis?")
    log.tool("Bash", {"command": "cat notes.txt"}, "\n".join(f"row {number}" for number in range(200)))
    log.reply("It only held sessions, and Postgres can hold those.")
    log.prompt("Then push it with --force-with-lease.")
    log.reply("Pushed.")
    return log


@pytest.fixture
def indexed(log, library):
    """That session, ready for keyword search."""
    library.index([log.path.parent], embed=False)
    return log
