from support.claude_logs import ClaudeLog
from support.stored import found

from tellback import Library
from tellback.core.text import estimate_tokens


def test_scores_do_not_depend_on_how_logs_are_divided_among_agents(tmp_path, logs):
    for number in range(6):
        log = ClaudeLog(logs / f"{number}.jsonl", cwd=f"/work/p{number % 3}")
        log.prompt("how does the cache expire " + "and retry " * number)
        log.reply(f"the cache holds {number} entries")
        log.tool("Bash", {"command": f"grep cache file{number}"}, f"retry {number}")
    rankings = []
    for agent in (None, "all"):
        with Library(tmp_path / str(agent)) as library:
            library.index(logs, agent=agent)
            rankings.append(
                [(hit.id, hit.relevance_score) for hit in library.search("cache retry", limit=30)]
            )
    assert len(rankings[0]) > 12
    assert rankings[0] == rankings[1]


def test_an_answer_is_lifted_by_its_question(library, logs, log):
    log.prompt("Which database should hold the sessions?")
    log.reply("Postgres, I think.")
    other = ClaudeLog(logs / "other.jsonl", start="2026-06-01T00:00:00Z")
    other.prompt("What is slow to install?")
    other.reply("Postgres, I fear.")
    library.index(logs, embed=False)
    assert found(library, "postgres sessions database", kind="reply")[0] == "Postgres, I think."


def test_a_pasted_error_finds_the_tool_output(library, logs, log):
    log.reply("The upstream branch is configured now, so nothing fatal can happen.")
    log.tool("Bash", {"command": "git push"}, "fatal: no upstream configured for branch 'work'")
    library.index(logs)
    hit = library.search("fatal: no upstream configured for branch")[0]
    assert (hit.kind, hit.tool_use) == ("tool_result", "Bash")


def test_a_budget_holds_cited_passages_with_their_question(library, logs, log):
    for number in range(30):
        log.prompt(f"Question number {number}?")
        log.reply(f"Filler {number}. " * 80 + f"The eviction policy {number} is least recently used.")
    library.index(logs, embed=False)
    for budget in (60, 300, 2000):
        context = library.context("eviction policy", budget=budget)
        assert estimate_tokens(context.text) <= context.tokens <= budget
        assert "eviction policy" in context.text
        assert all(f"id {hit.id}" in context.text for hit in context)
    assert "user: Question number" in context.text
    assert context.tokens > 1500


def test_a_budget_holds_when_prose_and_code_are_quoted_together(library, logs, log):
    for number in range(16):
        is_code = number % 4 == 0
        log.reply(
            f"eviction {number} " + ("a_long.dotted/name_v2 " * 28 if is_code else "cache stored " * 44)
        )
    library.index(logs, embed=False)
    for budget in range(300, 3000, 150):
        context = library.context("eviction", budget=budget)
        assert 0 < estimate_tokens(context.text) <= context.tokens <= budget


def test_show_opens_a_hit_among_its_neighbours_and_nests_subagents(library, logs, log):
    log.prompt("one")
    log.reply("two")
    helper = ClaudeLog(log.path.with_name("agent-a1.jsonl"), log.session_id, start="2026-01-15T10:00:15Z")
    helper.reply("aside", isSidechain=True, agentId="a1")
    log.prompt("three")
    log.reply("four")
    library.index(logs, embed=False)
    whole = library.show(log.session_id)
    assert [message.content for message in whole.messages] == ["one", "two", "aside", "three", "four"]
    near = library.show(whole.messages[3].id[:8], around=1)
    assert [message.content for message in near.messages] == ["aside", "three", "four"]
    assert (near.focus, near.offset) == (whole.messages[3].id, 2)


def test_a_typo_in_a_rare_word_still_finds_it(library, logs, log):
    log.prompt("The idempotency failures come from the gateway.")
    log.tool("Bash", {"command": "make"}, "DummyDbException raised")
    library.index(logs, embed=False)
    for typo in ("idempotancy", "idmepotency", "failues", "gatewy"):
        (hit,) = library.search(typo, type="keyword")
        assert hit.kind == "prompt"
        assert hit.highlights
    assert found(library, "DummyDbExeption") == ["DummyDbException raised"]
    assert found(library, '"gatewy"') == []


def test_neither_one_session_nor_one_text_fills_the_page(library, logs, log):
    for number in range(30):
        log.reply(f"The cache eviction works, attempt {number}.")
        ClaudeLog(logs / f"{number}.jsonl").prompt("Check the cache eviction.")
    ClaudeLog(logs / "other.jsonl").reply("We chose the cache eviction of least recent use.")
    library.index(logs, embed=False)
    page = found(library, "cache eviction")
    assert "We chose the cache eviction of least recent use." in page
    assert page.count("Check the cache eviction.") <= 2


def test_a_query_about_something_never_discussed_says_so(library, logs, log):
    log.prompt("Why is the checkout page slow to load?")
    log.reply("The checkout page queries the database once for each item.")
    library.index(logs)
    assert not library.search("slow checkout").weak
    results = library.search("how long to bake sourdough bread for the page")
    assert results.weak
    assert "Nothing matches well" in results.notices[-1]
    assert 0 < results[0].relevance_score < 0.5


def test_among_many_tool_matches_the_fullest_are_kept(library, logs, log, monkeypatch):
    for number in range(8):
        log.tool("Bash", {"command": f"make {number}"}, f"linker step {number}")
    log.tool("Bash", {"command": "make"}, "the linker found a duplicate")
    library.index(logs, embed=False)
    monkeypatch.setattr("tellback.search.evidence._MOST_TOOL_MATCHES", 1)
    found = library.search("duplicate linker", type="keyword")
    assert [hit.content for hit in found] == ["the linker found a duplicate"]
    assert len(library.search("linker", type="keyword")) == 9
