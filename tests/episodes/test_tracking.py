import json
from datetime import UTC, datetime, timedelta

import pytest
from support.claude_logs import ClaudeLog
from support.configuring import configure

from tellback.core.errors import InvalidInput, NotFound
from tellback.core.times import to_iso
from tellback.features.memory import recent_dialogue


def ago(minutes):
    return to_iso(datetime.now(UTC) - timedelta(minutes=minutes))


def texts(messages):
    return [message.content for message in messages]


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop"


@pytest.fixture
def talk(library, logs, shop):
    """Logs a short session that began some minutes ago."""

    def write(topic, minutes):
        log = ClaudeLog(logs / "shop" / f"{topic}.jsonl", cwd=shop, start=ago(minutes))
        log.prompt(f"{topic}?")
        log.reply(f"{topic}!")
        log.tool("Bash", {"command": "ls"})
        library.index(logs, embed=False)
        return log

    return write


def active(library, count=5, **options):
    return texts(recent_dialogue(library._registry, library._registry.agent("shop"), count, **options))


def test_the_session_active_at_a_time_gives_its_dialogue_only(library, talk, shop):
    talk("caching", 200)
    talk("login", 10)
    library.add_memory("Note", "An episode.", project=shop)
    assert active(library) == ["login?", "login!"]
    assert active(library, 1) == ["login!"]
    assert active(library, at=ago(100)) == ["caching?", "caching!"]
    assert active(library, at=ago(300)) == []


def test_an_old_session_is_recent_but_not_active(library, talk):
    talk("caching", 3000)
    assert active(library) == []
    assert texts(library.recent("shop")) == ["caching?", "caching!"]


def test_recent_spans_sessions_and_catches_up(library, talk, shop):
    talk("caching", 200)
    talk("login", 20).prompt("And logout?")
    assert texts(library.recent(shop, 4)) == ["caching!", "login?", "login!", "And logout?"]
    with pytest.raises(InvalidInput, match="count"):
        library.recent("shop", 0)
    with pytest.raises(NotFound):
        library.recent("nowhere")


@pytest.mark.parametrize(
    ("mode", "minutes", "status", "dialogue"),
    [
        ("auto", 10, "covered_by_logs", ["login?", "login!"]),
        ("auto", 90, "tracked", ["told"]),
        ("jsonl", 90, "covered_by_logs", ["login?", "login!"]),
        ("mcp_tool", 10, "tracked", ["told"]),
        ("disabled", 10, "disabled", []),
    ],
)
def test_each_mode(library, talk, shop, mode, minutes, status, dialogue):
    talk("login", minutes)
    configure(library, conversation_tracking={"mode": mode})
    assert library.track_message("host__1", "user", "told", project=shop).status == status
    assert active(library) == dialogue
    assert texts(library.recent("shop", len(dialogue) or 1)) == dialogue
    assert len(library.search("told", type="keyword")) == (status == "tracked")


def test_the_buffer_is_the_last_messages_of_one_group(library, shop):
    configure(library, conversation_tracking={"buffer_size": 2})
    library.track_message("other", "user", "elsewhere", project=shop)
    answers = [library.track_message("host__1", "user", text, project=shop) for text in "abc"]
    assert [answer.buffer_size for answer in answers] == [1, 2, 2]
    assert ["100-150" in (answer.warning or "") for answer in answers] == [True, False, False]
    assert active(library) == ["b", "c"]


def test_jsonl_path_is_followed_and_speaks_for_the_project(library, shop, tmp_path):
    library.add_memory("Note", "Makes the agent.", project=shop)
    path = tmp_path / "bot" / "chat.jsonl"
    configure(library, conversation_tracking={"mode": "jsonl", "jsonl_path": str(path)})
    assert any(finding.check == "tracking" for finding in library.doctor().findings)
    path.parent.mkdir()
    path.write_text(json.dumps({"role": "user", "content": "From the bot.", "timestamp": ago(1)}) + "\n")
    assert texts(library.recent(shop)) == active(library) == ["From the bot."]


@pytest.mark.parametrize("wrong", [{"mode": "on"}, {"buffer_size": 0}, {"jsonl_path": "chat.jsonl"}])
def test_wrong_settings_are_named(library, wrong):
    configure(library, conversation_tracking=wrong)
    with pytest.raises(InvalidInput, match=next(iter(wrong))):
        library.track_message("group", "user", "Hello.")
