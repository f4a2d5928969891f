from fastapi.testclient import TestClient
from support.claude_logs import ClaudeLog

from tellback.ui.web.app import create_app


def test_a_long_history_is_charted_whole_by_month(library, logs):
    def page():
        library.index(logs, embed=False)
        return TestClient(create_app(library), base_url="http://localhost").get("/usage").text

    ClaudeLog(logs / "new.jsonl", start="2026-01-15T12:00:00Z").reply("New.")
    assert "<h2>Cost by day</h2>" in page()
    assert "<span>15 Jan 2026</span>" in page()
    ClaudeLog(logs / "old.jsonl", start="2025-03-15T12:00:00Z").reply("Old.")
    long = page()
    assert "<span>Mar 2025</span><span>Aug 2025</span><span>Jan 2026</span>" in long
    assert "<title>2025-03: " in long
