import pytest
from support.recallable import make_shop


@pytest.fixture
def shop(home, logs, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.setenv("TELLBACK_HOOK_SECONDS", "9")  # other tests keep the machine busy
    return make_shop(home, logs)
