"""Settings files and dates as people save and type them."""

import json

import pytest
from support.stored import contents
from support.zones import time_zone

from tellback import InvalidInput, LocalConversationStore
from tellback.agents.agent import read_config
from tellback.assistant.chat.assistant import Assistant
from tellback.assistant.chat.config import FILE, load_config
from tellback.assistant.voice.config import load_voice
from tellback.core.settings import load_settings
from tellback.core.times import parse_range


@pytest.mark.parametrize("data", [b" \0", b"\0" * 7, b"{\0}\0\n"])
def test_nul_bytes_are_not_taken_for_an_encoding(home, data):
    (home / "config.json").write_bytes(data)
    with pytest.raises(InvalidInput, match="not valid JSON: line 1"):
        load_settings(home)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(home, encoding):
    library = {"exclude": ["C:\\Users\\Zoë\\tax"], "prices": {"mine": {"input": "1.25", "output": 15.0}}}
    assistant = {"session": {"max_context_tokens": "99"}, "voice": {"wake": "café", "pause_seconds": "1.5"}}
    for name, document in (("config.json", library), (FILE, assistant)):
        text = json.dumps(document, indent=2, ensure_ascii=False)
        (home / name).write_text(f"\n{text}\n\n", encoding, newline="\r\n")
    settings, config = load_settings(home), load_config(home / FILE, home)
    voice = load_voice(config).settings
    assert (settings.exclude, settings.prices["mine"].input) == (library["exclude"], 1.25)
    assert (config.session.max_context_tokens, voice.wake, voice.pause_seconds) == (99, "café", 1.5)
    assert read_config(home) == library


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r'{"exclude": ["C:\Users\zoe"]}', "each backslash twice"),
        (r'{"exclude": ["C:\temp\new"]}', "each backslash twice"),
        ('{"service": true,\n}', "line .*commas only between"),
        ("// mine\n{}", "no comments"),
        ("{“service”: true}", "straight double quotes"),
        ('{"prices": {}, "prices": {}}', "'prices' is there twice"),
        ('{"service": ' + "9" * 5000 + "}", "cannot be used"),
        ('{"exclude": ' + "[" * 100 + "]" * 100 + "}", "more than 100 levels"),
        ("[" * 100_000, "more than 100 levels"),
        ('{"SOURCES": []}', "did you mean 'sources'"),
        ('{"embedding": {"apiKeyEnv": "K"}}', "did you mean 'api_key_env'"),
        ('{"conversation_tracking": {"mode": "JSONL"}}', "did you mean 'jsonl'"),
        ('{"sources": [{"path": "logs"}]}', "relative path 'logs'"),
        (r'{"agent_folders": ["/a\u0000"]}', "NUL"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_fault_is_named(home, text, cause):
    (home / "config.json").write_text(text, "utf-8")
    with pytest.raises(InvalidInput, match=cause):
        load_settings(home)


def test_a_typed_source_may_start_at_home_or_on_another_system(library, home, log):
    log.path = home / "mes données" / "a.jsonl"
    log.prompt("otters")
    library.home.mkdir()
    sources = [{"path": "~/mes données/"}, {"path": "Z:\\logs"}]
    (library.home / "config.json").write_text(json.dumps({"sources": sources}))
    library.index(embed=False)
    assert contents(library) == ["otters"]


@pytest.mark.parametrize(
    ("document", "meant"),
    [
        ({"databse": {}}, "database"),
        ({"vioce": {}}, "voice"),
        ({"llm": {"ulr": "http://localhost:1"}}, "url"),
        ({"session": {"maxContextTokens": 5}}, "max_context_tokens"),
    ],
)
def test_the_assistants_file_names_a_near_miss(home, document, meant):
    (home / FILE).write_text(json.dumps(document))
    with pytest.warns(UserWarning, match=f"did you mean '{meant}'"):
        LocalConversationStore.from_config(home / FILE).close()
    notices = []
    with Assistant(load_config(home / FILE, home), notify=notices.append):
        assert [f"did you mean '{meant}'" in notice for notice in notices] == [True]


def test_the_assistants_file_may_hold_other_programs_keys(home):
    document = {"jack": {}, "llm": {"models": [], "model": None, "api": None, "temperature": 0}}
    (home / FILE).write_text(json.dumps(document | {"voice": {"whisper": {"language": None}}}))
    config = load_config(home / FILE, home)
    assert not config.warnings
    assert (config.llm.api, load_voice(config).settings.whisper.language) == ("auto", None)


@pytest.fixture
def in_india():
    with time_zone("IST-5:30"):
        yield


@pytest.mark.usefixtures("in_india")
@pytest.mark.parametrize(
    ("typed", "start", "stop"),
    [
        (" 2026/1/31 ", "30T18:30:00.000", "31T18:30:00.000"),
        ("20260131", "30T18:30:00.000", "31T18:30:00.000"),
        ("2026-01-31T14", "31T08:30:00.000", "31T08:30:00.001"),
        ("2026/01/31 14:00", "31T08:30:00.000", "31T08:30:00.001"),
        ("2026-01-31 14:00 UTC", "31T14:00:00.000", "31T14:00:00.001"),
    ],
)
def test_spellings_of_since_and_until(typed, start, stop):
    assert parse_range(typed, typed) == (f"2026-01-{start}Z", f"2026-01-{stop}Z")


@pytest.mark.parametrize("typed", ["01/02/2026", "2026-W05", "2026-01-31+01:00", "3m"])
def test_a_date_is_never_guessed(typed):
    with pytest.raises(InvalidInput, match="write it like"):
        parse_range(None, typed)
