import json

import pytest
from support.scripted_ollama import scripted_ollama

from tellback.assistant.chat.assistant import Assistant
from tellback.assistant.chat.config import load_config
from tellback.core.settings import default_home


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder. No test can reach the user's own Ollama."""
    (tmp_path / "assistant").mkdir()
    monkeypatch.chdir(tmp_path / "assistant")
    monkeypatch.setenv("OLLAMA_HOST", "unset://")
    return tmp_path / "assistant"


@pytest.fixture
def model(monkeypatch):
    with scripted_ollama() as script:
        monkeypatch.setenv("OLLAMA_HOST", script.url.removeprefix("http://"))
        yield script


@pytest.fixture
def configure(folder):
    def write(**sections):
        path = folder / "voice_assistant_config.json"
        path.write_text(json.dumps(sections))
        return path

    return write


@pytest.fixture
def notices():
    return []


@pytest.fixture
def assistant(notices):
    return lambda **options: Assistant(load_config(None, default_home()), notify=notices.append, **options)


@pytest.fixture
def ask(assistant):
    """With a new assistant each time, as a new process has."""

    def ask(question, **options):
        with assistant(**options) as opened:
            return "".join(opened.ask(question))

    return ask


@pytest.fixture
def clock(monkeypatch):
    return lambda time: monkeypatch.setattr("tellback.assistant.chat.store.now", lambda: time)
