import pytest
from support.claude_logs import ClaudeLog
from support.cli import run

from tellback import InvalidInput
from tellback.search import patterns


@pytest.fixture
def said(library, logs, log):
    log.prompt("Why is prices[0] empty?")
    log.reply("Prices 0 to 9 are unset.\nCall  load_prices() first.")
    log.tool("Bash", {"command": "make"}, "compiling\n" * 500 + "error E0425: 価格 is unknown")
    blog = ClaudeLog(logs / "blog" / "a.jsonl", cwd="/work/blog", start="2026-02-01T10:00:00Z")
    blog.prompt("List the prices")
    library.index(logs, embed=False)


def marked(hits):
    return [hit.snippet[start:stop] for hit in hits for start, stop in hit.highlights]


@pytest.mark.parametrize(
    ("query", "method", "matches"),
    [
        ("prices[0]", "exact", ["prices[0]"]),
        ("Prices", "exact", ["Prices"]),
        ("ad_pric", "exact", ["ad_pric"]),
        ("Call  load", "exact", ["Call load"]),
        ("Call load", "exact", []),
        ("価格", "exact", ["価格"]),
        ("\ud800\0", "exact", []),
        (r"E\d{4}", "regex", ["E0425"]),
        (r"^Call|unset\.$", "regex", ["unset.", "Call"]),
        (r"(?i)PRICES(?= \d)", "regex", ["Prices"]),
    ],
)
def test_the_very_text_is_found_and_marked(library, said, query, method, matches):
    hits = library.search(query, **{method: True})
    assert marked(hits) == matches
    assert len(hits) == bool(matches)


def test_the_newest_hits_of_all_agents_come_first(library, said):
    hits = library.search("prices", exact=True, limit=2)
    assert [(hit.agent, hit.kind) for hit in hits] == [("blog", "prompt"), ("shop", "reply")]


def test_a_budget_quotes_the_match_in_a_long_text(library, said):
    assert "error E0425" in library.context(r"E\d+", regex=True, budget=300).text


def test_a_masked_secret_cannot_be_found(library, logs, log):
    token = "ghp_" + "a1B2c3" * 6
    log.prompt(f"Deploy with {token}")
    library.index(logs, embed=False)
    assert library.search("Deploy with ", exact=True)
    assert not library.search("a1B2c3", exact=True)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("", "empty"),
        ("(", "not a regular"),
        ("(" * 5000, "not a regular"),
        ("((a{999}){999}){999}", "too high"),
    ],
)
def test_a_wrong_pattern_says_what_to_change(library, said, query, words):
    with pytest.raises(InvalidInput, match=words):
        library.search(query, regex=True)


def test_a_pattern_that_would_run_for_ever_is_stopped(library, logs, log, monkeypatch):
    log.prompt("a" * 200 + " b")
    library.index(logs, embed=False)
    monkeypatch.setattr(patterns, "_SPARE_SECONDS", 0.1)
    with pytest.raises(InvalidInput, match="was stopped"):
        library.search("(a|aa)+$", regex=True)


def test_the_command_line(said):
    assert "│ Why is prices[0] empty?" in run("search", "--exact", "prices[0]").stdout
    assert "(?i)" in run("search", "--regex", "PRICES").stderr
    assert "one of" in run("search", "--exact", "--regex", "x", code=2).stderr
