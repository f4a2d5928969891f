import re
from datetime import UTC, datetime, timedelta

import pytest
from support.claude_logs import ClaudeLog
from support.cli import ask, run
from support.stored import found
from support.zones import time_zone

from scripts.command_reference import contexts
from tellback import InvalidInput, NotFound


@pytest.mark.parametrize("type", ["keyword", "semantic", "hybrid"])
def test_a_narrow_filter_still_fills_the_page(library, logs, log, type):
    for _ in range(400):
        log.reply("cache")
    quiet = ClaudeLog(logs / "quiet.jsonl", start="2026-03-01T12:00:00Z")
    for number in range(5):
        quiet.prompt(f"something long that mentions the cache only in passing, number {number}")
    library.index(logs)
    for narrow in (
        {"role": "user"},
        {"kind": "prompt"},
        {"session": quiet.session_id[:8]},
        {"since": "2026-02"},
    ):
        hits = library.search("cache", type=type, limit=5, **narrow)
        assert [hit.session_id for hit in hits] == [quiet.session_id] * 5


@pytest.fixture
def projects(library, logs, log):
    log.prompt("cache the cart", gitBranch="tax")
    log.tool("Write", {"file_path": "/work/shop/src/cart.py", "content": "cache = {}"})
    log.reply("the cache is in")
    for name in ("blog", "mail"):
        ClaudeLog(logs / name / "a.jsonl", cwd=f"/work/{name}").prompt(f"cache the {name}")
    library.index(logs, embed=False)


@pytest.mark.parametrize("method", [{"type": "keyword"}, {"exact": True}, {"regex": True}])
def test_branch_file_and_several_agents_or_kinds(library, projects, method):
    def hits(**narrow):
        return sorted(f"{hit.agent} {hit.kind}" for hit in library.search("cache", **method, **narrow))

    assert hits(branch="tax") == hits(file="cart.py") == ["shop prompt", "shop reply", "shop tool_call"]
    assert hits(branch="tax", file="other.py") == hits(branch="other") == []
    assert hits(agent=["blog", "mail", "Blog"]) == ["blog prompt", "mail prompt"]
    assert hits(kind=["reply", "tool_call"]) == ["shop reply", "shop tool_call"]
    assert hits(agent=[], kind=[]) == hits()


def test_flags_are_repeated_and_a_hit_names_its_project(projects):
    flags = "--project blog --agent shop --kind prompt --kind plan --branch main --type keyword"
    printed = run("search", "cache", *flags.split()).stdout
    assert sorted(re.findall(r"^\d  (\w+) · .*? · (\w+) · ", printed, re.MULTILINE)) == [
        ("User", "blog"),
        ("User", "shop"),
    ]
    assert ask("sessions", "--project", "blog", "--project", "mail")["total"] == 2
    assert "once" in run("forget", "--agent", "blog", "--project", "mail", "--yes", code=2).stderr


def test_project_is_another_name_for_agent_everywhere():
    options = [each.opts for context in contexts() for each in context.command.params]
    assert {tuple(names) for names in options if "--agent" in names} == {("--project", "--agent")}


def test_until_includes_its_day_in_the_local_time_zone(library, logs):
    for name, start in (("late", "2026-01-31T23:30:00Z"), ("next", "2026-02-01T00:30:00Z")):
        ClaudeLog(logs / f"{name}.jsonl", start=start).prompt(f"note {name}")
    library.index(logs, embed=False)
    with time_zone("UTC"):
        assert found(library, "note", until="2026-01-31") == ["note late"]
    with time_zone("EST5"):
        assert len(found(library, "note", until="2026-01-31")) == 2


def test_relative_dates(library, logs):
    for days in (0, 1, 5):
        noon = datetime.now().replace(hour=12) - timedelta(days)  # noqa: DTZ005
        ClaudeLog(logs / f"{days}.jsonl", start=noon.astimezone(UTC).isoformat()).prompt(f"note {days}")
    library.index(logs, embed=False)
    assert sorted(found(library, "note", since="3d")) == ["note 0", "note 1"]
    assert found(library, "note", since="yesterday", until="yesterday") == ["note 1"]
    assert found(library, "the note from yesterday")[0] == "note 1"


def test_minimum_relevance(library, logs, log):
    log.prompt("rotate the signing keys")
    ClaudeLog(logs / "b.jsonl").prompt("the keys of a dict")
    library.index(logs, embed=False)
    best, worse = library.search("rotate signing keys", type="keyword")
    between = (best.relevance_score + worse.relevance_score) / 2
    assert found(library, "rotate signing keys", min_relevance=between) == [best.content]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"agent": "shpo"}, NotFound, "did you mean 'shop'"),
        ({"agent": "../shop"}, NotFound, "no project"),
        ({"session": "nothing"}, NotFound, "no session"),
        ({"since": "01/02/2026"}, InvalidInput, "since"),
        ({"until": "2026-02-30"}, InvalidInput, "until"),
        ({"since": "2026-02-01", "until": "2026-01-01"}, InvalidInput, "swap"),
        ({"role": "robot"}, InvalidInput, "user, assistant"),
        ({"kind": ["reply", "poem"]}, InvalidInput, "poem"),
        ({"agent": ["shop", "shpo"]}, NotFound, "shpo"),
        ({"exact": True, "regex": True}, InvalidInput, "one of"),
        ({"exact": True, "type": "semantic"}, InvalidInput, "meaning"),
        ({"type": "fuzzy"}, InvalidInput, "hybrid"),
        ({"limit": 0}, InvalidInput, "limit"),
        ({"min_relevance": float("nan")}, InvalidInput, "between 0 and 1"),
    ],
)
def test_a_wrong_filter_says_what_to_change(library, logs, log, options, error, words):
    log.prompt("anything")
    library.index(logs, embed=False)
    with pytest.raises(error, match=words):
        library.search("anything", **options)
