import json
import re

from support.claude_logs import ClaudeLog
from support.cli import ask, on_terminal, run


def test_index_reports_what_each_run_added(log):
    first = ask("index", log.path.parent, "--no-embed")
    assert (first["files"], first["messages"], first["problems"]) == (1, 6, [])
    assert "No new messages" in run("index", "--no-embed").stdout
    log.prompt("One more thing.")
    assert "Indexed 1 message from 1 file" in run("index", "--no-embed").stdout


def test_index_names_the_first_problems_and_counts_the_rest(log):
    with log.path.open("a") as file:
        file.write("{not json}\n" * 8)
    log.prompt("Still read.")
    printed = run("index", log.path, "--no-embed").stdout
    assert "Indexed 7 messages" in printed
    assert f"{log.path}:7: " in printed
    assert f"{log.path}:12: " not in printed
    assert "and 3 more" in printed


def test_index_on_a_terminal_tells_its_stages_and_what_to_try(log):
    screen = on_terminal("index", log.path)
    stages = ["Reading logs", "Keyword search is ready", "Indexed 6 messages", "Embedded", "tellback search"]
    assert sorted(stages, key=screen.index) == stages
    assert ask("search", "cache server", "--type", "semantic")["semantic_coverage"] == 1


def test_a_damaged_agent_is_not_taken_for_a_lack_of_logs(log, home):
    run("index", log.path, "--no-embed")
    (path,) = home.glob("tellback/agents/*/agent.db")
    with path.open("r+b") as database:
        database.write(b"not a database at all")
    result = run("index", "--no-embed")
    assert "tellback doctor" in result.stdout
    assert "Found no logs" not in result.stdout


def test_finding_no_logs_says_where_it_looked_and_remembers_nothing(home, library):
    assert str(home / ".claude" / "projects") in run("index").stdout
    assert str(home / ".claude" / "projects") in run("search", "redis").stderr
    assert library.is_empty()


def test_the_first_search_indexes_the_standard_folders(home):
    ClaudeLog(home / ".claude" / "projects" / "-work-shop" / "first.jsonl").prompt("Why drop Redis?")
    assert ask("search", "redis", "--no-refresh")["count"] == 0
    done = run("search", "redis", "--json")
    assert json.loads(done.stdout)["count"] == 1
    assert "Indexed 1 message" in done.stderr
    assert "tellback index" in done.stderr


def test_reading_catches_up_unless_told_not_to(indexed):
    indexed.prompt("What about memcached?")
    assert ask("search", "memcached", "--no-refresh")["count"] == 0
    assert ask("search", "memcached")["count"] == 1


def test_a_query_may_be_several_words_or_start_with_a_dash(indexed):
    assert ask("search", "drop", "redis")["query"] == "drop redis"
    assert "--force-with-lease" in ask("search", "--", "--force-with-lease")["results"][0]["content"]


def test_filters_reach_the_search_and_no_hits_names_them(indexed):
    hits = ask("search", "redis postgres", "--kind", "reply", "--tool", "claude-code")["results"]
    assert [hit["kind"] for hit in hits] == ["reply"]
    done = run("search", "redis", "--since", "2026-02-01")
    assert done.stdout == ""
    assert "--since" in done.stderr


def test_a_hit_says_who_when_and_where_and_its_command_opens_it(indexed):
    lines = run("search", "postgres", "--limit", 1, env={"TZ": "JST-9"}).stdout.splitlines()
    assert lines[0] == "1  Assistant · 2026-01-15 19:00 · shop · Why did we drop Redis?"
    assert lines[1].strip() == "Asked: Why did we drop Redis?"
    assert "Postgres can hold those" in lines[2]
    opened = run(*lines[-1].split()[1:], "--around", 0).stdout
    assert "Postgres can hold those" in opened
    assert "Pushed." not in opened


def test_a_budget_prints_the_context_alone(indexed, library):
    printed = run("search", "redis", "--budget", 300).stdout
    assert "Redis" in printed
    assert printed == library.context("redis", budget=300).text + "\n"


def test_show_folds_tool_text_and_says_so(indexed):
    short = run("show", indexed.session_id[:8])
    assert "row 199" not in short.stdout
    assert "  · Bash  cat notes.txt\n" in short.stdout
    assert "--full" in short.stderr
    assert "row 199" in run("show", indexed.session_id, "--full", "--markdown").stdout
    assert ask("show", indexed.session_id)["messages"][2]["content"].endswith("row 199")


def test_agents_are_listed(indexed):
    (agent,) = ask("agents")["agents"]
    assert (agent["id"], agent["total_conversations"], agent["status"]) == ("shop", 6, "ready")
    assert agent["dbPath"].endswith("agent.db")
    assert run("agents").stdout.splitlines()[1].split()[:3] == ["shop", "1", "6"]


def test_agents_of_one_name_are_told_apart(indexed, logs, library):
    assert "history of" not in run("agents").stderr
    ClaudeLog(logs / "second.jsonl", cwd="/spare/shop").prompt("Another checkout")
    library.index(logs, embed=False)
    assert run("agents").stderr.splitlines() == [
        "shop is the history of /work/shop",
        "shop-2 is the history of /spare/shop",
    ]


def test_long_text_is_wrapped_to_the_window(indexed):
    indexed.reply("Sessions moved to Postgres. 会话已迁移。 " * 20)
    for arguments in (["search", "postgres"], ["show", indexed.session_id], ["agents"]):
        rows = on_terminal(*arguments, columns=70).splitlines()
        prose = [row for row in rows if not re.search("tellback show|resume", row)]  # commands stay whole
        assert 40 < max(map(len, prose)) <= 70


def test_a_search_says_when_much_is_not_embedded_yet(log, library):
    library.index(log.path)
    log.prompt("What about memcached?")
    assert "Only 80% of the history" in run("search", "redis").stderr


def test_a_narrow_window_loses_no_column(indexed):
    assert on_terminal("agents", columns=40).split() == run("agents").stdout.split()
